"""Sampling a turned square of the frame."""

import math
from typing import NamedTuple

import numpy as np

from livedet.arrays import Numbers
from livedet.features.pyramid import (
    FIRST,
    HEIGHT,
    LANE_NUMBERS,
    PITCH,
    WIDTH,
    Pixels,
    Pyramid,
    blend,
    octave_for,
)
from livedet.simd.jit import inner
from livedet.simd.vectors import LANES, Lanes, convert, gather, load, maximum, minimum, store, view

# Where the first octave has lost detail that a crop needs, the frame itself is sampled.
FINER = 0.75  # that is when samples are closer than this share of the octave's pixels,
ALIASING = 3.0  # unless they are so many frame pixels apart


class Square(NamedTuple):
    """In frame pixels. Its angle is in radians clockwise, and all must be finite."""

    x: float  # of its centre
    y: float
    step: float  # from one sample to the next
    angle: float
    side: int  # samples; a multiple of LANES


class _Layout(NamedTuple):
    """Of a picture in an array. Places are in bytes."""

    first: int
    pitch: int
    pixel: int  # 1 for grey
    last: int  # from which a word can still be read
    width: int
    height: int
    unit: float  # its pixels to a frame pixel


@inner
def _read(data: Numbers, layout: _Layout, places: Lanes) -> Lanes:
    """Pixels, as 16-bit lanes."""
    starts = minimum(places, layout.last)
    words = view(gather(data, starts), np.uint32) >> view((places - starts) << 3, np.uint32)
    return view((words & 255) * 0x010101 if layout.pixel == 1 else words & 0xFFFFFF, np.uint16)


@inner
def _sample(data: Numbers, layout: _Layout, x: Lanes, y: Lanes) -> Lanes:
    """Bilinearly, repeating the border."""
    fixed_x = convert(minimum(maximum(x, 0), layout.width - 1) * 256, np.int32)
    fixed_y = convert(minimum(maximum(y, 0), layout.height - 1) * 256, np.int32)
    left = (fixed_x >> 8) * layout.pixel + layout.first
    right = minimum((fixed_x >> 8) + 1, layout.width - 1) * layout.pixel + layout.first
    above = (fixed_y >> 8) * layout.pitch
    below = minimum((fixed_y >> 8) + 1, layout.height - 1) * layout.pitch
    a = _read(data, layout, above + left)
    b = _read(data, layout, above + right)
    c = _read(data, layout, below + left)
    d = _read(data, layout, below + right)
    across = view((fixed_x & 255) * 0x10001, np.uint16)
    down = view((fixed_y & 255) * 0x10001, np.uint16)
    blue_red = blend(blend(a & 255, b & 255, across), blend(c & 255, d & 255, across), down)
    green = blend(blend(a >> 8, b >> 8, across), blend(c >> 8, d >> 8, across), down)
    return blue_red | green << 8


@inner
def _fill(data: Numbers, layout: _Layout, square: Square, out: Pixels) -> None:
    cos = math.cos(square.angle) * square.step * layout.unit
    sin = math.sin(square.angle) * square.step * layout.unit
    middle = (square.side - 1) / 2
    for row in range(square.side):
        x = square.x * layout.unit - 0.5 - (row - middle) * sin
        y = square.y * layout.unit - 0.5 + (row - middle) * cos
        for column in range(0, square.side, LANES):
            along = load(LANE_NUMBERS, 0, LANES) + (column - middle)
            pixels = _sample(data, layout, along * cos + x, along * sin + y)
            store(out, row * square.side + column, pixels)


@inner
def resample_turned(pyramid: Pyramid, square: Square, out: Pixels) -> None:
    """Fill `out` with the square, upright, row after row."""
    if pyramid.shrink > 1 and square.step < min(FINER * pyramid.shrink, ALIASING):
        pixel = pyramid.channels
        last = len(pyramid.frame) - 4
        whole = _Layout(0, pyramid.width * pixel, pixel, last, pyramid.width, pyramid.height, 1.0)
        _fill(pyramid.frame, whole, square, out)
    else:
        number, unit = octave_for(pyramid, square.step)
        octave = pyramid.octaves[number]
        layout = _Layout(
            first=4 * octave[FIRST],
            pitch=4 * octave[PITCH],
            pixel=4,
            last=4 * len(pyramid.pixels) - 4,
            width=octave[WIDTH],
            height=octave[HEIGHT],
            unit=unit,
        )
        _fill(pyramid.pixels, layout, square, out)
