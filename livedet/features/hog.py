"""HOG cells of 16 bytes from 0 to 127: 12 signed orientations, contrast, brightness, 2 of colour.

A cell's histogram is one vector. Each pixel adds a row of a table, scaled by its gradient, so no
lane is ever addressed alone.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet.arrays import Floats, Integers
from livedet.boxes import Boxes
from livedet.features.colour import Palette, colour_of
from livedet.features.pyramid import Grid, Pixels, Pyramid, grid_of, resample
from livedet.simd.convolution import TOP
from livedet.simd.jit import allocating, inner, kernel
from livedet.simd.vectors import (
    LANES,
    Lanes,
    convert,
    load,
    magnitude,
    minimum,
    root,
    store,
    view,
    where_less,
    zeros,
)

Cells = NDArray[np.uint8]  # (..., rows, columns, CHANNELS)
CELL = 4  # pixels a side
ORIENTATIONS = 12
CONTRAST = ORIENTATIONS  # the lane that sums every orientation
CHANNELS = LANES
DIRECTIONS = 96  # rows of the vote table
# A mean gradient, in grey levels over two pixels, that noise and compression alone can make.
NOISE = 3.0
CLIP = 0.45  # of a cell's usual total, the most that one orientation counts for
CONTRAST_GAIN = 7.0  # the root of a mean gradient, times this, fills a byte
WEIGHT = float(CELL**4)  # what a cell's bilinear weights add up to


def _vote_table() -> Floats:
    """Soft votes for each direction, numbered by equal steps round the diamond |x| + |y| = 1."""
    diamond_angle = np.arange(DIRECTIONS + 1) * 4 / DIRECTIONS - 1
    rightward = diamond_angle <= 1
    y = np.where(rightward, diamond_angle, 2 - diamond_angle)
    x = np.where(rightward, 1, -1) * (1 - np.abs(y))
    orientation = np.arctan2(y, x) / (2 * np.pi) * ORIENTATIONS
    half = ORIENTATIONS / 2
    apart = (orientation[:, None] - np.arange(ORIENTATIONS) + half) % ORIENTATIONS - half
    table = np.zeros((DIRECTIONS + 1, CHANNELS), np.float32)
    table[:, :ORIENTATIONS] = np.maximum(1 - np.abs(apart), 0).round(5)
    table[:, CONTRAST] = 1
    return table.ravel() / np.float32(WEIGHT)


VOTES = _vote_table()


class Workspace(NamedTuple):
    """Room for one thread to compute cells in."""

    pixels: Pixels  # a strip of CELL lines, and one more above and below
    magnitudes: Floats  # of the strip's gradients
    directions: Integers  # where each gradient's row starts in VOTES
    histograms: Floats  # a ring of four rows of cells
    energies: Floats  # the last two rows of cells' energies, then two rows of blocks' gains


@allocating
def make_workspace(columns: int) -> Workspace:
    """Enough for grids of up to so many columns."""
    pitch = (columns + 3) * CELL + 2 * LANES
    return Workspace(
        pixels=np.empty((CELL + 2) * pitch, np.uint32),
        magnitudes=np.empty(CELL * pitch, np.float32),
        directions=np.empty(CELL * pitch, np.uint32),
        histograms=np.empty(4 * (columns + 4) * CHANNELS, np.float32),
        energies=np.zeros(4 * (columns + 2 * LANES), np.float32),
    )


@inner
def _difference(after: Lanes, before: Lanes, shift: int) -> Lanes:
    """Of two vectors of pixels, in the channel that starts at bit `shift`."""
    step = ((after >> shift) & 255) - ((before >> shift) & 255)
    return convert(view(step, np.int32), np.float32)


@inner
def _gradients(work: Workspace, width: int, pitch: int) -> None:
    """Magnitude and direction, in the channel that changes most, for one strip of pixels."""
    for y in range(CELL):
        for x in range(0, width, LANES):
            at = (y + 1) * pitch + x + 1
            left = load(work.pixels, at - 1, LANES)
            right = load(work.pixels, at + 1, LANES)
            up = load(work.pixels, at - pitch, LANES)
            down = load(work.pixels, at + pitch, LANES)
            dx = _difference(right, left, 0)
            dy = _difference(down, up, 0)
            best = dx * dx + dy * dy
            for channel in range(1, 3):
                u = _difference(right, left, 8 * channel)
                v = _difference(down, up, 8 * channel)
                power = u * u + v * v
                dx = where_less(best, power, u, dx)
                dy = where_less(best, power, v, dy)
                best = where_less(best, power, power, best)
            rise = dy / (magnitude(dx) + magnitude(dy) + 1e-6)
            diamond_angle = where_less(dx, 0, 3 - rise, 1 + rise)  # 0 to 4, with no arctangent
            direction = convert(diamond_angle * (DIRECTIONS / 4) + 0.5, np.int32)
            store(work.magnitudes, y * pitch + x, root(best))
            store(work.directions, y * pitch + x, direction * CHANNELS)


@inner
def _vote(work: Workspace, blocks: int, pitch: int, above: int, below: int) -> None:
    """Share each pixel of a strip bilinearly among the four cell centres round it.

    This finishes the row of histograms at `above` and starts the one at `below`. A sum of running
    sums weights its terms linearly, which saves multiplying them.
    """
    upper_carry = lower_carry = nothing = zeros(np.float32, CHANNELS)
    for block in range(blocks):
        # The block's votes: unweighted, and weighted toward its left, its top, and both.
        plain = leftward = upward = both = nothing
        for y in range(CELL):
            line = ramp = nothing
            for x in range(CELL):
                at = np.uint64(y * pitch + block * CELL + x)
                vote = load(VOTES, np.int64(work.directions[at]), CHANNELS) * work.magnitudes[at]
                line = vote if x == 0 else line + vote
                ramp = vote if x == 0 else ramp + line
            plain = plain + line
            leftward = leftward + ramp
            upward = upward + plain
            both = both + leftward
        # Those weights are whole numbers, but a pixel's centre lies half a step further in.
        leftward = leftward - plain * 0.5
        both = both - upward * 0.5
        upper_left = both - leftward * 0.5
        upper = (upward - plain * 0.5) * CELL
        lower_left = leftward * CELL - upper_left
        lower = plain * CELL**2 - upper
        started = load(work.histograms, above + block * CHANNELS, CHANNELS)
        store(work.histograms, above + block * CHANNELS, started + upper_carry + upper_left)
        store(work.histograms, below + block * CHANNELS, lower_carry + lower_left)
        upper_carry = upper - upper_left
        lower_carry = lower - lower_left


@inner
def _block_gains(work: Workspace, columns: int, histograms: int, row: int) -> None:
    """The normalisers of the 2 x 2 blocks between a finished row of histograms and the last."""
    span = len(work.energies) // 4
    this = (row & 1) * span
    last = (~row & 1) * span
    gains = (2 + (row & 1)) * span
    for x in range(columns + 2):
        contrast = work.histograms[np.uint64(histograms + (x + 1) * CHANNELS + CONTRAST)]
        work.energies[np.uint64(this + x)] = contrast * contrast
    for x in range(0, columns + 1, LANES):
        upper = load(work.energies, last + x, LANES) + load(work.energies, last + x + 1, LANES)
        lower = load(work.energies, this + x, LANES) + load(work.energies, this + x + 1, LANES)
        store(work.energies, gains + x, (1 / CLIP) / root((upper + lower) * 0.25 + NOISE**2))


@inner
def _normalise(work: Workspace, columns: int, histograms: int, cells: Cells) -> None:
    """A row of cells: each histogram's mean under its four blocks' gains, clipped."""
    span = len(work.energies) // 4
    for x in range(columns):
        histogram = load(work.histograms, histograms + (x + 2) * CHANNELS, CHANNELS)
        mean = zeros(np.float32, CHANNELS)
        for block in range(4):
            gain = work.energies[np.uint64((2 + block // 2) * span + x + block % 2)]
            mean += minimum(histogram * gain, 1)
        values = minimum(mean * (TOP / 4) + 0.5, TOP)
        store(cells, x * CHANNELS, convert(convert(values, np.int32), np.uint8))


@inner
def _add_colour(
    work: Workspace, columns: int, histograms: int, palette: Palette, cells: Cells
) -> None:
    """Write the last four bytes of a row of cells, whose mean colours are in `work.pixels`.

    The strip has voted by now, so its arrays are free to hold the steps between.
    """
    for x in range(columns):
        at = np.uint64(histograms + (x + 2) * CHANNELS + CONTRAST)
        work.magnitudes[np.uint64(x)] = work.histograms[at]
    for x in range(0, columns, LANES):
        entries, brightness = colour_of(load(work.pixels, x, LANES))
        store(work.directions, x, entries)
        mean_gradient = magnitude(load(work.magnitudes, x, LANES))
        contrast = minimum(root(mean_gradient) * CONTRAST_GAIN, TOP)
        store(work.pixels, x, convert(contrast + 0.5, np.int32) | brightness << 8)
    for x in range(columns):
        colour = load(palette, 2 * np.int64(work.directions[np.uint64(x)]), 2)
        word = convert(view(colour, np.uint16), np.uint32) << 16 | work.pixels[np.uint64(x)]
        store(cells, x * CHANNELS + CONTRAST, word)


@inner
def compute_cells(
    pyramid: Pyramid, grid: Grid, palette: Palette, work: Workspace, cells: Cells
) -> None:
    """Fill the flat array `cells` with the grid's (rows, columns, CHANNELS) bytes.

    It works down the grid a strip at a time, so all that it touches stays in the nearest cache.
    Strips run between cell centres, from one cell outside the grid.
    """
    left, top, across, down, rows, columns = grid
    pitch = len(work.magnitudes) // CELL
    ring_pitch = len(work.histograms) // 4
    width = (columns + 3) * CELL
    margin = 1.5 + 1 / CELL  # in cells: to the centre of the second outside, and a pixel more
    for strip in range(rows + 3):
        kept = 0 if strip == 0 else 2  # the last strip's last two lines are this one's first
        for x in range(0, kept * pitch, LANES):
            at = min(x, kept * pitch - LANES)
            store(work.pixels, at, load(work.pixels, CELL * pitch + at, LANES))
        lines = Grid(
            left=left - margin * across,
            top=top + (strip - margin + kept / CELL) * down,
            across=across / CELL,
            down=down / CELL,
            rows=CELL + 2 - kept,
            columns=width + 2,
        )
        resample(pyramid, lines, work.pixels[kept * pitch :], pitch)
        _gradients(work, width, pitch)
        above = strip % 4 * ring_pitch
        below = (strip + 1) % 4 * ring_pitch
        _vote(work, columns + 3, pitch, above, below)
        if strip >= 1:
            _block_gains(work, columns, above, strip)
        if strip >= 3:
            row = strip - 3
            histograms = (strip - 1) % 4 * ring_pitch
            row_cells = cells[row * columns * CHANNELS :]
            _normalise(work, columns, histograms, row_cells)
            centres = Grid(left, top + row * down, across, down, rows=1, columns=columns)
            resample(pyramid, centres, work.pixels, pitch)
            _add_colour(work, columns, histograms, palette, row_cells)


def describe(pyramid: Pyramid, boxes: Boxes, shape: tuple[int, int], palette: Palette) -> Cells:
    """(N, rows, columns, CHANNELS) cells that tile each box."""
    cells = np.empty((len(boxes), *shape, CHANNELS), np.uint8)
    _describe(pyramid, np.ascontiguousarray(boxes, np.float32), palette, cells)
    return cells


@kernel
def _describe(pyramid: Pyramid, boxes: Boxes, palette: Palette, cells: Cells) -> None:
    count, rows, columns, _ = cells.shape
    work = make_workspace(columns)
    for i in range(count):
        grid = grid_of(boxes[i], rows, columns)
        compute_cells(pyramid, grid, palette, work, cells[i].ravel())
