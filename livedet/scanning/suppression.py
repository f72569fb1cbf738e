"""Keeping one box of each overlapping group."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from livedet.boxes import Boxes
from livedet.machine.jit import kernel
from livedet.machine.vectors import LANES, load, maximum, minimum, store, where_less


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
    order = (-scores).argsort(kind="stable")[: np.count_nonzero(scores >= floor)]
    return _suppress(boxes, order, limit, overlap, nested)


@kernel
def _suppress(boxes: Any, order: Any, limit: int, overlap: float, nested: float) -> Any:
    pitch, count = len(order) + LANES, 0
    sides = np.zeros((5, pitch), np.float32)  # the last row marks the boxes that are out
    for rank in range(len(order)):
        for side in range(4):
            sides[side, rank] = boxes[order[rank], side]
    for best in range(len(order)):
        if sides[4, best] or count == limit:
            continue
        order[count], count = order[best], count + 1
        left, top, right, bottom = sides[0, best], sides[1, best], sides[2, best], sides[3, best]
        own = (right - left) * (bottom - top)
        for i in range(best + 1, len(order), LANES):
            x0, y0 = load(sides, i, LANES), load(sides, pitch + i, LANES)
            x1, y1 = load(sides, 2 * pitch + i, LANES), load(sides, 3 * pitch + i, LANES)
            across = maximum(minimum(x1, right) - maximum(x0, left), 0)
            shared = across * maximum(minimum(y1, bottom) - maximum(y0, top), 0)
            area = (x1 - x0) * (y1 - y0)
            allowed = minimum((area + own - shared) * overlap, minimum(area, own) * nested)
            out = where_less(allowed, shared, 1, load(sides, 4 * pitch + i, LANES))
            store(sides, 4 * pitch + i, out)
    return order[:count]
