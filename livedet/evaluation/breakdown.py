"""An evaluation taken apart: by threshold, by label, and by pair of confused labels."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from livedet.arrays import Indices
from livedet.evaluation.metrics import LOWEST_SCORE, Evaluation, Marked

ROUND_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
THRESHOLD_DIGITS = 3  # as a model's own threshold has


class OperatingPoint(NamedTuple):
    """What a threshold gives, at the loose IoU. A share of nothing is None."""

    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None
    missed: int
    false: int


class LabelResult(NamedTuple):
    objects: int
    ap50: float
    point: OperatingPoint


class Confusion(NamedTuple):
    label: str
    taken_for: str  # "" if the model gave no label
    objects: int


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def operating_points(evaluation: Evaluation, thresholds: list[float]) -> list[OperatingPoint]:
    score, right = evaluation.ranked(strict=False)
    objects = len(evaluation.all("truth"))
    points = []
    for threshold in thresholds:
        reported = int((score >= threshold).sum())
        hits = int(right[:reported].sum())
        point = OperatingPoint(
            threshold=threshold,
            precision=_share(hits, reported),
            recall=_share(hits, objects),
            f1=_share(2 * hits, reported + objects) if objects else None,
            missed=objects - hits,
            false=reported - hits,
        )
        points.append(point)
    return points


def best_threshold(evaluation: Evaluation) -> float | None:
    """The middle one of those with the best F1, or None if no threshold finds anything."""
    steps = 10**THRESHOLD_DIGITS
    thresholds = (np.arange(round(LOWEST_SCORE * steps), steps) / steps).tolist()
    f1 = np.array([point.f1 or 0 for point in operating_points(evaluation, thresholds)])
    best = np.flatnonzero(f1 == f1.max())
    return thresholds[best[len(best) // 2]] if f1.any() else None


def label_results(evaluation: Evaluation, threshold: float) -> dict[str, LabelResult]:
    return {
        label: LabelResult(
            objects=len(own.all("truth")),
            ap50=own.average_precision(),
            point=operating_points(own, [threshold])[0],
        )
        for label, own in evaluation.by_label().items()
    }


def mislabelled(scene: Marked, threshold: float) -> Indices:
    """The detections that found an object under another label than its own.

    An object that another detection finds under the right label was not confused.
    """
    found = np.flatnonzero((scene.loose >= 0) & (scene.score >= threshold))
    labelled = scene.labelled or scene
    objects = scene.loose[found]
    wrong = scene.label_right[objects] == 0
    return found[wrong & (labelled.found_at[objects] < threshold)]


def confusions(evaluation: Evaluation, threshold: float) -> list[Confusion]:
    """The commonest first."""
    pairs = Counter(
        (str(scene.true_label[scene.loose[detection]]), str(scene.label[detection]))
        for scene in evaluation.scenes
        for detection in mislabelled(scene, threshold)
    )
    listed = [Confusion(*pair, count) for pair, count in sorted(pairs.items())]
    return sorted(listed, key=lambda confusion: -confusion.objects)
