"""Arithmetic on (..., 4) boxes of x0, y0, x1, y1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[Any]


def centres(boxes: Boxes) -> NDArray[Any]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def extents(boxes: Boxes) -> NDArray[Any]:
    """Widths and heights."""
    return boxes[..., 2:] - boxes[..., :2]


def sizes(boxes: Boxes) -> NDArray[Any]:
    """Longer sides."""
    return np.maximum(boxes[..., 2] - boxes[..., 0], boxes[..., 3] - boxes[..., 1])


def centred(middle: NDArray[Any], extent: NDArray[Any]) -> Boxes:
    half = extent / 2
    return np.concatenate([middle - half, middle + half], -1, dtype=np.float32)


def relative(boxes: Boxes, outer: Boxes) -> Boxes:
    """Boxes in units where `outer` runs from 0 to 1."""
    return (boxes - outer[..., [0, 1, 0, 1]]) / extents(outer)[..., [0, 1, 0, 1]]


def absolute(boxes: Boxes, outer: Boxes) -> Boxes:
    """The inverse of `relative`."""
    return boxes * extents(outer)[..., [0, 1, 0, 1]] + outer[..., [0, 1, 0, 1]]


def clipped(boxes: Boxes, width: float, height: float) -> Boxes:
    return np.minimum(np.maximum(boxes, 0), np.array([width, height, width, height], np.float32))


def areas(boxes: Boxes) -> NDArray[Any]:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def _shared(first: Boxes, second: Boxes) -> NDArray[Any]:
    low = np.maximum(first[..., :2], second[..., :2])
    sides = np.maximum(np.minimum(first[..., 2:], second[..., 2:]) - low, 0)
    return sides[..., 0] * sides[..., 1]


def iou(first: Boxes, second: Boxes) -> NDArray[Any]:
    """Intersection over union. It broadcasts: `iou(a[:, None], b)` compares every pair."""
    shared = _shared(first, second)
    return shared / (areas(first) + areas(second) - shared + 1e-9)


def inside(first: Boxes, second: Boxes) -> NDArray[Any]:
    """The share of `first` that lies in `second`."""
    return _shared(first, second) / (areas(first) + 1e-9)
