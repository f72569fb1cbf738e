"""The CSV of labels that comes back from the page of a model's modes.

The page lists the modes that were changed, each with its model's fingerprint. A file that a person
wrote has no fingerprint. Nor has one from the page of livedet 1.0, which lists every mode.
"""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from livedet.datasets.entries import UnusableError, clean_label, number
from livedet.errors import LivedetError
from livedet.io.tables import Row, read_table

_THOUSANDS = re.compile(r"\d+[.,]\d{3}")  # 1.000 may be mode 1 or mode 1000
FULL_LIST = 16  # so many modes from 0, with no gap, were listed by a page and not by hand
LEAST_AGREEMENT = 0.5  # of a full list's familiar labels, which lie on the modes that have them


class ModeLabels(NamedTuple):
    labels: dict[int, str]  # by mode; "" removes a label
    checked: bool  # the file names the model


def read_mode_labels(path: Path, current: Sequence[str], fingerprint: str) -> ModeLabels:
    """The labels for the model of this `fingerprint`, whose modes now have the `current` ones."""
    rows = read_table(path, "mode", "label")
    named = {row.cells.get("model", "").casefold() for row in rows} - {""}
    if named - {fingerprint}:
        raise LivedetError(
            f"{path} is from another model's page, whose modes differ; "
            "apply it to that model, or label this one on its own page"
        )
    labels = _labels_by_mode(path, rows, len(current))
    if named:
        return ModeLabels(labels, checked=True)

    is_full = max(labels) == len(labels) - 1 and len(labels) >= min(FULL_LIST, len(current))
    if is_full:
        if doubt := _doubt(labels, current):
            raise LivedetError(
                f"{path} seems to be another model's, as {doubt}; "
                f"to apply it anyway, add a column named model that holds {fingerprint}"
            )
        # There a blank is a mode that nobody touched, which another file may have labelled since.
        labels = {mode: label for mode, label in labels.items() if label}
    return ModeLabels(labels, checked=False)


def _whole_number(cell: str) -> int | None:
    """A spreadsheet may save 7 as 7.0, 7,00 or 7E+00."""
    with contextlib.suppress(UnusableError):
        value = number(cell)
        if value.is_integer() and not _THOUSANDS.fullmatch(cell):
            return int(value)
    return None


def _labels_by_mode(path: Path, rows: list[Row], count: int) -> dict[int, str]:
    labels: dict[int, str] = {}
    for line, row in rows:
        mode = _whole_number(row["mode"])
        if mode is None or not 0 <= mode < count:
            raise LivedetError(
                f"{path}, line {line}: {row['mode']!r} is not one of this model's modes, "
                f"which run from 0 to {count - 1}"
            )
        label = clean_label(row["label"])  # as a data set's are, so that the two match
        if labels.setdefault(mode, label) != label:
            raise LivedetError(f"{path}, line {line}: mode {mode} already has another label")
    if not labels:
        raise LivedetError(f"{path} labels no mode")
    return labels


def _doubt(full_list: dict[int, str], current: Sequence[str]) -> str:
    """Why it does not look like this model's list; empty if it does."""
    if len(full_list) != len(current):
        return f"it lists {len(full_list)} modes and this one has {len(current)}"
    familiar = set(current) - {""}
    agree = [
        label == current[mode]
        for mode, label in full_list.items()
        if label in familiar and current[mode]
    ]
    if len(agree) >= FULL_LIST and sum(agree) < LEAST_AGREEMENT * len(agree):
        return "it has this one's labels, but mostly on other modes"
    return ""
