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
    least_size: float = 0.0  # of those, in pixels
    small_areas: Boxes = NO_BOXES  # for objects under the usual sizes, whether everywhere or not
    known: Boxes = NO_BOXES  # objects that need no finding; only for a model with keypoints
    expected: Boxes = NO_BOXES  # where objects should be, which is always checked
    keypoints: Keypoints = NO_KEYPOINTS  # theirs, from which a model that has them follows each
    near: Boxes = NO_BOXES  # those of them that may have strayed, in place or in size
    least_evidence: float = 0.0  # fainter objects are left out,
    least_new_evidence: float = 0.0  # and so may these be, unless they were expected
    repeated: bool = False  # the last frames were searched too, so a narrower gate will do

    @property
    def scans(self) -> bool:
        """Whether it looks for new objects."""
        return self.everywhere or len(self.areas) + len(self.small_areas) > 0


FULL_SEARCH = Search()


def moved_box(box: Boxes, step: complex) -> Boxes:
    return box + np.array([step.real, step.imag] * 2, np.float32)


def moved_keypoints(keypoints: Floats, step: complex) -> Floats:
    return keypoints + np.array([step.real, step.imag, 0], np.float32)


class Observation(NamedTuple):
    """One row of `Observations`."""

    box: Boxes
    log_odds: float
    evidence: float
    mode_scores: Floats
    mask: Bytes
    keypoints: Floats
    shape_scores: Floats = np.zeros(0, np.float32)

    def moved(self, step: complex) -> Observation:
        """By so many pixels across and down."""
        box = moved_box(self.box, step)
        return self._replace(box=box, keypoints=moved_keypoints(self.keypoints, step))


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
