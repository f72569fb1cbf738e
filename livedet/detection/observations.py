"""Where detection and tracking meet: a `Search` goes in, and `Observations` come out."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes, Floats
from livedet.boxes import NO_BOXES, Boxes
from livedet.detection.alignment import NO_KEYPOINTS, Keypoints


class Search(NamedTuple):
    """Where to look in a frame, and for what. By default: everywhere, at the threshold."""

    everywhere: bool = True
    areas: Boxes = NO_BOXES  # if not everywhere: for any object that could reach into these
    small_areas: Boxes = NO_BOXES  # for objects under the usual sizes, whether everywhere or not
    expected: Boxes = NO_BOXES  # where objects should be, which is always checked
    keypoints: Keypoints = NO_KEYPOINTS  # theirs, from which a model that has them follows each
    near: Boxes = NO_BOXES  # those of them that may have strayed, in place or in size
    least_evidence: float = 0.0  # fainter objects are left out,
    least_new_evidence: float = 0.0  # and so may these be, unless they were expected
    repeated: bool = False  # the last frames were searched too, so a narrower gate will do


FULL_SEARCH = Search()


class Observation(NamedTuple):
    """One row of `Observations`."""

    box: Boxes
    log_odds: float
    evidence: float
    mode_scores: Floats
    mask: Bytes
    keypoints: Floats
    shape_scores: Floats = np.zeros(0, np.float32)


class Observations(NamedTuple):
    """Separate objects, best first, before their modes are chosen, which a tracker does slowly."""

    boxes: Boxes  # (N, 4) frame pixels
    margin: Floats  # (N,) uncalibrated
    log_odds: Floats  # (N,) that it is right
    evidence: Floats  # (N,) those log odds, less the threshold's
    mode_scores: Floats  # (N, modes)
    masks: Bytes  # (N, S, S) soft, each stretched over its box
    keypoints: Floats  # (N, K, 3)
    shape_scores: Floats  # (N, taught labels + 1), or (N, 0)

    def rows(self) -> list[Observation]:
        log_odds = self.log_odds.tolist()
        evidence = self.evidence.tolist()
        looks = self.mode_scores, self.masks, self.keypoints, self.shape_scores
        return list(map(Observation, self.boxes, log_odds, evidence, *looks, strict=False))
