"""Evaluating a detector on a data set, and the page of its curves and worst mistakes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from livedet.boxes import Boxes, centres, sizes
from livedet.datasets.reading import Dataset
from livedet.datasets.records import Record
from livedet.detection.detector import Detector
from livedet.errors import LivedetError
from livedet.evaluation.metrics import FALSE, Evaluation, Marked, mark
from livedet.reports.pages import embedded, embedded_figure, new_figure, write_page

WORST = 24
TILE = 160
CONTEXT = 2.2


def evaluate(
    detector: Detector, dataset: Dataset, records: list[Record]
) -> tuple[Evaluation, list[Record]]:
    """The marks, and the records that could be read. Labels count only if the model knows some."""
    labels = {one.label for record in records for one in record.objects}
    labelled = bool(labels & set(detector.model.modes.label))
    marks = []
    read = []
    for record in tqdm(records, unit=" pictures", leave=False, disable=None):
        with dataset.problems.skipping(record.path):
            scene = record.load()
            read.append(record)
        if read and read[-1] is record:
            instances = [one if labelled else replace(one, label="") for one in scene.instances]
            marks.append(mark(replace(scene, instances=instances), detector(scene.picture)))
    if not marks:
        raise LivedetError(f"no picture could be read: {dataset.problems[-1]}")
    return Evaluation(marks), read


def _curves(evaluation: Evaluation, threshold: float) -> str:
    figure = new_figure(10, 3.6)
    ranking, cutting = figure.subplots(1, 2)
    for strict, name in ((True, "IoU 0.5"), (False, "IoU 0.3")):
        ranking.plot(*evaluation.curve(strict), label=name)
    for values, name in zip(evaluation.curve(False), ("recall", "precision"), strict=True):
        cutting.plot(evaluation.ranked(False)[0], values, label=name)
    cutting.axvline(threshold, color="grey", linestyle=":", label="threshold")
    ranking.set(xlabel="recall", ylabel="precision")
    cutting.set(xlabel="threshold")
    for axes in (ranking, cutting):
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        axes.legend()
    return embedded_figure(figure)


def _tile(record: Record, marked: Marked, box: Boxes, threshold: float) -> str:
    scale = TILE / (CONTEXT * sizes(box))
    shift = TILE / 2 - scale * centres(box)
    tile = cv2.warpAffine(
        record.load().picture, np.column_stack([scale * np.eye(2), shift]), (TILE, TILE)
    )
    for boxes, colour in (
        (marked.truth, (80, 220, 60)),
        (marked.boxes[marked.score >= threshold], (60, 60, 255)),
    ):
        for corners in np.rint(boxes.reshape(-1, 2, 2) * scale + shift).astype(int).tolist():
            cv2.rectangle(tile, corners[0], corners[1], colour, 2)
    return embedded(tile)


def write_report(
    path: Path,
    title: str,
    evaluation: Evaluation,
    records: list[Record],
    threshold: float,
    figures: dict[str, float],
) -> None:
    false: list[tuple[Any, ...]] = []
    missed: list[tuple[Any, ...]] = []
    for record, marked in zip(records, evaluation.scenes, strict=True):
        wrong = (marked.loose == FALSE) & (marked.score >= threshold)
        false += [
            (-s, f"scored {s:.2f}", record, marked, b)
            for s, b in zip(marked.score[wrong], marked.boxes[wrong], strict=True)
        ]
        missed += [
            (s, f"scored {s:.2f}" if s >= 0 else "not found", record, marked, b)
            for s, b in zip(marked.found_at, marked.truth, strict=True)
            if s < threshold
        ]
    sections = {
        heading: [
            (_tile(record, marked, box, threshold), f"{note}: {record.name}")
            for _, note, record, marked, box in sorted(mistakes, key=lambda mistake: mistake[0])[
                :WORST
            ]
        ]
        for heading, mistakes in (("Worst false detections", false), ("Worst misses", missed))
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
