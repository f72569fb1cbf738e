"""Non-maximum suppression and box voting: from overlapping windows to separate objects."""

import numpy as np

from livedet.arrays import Floats, Indices, Integers
from livedet.boxes import Boxes, overlap_using
from livedet.simd.jit import inner, kernel
from livedet.simd.vectors import LANES, load, maximum, minimum, store, where_less

_overlap_of_vectors = inner(overlap_using(minimum, maximum))
_overlap = inner(overlap_using(min, max))


def suppress_overlaps(
    boxes: Boxes,
    scores: Floats,
    limit: int,
    overlap: float,
    *,
    nested: float = 1.01,
    floor: float = -np.inf,
) -> Indices:
    """The numbers of up to `limit` boxes, best first, that no better kept box overlaps.

    Two boxes overlap above an IoU of `overlap`, or when `nested` of the smaller lies in the other.
    Scores under `floor` are left out.
    """
    return _suppress(boxes, best_first(scores, floor), limit, overlap, nested)


def best_first(scores: Floats, floor: float = -np.inf) -> Indices:
    """A stable `argsort`, through NumPy's vectorised `sort`, which is several times faster."""
    keys = _keys(np.ascontiguousarray(scores, np.float32), float(floor))
    keys.sort()
    return keys & 0xFFFFFFFF


@kernel
def _keys(scores: Floats, floor: float) -> Integers:
    """Each score's bits, turned to fall as it rises, above its number."""
    keys = np.empty(len(scores), np.int64)
    bits = scores.view(np.int32)
    count = 0
    for i in range(len(scores)):
        keys[count] = ~(bits[i] ^ (bits[i] >> 31 & 0x7FFFFFFF)) << 32 | i
        count += scores[i] >= floor
    return keys[:count]


@kernel
def _suppress(boxes: Boxes, order: Indices, limit: int, overlap: float, nested: float) -> Indices:
    pitch = len(order) + LANES
    sides = np.zeros((4, pitch), np.float32)
    suppressed = np.zeros(pitch, np.float32)
    for rank in range(len(order)):
        for side in range(4):
            sides[side, rank] = boxes[order[rank], side]
    count = 0
    for best in range(len(order)):
        if suppressed[best] or count == limit:
            continue
        order[count] = order[best]
        count += 1
        kept = (sides[0, best], sides[1, best], sides[2, best], sides[3, best])
        for i in range(best + 1, len(order), LANES):
            others = (
                load(sides, i, LANES),
                load(sides, pitch + i, LANES),
                load(sides, 2 * pitch + i, LANES),
                load(sides, 3 * pitch + i, LANES),
            )
            shared, area, kept_area = _overlap_of_vectors(others, kept)
            union = area + kept_area - shared
            allowed = minimum(union * overlap, minimum(area, kept_area) * nested)
            store(suppressed, i, where_less(allowed, shared, 1, load(suppressed, i, LANES)))
    return order[:count]


@inner
def _iou(first: Boxes, second: Boxes) -> float:
    shared, first_area, second_area = _overlap(first, second)
    return shared / (first_area + second_area - shared)


@kernel
def vote(
    boxes: Boxes, margin: Floats, best: Indices, agreeing: float, temperature: float
) -> tuple[Boxes, Floats]:
    """For each of the `best` boxes, the mean of those that overlap it, and their pooled margin.

    A box votes above an IoU of `agreeing`, and with `temperature` less margin has 1/e of the vote.
    Columns after a box's four are averaged too.
    """
    means = np.zeros((len(best), boxes.shape[1]), np.float32)
    pooled = np.empty(len(best), np.float32)
    for i in range(len(best)):
        own = best[i]
        total = 0.0
        for j in range(len(boxes)):
            if j == own or _iou(boxes[own], boxes[j]) > agreeing:
                weight = np.exp(min(np.float64(margin[j] - margin[own]), 0) / temperature)
                total += weight
                for column in range(boxes.shape[1]):
                    means[i, column] += weight * boxes[j, column]
        for column in range(boxes.shape[1]):
            means[i, column] /= total
        pooled[i] = margin[own] + temperature * np.log(total)
    return means, pooled
