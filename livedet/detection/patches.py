"""Where to scan: the pyramid's levels, cut into patches of windows. A patch is a thread's task."""

import functools
import itertools
import math

import numpy as np

from livedet.arrays import Floats
from livedet.boxes import Boxes
from livedet.model.bank import BLOCK, Window
from livedet.simd.jit import inner, kernel

OVERHANG = 0.15  # how much of an object may lie outside the frame, or outside an area
PATCH_BLOCKS = 64  # a patch's longest side, which bounds a thread's memory
MOST_BUDGET = 1000
LARGE_SCAN = 20_000  # blocks, past which the budget grows with them and not with their root
NEAR_PLACE = 0.5  # how far, in its sizes, an object may stray from where it was expected
NEAR_SCALE = 1.4  # and by what ratio of size

# One row a patch: its first window's corner and a cell's side, in frame pixels, then its blocks.
Patches = Floats
LEFT, TOP, CELL_SIDE, BLOCKS_ACROSS, BLOCKS_DOWN = range(5)
NOWHERE: Patches = np.zeros((0, 5))


def _pieces(length: float, cell: float, cells: int, border: int) -> list[tuple[float, int]]:
    """Along one axis, centred on it: where each patch starts, and its number of blocks."""
    room = length / cell - (cells - 2 * border) * (1 - 2 * OVERHANG)
    blocks = max(math.ceil((room + 1) / BLOCK), 1)
    start = (length - (blocks * BLOCK - 1 + cells) * cell) / 2
    cuts = np.linspace(0, blocks, math.ceil(blocks / PATCH_BLOCKS) + 1).round().astype(int)
    return list(zip(start + cuts[:-1] * BLOCK * cell, np.diff(cuts), strict=True))


@functools.lru_cache(maxsize=64)
def cover_frame(
    window: Window,
    levels_per_octave: int,
    frame_size: tuple[int, int],
    size_range: tuple[float, float],
) -> Patches:
    """Patches that hold every object whose length in pixels is in this range, finest first."""
    width, height = frame_size
    smallest, largest = size_range
    levels = math.floor(math.log2(largest / smallest) * levels_per_octave + 0.5) + 1
    patches = []
    for level in range(levels):
        cell = smallest / window.span * 2 ** (level / levels_per_octave)
        rows = _pieces(height, cell, window.rows, window.border)
        columns = _pieces(width, cell, window.columns, window.border)
        for (top, down), (left, across) in itertools.product(rows, columns):
            patches.append((left, top, cell, across, down))
    return np.array(patches, np.float64).reshape(-1, 5)


def budget_for(patches: Patches) -> int:
    """How many of the bank's windows in these patches a verifier should look at."""
    blocks = float(patches[:, BLOCKS_ACROSS] @ patches[:, BLOCKS_DOWN])
    budget = 0.75 * math.sqrt(blocks) * max(blocks / LARGE_SCAN, 1) ** 0.5
    return min(math.ceil(budget), MOST_BUDGET)


def cover_area(window: Window, everywhere: Patches, areas: Boxes) -> Patches:
    """The part of a full scan whose objects could reach into these boxes."""
    return _cut(everywhere, areas.astype(np.float32), window.shape, window.span, False)


def cover_objects(window: Window, everywhere: Patches, boxes: Boxes) -> Patches:
    """The part of a full scan that lies near these objects in place and in scale."""
    return _cut(everywhere, boxes, window.shape, window.span, True)


@inner
def _fits_scale(box: Boxes, shape: tuple[int, int], span: int, cell: float) -> bool:
    rows, columns = shape
    own_cell = max((box[2] - box[0]) / columns, (box[3] - box[1]) / rows)
    ratio = own_cell * max(rows, columns) / span / cell
    return 1 / NEAR_SCALE < ratio < NEAR_SCALE


@inner
def _narrow(patch: Floats, axis: int, cells: int, low: float, high: float) -> None:
    """Keep the blocks whose centres lie from `low` to `high` on an axis. There may be none."""
    cell = patch[CELL_SIDE]
    centre = patch[LEFT + axis] + cell * (cells + BLOCK - 1) / 2  # of the first block
    first = max(np.ceil((low - centre) / (BLOCK * cell)), 0)
    last = np.floor((high - centre) / (BLOCK * cell))
    patch[LEFT + axis] += first * BLOCK * cell
    patch[BLOCKS_ACROSS + axis] = min(last + 1, patch[BLOCKS_ACROSS + axis]) - first


@kernel
def _cut(
    everywhere: Patches, boxes: Boxes, shape: tuple[int, int], span: int, near: bool
) -> Patches:
    parts = np.empty((len(everywhere) * len(boxes), 5))
    count = 0
    for i in range(len(everywhere)):
        cell = everywhere[i, CELL_SIDE]
        reach = (NEAR_PLACE if near else OVERHANG) * span * cell
        for j in range(len(boxes)):
            if near and not _fits_scale(boxes[j], shape, span, cell):
                continue
            for column in range(5):
                parts[count, column] = everywhere[i, column]
            for axis in range(2):
                low = np.float64(boxes[j, axis])
                high = np.float64(boxes[j, axis + 2])
                if near:
                    low = high = (low + high) / 2
                _narrow(parts[count], axis, shape[1 - axis], low - reach, high + reach)
            count += parts[count, BLOCKS_ACROSS] > 0 and parts[count, BLOCKS_DOWN] > 0
    return parts[:count]
