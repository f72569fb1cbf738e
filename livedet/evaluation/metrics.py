"""Matching detections to the truth, and the figures that follow."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet.boxes import Boxes, inside, iou
from livedet.datasets.scenes import Instance, Scene, stretch
from livedet.detection.detections import EDGE, Detections

FALSE = -1
IGNORED = -2
# IoU; precision and recall are counted at the loose one
STRICT = 0.5
LOOSE = 0.3
LOWEST_SCORE = 0.01  # the threshold at which to scan for average precision
MASK_GRID = 128


def match(boxes: Boxes, truth: Boxes, ignored: Boxes, least: float) -> NDArray[np.intp]:
    """For each box, best first: the number of its true object, FALSE or IGNORED. As COCO does."""
    overlaps = iou(boxes[:, None], truth)
    matches = np.where(inside(boxes[:, None], ignored).max(1, initial=0) >= least, IGNORED, FALSE)
    for i in np.flatnonzero(overlaps.max(1, initial=0) >= least):
        if overlaps[i].max() >= least:
            matches[i] = overlaps[i].argmax()
            overlaps[:, matches[i]] = 0
    return matches


def mask_iou(soft: NDArray[np.uint8], box: Boxes, true: Instance) -> float:
    assert true.mask is not None
    low = np.minimum(box, true.box)[:2]
    high = np.maximum(box, true.box)[2:]
    first, second = (
        stretch(
            mask, (place - np.tile(low, 2)) / np.tile(high - low, 2) * MASK_GRID, (MASK_GRID,) * 2
        )
        > EDGE
        for mask, place in ((soft, box), (true.mask, true.box))
    )
    return float((first & second).sum() / max((first | second).sum(), 1))


class Marked(NamedTuple):
    """One scene's detections, marked. It keeps no pixels."""

    boxes: Boxes
    score: NDArray[np.float32]
    strict: NDArray[np.intp]  # as `match` gives
    loose: NDArray[np.intp]
    truth: Boxes
    found_at: NDArray[Any]  # (objects,) the score of each one's detection, -1 if it has none
    mask_iou: NDArray[Any]  # (objects,) NaN where it is not outlined
    label_right: NDArray[Any]  # (objects,) NaN where it is not labelled
    pose_offset: NDArray[Any]  # (objects, P) NaN where it is not found


def mark(scene: Scene, found: Detections) -> Marked:
    truth = scene.boxes()
    objects = scene.objects
    strict, loose = (
        match(found.xyxy, truth, scene.boxes(True), least) for least in (STRICT, LOOSE)
    )
    marked = Marked(
        found.xyxy,
        found.score,
        strict,
        loose,
        truth,
        np.full(len(truth), -1.0),
        np.array([np.nan if true.mask is None else 0 for true in objects], float),
        np.array([0 if true.label else np.nan for true in objects], float),
        np.full((len(truth), len(found.pose_names)), np.nan),
    )
    for i in np.flatnonzero(loose >= 0):
        j = loose[i]
        true = objects[loose[i]]
        marked.found_at[j] = found.score[i]
        marked.label_right[j] += found.label[i] == true.label
        if true.mask is not None:
            marked.mask_iou[j] = mask_iou(found.soft_masks[i], found.xyxy[i], true)
        if len(true.pose) == len(found.pose_names):
            marked.pose_offset[j] = found.pose[i] - true.pose
    return marked


def _mean(values: NDArray[Any]) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


@dataclass(frozen=True)
class Evaluation:
    scenes: list[Marked]

    def all(self, name: str) -> NDArray[Any]:
        return np.concatenate([getattr(scene, name) for scene in self.scenes])

    def ranked(self, strict: bool) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Every detection's score, best first, and whether it is right."""
        score = self.all("score")
        matches = self.all("strict" if strict else "loose")
        order = np.argsort(-score, kind="stable")
        order = order[matches[order] != IGNORED]
        return score[order], matches[order] >= 0

    def curve(self, strict: bool) -> tuple[NDArray[Any], NDArray[Any]]:
        """Recall and precision after each detection."""
        hits = np.cumsum(self.ranked(strict)[1])
        return hits / max(len(self.all("truth")), 1), hits / np.arange(1, len(hits) + 1)

    def average_precision(self, strict: bool = True) -> float:
        """COCO's: the mean, over 101 recalls, of the best precision at that recall or more."""
        recall, precision = self.curve(strict)
        best = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
        return float(best[np.searchsorted(recall, np.linspace(0, 1, 101))].mean())

    def mean_overlap(self) -> float:
        """How well each true object's best box fits it."""
        best = [iou(one.truth[:, None], one.boxes).max(1, initial=0) for one in self.scenes]
        return _mean(np.concatenate(best)) or 0.0

    def figures(self, threshold: float, pose: Any = ()) -> dict[str, float]:
        """A missed object counts as a wrong mask and label. `pose` has (name, wraps) pairs."""
        score, right = self.ranked(False)
        found = self.all("found_at") >= threshold
        false = int((~right & (score >= threshold)).sum())
        figures = {
            "ap50": self.average_precision(True) if len(found) else None,
            "ap30": self.average_precision(False) if len(found) else None,
            "precision": found.sum() / max(int(found.sum()) + false, 1) if len(found) else None,
            "recall": _mean(found.astype(float)),
            "false_per_frame": false / len(self.scenes),
            "mask_iou": _mean(self.all("mask_iou") * found),
            "label_accuracy": _mean(self.all("label_right") * found),
        }
        for offset, (name, wraps) in zip(self.all("pose_offset")[found].T, pose, strict=False):
            figures[f"{name}_error"] = _mean(
                np.abs((offset + 180) % 360 - 180 if wraps else offset)
            )
        return {name: float(value) for name, value in figures.items() if value is not None}
