"""Lucas-Kanade alignment: how far an object has moved, and whether it still looks the same."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes, Floats
from livedet.boxes import Boxes
from livedet.features.pyramid import Grid, Pixels, Pyramid, grid_of, resample
from livedet.simd.jit import inner, kernel
from livedet.simd.vectors import LANES, Lanes, convert, even_lanes, load, odd_lanes, store, view

SIDE = 32  # of a template, in samples
FINE = 2 * SIDE
PART = 4  # the side of the parts that are compared; a fingertip fills about one
ITERATIONS = 8
CONVERGED = 0.05  # a step of fewer samples is the last
DAMPING = 2000.0  # keeps a featureless template from sliding; in squared grey levels
NOISE = 12.0  # grey levels added to a template's contrast, so that a flat one is not all noise
BACKGROUND = 0.15  # the weight of what lies outside the mask, when parts are compared


class Alignment(NamedTuple):
    across: float  # frame pixels
    down: float
    residual: float  # the mean difference in the part that differs most, over the contrast


@inner
def _grey(pixels: Pixels, at: int) -> Lanes:
    """The sums of a vector of pixels' channels."""
    words = view(load(pixels, at, LANES), np.int32)
    return (words & 255) + (words >> 8 & 255) + (words >> 16)


@inner
def _sample_grey(pyramid: Pyramid, grid: Grid, pixels: Pixels, grey: Floats) -> None:
    """Each sample is the mean of four of the grid's, or aliasing would pass for change."""
    resample(pyramid, grid, pixels, FINE)
    for y in range(SIDE):
        for x in range(0, SIDE, LANES):
            at = 2 * (y * FINE + x)
            low = _grey(pixels, at) + _grey(pixels, at + FINE)
            high = _grey(pixels, at + LANES) + _grey(pixels, at + LANES + FINE)
            sums = even_lanes(low, high) + odd_lanes(low, high)
            store(grey, y * SIDE + x, convert(sums, np.float32) * (1 / 12))


@kernel
def cut_template(pyramid: Pyramid, box: Boxes) -> Floats:
    """The box in grey levels, row after row."""
    template = np.empty(SIDE * SIDE, np.float32)
    _sample_grey(pyramid, grid_of(box, FINE, FINE), np.empty(FINE * FINE, np.uint32), template)
    return template


@inner
def _weight(mask: Bytes, y: int, x: int) -> float:
    return mask[y * len(mask) // SIDE, x * len(mask) // SIDE] / 255


@inner
def _solve_for_steps(template: Floats, mask: Bytes, steps: Floats) -> None:
    """Fill `steps` with how far across, and down, a grey level of difference at each sample says
    that the picture has moved: the least-squares solution, weighted by the mask.
    """
    xx = yy = DAMPING
    xy = 0.0
    for y in range(1, SIDE - 1):
        for x in range(1, SIDE - 1):
            at = y * SIDE + x
            dx = (template[at + 1] - template[at - 1]) / 2
            dy = (template[at + SIDE] - template[at - SIDE]) / 2
            weight = _weight(mask, y, x)
            xx += weight * dx * dx
            xy += weight * dx * dy
            yy += weight * dy * dy
            steps[at, 0] = weight * dx
            steps[at, 1] = weight * dy
    reciprocal = 1 / (xx * yy - xy * xy)
    for at in range(SIDE * SIDE):
        dx = steps[at, 0]
        dy = steps[at, 1]
        steps[at, 0] = (yy * dx - xy * dy) * reciprocal
        steps[at, 1] = (xx * dy - xy * dx) * reciprocal


@inner
def _residual(template: Floats, mask: Bytes, grey: Floats) -> float:
    worst = total = squares = 0.0
    for top in range(0, SIDE, PART):
        for left in range(0, SIDE, PART):
            difference = 0.0
            for y in range(top, top + PART):
                for x in range(left, left + PART):
                    level = template[y * SIDE + x]
                    weight = max(_weight(mask, y, x), BACKGROUND)
                    difference += weight * abs(grey[y * SIDE + x] - level)
                    total += level
                    squares += level * level
            worst = max(worst, difference)
    contrast = np.sqrt(max(squares / SIDE**2 - (total / SIDE**2) ** 2, 0))
    return worst / PART**2 / (contrast + NOISE)


@kernel
def align(pyramid: Pyramid, template: Floats, box: Boxes, mask: Bytes, guess: complex) -> Alignment:
    """Find a template that was cut from `box` in another frame, starting from a guessed shift."""
    steps = np.zeros((SIDE * SIDE, 2), np.float32)
    _solve_for_steps(template, mask, steps)
    pixels = np.empty(FINE * FINE, np.uint32)
    grey = np.empty(SIDE * SIDE, np.float32)
    left, top, across, down, _, _ = grid_of(box, FINE, FINE)
    shift = guess
    for iteration in range(1, ITERATIONS + 1):
        moved = Grid(left + shift.real, top + shift.imag, across, down, FINE, FINE)
        _sample_grey(pyramid, moved, pixels, grey)
        x = y = np.float32(0)
        for at in range(SIDE * SIDE):
            x += steps[at, 0] * (template[at] - grey[at])
            y += steps[at, 1] * (template[at] - grey[at])
        if max(abs(x), abs(y)) < CONVERGED or iteration == ITERATIONS:
            break
        shift += complex(x * across, y * down) * (FINE / SIDE)
    return Alignment(shift.real, shift.imag, _residual(template, mask, grey))
