"""Tightening a box: by a linear map of the cells round it, or as a network says."""

import numpy as np

from livedet.arrays import Floats, Integers
from livedet.boxes import Boxes, absolute, centres, extents, sizes
from livedet.features.hog import describe
from livedet.features.pyramid import Pyramid
from livedet.model.bank import Bank
from livedet.simd.jit import kernel

# Where a regressed box's sides may lie, in the box that it started from.
LOWEST = (-0.5, -0.5, 0.55, 0.55)
HIGHEST = (0.45, 0.45, 1.5, 1.5)
LOG_EXTENT_RANGE = (-2, 1)  # of a move's last two values


def pooled_cells(bank: Bank, pyramid: Pyramid, boxes: Boxes) -> Integers:
    """(N, pooled length): the cells of the window round each box, summed two by two."""
    cells: Integers = describe(pyramid, bank.window.around(boxes), bank.window.shape, bank.palette)
    for axis in (1, 2):
        cells = np.add.reduceat(cells, range(0, cells.shape[axis], 2), axis, np.uint16)
    return cells.reshape(len(cells), bank.window.pooled_length)


def regress_boxes(bank: Bank, pyramid: Pyramid, boxes: Boxes) -> Boxes:
    """The same boxes, if the bank has no regressor."""
    if bank.box_regressor is None:
        return boxes
    weights, bias = bank.box_regressor
    placed = pooled_cells(bank, pyramid, boxes) @ weights + bias
    return absolute(placed.clip(LOWEST, HIGHEST, dtype=np.float32), bank.window.filled(boxes))


@kernel
def corrected(boxes: Boxes, moves: Floats, mirrored: bool) -> Boxes:
    """`moves` are a shift and the log of an extent, in sizes of the box that was looked at."""
    least, most = LOG_EXTENT_RANGE
    moved = np.empty_like(boxes)
    for i in range(len(boxes)):
        size = max(boxes[i, 2] - boxes[i, 0], boxes[i, 3] - boxes[i, 1])
        for axis in range(2):
            way = -1 if mirrored and axis == 0 else 1
            centre = (boxes[i, axis] + boxes[i, axis + 2]) / 2
            centre += way * size * min(max(moves[i, axis], -1), 1)
            half = size * np.exp(min(max(np.float64(moves[i, 2 + axis]), least), most)) / 2
            moved[i, axis] = centre - half
            moved[i, axis + 2] = centre + half
    return moved


def corrections(boxes: Boxes, truth: Boxes) -> Floats:
    """The moves by which `corrected` makes each box its true one."""
    size = sizes(boxes)[:, None]
    return np.hstack([(centres(truth) - centres(boxes)) / size, np.log(extents(truth) / size)])
