"""Scoring the whole bank at every position and scale, behind its gate."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet.boxes import Boxes
from livedet.detection.candidates import Candidates
from livedet.detection.patches import Patches
from livedet.features.colour import Palette
from livedet.features.hog import CHANNELS, compute_cells, make_workspace
from livedet.features.pyramid import Grid, Pyramid, grid_of
from livedet.model.bank import BLOCK, Bank
from livedet.simd.convolution import PackedFilters, convolve, pack
from livedet.simd.jit import inner, kernel
from livedet.simd.threadpool import Job, first_task, next_task, share
from livedet.simd.vectors import LANES, largest, load, maximum, view

COMPONENTS, MIXING, GATE_COMPONENTS, GATE_MIXING = range(4)
BATCH = 32  # windows scored at once
FLOOR = 64.0  # added to a margin, it gives a float whose bits are in an integer's order


class Gate(NamedTuple):
    """How many of a patch's blocks pass: a share of them, and a multiple of their root."""

    share: float
    breadth: float

    def widened(self, crowding: float) -> "Gate":
        """For a frame with so many times the usual objects."""
        return Gate(self.share * crowding**0.5, self.breadth * crowding**0.5)


# Each keeps over 98% of an exhaustive scan's detections. Windows that vote need their neighbours.
WIDE = Gate(0.0, 3.8)
VOTING = Gate(0.0, 4.8)
NARROW = Gate(0.04, 0.48)  # for searches that are repeated: mining, and tracking


class _Packed(NamedTuple):
    layers: PackedFilters
    palette: Palette
    boxes: NDArray[np.float32]
    rows: int
    columns: int


class Scanner:
    """A bank, packed for the kernels."""

    def __init__(self, bank: Bank, threads: int = 1) -> None:
        layers = pack([bank.components, bank.mixing, bank.gate_components, bank.gate_mixing])
        self._bank = _Packed(layers, bank.palette, bank.boxes, *bank.window.shape)
        self._window = bank.window
        self._threads = threads

    def scan(self, pyramid: Pyramid, patches: Patches, gate: Gate) -> Candidates:
        """The best mode, its margin and its box, for each window that passes the gate."""
        slots = _allot(patches, *gate)
        found = Candidates(
            np.empty((slots[-1], 4), np.float32),
            np.empty(slots[-1], np.float32),
            np.empty(slots[-1], np.int32),
        )
        share(_scan, len(patches), self._threads, pyramid, self._bank, patches, slots, found)
        return found

    def margins(self, pyramid: Pyramid, boxes: Boxes) -> NDArray[np.float32]:
        """(N, modes): every mode's margin on the window round each box."""
        return _margins(pyramid, self._bank, self._window.around(boxes))[:, : len(self._bank.boxes)]


@kernel
def _allot(patches: Patches, portion: float, breadth: float) -> Any:
    """Where each patch's windows start in the result."""
    slots = np.zeros(len(patches) + 1, np.int64)
    for i in range(len(patches)):
        blocks = patches[i, 3] * patches[i, 4]
        quota = min(blocks, portion * blocks + breadth * np.sqrt(blocks) + 1)
        slots[i + 1] = slots[i] + BLOCK * BLOCK * int(quota)
    return slots


class _Scratch(NamedTuple):
    middle: NDArray[np.uint8]
    middle_starts: NDArray[np.int32]
    margins: NDArray[np.float32]
    margin_starts: NDArray[np.int32]


@kernel
def _make_scratch(table: Any) -> _Scratch:
    inner_width = table[0, 2]
    outer_width = table[1, 2]
    scratch = _Scratch(
        np.empty(BATCH * inner_width, np.uint8),
        np.empty(BATCH, np.int32),
        np.empty(BATCH * outer_width, np.float32),
        np.empty(BATCH, np.int32),
    )
    for i in range(BATCH):
        scratch.middle_starts[i] = i * inner_width
        scratch.margin_starts[i] = i * outer_width
    return scratch


@inner
def _apply(
    layers: PackedFilters, first: int, cells: Any, starts: Any, pitch: int, to: _Scratch
) -> None:
    """Run a pair of layers on a batch of windows."""
    middle = to.middle_starts[: len(starts)]
    convolve(layers, first, cells, starts, pitch, to.middle, middle)
    convolve(layers, first + 1, to.middle, middle, pitch, to.margins, to.margin_starts)


@inner
def _best(scratch: _Scratch, site: int) -> Any:
    """The highest margin of a window, above a floor that keeps its bits in an integer's order."""
    start = scratch.margin_starts[site]
    best = maximum(load(scratch.margins, start, LANES), -FLOOR)
    for mode in range(LANES, scratch.margin_starts[1], LANES):
        best = maximum(load(scratch.margins, start + mode, LANES), best)
    return largest(view(best + FLOOR, np.int32))


@inner
def _gate(bank: _Packed, cells: Any, starts: Any, pitch: int, to: _Scratch, promise: Any) -> None:
    for first in range(0, len(starts), BATCH):
        batch = starts[first : first + BATCH]
        _apply(bank.layers, GATE_COMPONENTS, cells, batch, pitch, to)
        for site in range(len(batch)):
            promise[first + site] = _best(to, site)


@inner
def _cut(promise: Any, quota: int) -> int:
    """The highest value that at least `quota` of the blocks reach."""
    cut = 0
    for bit in range(30, -1, -1):
        trial = np.int32(cut | 1 << bit)
        count = 0
        for i in range(len(promise)):
            count += promise[i] >= trial
        if count >= quota:
            cut = int(trial)
    return cut


@inner
def _open(starts: Any, promise: Any, pitch: int, windows: Any) -> None:
    """Fill `windows` with those of the most promising blocks."""
    cut = _cut(promise, len(windows) // BLOCK**2)
    count = 0
    for tied in (False, True):
        for block in range(len(promise)):
            if count < len(windows) and (promise[block] == cut if tied else promise[block] > cut):
                for i in range(BLOCK**2):
                    windows[count + i] = starts[block] + i // BLOCK * pitch + i % BLOCK * CHANNELS
                count += BLOCK**2


@inner
def _record(bank: _Packed, scratch: _Scratch, site: int, corner: Any, found: Any, at: int) -> None:
    """Write down a window's best mode. `corner` is its left, top and cell size."""
    start = scratch.margin_starts[site]
    best = _best(scratch, site)
    mode = 0
    while largest(view(load(scratch.margins, start + mode, LANES) + FLOOR, np.int32)) < best:
        if mode + LANES >= len(bank.boxes):
            break
        mode += LANES
    for other in range(mode, min(mode + LANES, len(bank.boxes))):
        if scratch.margins[start + other] > scratch.margins[start + mode]:
            mode = other
    found.margin[at] = scratch.margins[start + mode]
    found.mode[at] = mode
    for side in range(0, 4, 2):
        found.boxes[at, side] = corner[0] + bank.boxes[mode, side] * bank.columns * corner[2]
        found.boxes[at, side + 1] = corner[1] + bank.boxes[mode, side + 1] * bank.rows * corner[2]


@kernel
def _scan(
    turn: Job, pyramid: Pyramid, bank: _Packed, patches: Patches, slots: Any, found: Candidates
) -> None:
    gated = _make_scratch(bank.layers.table[GATE_COMPONENTS:])
    scored = _make_scratch(bank.layers.table[COMPONENTS:])
    trim = (bank.rows + BLOCK - 1 - bank.layers.table[GATE_COMPONENTS, 3]) // 2
    task = first_task(turn)
    while task >= 0:
        left = patches[task, 0]
        top = patches[task, 1]
        cell = patches[task, 2]
        down = int(patches[task, 3])
        across = int(patches[task, 4])
        rows = down * BLOCK - 1 + bank.rows
        columns = across * BLOCK - 1 + bank.columns
        cells = np.empty(rows * columns * CHANNELS, np.uint8)
        pitch = columns * CHANNELS
        work = make_workspace(columns)
        grid = Grid(left, top, across=cell, down=cell, rows=rows, columns=columns)
        compute_cells(pyramid, grid, bank.palette, work, cells)

        starts = np.empty(down * across, np.int32)
        promise = np.empty(down * across, np.int32)
        for y in range(down):
            for x in range(across):
                starts[y * across + x] = BLOCK * (y * pitch + x * CHANNELS)
        _gate(bank, cells[trim * (pitch + CHANNELS) :], starts, pitch, gated, promise)
        windows = np.empty(slots[task + 1] - slots[task], np.int32)
        _open(starts, promise, pitch, windows)

        for first in range(0, len(windows), BATCH):
            batch = windows[first : first + BATCH]
            _apply(bank.layers, COMPONENTS, cells, batch, pitch, scored)
            for site in range(len(batch)):
                y = batch[site] // pitch
                x = batch[site] % pitch // CHANNELS
                corner = (left + x * cell, top + y * cell, cell)
                _record(bank, scored, site, corner, found, slots[task] + first + site)
        task = next_task(turn)


@kernel
def _margins(pyramid: Pyramid, bank: _Packed, windows: Boxes) -> Any:
    scored = _make_scratch(bank.layers.table[COMPONENTS:])
    work = make_workspace(bank.columns)
    cells = np.empty(bank.rows * bank.columns * CHANNELS, np.uint8)
    margins = np.empty((len(windows), scored.margin_starts[1]), np.float32)
    for i in range(len(windows)):
        grid = grid_of(windows[i], bank.rows, bank.columns)
        compute_cells(pyramid, grid, bank.palette, work, cells)
        first = scored.middle_starts[:1]
        _apply(bank.layers, COMPONENTS, cells, first, bank.columns * CHANNELS, scored)
        for mode in range(margins.shape[1]):
            margins[i, mode] = scored.margins[mode]
    return margins
