"""Arithmetic on (..., 4) boxes of x0, y0, x1, y1."""

from collections.abc import Callable
from typing import Any

import numpy as np

from livedet.arrays import Numbers

Boxes = Numbers
Side = Any  # one coordinate: a number, or an array or a kernel's vector of them
NO_BOXES: Boxes = np.zeros((0, 4), np.float32)


def centres(boxes: Boxes) -> Numbers:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def extents(boxes: Boxes) -> Numbers:
    """Widths and heights."""
    return boxes[..., 2:] - boxes[..., :2]


def sizes(boxes: Boxes) -> Numbers:
    """Longer sides."""
    return np.maximum(boxes[..., 2] - boxes[..., 0], boxes[..., 3] - boxes[..., 1])


def areas(boxes: Boxes) -> Numbers:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def centred(middle: Numbers, extent: Numbers) -> Boxes:
    half = extent / 2
    return np.concatenate([middle - half, middle + half], -1, dtype=np.float32)


def squares(boxes: Boxes, context: float = 1) -> Boxes:
    """The square round each box's longer side, grown `context` times."""
    side = context * sizes(boxes)[..., None]
    return centred(centres(boxes), side.repeat(2, -1))


def jittered(boxes: Boxes, extent: Numbers, shift: Numbers, zoom: Numbers) -> Boxes:
    """Boxes of `extent` times `zoom`, whose centres lie `shift` extents from those of `boxes`."""
    return centred(centres(boxes) + shift * extent, extent * zoom)


def relative(boxes: Boxes, outer: Boxes) -> Boxes:
    """Boxes in units where `outer` runs from 0 to 1."""
    return (boxes - outer[..., [0, 1, 0, 1]]) / extents(outer)[..., [0, 1, 0, 1]]


def absolute(boxes: Boxes, outer: Boxes) -> Boxes:
    """The inverse of `relative`."""
    return boxes * extents(outer)[..., [0, 1, 0, 1]] + outer[..., [0, 1, 0, 1]]


def clipped(boxes: Boxes, width: float, height: float) -> Boxes:
    return np.minimum(np.maximum(boxes, 0), np.array([width, height, width, height], np.float32))


def overlap_using(
    minimum: Callable[[Side, Side], Side], maximum: Callable[[Side, Side], Side]
) -> Callable[[Side, Side], tuple[Side, Side, Side]]:
    """The overlap of two boxes, for whatever `minimum` and `maximum` take. Kernels compile it."""

    def overlap(first: Side, second: Side) -> tuple[Side, Side, Side]:
        """From each box's four sides: the shared area, and each one's own."""
        across = maximum(minimum(first[2], second[2]) - maximum(first[0], second[0]), 0)
        down = maximum(minimum(first[3], second[3]) - maximum(first[1], second[1]), 0)
        first_area = (first[2] - first[0]) * (first[3] - first[1])
        second_area = (second[2] - second[0]) * (second[3] - second[1])
        return across * down, first_area, second_area

    return overlap


_overlap = overlap_using(np.minimum, np.maximum)


def _sides(boxes: Boxes) -> list[Numbers]:
    return [boxes[..., side] for side in range(4)]


def iou(first: Boxes, second: Boxes) -> Numbers:
    """Intersection over union. It broadcasts: `iou(a[:, None], b)` compares every pair."""
    shared, first_area, second_area = _overlap(_sides(first), _sides(second))
    return shared / (first_area + second_area - shared + 1e-9)


def inside(first: Boxes, second: Boxes) -> Numbers:
    """The share of `first` that lies in `second`."""
    shared, area, _ = _overlap(_sides(first), _sides(second))
    return shared / (area + 1e-9)


def best_iou(boxes: Boxes, others: Boxes) -> Numbers:
    """For each of (N, 4) boxes, its highest IoU with any of the others; 0 if there are none."""
    return iou(boxes[:, None], others).max(1, initial=0)


def most_inside(boxes: Boxes, others: Boxes) -> Numbers:
    """For each of (N, 4) boxes, the largest share of it that lies in one of the others."""
    return inside(boxes[:, None], others).max(1, initial=0)
