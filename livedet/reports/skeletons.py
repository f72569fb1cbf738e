"""Keypoints as strokes for an SVG: the object's flesh, and over it the bones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from livedet.arrays import Floats, Integers
from livedet.detection.shapes import ShapeClassifier
from livedet.model.shapes import Shapes
from livedet.model.skeleton import Skeleton

SIDE = 200  # of the drawing, in its own units
FILLED = 0.76  # the share of it that the keypoints span
LEAST_AXIS = 0.3  # of the span: an axis that points at the camera must not thin the flesh away
FLESH_SHARE = 0.8  # of its true width, so that neighbouring limbs stay apart
BONE_WIDTH = 5
TIP_WIDTH = 12
FLESH = "#dfe3ea"
TRUNK = "#5b6678"
# Okabe and Ito's, which colour-blind readers can tell apart.
BRANCH_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#e69f00", "#cc79a7", "#56b4e9")


class Stroke(NamedTuple):
    path: str
    colour: str
    width: int


def strokes(keypoints: Floats, skeleton: Skeleton) -> list[Stroke]:
    """Of (K, 2) keypoints in any units, back to front. Each branch has a colour of its own."""
    points = _fitted(keypoints.astype(float))

    def path(pairs: Iterable[Sequence[int]]) -> str:
        return "".join("M{} {}L{} {}".format(*points[start], *points[end]) for start, end in pairs)

    axis = max(np.linalg.norm(np.subtract(*points[skeleton.axis])), LEAST_AXIS * FILLED * SIDE)
    widths = np.rint(2 * FLESH_SHARE * skeleton.radii * axis).astype(int)
    drawn = [Stroke(path(skeleton.limbs[widths == one]), FLESH, one) for one in np.unique(widths)]
    drawn.append(Stroke(path(skeleton.bones), TRUNK, BONE_WIDTH - 2))
    for branch, colour in zip(_branches(skeleton), cycle(BRANCH_COLOURS)):
        tip = branch[0][0]
        drawn.append(Stroke(path(branch), colour, BONE_WIDTH))
        drawn.append(Stroke(path([(tip, tip)]), colour, TIP_WIDTH))
    return drawn


def _fitted(keypoints: Floats) -> Integers:
    """In the middle of the drawing, in whole units."""
    low = keypoints.min(0)
    high = keypoints.max(0)
    scale = FILLED * SIDE / max((high - low).max(), 1e-6)
    return np.rint((keypoints - (low + high) / 2) * scale + SIDE / 2).astype(int)


def _branches(skeleton: Skeleton) -> list[list[tuple[int, int]]]:
    """The bones from each loose end inwards, as far as the first fork."""
    bones = {(start, end) for start, end in skeleton.plain_bones if start != end}
    both_ways = bones | {(end, start) for start, end in bones}
    degree = Counter(start for start, _ in both_ways)
    branches = []
    for first in sorted(bone for bone in both_ways if degree[bone[0]] == 1):
        branch = [first]
        while degree[branch[-1][1]] == 2:
            behind, here = branch[-1]
            branch += [bone for bone in both_ways if bone[0] == here and bone[1] != behind]
        branches.append(branch)
    return branches


def taught_keypoints(shapes: Shapes, skeleton: Skeleton) -> Floats:
    """(labels, K, 2): for each taught shape, the most central of the examples that it keeps."""
    descriptors = shapes.centres @ shapes.projection.T + shapes.mean
    scores = ShapeClassifier(shapes)(descriptors)[:, :-1]
    chosen = []
    for number in range(len(shapes.labels)):
        own = np.append(np.flatnonzero(scores.argmax(1) == number), scores[:, number].argmax())
        chosen.append(own[cdist(shapes.centres[own], shapes.centres[own]).sum(1).argmin()])
    return _keypoints_in(descriptors[chosen], len(skeleton))


def _keypoints_in(descriptors: Floats, count: int) -> Floats:
    """A descriptor has the distances between keypoints, their upright places and their axis."""
    distances = count * (count - 1) // 2
    _, places, axis, _ = np.split(descriptors, np.cumsum([distances, 3 * count, 2]), axis=1)
    upright = places[:, 0::3] + 1j * places[:, 1::3]
    turned = upright * 1j * (axis[:, :1] + 1j * axis[:, 1:])  # up, which is -i, goes to the axis
    return np.stack([turned.real, turned.imag], -1)
