"""A typical hand for each mode, which the page of modes draws as a skeleton."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from livedet.arrays import Floats
from livedet.boxes import extents
from livedet.detection.detector import Detector
from livedet.io.frames import Frame
from livedet.model.model import Model

NEAREST = 7  # hands that fit a mode best; the most central of them stands for it


def with_typical_hands(model: Model, pictures: Iterable[Frame]) -> Model:
    """Its modes get the keypoints of hands that it finds in these pictures."""
    keypoints, scores = _found_hands(Detector(model, threads=1), pictures)
    if not len(keypoints):  # the model of a brief trial may find none
        return model
    labels = model.modes.label
    shortfall = scores.max(1, keepdims=True) - scores
    has_other_label = labels[scores.argmax(1), None] != labels
    # The label comes first, so that a rare mode does not show a shape that belies it.
    nearest = np.lexsort((-scores, shortfall, has_other_label), axis=0)[:NEAREST]
    typical = np.array([_most_central(keypoints[rows]) for rows in nearest.T])
    return replace(model, modes=replace(model.modes, keypoints=typical))


def _found_hands(detector: Detector, pictures: Iterable[Frame]) -> tuple[Floats, Floats]:
    """(hands, K, 2) keypoints in the window from 0 to 1, and (hands, modes) scores."""
    keypoints = []
    scores = []
    for picture in pictures:
        found = detector.observe(detector.pyramid(picture))
        windows = detector.model.bank.window.around(found.boxes)[:, None]
        keypoints.append((found.keypoints[..., :2] - windows[..., :2]) / extents(windows))
        scores.append(found.mode_scores)
    return np.concatenate(keypoints), np.concatenate(scores)


def _most_central(hands: Floats) -> Floats:
    flat = hands.reshape(len(hands), -1)
    return np.asarray(hands[cdist(flat, flat).sum(1).argmin()])
