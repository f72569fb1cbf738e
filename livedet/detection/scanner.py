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
from livedet.model.bank import BLOCK, NO_FLOOR, Bank
from livedet.simd.convolution import (
    ROWS,
    WIDTH,
    WORDS,
    Inputs,
    Outputs,
    PackedFilters,
    convolve,
    pack,
)
from livedet.simd.jit import allocating, inner, kernel
from livedet.simd.threadpool import Job, Tasks, first_task, next_task, run_tasks
from livedet.simd.vectors import LANES, largest, load, maximum, view

COMPONENTS, MIXING, GATE = range(3)  # the packed layers; the rest of the gate follows
BATCH = 32  # windows scored at once
LIFT = -NO_FLOOR  # makes a margin a positive float, whose bits are in an integer's order


class Quota(NamedTuple):
    """How many of a patch's blocks may pass the gate: a share, and a multiple of their root."""

    share: float
    breadth: float

    def widened(self, crowding: float) -> Quota:
        """For a frame with so many times the usual objects."""
        return Quota(self.share * crowding**0.5, self.breadth * crowding**0.5)


NARROW = Quota(0.04, 0.48)  # for searches that are repeated: mining, and tracking


class _PackedBank(NamedTuple):
    filters: PackedFilters
    palette: Palette
    boxes: Boxes
    rows: int  # of a window
    columns: int
    gate_trim: int
    gate_weight: float
    least_key: int  # of a block that may pass


class _Plan(NamedTuple):
    patches: Patches
    slots: Integers  # where each patch's windows start in the result, and where the last end


class Scanner:
    """A bank, packed for the kernels."""

    def __init__(self, bank: Bank, threads: int = 1) -> None:
        self._bank = _PackedBank(
            filters=pack([bank.components, bank.mixing, *bank.gate.layers]),
            palette=bank.palette,
            boxes=bank.boxes,
            rows=bank.window.rows,
            columns=bank.window.columns,
            gate_trim=bank.gate_trim,
            gate_weight=bank.gate.weight,
            least_key=int(np.float32(bank.gate.floor + LIFT).view(np.int32)),
        )
        self._window = bank.window
        self._threads = threads

    def scan(self, pyramid: Pyramid, patches: Patches, quota: Quota) -> Candidates:
        """The best mode, its margin and its box, for each window that passes the gate."""
        plan = _Plan(patches, _allot(patches, quota.share, quota.breadth))
        count = plan.slots[-1]
        found = Candidates(
            boxes=np.empty((count, 4), np.float32),
            margin=np.full(count, -np.inf, np.float32),
            mode=np.empty(count, np.int32),
        )
        run_tasks(_scan, Tasks(len(patches)), self._threads, pyramid, self._bank, plan, found)
        return found.take(slice(_close_up(found)))

    def margins(self, pyramid: Pyramid, boxes: Boxes) -> Floats:
        """(N, modes): every mode's margin on the window round each box."""
        padded = _margins(pyramid, self._bank, self._window.around(boxes))
        return padded[:, : len(self._bank.boxes)]


@kernel
def _allot(patches: Patches, share: float, breadth: float) -> Integers:
    slots = np.zeros(len(patches) + 1, np.int64)
    for i in range(len(patches)):
        blocks = patches[i, BLOCKS_ACROSS] * patches[i, BLOCKS_DOWN]
        passing = min(blocks, share * blocks + breadth * np.sqrt(blocks) + 1)
        slots[i + 1] = slots[i] + BLOCK * BLOCK * int(passing)
    return slots


@kernel
def _close_up(found: Candidates) -> int:
    """Move the windows that were scored to the front, and count them."""
    count = 0
    for i in range(len(found.margin)):
        if found.margin[i] > -np.inf:
            for side in range(4):
                found.boxes[count, side] = found.boxes[i, side]
            found.margin[count] = found.margin[i]
            found.mode[count] = found.mode[i]
            count += 1
    return count


@allocating
def _grid(rows: int, columns: int, pitch: int, step: int) -> Integers:
    """The places of so many sites, row after row."""
    starts = np.empty(rows * columns, np.int32)
    for y in range(rows):
        for x in range(columns):
            starts[y * columns + x] = y * pitch + x * step
    return starts


class _Batch(NamedTuple):
    """Room for the bank's outputs on BATCH windows."""

    components: Outputs
    margins: Outputs


@allocating
def _make_batch(table: Integers) -> _Batch:
    rank = table[COMPONENTS, WIDTH]
    modes = table[MIXING, WIDTH]
    components = Outputs(np.empty(BATCH * rank, np.uint8), _grid(BATCH, 1, rank, 0))
    return _Batch(
        components, Outputs(np.empty(BATCH * modes, np.float32), _grid(BATCH, 1, modes, 0))
    )


@inner
def _score(filters: PackedFilters, windows: Inputs, batch: _Batch) -> None:
    """Every mode's margin, on up to BATCH windows."""
    convolve(filters, COMPONENTS, windows, batch.components)
    components = Inputs(batch.components.data, batch.components.starts[: len(windows.starts)], 0)
    convolve(filters, MIXING, components, batch.margins)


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


@allocating
def _score_blocks(bank: _PackedBank, cells: Bytes, pitch: int, down: int, across: int) -> Integers:
    """Run the gate over a patch. Returns each block's key."""
    table = bank.filters.table
    last = len(table) - 1
    data = cells[bank.gate_trim * (pitch + CHANNELS) :]
    rows = down * BLOCK - 1 + bank.rows - 2 * bank.gate_trim
    columns = across * BLOCK - 1 + bank.columns - 2 * bank.gate_trim
    channels = CHANNELS
    for layer in range(GATE, last):
        stride = BLOCK if layer == GATE else 1
        rows = (rows - table[layer, ROWS]) // stride + 1
        columns = (columns - 4 * table[layer, WORDS] // channels) // stride + 1
        source = Inputs(data, _grid(rows, columns, stride * pitch, stride * channels), pitch)
        channels = table[layer, WIDTH]
        pitch = columns * channels
        data = np.empty(rows * pitch, np.uint8)
        convolve(bank.filters, layer, source, Outputs(data, _grid(rows, columns, pitch, channels)))
    starts = _grid(down, across, pitch, channels)
    width = table[last, WIDTH]
    scores = Outputs(np.empty(BATCH * width, np.float32), _grid(BATCH, 1, width, 0))
    keys = np.empty(len(starts), np.int32)
    for first in range(0, len(keys), BATCH):
        some = starts[first : first + BATCH]
        convolve(bank.filters, last, Inputs(data, some, 0), scores)
        for i in range(len(some)):
            keys[first + i] = _best_key(scores, i)
    return keys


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
def _choose_blocks(keys: Integers, least_key: int, chosen: Integers) -> int:
    """Fill `chosen` with the blocks whose keys are highest. Returns how many it has filled."""
    passing = 0
    for block in range(len(keys)):
        passing += keys[block] >= least_key
    cut = _kth_largest(keys, len(chosen)) if passing > len(chosen) else least_key
    count = 0
    for tied in (False, True):
        for block in range(len(keys)):
            passes = keys[block] == cut if tied else keys[block] > cut
            if passes and count < len(chosen):
                chosen[count] = block
                count += 1
    return count


@allocating
def _windows_of(blocks: Integers, across: int, pitch: int) -> Integers:
    """Their places among a patch's cells, block after block."""
    starts = np.empty(BLOCK**2 * len(blocks), np.int32)
    for i in range(len(starts)):
        block = blocks[i // BLOCK**2]
        row = block // across * BLOCK + i // BLOCK % BLOCK
        column = block % across * BLOCK + i % BLOCK
        starts[i] = row * pitch + column * CHANNELS
    return starts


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
def _scan(job: Job, pyramid: Pyramid, bank: _PackedBank, plan: _Plan, found: Candidates) -> None:
    """For each patch: its HOG cells, the gate on its blocks, and the bank on those that pass."""
    batch = _make_batch(bank.filters.table)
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

        keys = _score_blocks(bank, cells, pitch, down, across)
        first = plan.slots[task]
        blocks = np.empty((plan.slots[task + 1] - first) // BLOCK**2, np.int32)
        blocks = blocks[: _choose_blocks(keys, bank.least_key, blocks)]

        windows = Inputs(cells, _windows_of(blocks, across, pitch), pitch)
        own = Candidates(found.boxes[first:], found.margin[first:], found.mode[first:])
        _score_windows(bank, patch, windows, batch, own)
        lifted = keys.view(np.float32)
        for i in range(len(windows.starts)):
            own.margin[i] += bank.gate_weight * (lifted[blocks[i // BLOCK**2]] - LIFT)
        task = next_task(job)


@kernel
def _margins(pyramid: Pyramid, bank: _PackedBank, windows: Boxes) -> Floats:
    batch = _make_batch(bank.filters.table)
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
