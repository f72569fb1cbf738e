"""Tightening a box by a linear map of the cells round it."""

import numpy as np

from livedet.arrays import Integers
from livedet.boxes import Boxes, absolute
from livedet.features.hog import describe
from livedet.features.pyramid import Pyramid
from livedet.model.bank import Bank

# Where a regressed box's sides may lie, in the box that it started from.
LOWEST = (-0.5, -0.5, 0.55, 0.55)
HIGHEST = (0.45, 0.45, 1.5, 1.5)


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
