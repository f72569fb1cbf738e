"""What a network sees of a box: a square crop, as standardised bytes."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes, Floats
from livedet.boxes import Boxes
from livedet.features.pyramid import Grid, Pixels, Pyramid, resample
from livedet.features.rotation import Square, resample_turned
from livedet.simd.convolution import MIDDLE, TOP
from livedet.simd.jit import inner, kernel
from livedet.simd.vectors import (
    LANES,
    convert,
    load,
    maximum,
    minimum,
    shuffler,
    store,
    total,
    view,
    zeros,
)

SPREAD = 22.0  # a crop's deviation once standardised, which clips at about three of them
FLAT = 6.0  # grey levels added to a crop's deviation, so that a blank wall stays blank


class Crops(NamedTuple):
    boxes: Boxes
    angles: Floats  # radians clockwise by which each box is turned about its centre
    side: int  # pixels
    context: float  # the crop's side over the box's longer one
    mirror: bool = False


_reversed = shuffler(range(LANES - 1, -1, -1))


@inner
def _mirror(pixels: Pixels, side: int) -> None:
    for row in range(0, side * side, side):
        for x in range(0, side // 2, LANES):
            left = load(pixels, row + x, LANES)
            right = load(pixels, row + side - LANES - x, LANES)
            store(pixels, row + x, _reversed(right, right))
            store(pixels, row + side - LANES - x, _reversed(left, left))


@inner
def sample_crop(pyramid: Pyramid, crops: Crops, number: int, pixels: Pixels) -> None:
    box = crops.boxes[number]
    side = crops.side
    x = (box[0] + box[2]) / 2
    y = (box[1] + box[3]) / 2
    reach = max(box[2] - box[0], box[3] - box[1]) * crops.context / 2
    step = 2 * reach / side
    if crops.angles[number]:
        resample_turned(pyramid, Square(x, y, step, np.float64(crops.angles[number]), side), pixels)
    else:
        resample(pyramid, Grid(x - reach, y - reach, step, step, side, side), pixels, side)
    if crops.mirror:
        _mirror(pixels, side)


@inner
def _mean_and_deviation(pixels: Pixels) -> tuple[float, float]:
    sums = squares = zeros(np.int32, LANES)
    for i in range(0, len(pixels), LANES):
        words = view(load(pixels, i, LANES), np.int32)
        for channel in range(3):
            values = (words >> 8 * channel) & 255
            sums = sums + values
            squares = squares + values * values
    mean = total(sums) / (3 * len(pixels))
    power = total(convert(squares, np.int64)) / (3 * len(pixels))  # only each lane fits 32 bits
    return mean, np.sqrt(max(power - mean * mean, 0))


@inner
def standardise(pixels: Pixels, side: int, out: Bytes, pitch: int) -> None:
    """Give a crop one mean and one deviation over all its colours, so that exposure is lost."""
    mean, deviation = _mean_and_deviation(pixels)
    gain = SPREAD / (deviation + FLAT)
    for y in range(side):
        for x in range(0, side, LANES):
            words = view(load(pixels, y * side + x, LANES), np.int32)
            packed = zeros(np.int32, LANES)
            for channel in range(3):
                values = convert((words >> 8 * channel) & 255, np.float32) * gain
                values = minimum(maximum(values + (MIDDLE + 0.5 - mean * gain), 0), TOP)
                packed |= convert(values, np.int32) << 8 * channel
            store(out, y * pitch + 4 * x, packed)


@kernel
def network_inputs(pyramid: Pyramid, crops: Crops) -> Bytes:
    """(N, side, side, 4): exactly what a network sees of each box, for training it."""
    side = crops.side
    pixels = np.empty(side * side, np.uint32)
    out = np.empty((len(crops.boxes), side, side, 4), np.uint8)
    for i in range(len(crops.boxes)):
        sample_crop(pyramid, crops, i, pixels)
        standardise(pixels, side, out[i].ravel(), 4 * side)
    return out
