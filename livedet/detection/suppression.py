"""Keeping one box of each overlapping group."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from livedet.boxes import Boxes
from livedet.simd.jit import inner, kernel
from livedet.simd.vectors import LANES, load, maximum, minimum, store, where_less


def suppress_overlaps(
    boxes: Boxes,
    scores: NDArray[Any],
    limit: int,
    overlap: float,
    nested: float = 1.01,
    floor: float = -np.inf,
) -> NDArray[np.intp]:
    """The numbers of up to `limit` boxes, best first, that no better kept box overlaps.

    Scores under `floor` are left out.
    Two boxes overlap above an IoU of `overlap`, or when `nested` of the smaller lies in the other.
    """
    return _suppress(boxes, best_first(scores, floor), limit, overlap, nested)


def best_first(scores: NDArray[Any], floor: float = -np.inf) -> NDArray[np.intp]:
    """A stable `argsort`, through NumPy's vectorised `sort`, which is several times faster."""
    keys = _keys(np.ascontiguousarray(scores, np.float32), float(floor))
    keys.sort()
    return keys & 0xFFFFFFFF


@kernel
def _keys(scores: Any, floor: float) -> Any:
    """Each score's bits, turned to fall as it rises, above its number."""
    keys = np.empty(len(scores), np.int64)
    bits = scores.view(np.int32)
    count = 0
    for i in range(len(scores)):
        keys[count] = ~(bits[i] ^ (bits[i] >> 31 & 0x7FFFFFFF)) << 32 | i
        count += scores[i] >= floor
    return keys[:count]


@kernel
def _suppress(boxes: Any, order: Any, limit: int, overlap: float, nested: float) -> Any:
    pitch = len(order) + LANES
    count = 0
    sides = np.zeros((5, pitch), np.float32)  # the last row marks the boxes that are out
    for rank in range(len(order)):
        for side in range(4):
            sides[side, rank] = boxes[order[rank], side]
    for best in range(len(order)):
        if sides[4, best] or count == limit:
            continue
        order[count] = order[best]
        count = count + 1
        left = sides[0, best]
        top = sides[1, best]
        right = sides[2, best]
        bottom = sides[3, best]
        own = (right - left) * (bottom - top)
        for i in range(best + 1, len(order), LANES):
            x0 = load(sides, i, LANES)
            y0 = load(sides, pitch + i, LANES)
            x1 = load(sides, 2 * pitch + i, LANES)
            y1 = load(sides, 3 * pitch + i, LANES)
            across = maximum(minimum(x1, right) - maximum(x0, left), 0)
            shared = across * maximum(minimum(y1, bottom) - maximum(y0, top), 0)
            area = (x1 - x0) * (y1 - y0)
            allowed = minimum((area + own - shared) * overlap, minimum(area, own) * nested)
            out = where_less(allowed, shared, 1, load(sides, 4 * pitch + i, LANES))
            store(sides, 4 * pitch + i, out)
    return order[:count]


@inner
def _overlap(first: Any, second: Any) -> float:
    shared = own = other = 1.0
    for axis in range(2):
        shared *= max(min(first[axis + 2], second[axis + 2]) - max(first[axis], second[axis]), 0)
        own = own * (first[axis + 2] - first[axis])
        other = other * (second[axis + 2] - second[axis])
    return shared / (own + other - shared)


@kernel
def vote(boxes: Boxes, margin: Any, best: Any, agreeing: float, temperature: float) -> Any:
    """For each of the `best` boxes, the mean of those that overlap it, and their pooled margin.

    A box with `temperature` less margin has 1/e of the vote. Columns after a box's four are
    averaged too.
    """
    means = np.zeros((len(best), boxes.shape[1]), np.float32)
    pooled = np.empty(len(best), np.float32)
    for i in range(len(best)):
        own = best[i]
        weight = 0.0
        for j in range(len(boxes)):
            if j == own or _overlap(boxes[own], boxes[j]) > agreeing:
                share = np.exp(min(np.float64(margin[j] - margin[own]), 0) / temperature)
                weight += share
                for column in range(boxes.shape[1]):
                    means[i, column] += share * boxes[j, column]
        for column in range(boxes.shape[1]):
            means[i, column] /= weight
        pooled[i] = margin[own] + temperature * np.log(weight)
    return means, pooled
