"""The page of an evaluation: its tables, its curves and its worst mistakes."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from livedet.boxes import Boxes, centres, sizes
from livedet.datasets.records import Record
from livedet.evaluation.breakdown import mislabelled
from livedet.evaluation.metrics import FALSE, LOOSE, STRICT, Evaluation, Marked
from livedet.evaluation.results import Results
from livedet.io.frames import Frame
from livedet.reports.pages import embedded, embedded_figure, new_figure, write_page
from livedet.reports.result_tables import NO_LABEL, result_tables
from livedet.training.augmentation import warp

MOST_SHOWN = 24  # mistakes of each kind
TILE = 160  # pixels a side
CONTEXT = 2.2  # a tile's side over its box's, so that the neighbouring boxes show
WIDEST = 1.2  # and over the picture's, at most
GREEN = (80, 220, 60)
RED = (60, 60, 255)


class Mistake(NamedTuple):
    """A false detection, a missed object or a wrong label."""

    severity: float
    caption: str
    box: Boxes
    colour: tuple[int, int, int]
    record: Record
    matches: Marked  # of its whole picture


class Gallery(NamedTuple):
    title: str
    total: int
    tiles: list[tuple[str, str, str]]  # of the worst: an embedded picture, a caption and a file


def write_report(
    path: Path, title: str, results: Results, evaluation: Evaluation, records: list[Record]
) -> None:
    """`records` are the pictures of `evaluation`, in its order."""
    threshold = results.threshold
    kinds = {"False detections": _false_detections, "Misses": _misses}
    if results.confusions:
        kinds["Wrong labels"] = _wrong_labels
    scenes = list(zip(records, evaluation.scenes, strict=True))
    galleries = []
    for heading, find in kinds.items():
        mistakes = [one for record, matches in scenes for one in find(record, matches, threshold)]
        galleries.append(_gallery(heading, mistakes, threshold))
    write_page(
        path,
        "evaluation.html",
        title=title,
        scope=results.scope,
        tables=result_tables(results),
        curves=_curves(evaluation.labelled(), threshold) if results.scope.objects else "",
        galleries=galleries,
    )


def _caption(label: str, score: float) -> str:
    note = f"scored {score:.2f}" if score >= 0 else "not found"
    return f"{label}, {note}" if label else note


def _false_detections(record: Record, matches: Marked, threshold: float) -> Iterator[Mistake]:
    for detection in np.flatnonzero((matches.loose == FALSE) & (matches.score >= threshold)):
        score = matches.score[detection]
        caption = _caption(matches.label[detection], score)
        yield Mistake(score, caption, matches.boxes[detection], RED, record, matches)


def _misses(record: Record, matches: Marked, threshold: float) -> Iterator[Mistake]:
    for number in np.flatnonzero(matches.found_at < threshold):
        score = matches.found_at[number]
        caption = _caption(matches.true_label[number], score)
        yield Mistake(-score, caption, matches.truth[number], GREEN, record, matches)


def _wrong_labels(record: Record, matches: Marked, threshold: float) -> Iterator[Mistake]:
    for detection in mislabelled(matches, threshold):
        score = matches.score[detection]
        true = matches.true_label[matches.loose[detection]]
        caption = _caption(f"{true} taken for {matches.label[detection] or NO_LABEL}", score)
        yield Mistake(score, caption, matches.boxes[detection], RED, record, matches)


def _gallery(title: str, mistakes: list[Mistake], threshold: float) -> Gallery:
    worst = heapq.nlargest(MOST_SHOWN, mistakes, key=lambda mistake: mistake.severity)
    tiles = [(embedded(_tile(one, threshold)), one.caption, one.record.name) for one in worst]
    return Gallery(title, len(mistakes), tiles)


def _tile(mistake: Mistake, threshold: float) -> Frame:
    """The picture round a mistake, with the true boxes in green and the detections in red."""
    picture = mistake.record.load().picture
    scale = TILE / min(CONTEXT * sizes(mistake.box), WIDEST * max(picture.shape))
    shift = TILE / 2 - scale * centres(mistake.box)
    matrix = np.column_stack([scale * np.eye(2), shift])
    tile = warp(picture, matrix, (TILE, TILE))

    def outline(canvas: Frame, boxes: Boxes, colour: tuple[int, int, int], line: int) -> None:
        corners = np.rint(boxes.reshape(-1, 2, 2) * scale + shift).astype(int)
        for top_left, bottom_right in corners.tolist():
            cv2.rectangle(canvas, top_left, bottom_right, colour, line)

    matches = mistake.matches
    outline(tile, matches.truth, GREEN, 1)
    outline(tile, matches.boxes[matches.score >= threshold], RED, 1)
    outline(tile, mistake.box, mistake.colour, 2)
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
        axes.legend(loc="lower left")
    return embedded_figure(figure)
