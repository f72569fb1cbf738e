"""Scoring the whole bank at every position and scale, behind its gate."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes, Floats, Integers
from livedet.boxes import Boxes
from livedet.detection.candidates import Candidates
from livedet.detection.patches import BLOCKS_ACROSS, BLOCKS_DOWN, CELL_SIDE, LEFT, TOP, Patches
from livedet.features.colour import Palette
from livedet.features.hog import CHANNELS, compute_cells, make_workspace
from livedet.features.pyramid import Grid, Pyramid, grid_of
from livedet.model.bank import BLOCK, Bank
from livedet.simd.convolution import ROWS, WIDTH, Inputs, Outputs, PackedFilters, convolve, pack
from livedet.simd.jit import inner, kernel
from livedet.simd.threadpool import Job, first_task, next_task, run_tasks
from livedet.simd.vectors import LANES, largest, load, maximum, view

# The packed layers. Each is followed by the layer that mixes it.
COMPONENTS = 0
GATE_COMPONENTS = 2
BATCH = 32  # windows scored at once
LIFT = 64.0  # added to a margin, it gives a positive float, whose bits are in an integer's order


class Gate(NamedTuple):
    """How many of a patch's blocks pass: a share of them, and a multiple of their root."""

    share: float
    breadth: float

    def widened(self, crowding: float) -> "Gate":
        """For a frame with so many times the usual objects."""
        return Gate(self.share * crowding**0.5, self.breadth * crowding**0.5)


NARROW = Gate(0.04, 0.48)  # for searches that are repeated: mining, and tracking


class _PackedBank(NamedTuple):
    filters: PackedFilters
    palette: Palette
    boxes: Boxes
    rows: int  # of a window
    columns: int


class _Plan(NamedTuple):
    patches: Patches
    slots: Integers  # where each patch's windows start in the result, and where the last end


class Scanner:
    """A bank, packed for the kernels."""

    def __init__(self, bank: Bank, threads: int = 1) -> None:
        filters = pack([bank.components, bank.mixing, bank.gate_components, bank.gate_mixing])
        self._bank = _PackedBank(filters, bank.palette, bank.boxes, *bank.window.shape)
        self._window = bank.window
        self._threads = threads

    def scan(self, pyramid: Pyramid, patches: Patches, gate: Gate) -> Candidates:
        """The best mode, its margin and its box, for each window that passes the gate."""
        plan = _Plan(patches, _allot(patches, gate.share, gate.breadth))
        count = plan.slots[-1]
        found = Candidates(
            boxes=np.empty((count, 4), np.float32),
            margin=np.empty(count, np.float32),
            mode=np.empty(count, np.int32),
        )
        run_tasks(_scan, len(patches), self._threads, pyramid, self._bank, plan, found)
        return found

    def margins(self, pyramid: Pyramid, boxes: Boxes) -> Floats:
        """(N, modes): every mode's margin on the window round each box."""
        padded = _margins(pyramid, self._bank, self._window.around(boxes))
        return padded[:, : len(self._bank.boxes)]


@kernel
def _allot(patches: Patches, share: float, breadth: float) -> Integers:
    slots = np.zeros(len(patches) + 1, np.int64)
    for i in range(len(patches)):
        blocks = patches[i, BLOCKS_ACROSS] * patches[i, BLOCKS_DOWN]
        quota = min(blocks, share * blocks + breadth * np.sqrt(blocks) + 1)
        slots[i + 1] = slots[i] + BLOCK * BLOCK * int(quota)
    return slots


class _Batch(NamedTuple):
    """Room for the outputs of a pair of layers on BATCH windows."""

    layer: int  # the first of the pair
    components: Outputs
    margins: Outputs


@kernel
def _make_batch(table: Integers, layer: int) -> _Batch:
    rank = table[layer, WIDTH]
    modes = table[layer + 1, WIDTH]
    components = Outputs(np.empty(BATCH * rank, np.uint8), np.empty(BATCH, np.int32))
    margins = Outputs(np.empty(BATCH * modes, np.float32), np.empty(BATCH, np.int32))
    for i in range(BATCH):
        components.starts[i] = i * rank
        margins.starts[i] = i * modes
    return _Batch(layer, components, margins)


@inner
def _score(filters: PackedFilters, windows: Inputs, batch: _Batch) -> None:
    """Every mode's margin, on up to BATCH windows."""
    convolve(filters, batch.layer, windows, batch.components)
    components = Inputs(batch.components.data, batch.components.starts[: len(windows.starts)], 0)
    convolve(filters, batch.layer + 1, components, batch.margins)


@inner
def _best_key(margins: Outputs, window: int) -> int:
    """A window's highest margin, as an integer that keeps the margins' order."""
    start = margins.starts[window]
    best = maximum(load(margins.data, start, LANES), -LIFT)
    for mode in range(LANES, margins.starts[1], LANES):
        best = maximum(load(margins.data, start + mode, LANES), best)
    return largest(view(best + LIFT, np.int32))


@inner
def _best_mode(margins: Outputs, window: int, modes: int) -> int:
    """First the vector that holds it, and then its lane."""
    start = margins.starts[window]
    best = _best_key(margins, window)
    mode = 0
    while largest(view(load(margins.data, start + mode, LANES) + LIFT, np.int32)) < best:
        if mode + LANES >= modes:
            break
        mode += LANES
    for other in range(mode, min(mode + LANES, modes)):
        if margins.data[start + other] > margins.data[start + mode]:
            mode = other
    return mode


@inner
def _score_blocks(filters: PackedFilters, blocks: Inputs, batch: _Batch, keys: Integers) -> None:
    """The gate's estimate of each block's best margin."""
    for first in range(0, len(keys), BATCH):
        starts = blocks.starts[first : first + BATCH]
        _score(filters, Inputs(blocks.data, starts, blocks.pitch), batch)
        for i in range(len(starts)):
            keys[first + i] = _best_key(batch.margins, i)


@inner
def _kth_largest(keys: Integers, count: int) -> int:
    """The highest value that at least `count` of the keys reach, found a bit at a time."""
    cut = 0
    for bit in range(30, -1, -1):
        trial = np.int32(cut | 1 << bit)
        reaching = 0
        for i in range(len(keys)):
            reaching += keys[i] >= trial
        if reaching >= count:
            cut = int(trial)
    return cut


@inner
def _choose_windows(blocks: Inputs, keys: Integers, starts: Integers) -> None:
    """Fill `starts` with the windows of the blocks whose keys are highest."""
    cut = _kth_largest(keys, len(starts) // BLOCK**2)
    count = 0
    for tied in (False, True):
        for block in range(len(keys)):
            passes = keys[block] == cut if tied else keys[block] > cut
            if passes and count < len(starts):
                for i in range(BLOCK**2):
                    within = i // BLOCK * blocks.pitch + i % BLOCK * CHANNELS
                    starts[count + i] = blocks.starts[block] + within
                count += BLOCK**2


@inner
def _place_box(bank: _PackedBank, mode: int, corner: tuple[float, ...], box: Boxes) -> None:
    """A mode's box in the frame. `corner` is its window's left and top, and a cell's side."""
    left, top, cell = corner
    for side in range(0, 4, 2):
        box[side] = left + bank.boxes[mode, side] * bank.columns * cell
        box[side + 1] = top + bank.boxes[mode, side + 1] * bank.rows * cell


@inner
def _score_windows(
    bank: _PackedBank, patch: Floats, windows: Inputs, batch: _Batch, found: Candidates
) -> None:
    """Write down each window's best mode."""
    cell = patch[CELL_SIDE]
    for first in range(0, len(windows.starts), BATCH):
        starts = windows.starts[first : first + BATCH]
        _score(bank.filters, Inputs(windows.data, starts, windows.pitch), batch)
        for i in range(len(starts)):
            mode = _best_mode(batch.margins, i, len(bank.boxes))
            found.mode[first + i] = mode
            found.margin[first + i] = batch.margins.data[batch.margins.starts[i] + mode]
            left = patch[LEFT] + starts[i] % windows.pitch // CHANNELS * cell
            top = patch[TOP] + starts[i] // windows.pitch * cell
            _place_box(bank, mode, (left, top, cell), found.boxes[first + i])


@kernel
def _blocks(bank: _PackedBank, cells: Bytes, pitch: int, down: int, across: int) -> Inputs:
    """What the gate sees of each block: its windows, less their border."""
    starts = np.empty(down * across, np.int32)
    for y in range(down):
        for x in range(across):
            starts[y * across + x] = BLOCK * (y * pitch + x * CHANNELS)
    border = (bank.rows + BLOCK - 1 - bank.filters.table[GATE_COMPONENTS, ROWS]) // 2
    return Inputs(cells[border * (pitch + CHANNELS) :], starts, pitch)


@kernel
def _scan(job: Job, pyramid: Pyramid, bank: _PackedBank, plan: _Plan, found: Candidates) -> None:
    """For each patch: its HOG cells, the gate on its blocks, and the bank on those that pass."""
    gate_batch = _make_batch(bank.filters.table, np.int64(GATE_COMPONENTS))
    bank_batch = _make_batch(bank.filters.table, np.int64(COMPONENTS))
    task = first_task(job)
    while task >= 0:
        patch = plan.patches[task]
        down = int(patch[BLOCKS_DOWN])
        across = int(patch[BLOCKS_ACROSS])
        rows = down * BLOCK - 1 + bank.rows
        columns = across * BLOCK - 1 + bank.columns
        pitch = columns * CHANNELS
        cells = np.empty(rows * pitch, np.uint8)
        grid = Grid(patch[LEFT], patch[TOP], patch[CELL_SIDE], patch[CELL_SIDE], rows, columns)
        compute_cells(pyramid, grid, bank.palette, make_workspace(columns), cells)

        blocks = _blocks(bank, cells, pitch, down, across)
        keys = np.empty(down * across, np.int32)
        _score_blocks(bank.filters, blocks, gate_batch, keys)

        first = plan.slots[task]
        windows = Inputs(cells, np.empty(plan.slots[task + 1] - first, np.int32), pitch)
        _choose_windows(blocks, keys, windows.starts)
        own = Candidates(found.boxes[first:], found.margin[first:], found.mode[first:])
        _score_windows(bank, patch, windows, bank_batch, own)
        task = next_task(job)


@kernel
def _margins(pyramid: Pyramid, bank: _PackedBank, windows: Boxes) -> Floats:
    batch = _make_batch(bank.filters.table, np.int64(COMPONENTS))
    work = make_workspace(bank.columns)
    pitch = bank.columns * CHANNELS
    window = Inputs(np.empty(bank.rows * pitch, np.uint8), np.zeros(1, np.int32), pitch)
    margins = np.empty((len(windows), batch.margins.starts[1]), np.float32)
    for i in range(len(windows)):
        grid = grid_of(windows[i], bank.rows, bank.columns)
        compute_cells(pyramid, grid, bank.palette, work, window.data)
        _score(bank.filters, window, batch)
        for mode in range(margins.shape[1]):
            margins[i, mode] = batch.margins.data[mode]
    return margins
