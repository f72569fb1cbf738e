"""Following objects from their last keypoints, which needs no scan."""

import numpy as np

from livedet.arrays import Flags, Floats, Indices
from livedet.boxes import Boxes, inside, iou, sizes
from livedet.detection.alignment import Keypoints
from livedet.detection.verifiers.interface import Verified
from livedet.detection.verifiers.keypoints import APART, NESTED

ALIKE = 0.22  # keypoints that lie closer than this, in sizes of their object, are the same one's
LOYALTY = 0.3  # the margin by which a newly found object must beat a followed one to replace it


def keypoint_distances(first: Keypoints, second: Keypoints) -> Floats:
    """(N, M): the mean distance in the picture between each pair's keypoints."""
    apart = first[:, None, :, :2] - second[..., :2]
    return np.hypot(apart[..., 0], apart[..., 1]).mean(2)


def nested(first: Boxes, second: Boxes) -> Flags:
    """(N, M): whether one of each pair lies in the other."""
    first = first[:, None]
    return np.maximum(inside(first, second), inside(second, first)) > NESTED


def separate(objects: Verified, followed: int, sure: float) -> Indices:
    """The rows that are separate objects, best first. The first `followed` rows were followed.

    Two that were followed may overlap, if their keypoints differ and both margins are `sure`.
    """
    assert objects.keypoints is not None
    was_followed = np.arange(len(objects.boxes)) < followed
    size = sizes(objects.boxes)
    distances = keypoint_distances(objects.keypoints, objects.keypoints)
    alike = distances < ALIKE * np.maximum(size[:, None], size)
    trusted = was_followed & (objects.margin >= sure)
    overlapping = iou(objects.boxes[:, None], objects.boxes) > APART
    same = (
        alike | nested(objects.boxes, objects.boxes) | overlapping & ~(trusted[:, None] & trusted)
    )
    kept: list[int] = []
    for row in np.argsort(-objects.margin - LOYALTY * was_followed, kind="stable").tolist():
        if not same[row, kept].any():
            kept.append(row)
    return np.array(sorted(kept, key=lambda row: -objects.margin[row]), np.intp)
