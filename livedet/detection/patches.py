"""Where to scan: the pyramid's levels, cut into patches of windows."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livedet.boxes import Boxes
from livedet.model.bank import BLOCK, Window
from livedet.simd.jit import kernel

LEVELS_PER_OCTAVE = 3
OVERHANG = 0.15  # how much of an object may lie outside the frame
PATCH_BLOCKS = 64  # a patch's longest side, which bounds a thread's memory
MOST_EFFORT = 1000
# how far, in its sizes, and by what ratio an object may stray
NEAR_PLACE = 0.5
NEAR_SCALE = 1.4

# Rows of (left, top, cell, rows, columns): the first window's corner and the cell's side in frame
# pixels, then the patch's size in blocks.
Patches = NDArray[np.float64]
NOWHERE: Patches = np.zeros((0, 5))


def _axis(length: float, cell: float, cells: int, margin: int) -> tuple[float, int]:
    """The first window's start, and how many blocks there are, centred along one axis."""
    room = length / cell - (cells - 2 * margin) * (1 - 2 * OVERHANG)
    blocks = max(math.ceil((room + 1) / BLOCK), 1)
    return (length - (blocks * BLOCK - 1 + cells) * cell) / 2, blocks


def _pieces(start: float, blocks: int, cell: float) -> list[tuple[float, int]]:
    cuts = np.linspace(0, blocks, math.ceil(blocks / PATCH_BLOCKS) + 1).round().astype(int)
    return list(zip(start + cuts[:-1] * BLOCK * cell, np.diff(cuts), strict=True))


@functools.lru_cache(maxsize=64)
def cover_frame(
    window: Window, width: int, height: int, smallest: float, largest: float
) -> Patches:
    """Patches that hold every object from `smallest` to `largest` pixels long, finest first."""
    levels = math.floor(math.log2(largest / smallest) * LEVELS_PER_OCTAVE + 0.5) + 1
    patches: list[tuple[Any, ...]] = []
    for level in range(levels):
        cell = smallest / window.span * 2 ** (level / LEVELS_PER_OCTAVE)
        down = _pieces(*_axis(height, cell, window.rows, window.margin), cell)
        across = _pieces(*_axis(width, cell, window.columns, window.margin), cell)
        patches += [(x, y, cell, rows, columns) for y, rows in down for x, columns in across]
    return np.array(patches, np.float64).reshape(-1, 5)


def effort_for(patches: Patches) -> int:
    """How many of the bank's windows in these patches a verifier should look at."""
    blocks = float(patches[:, 3] @ patches[:, 4])
    return min(math.ceil(0.75 * math.sqrt(blocks) * max(blocks / 20_000, 1) ** 0.5), MOST_EFFORT)


def cover_area(window: Window, everywhere: Patches, areas: Boxes) -> Patches:
    """The part of a full scan whose objects could reach into these boxes."""
    return _cut(everywhere, areas.astype(np.float32), *window.shape, window.span, False)


def cover_objects(window: Window, everywhere: Patches, boxes: Boxes) -> Patches:
    """The part of a full scan that lies near these objects in place and in scale."""
    return _cut(everywhere, boxes, *window.shape, window.span, True)


@kernel
def _cut(everywhere: Patches, boxes: Any, rows: int, columns: int, span: int, near: bool) -> Any:
    parts = np.empty((len(everywhere) * len(boxes), 5))
    count = 0
    for i in range(len(everywhere)):
        cell = everywhere[i, 2]
        for j in range(len(boxes)):
            cells = max((boxes[j, 2] - boxes[j, 0]) / columns, (boxes[j, 3] - boxes[j, 1]) / rows)
            ratio = cells * max(rows, columns) / span / cell
            if near and not 1 / NEAR_SCALE < ratio < NEAR_SCALE:
                continue
            parts[count, 2] = cell
            for axis, length in enumerate((columns, rows)):
                low = np.float64(boxes[j, axis])
                high = np.float64(boxes[j, axis + 2])
                slack = 0.15
                if near:
                    low, high, slack = (low + high) / 2, (low + high) / 2, NEAR_PLACE
                centre = everywhere[i, axis] + cell * (length + BLOCK - 1) / 2  # of the first block
                first = max(np.ceil((low - slack * span * cell - centre) / (BLOCK * cell)), 0)
                last = np.floor((high + slack * span * cell - centre) / (BLOCK * cell))
                parts[count, axis] = everywhere[i, axis] + first * BLOCK * cell
                parts[count, 4 - axis] = min(last + 1, everywhere[i, 4 - axis]) - first
            count += parts[count, 3] > 0 and parts[count, 4] > 0
    return parts[:count]
