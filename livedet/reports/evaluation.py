"""The page of an evaluation: its figures, its curves and its worst mistakes."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from livedet.boxes import Boxes, centres, sizes
from livedet.datasets.records import Record
from livedet.evaluation.metrics import FALSE, LOOSE, STRICT, Evaluation, Marked
from livedet.io.frames import Frame
from livedet.reports.pages import embedded, embedded_figure, new_figure, write_page

MOST_SHOWN = 24  # mistakes of each kind
TILE = 160  # pixels a side
CONTEXT = 2.2  # a tile's side over its box's, so that the neighbouring boxes show
GREEN = (80, 220, 60)
RED = (60, 60, 255)


class Mistake(NamedTuple):
    """A false detection, or a missed object."""

    score: float  # -1 for an object that was not found at any threshold
    box: Boxes
    record: Record
    matches: Marked  # of its whole picture


def write_report(
    path: Path,
    title: str,
    evaluation: Evaluation,
    records: list[Record],
    *,
    threshold: float,
    figures: dict[str, float],
) -> None:
    """`records` are the pictures of `evaluation`, in its order."""
    false = []
    missed = []
    for record, matches in zip(records, evaluation.scenes, strict=True):
        false += _false_detections(record, matches, threshold)
        missed += _misses(record, matches, threshold)
    false.sort(key=lambda mistake: -mistake.score)
    missed.sort(key=lambda mistake: mistake.score)
    sections = {
        "Worst false detections": _gallery(false, threshold),
        "Worst misses": _gallery(missed, threshold),
    }
    write_page(
        path,
        "evaluation.html",
        title=title,
        pictures=len(records),
        objects=len(evaluation.all("truth")),
        threshold=threshold,
        figures=figures,
        curves=_curves(evaluation, threshold),
        sections=sections,
    )


def _false_detections(record: Record, matches: Marked, threshold: float) -> list[Mistake]:
    false = np.flatnonzero((matches.loose == FALSE) & (matches.score >= threshold))
    return [Mistake(matches.score[i], matches.boxes[i], record, matches) for i in false]


def _misses(record: Record, matches: Marked, threshold: float) -> list[Mistake]:
    missed = np.flatnonzero(matches.found_at < threshold)
    return [Mistake(matches.found_at[i], matches.truth[i], record, matches) for i in missed]


def _gallery(worst_first: list[Mistake], threshold: float) -> list[tuple[str, str]]:
    """An embedded picture and a caption for each of the worst."""
    gallery = []
    for mistake in worst_first[:MOST_SHOWN]:
        note = f"scored {mistake.score:.2f}" if mistake.score >= 0 else "not found"
        caption = f"{note}: {mistake.record.name}"
        gallery.append((embedded(_tile(mistake, threshold)), caption))
    return gallery


def _tile(mistake: Mistake, threshold: float) -> Frame:
    """The picture round a mistake, with the true boxes in green and the detections in red."""
    scale = TILE / (CONTEXT * sizes(mistake.box))
    shift = TILE / 2 - scale * centres(mistake.box)
    matrix = np.column_stack([scale * np.eye(2), shift])
    tile = cv2.warpAffine(mistake.record.load().picture, matrix, (TILE, TILE))
    matches = mistake.matches
    detected = matches.boxes[matches.score >= threshold]
    for boxes, colour in ((matches.truth, GREEN), (detected, RED)):
        corners = np.rint(boxes.reshape(-1, 2, 2) * scale + shift).astype(int)
        for top_left, bottom_right in corners.tolist():
            cv2.rectangle(tile, top_left, bottom_right, colour, 2)
    return tile


def _curves(evaluation: Evaluation, threshold: float) -> str:
    figure = new_figure(10, 3.6)
    by_recall, by_threshold = figure.subplots(1, 2)
    recall, precision = evaluation.curve(strict=False)

    by_recall.plot(*evaluation.curve(strict=True), label=f"IoU {STRICT}")
    by_recall.plot(recall, precision, label=f"IoU {LOOSE}")
    by_recall.set(xlabel="recall", ylabel="precision")

    scores, _ = evaluation.ranked(strict=False)
    by_threshold.plot(scores, recall, label="recall")
    by_threshold.plot(scores, precision, label="precision")
    by_threshold.axvline(threshold, color="grey", linestyle=":", label="threshold")
    by_threshold.set(xlabel="threshold")

    for axes in (by_recall, by_threshold):
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        axes.legend()
    return embedded_figure(figure)
