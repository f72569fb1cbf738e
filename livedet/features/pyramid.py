"""The image pyramid: a frame halved again and again, from which any level or crop is sampled."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet.io.frames import Frame
from livedet.simd.convolution import whole
from livedet.simd.jit import inner, kernel
from livedet.simd.threadpool import Job, first_task, next_task, share
from livedet.simd.vectors import (
    LANES,
    convert,
    load,
    maximum,
    minimum,
    pick,
    shuffler,
    store,
    view,
    zeros,
)

MAX_SHRINK = 16  # 16 x 16 bytes are the most that add up in 16 bits
TINT = 8  # grey levels by which red less green varies in a compressed grey frame
LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


class Pyramid(NamedTuple):
    """Octaves of a frame. A pixel is one word: blue, green, red and a zero byte."""

    pixels: NDArray[np.uint32]
    octaves: NDArray[np.int64]  # (octave, 4): first pixel, width, height, pitch
    shrink: int  # frame pixels across one pixel of the first octave
    width: int  # of the frame
    height: int


class Grid(NamedTuple):
    """Equal rectangles laid over the frame. Lengths are in frame pixels, and must be finite."""

    left: float
    top: float
    across: float  # from one column to the next
    down: float  # from one row to the next
    rows: int
    columns: int


@functools.lru_cache(maxsize=64)
def _lay_out(width: int, height: int) -> tuple[NDArray[np.int64], int]:
    octaves = []
    end = 0
    while True:
        pitch = whole(width + 1, 2 * LANES)
        octaves.append((end, width, height, pitch))
        end += pitch * height
        if max(width, height) <= LANES:
            return np.array(octaves, np.int64), end + 3 * LANES  # `pick` reads past the last pixel
        width = (width + 1) // 2
        height = (height + 1) // 2


def build_pyramid(frame: Frame, finest: float = 1, threads: int = 1) -> Pyramid:
    """The octaves of a checked frame, down from the one that serves samples `finest` px apart."""
    height, width, channels = frame.shape
    if width < LANES:  # rows are read in whole vectors; sampling would repeat the border anyway
        widened = np.pad(frame, ((0, 0), (0, LANES - width), (0, 0)), "edge")
        return build_pyramid(widened)._replace(width=width)
    shrink = 2 ** int(math.log2(max(min(finest, MAX_SHRINK, width // LANES, height), 1)))
    octaves, size = _lay_out(width // shrink, height // shrink)
    pyramid = Pyramid(np.empty(size, np.uint32), octaves, shrink, width, height)
    source = np.ascontiguousarray(frame).reshape(-1)
    source.flags.writeable = False  # read-only frames would otherwise compile a second kernel
    band = 2 ** (len(octaves) - 1)
    share(_build, -(-(height // shrink) // band), threads, source, channels, pyramid, band)
    return pyramid


def is_colourless(pyramid: Pyramid) -> bool:
    """Whether the frame is grey, or has one tint throughout."""
    first, width, height, pitch = pyramid.octaves[max(len(pyramid.octaves) - 2, 0)].tolist()
    pixels = pyramid.pixels[first : first + height * pitch].view(np.uint8).reshape(height, pitch, 4)
    return bool(
        np.ptp(np.subtract(pixels[:, :width, 2], pixels[:, :width, 1], dtype=np.int16)) < TINT
    )


_from_bgr = shuffler([3 * (byte // 4) + min(byte % 4, 2) for byte in range(4 * LANES)])
_from_grey = shuffler([byte // 4 for byte in range(4 * LANES)])
_even = shuffler(range(0, 2 * LANES, 2))
_odd = shuffler(range(1, 2 * LANES, 2))


@inner
def _read_pixels(source: Any, index: int, channels: int) -> Any:
    if channels == 3:
        bgr = load(source, 3 * index, 48)
        spaced = _from_bgr(bgr, bgr)
    elif channels == 1:
        grey = load(source, index, 16)
        spaced = _from_grey(grey, grey)
    else:
        spaced = load(source, 4 * index, 64)
    return view(spaced, np.uint32) & 0xFFFFFF


@inner
def _split(pixels: Any) -> Any:
    """Blue and red, then green, each with 16 bits of room to add up in."""
    return pixels & 0xFF00FF, (pixels >> 8) & 0xFF


@inner
def _mean(blue_red: Any, green: Any, bits: int) -> Any:
    """Pixels from the sums of `2 ** bits` split ones."""
    half = (1 << bits) >> 1
    return ((blue_red + half * 0x10001) >> bits) & 0xFF00FF | ((green + half) >> bits) << 8


@inner
def _import_row(source: Any, channels: int, pyramid: Pyramid, y: int, sums: Any) -> None:
    """One row of the first octave: means of `shrink` x `shrink` frame pixels."""
    shrink = pyramid.shrink
    row = y * pyramid.octaves[0, 3]
    greens = len(sums) // 2
    span = pyramid.octaves[0, 1] * shrink
    bits = 0
    if shrink == 1:
        for step in range(0, span, LANES):
            x = min(step, span - LANES)
            store(pyramid.pixels, row + x, _read_pixels(source, y * pyramid.width + x, channels))
        return
    for step in range(0, span, LANES):
        x = min(step, span - LANES)
        blue_red = green = zeros(np.uint32, LANES)
        for line in range(y * shrink, (y + 1) * shrink):
            outer, middle = _split(_read_pixels(source, line * pyramid.width + x, channels))
            blue_red = blue_red + outer
            green = green + middle
        store(sums, x, blue_red)
        store(sums, greens + x, green)
    while span > pyramid.octaves[0, 1]:
        span = span // 2
        bits = bits + 2
        for start in (0, greens):
            for x in range(0, span, LANES):
                low = load(sums, start + 2 * x, LANES)
                high = load(sums, start + 2 * x + LANES, LANES)
                store(sums, start + x, _even(low, high) + _odd(low, high))
    for x in range(0, span, LANES):
        mean = _mean(load(sums, x, LANES), load(sums, greens + x, LANES), bits)
        store(pyramid.pixels, row + x, mean)


@inner
def _halve_row(pyramid: Pyramid, octave: int, y: int) -> None:
    pixels = pyramid.pixels
    octaves = pyramid.octaves
    above = octave - 1
    row = octaves[octave, 0] + y * octaves[octave, 3]
    for x in range(0, octaves[octave, 1], LANES):
        blue_red = green = zeros(np.uint32, LANES)
        for line in (2 * y, min(2 * y + 1, octaves[above, 2] - 1)):
            at = octaves[above, 0] + line * octaves[above, 3] + 2 * x
            low = load(pixels, at, LANES)
            high = load(pixels, at + LANES, LANES)
            left = _split(_even(low, high))
            right = _split(_odd(low, high))
            blue_red = blue_red + left[0] + right[0]
            green = green + left[1] + right[1]
        store(pixels, row + x, _mean(blue_red, green, 2))


@kernel
def _build(turn: Job, source: Any, channels: int, pyramid: Pyramid, band: int) -> None:
    sums = np.empty(2 * (pyramid.width + 4 * LANES), np.uint32)
    octaves = pyramid.octaves
    task = first_task(turn)
    while task >= 0:
        for octave in range(len(octaves)):
            rows = band >> octave
            for y in range(task * rows, min((task + 1) * rows, octaves[octave, 2])):
                if octave == 0:
                    _import_row(source, channels, pyramid, y, sums)
                else:
                    _halve_row(pyramid, octave, y)
                end = octaves[octave, 0] + y * octaves[octave, 3] + octaves[octave, 1]
                pyramid.pixels[end] = pyramid.pixels[end - 1]  # an odd last pixel's partner
        task = next_task(turn)


@inner
def _blend(first: Any, second: Any, share: Any) -> Any:
    """Mix 16-bit lanes that hold bytes; `share` is the second's, out of 256."""
    return (first * (256 - share) + second * share + 128) >> 8


@inner
def _sample_row(pixels: Any, start: int, offsets: Any, shares: Any) -> Any:
    left = view(pick(pixels, start, offsets), np.uint16)
    right = view(pick(pixels, start + 1, offsets), np.uint16)
    return _blend(left & 255, right & 255, shares), _blend(left >> 8, right >> 8, shares)


@inner
def resample(pyramid: Pyramid, grid: Grid, out: Any, pitch: int) -> None:
    """Sample the frame bilinearly from the nearest finer octave, repeating its border.

    Rows of `out` are `pitch` words apart, and are written in whole vectors.
    """
    left, top, across, down, rows, columns = grid
    octave = 0
    unit = 1 / pyramid.shrink
    while max(across, down) * unit >= 2 and octave < len(pyramid.octaves) - 1:
        octave = octave + 1
        unit = unit / 2
    first = pyramid.octaves[octave, 0]
    stride = pyramid.octaves[octave, 3]
    width = pyramid.octaves[octave, 1]
    height = pyramid.octaves[octave, 2]
    for x in range(0, columns, LANES):
        origin = (left + (x + 0.5) * across) * unit - 0.5
        places = load(LANE_NUMBERS, 0, LANES) * (across * unit) + origin
        start = int(min(max(float(np.float32(origin)), 0), width - 1))
        fixed = convert((minimum(maximum(places, 0), width - 1) - start) * 256, np.int32)
        offsets = (fixed >> 8) & 31
        shares = view((fixed & 255) * 0x10001, np.uint16)
        for y in range(rows):
            place = int(min(max((top + (y + 0.5) * down) * unit - 0.5, 0), height - 1) * 256)
            above = place >> 8
            below = min((place >> 8) + 1, height - 1)
            upper = _sample_row(pyramid.pixels, first + above * stride + start, offsets, shares)
            lower = _sample_row(pyramid.pixels, first + below * stride + start, offsets, shares)
            blue_red = _blend(upper[0], lower[0], place & 255)
            store(out, y * pitch + x, blue_red | _blend(upper[1], lower[1], place & 255) << 8)


@inner
def grid_of(box: Any, rows: int, columns: int) -> Grid:
    """The grid that divides a box (x0, y0, x1, y1) into so many rows and columns."""
    left = np.float64(box[0])
    top = np.float64(box[1])
    across = (box[2] - left) / columns
    down = (box[3] - top) / rows
    return Grid(left=left, top=top, across=across, down=down, rows=rows, columns=columns)


def crop(pyramid: Pyramid, boxes: NDArray[Any], rows: int, columns: int) -> NDArray[np.uint8]:
    """(N, rows, columns, 4) pictures of the boxes."""
    out = np.empty((len(boxes), rows, whole(columns)), np.uint32)
    _crop(pyramid, np.ascontiguousarray(boxes, np.float32), columns, out)
    return out.view(np.uint8).reshape(*out.shape, 4)[:, :, :columns]


@kernel
def _crop(pyramid: Pyramid, boxes: Any, columns: int, out: Any) -> None:
    count, rows, pitch = out.shape
    for i in range(count):
        resample(pyramid, grid_of(boxes[i], rows, columns), out[i].ravel(), pitch)
