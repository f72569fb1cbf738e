"""An evaluation's results in words: the tables that the terminal and the page both show."""

import unicodedata
from typing import NamedTuple

from livedet.errors import printable
from livedet.evaluation.breakdown import OperatingPoint
from livedet.evaluation.metrics import LOOSE, STRICT
from livedet.evaluation.results import Results
from livedet.evaluation.scope import counted

NO_LABEL = "no label"
NO_VALUE = "-"
MOST_CONFUSIONS = 15  # pairs that are listed
GAP = "  "  # between columns

# Each figure's name and meaning, by its key.
WORDS = {
    "ap50": (f"average precision at IoU {STRICT}", "over all thresholds"),
    "ap30": (f"average precision at IoU {LOOSE}", "the same, with looser boxes"),
    "precision": ("precision", "the share of detections that are objects"),
    "recall": ("recall", "the share of objects that are found"),
    "false_per_frame": ("false detections a picture", ""),
    "mask_iou": ("mask IoU", "a missed object counts as 0"),
    "label_accuracy": ("label accuracy", "a missed object counts as wrong"),
    "keypoint_error": ("keypoint error", "the mean distance over the object's size"),
    "map50": ("mean average precision", f"of the labels, each on its own, at IoU {STRICT}"),
}


class Table(NamedTuple):
    title: str
    note: str
    header: tuple[str, ...]  # empty where the rows explain themselves
    numeric: range  # the columns that hold numbers
    rows: list[tuple[str, ...]]


def result_tables(results: Results) -> list[Table]:
    """With one label, the labels' tables would only repeat the first."""
    tables = [_overall(results), _thresholds(results)]
    if len(results.labels) > 1:
        tables.append(_by_label(results))
    if results.confusions:
        tables.append(_confusions(results))
    return tables


def _share(value: float | None) -> str:
    return NO_VALUE if value is None else f"{value:.3f}"


def _overall(results: Results) -> Table:
    words = dict(WORDS)
    for name, is_angle in results.pose:
        unit = " in degrees" if is_angle else ""
        words[f"{name}_error"] = (f"{name} error", f"the mean{unit}, over the objects found")
    figures = dict(results.figures)
    if results.map50 is not None and len(results.labels) > 1:
        figures["map50"] = results.map50
    rows = [(words[key][0], f"{value:.3f}", words[key][1]) for key, value in figures.items()]
    note = f"At threshold {results.threshold:.3f}, and IoU {LOOSE} unless another is given."
    if results.labels:
        note += " A detection of any label finds an object."
    return Table("Overall", note, (), range(1, 2), list(rows))


def _by_label(results: Results) -> Table:
    rows: list[tuple[str, ...]] = []
    for label, one in sorted(results.labels.items(), key=lambda item: item[1].ap50):
        shares = map(_share, (one.ap50, one.point.precision, one.point.recall))
        rows.append((label, str(one.objects), *shares, str(one.point.missed), str(one.point.false)))
    header = ("label", "objects", "average precision", "precision", "recall", "missed", "false")
    note = "The worst first. A wrong label counts as a miss and as a false detection."
    return Table("Labels", note, header, range(1, len(header)), rows)


def _confusions(results: Results) -> Table:
    rows: list[tuple[str, ...]] = []
    for label, taken_for, count in results.confusions[:MOST_CONFUSIONS]:
        share = count / results.labels[label].objects
        percentage = f"{share:.0%}" if share >= 0.01 else "under 1%"
        rows.append((label, taken_for or NO_LABEL, str(count), percentage))
    total = sum(confusion.objects for confusion in results.confusions)
    note = f"{counted(total, 'object')} found under a wrong label."
    if len(rows) < len(results.confusions):
        note += f" These are the commonest {len(rows)} of {len(results.confusions)} pairs."
    header = ("label", "taken for", "objects", "share of the label")
    return Table("Confusions", note, header, range(2, 4), rows)


def _thresholds(results: Results) -> Table:
    rows: list[tuple[str, ...]] = []
    for point in results.points:
        shares = map(_share, (point.threshold, point.precision, point.recall, point.f1))
        false = f"{point.false / results.scope.pictures:.3f}"
        rows.append((*shares, false, _remark(point, results)))
    header = ("threshold", "precision", "recall", "F1", "false a picture", "")
    note = "A higher --threshold gives fewer false detections, and more misses."
    if results.labels:
        note += " A wrong label is both."
    return Table("Choosing a threshold", note, header, range(5), rows)


def _remark(point: OperatingPoint, results: Results) -> str:
    marked = {"in use": results.threshold, "best F1": results.best_threshold}
    return ", ".join(remark for remark, value in marked.items() if value == point.threshold)


def as_text(table: Table) -> str:
    """In aligned columns, with nothing in a label that a terminal would obey."""
    lines = [table.header, *table.rows] if table.header else table.rows
    cells = [[printable(cell) for cell in line] for line in lines]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    text = [table.title, table.note]
    for line in cells:
        padded = []
        for column, cell in enumerate(line):
            padding = " " * (widths[column] - _width(cell))
            padded.append(padding + cell if column in table.numeric else cell + padding)
        text.append((GAP + GAP.join(padded)).rstrip())
    return "\n".join(text)


def _width(text: str) -> int:
    """In a terminal's columns, of which a Chinese letter takes two and an accent none."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    accents = sum(bool(unicodedata.combining(letter)) for letter in text)
    return len(text) + wide - accents
