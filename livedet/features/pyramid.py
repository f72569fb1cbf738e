"""The image pyramid: a frame halved again and again, from which any level or crop is sampled."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet.arrays import Bytes, Integers
from livedet.boxes import Boxes
from livedet.io.frames import Frame
from livedet.simd.convolution import whole
from livedet.simd.jit import inner, kernel
from livedet.simd.threadpool import Job, Tasks, first_task, next_task, run_tasks
from livedet.simd.vectors import (
    LANES,
    Lanes,
    convert,
    even_lanes,
    load,
    maximum,
    minimum,
    odd_lanes,
    pick,
    shuffler,
    store,
    view,
    zeros,
)

Pixels = NDArray[np.uint32]  # a word each: blue, green, red and a zero byte
FIRST, WIDTH, HEIGHT, PITCH = range(4)  # the columns of `Pyramid.octaves`
MAX_SHRINK = 16  # 16 x 16 bytes are the most that add up in 16 bits
TINT = 8  # grey levels by which red less green varies in a compressed grey frame
LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


class Pyramid(NamedTuple):
    """Octaves of a frame, one after another in one array."""

    pixels: Pixels
    octaves: Integers  # (octave, 4): its FIRST pixel, WIDTH, HEIGHT, and the PITCH of its rows
    shrink: int  # frame pixels across one pixel of the first octave
    width: int  # of the frame
    height: int
    frame: Bytes  # itself, flat
    channels: int


class Grid(NamedTuple):
    """Equal rectangles laid over the frame. Lengths are in frame pixels, and must be finite."""

    left: float
    top: float
    across: float  # from one column to the next
    down: float  # from one row to the next
    rows: int
    columns: int


@functools.lru_cache(maxsize=64)
def _lay_out(width: int, height: int) -> tuple[Integers, int]:
    """The table of octaves, and how many pixels to allocate for them."""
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
    most_shrink = min(finest, MAX_SHRINK, width // LANES, height)
    shrink = 2 ** int(math.log2(max(most_shrink, 1)))
    octaves, size = _lay_out(width // shrink, height // shrink)
    source = np.ascontiguousarray(frame).reshape(-1)
    source.flags.writeable = False  # read-only frames would otherwise compile a second kernel
    pyramid = Pyramid(np.empty(size, np.uint32), octaves, shrink, width, height, source, channels)
    band = 2 ** (len(octaves) - 1)  # rows of the first octave that make one row of the last
    bands = math.ceil(height // shrink / band)
    run_tasks(_build, Tasks(bands), threads, pyramid, band)
    return pyramid


def octave_pixels(pyramid: Pyramid, number: int) -> Bytes:
    """(height, width, 4): blue, green, red and zero."""
    first, width, height, pitch = pyramid.octaves[number].tolist()
    pixels = pyramid.pixels[first : first + height * pitch].view(np.uint8)
    return pixels.reshape(height, pitch, 4)[:, :width]


def is_colourless(pyramid: Pyramid) -> bool:
    """Whether the frame is grey, or has one tint throughout."""
    pixels = octave_pixels(pyramid, max(len(pyramid.octaves) - 2, 0))
    green = pixels[..., 1]
    red = pixels[..., 2]
    return bool(np.ptp(np.subtract(red, green, dtype=np.int16)) < TINT)


_from_bgr = shuffler([3 * (byte // 4) + min(byte % 4, 2) for byte in range(4 * LANES)])
_from_grey = shuffler([byte // 4 for byte in range(4 * LANES)])


@inner
def _read_pixels(pyramid: Pyramid, index: int) -> Lanes:
    """A vector of pixels from a flattened BGR, grey or BGRA frame."""
    if pyramid.channels == 3:
        bgr = load(pyramid.frame, 3 * index, 48)
        spaced = _from_bgr(bgr, bgr)
    elif pyramid.channels == 1:
        grey = load(pyramid.frame, index, 16)
        spaced = _from_grey(grey, grey)
    else:
        spaced = load(pyramid.frame, 4 * index, 64)
    return view(spaced, np.uint32) & 0xFFFFFF


@inner
def _split(pixels: Lanes) -> tuple[Lanes, Lanes]:
    """Blue and red, then green, each with 16 bits of room to add up in."""
    return pixels & 0xFF00FF, (pixels >> 8) & 0xFF


@inner
def _mean(blue_red: Lanes, green: Lanes, bits: int) -> Lanes:
    """Pixels from the sums of `2 ** bits` split ones."""
    half = (1 << bits) >> 1
    return ((blue_red + half * 0x10001) >> bits) & 0xFF00FF | ((green + half) >> bits) << 8


@inner
def _import_row(pyramid: Pyramid, y: int, sums: Integers) -> None:
    """One row of the first octave: means of `shrink` x `shrink` frame pixels."""
    shrink = pyramid.shrink
    width = pyramid.octaves[0, WIDTH]
    row = y * pyramid.octaves[0, PITCH]
    span = width * shrink
    if shrink == 1:
        for step in range(0, span, LANES):
            x = min(step, span - LANES)
            store(pyramid.pixels, row + x, _read_pixels(pyramid, y * pyramid.width + x))
        return

    # Add up the lines: blue and red in the first half of `sums`, and green in the second.
    greens = len(sums) // 2
    for step in range(0, span, LANES):
        x = min(step, span - LANES)
        blue_red = green = zeros(np.uint32, LANES)
        for line in range(y * shrink, (y + 1) * shrink):
            outer, middle = _split(_read_pixels(pyramid, line * pyramid.width + x))
            blue_red = blue_red + outer
            green = green + middle
        store(sums, x, blue_red)
        store(sums, greens + x, green)

    # Add neighbouring columns until one is left for each pixel.
    bits = 0
    while span > width:
        span = span // 2
        bits = bits + 2
        for start in (0, greens):
            for x in range(0, span, LANES):
                low = load(sums, start + 2 * x, LANES)
                high = load(sums, start + 2 * x + LANES, LANES)
                store(sums, start + x, even_lanes(low, high) + odd_lanes(low, high))
    for x in range(0, span, LANES):
        mean = _mean(load(sums, x, LANES), load(sums, greens + x, LANES), bits)
        store(pyramid.pixels, row + x, mean)


@inner
def _halve_row(pyramid: Pyramid, octave: int, y: int) -> None:
    """One row of a later octave: means of 2 x 2 pixels of the one above."""
    pixels = pyramid.pixels
    octaves = pyramid.octaves
    above = octave - 1
    row = octaves[octave, FIRST] + y * octaves[octave, PITCH]
    for x in range(0, octaves[octave, WIDTH], LANES):
        blue_red = green = zeros(np.uint32, LANES)
        for line in (2 * y, min(2 * y + 1, octaves[above, HEIGHT] - 1)):
            at = octaves[above, FIRST] + line * octaves[above, PITCH] + 2 * x
            low = load(pixels, at, LANES)
            high = load(pixels, at + LANES, LANES)
            left_blue_red, left_green = _split(even_lanes(low, high))
            right_blue_red, right_green = _split(odd_lanes(low, high))
            blue_red = blue_red + left_blue_red + right_blue_red
            green = green + left_green + right_green
        store(pixels, row + x, _mean(blue_red, green, 2))


@kernel
def _build(job: Job, pyramid: Pyramid, band: int) -> None:
    """A task takes one band of rows down through every octave, so it waits for no other."""
    sums = np.empty(2 * (pyramid.width + 4 * LANES), np.uint32)
    octaves = pyramid.octaves
    task = first_task(job)
    while task >= 0:
        for octave in range(len(octaves)):
            rows = band >> octave
            for y in range(task * rows, min((task + 1) * rows, octaves[octave, HEIGHT])):
                if octave == 0:
                    _import_row(pyramid, y, sums)
                else:
                    _halve_row(pyramid, octave, y)
                end = octaves[octave, FIRST] + y * octaves[octave, PITCH] + octaves[octave, WIDTH]
                pyramid.pixels[end] = pyramid.pixels[end - 1]  # an odd last pixel's partner
        task = next_task(job)


@inner
def blend(first: Lanes, second: Lanes, weight: Lanes | int) -> Lanes:
    """Mix 16-bit lanes that hold bytes; `weight` is the second's, out of 256."""
    return (first * (256 - weight) + second * weight + 128) >> 8


@inner
def _sample_row(pixels: Pixels, start: int, offsets: Lanes, weights: Lanes) -> tuple[Lanes, Lanes]:
    """Blue and red, then green, between the pixels at `start + offsets` and the next ones."""
    left = view(pick(pixels, start, offsets), np.uint16)
    right = view(pick(pixels, start + 1, offsets), np.uint16)
    return blend(left & 255, right & 255, weights), blend(left >> 8, right >> 8, weights)


@inner
def octave_for(pyramid: Pyramid, step: float) -> tuple[int, float]:
    """The coarsest that is finer than samples `step` apart, and its pixels to a frame pixel."""
    octave = 0
    unit = 1 / pyramid.shrink
    while step * unit >= 2 and octave < len(pyramid.octaves) - 1:
        octave = octave + 1
        unit = unit / 2
    return octave, unit


@inner
def resample(pyramid: Pyramid, grid: Grid, out: Pixels, pitch: int) -> None:
    """Sample the frame bilinearly from the nearest finer octave, repeating its border.

    Rows of `out` are `pitch` words apart, and are written in whole vectors.
    """
    left, top, across, down, rows, columns = grid
    octave, unit = octave_for(pyramid, max(across, down))
    first = pyramid.octaves[octave, FIRST]
    stride = pyramid.octaves[octave, PITCH]
    width = pyramid.octaves[octave, WIDTH]
    height = pyramid.octaves[octave, HEIGHT]
    for x in range(0, columns, LANES):
        origin = (left + (x + 0.5) * across) * unit - 0.5
        places = load(LANE_NUMBERS, 0, LANES) * (across * unit) + origin
        start = int(min(max(float(np.float32(origin)), 0), width - 1))
        places = minimum(maximum(places, 0), width - 1) - start
        fixed_x = convert(places * 256, np.int32)  # fixed point, with 8 bits of fraction
        offsets = (fixed_x >> 8) & 31
        weights = view((fixed_x & 255) * 0x10001, np.uint16)
        for y in range(rows):
            place = (top + (y + 0.5) * down) * unit - 0.5
            fixed_y = int(min(max(place, 0), height - 1) * 256)
            above = first + (fixed_y >> 8) * stride + start
            below = first + min((fixed_y >> 8) + 1, height - 1) * stride + start
            upper_blue_red, upper_green = _sample_row(pyramid.pixels, above, offsets, weights)
            lower_blue_red, lower_green = _sample_row(pyramid.pixels, below, offsets, weights)
            blue_red = blend(upper_blue_red, lower_blue_red, fixed_y & 255)
            green = blend(upper_green, lower_green, fixed_y & 255)
            store(out, y * pitch + x, blue_red | green << 8)


@inner
def grid_of(box: Boxes, rows: int, columns: int) -> Grid:
    """The grid that divides a box (x0, y0, x1, y1) into so many rows and columns."""
    left = np.float64(box[0])
    top = np.float64(box[1])
    across = (box[2] - left) / columns
    down = (box[3] - top) / rows
    return Grid(left=left, top=top, across=across, down=down, rows=rows, columns=columns)


def crop(pyramid: Pyramid, boxes: Boxes, rows: int, columns: int) -> Bytes:
    """(N, rows, columns, 4) pictures of the boxes."""
    out = np.empty((len(boxes), rows, whole(columns)), np.uint32)
    _crop(pyramid, np.ascontiguousarray(boxes, np.float32), columns, out)
    return out.view(np.uint8).reshape(*out.shape, 4)[:, :, :columns]


@kernel
def _crop(pyramid: Pyramid, boxes: Boxes, columns: int, out: Pixels) -> None:
    count, rows, pitch = out.shape
    for i in range(count):
        resample(pyramid, grid_of(boxes[i], rows, columns), out[i].ravel(), pitch)
