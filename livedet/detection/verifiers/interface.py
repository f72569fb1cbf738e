"""What every verifier offers the detector."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from livedet.arrays import Floats, Selection
from livedet.boxes import NO_BOXES, Boxes
from livedet.detection.alignment import Keypoints
from livedet.detection.candidates import Candidates
from livedet.detection.scanner import Quota
from livedet.features.pyramid import Pyramid
from livedet.model.skeleton import Skeleton

FRAME_BUDGET = 48  # windows in about a whole frame; one object in a small search is not a crowd


class ScanNeeds(NamedTuple):
    """What a verifier needs of the scan before it."""

    quota: Quota  # it should keep 98% of the detections that an exhaustive scan gives
    repeated_quota: Quota  # for video, where what is missed once can be found in the next frame
    windows_an_object: float  # the budget that each object in a crowd takes, with room to spare
    checks_expected: bool  # it looks at `Request.expected` itself; otherwise the scan must


class Request(NamedTuple):
    expected: Boxes  # where a tracker expects objects
    budget: int  # how many of the bank's windows deserve a look
    floor: float  # objects that will end with a lower margin may be dropped early,
    new_floor: float = -math.inf  # and so may those under this that were not expected
    repeated: bool = False  # as in video, where a second look at keypoints is not worth its time
    known: Boxes = NO_BOXES  # objects that have been found already, and may be dropped early
    crowding: float = 1.0  # how many times the usual budget `budget` is


class Verified(NamedTuple):
    """Separate objects, best first."""

    boxes: Boxes
    margin: Floats  # uncalibrated
    mode_scores: Floats | None = None  # (N, modes), added to the bank's margins
    masks: Floats | None = None  # (N, S, S) logits, S at least 2, stretched over `mask_boxes`
    mask_boxes: Boxes | None = None  # squares
    keypoints: Keypoints | None = None  # those of its `skeleton`
    shape_scores: Floats | None = None  # (N, taught labels + 1)

    def take(self, rows: Selection) -> Verified:
        return Verified._make(None if part is None else part[rows] for part in self)

    def joined(self, other: Verified) -> Verified:
        pairs: Any = zip(self, other, strict=True)
        return Verified._make(None if pair[0] is None else np.concatenate(pair) for pair in pairs)


class Verifier(Protocol):
    """Threads share one, so it keeps no state."""

    needs: ScanNeeds
    skeleton: Skeleton

    def verify(self, pyramid: Pyramid, candidates: Candidates, request: Request) -> Verified: ...


class Follower(Protocol):
    """What a verifier whose skeleton has keypoints also offers."""

    def follow(self, pyramid: Pyramid, keypoints: Keypoints) -> Verified:
        """One row for each object, from where its keypoints are expected. They may coincide."""
