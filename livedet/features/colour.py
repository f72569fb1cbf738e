"""A cell's colour channels, looked up from its chromaticity in the model's palette."""

import numpy as np
from numpy.typing import NDArray

from livedet.simd.jit import inner
from livedet.simd.vectors import Lanes, convert, maximum, minimum, root, view

Palette = NDArray[np.uint8]  # (BINS, BINS, 2): two channels, by red-green and green-blue
BINS = 33  # odd, so that grey has a bin's centre
REACH = 0.33  # the chromaticity at the palette's edge
DARK = 30.0  # added to the sum of the channels, so that noise near black is not colour
BRIGHTNESS_GAIN = 4.59  # white is 127
NO_COLOUR: Palette = np.zeros((BINS, BINS, 2), np.uint8)


@inner
def _bin(difference: Lanes, gain: Lanes) -> Lanes:
    return convert(minimum(maximum(difference * gain + BINS / 2, 0), BINS - 1), np.int32)


@inner
def colour_of(pixels: Lanes) -> tuple[Lanes, Lanes]:
    """Where a vector of pixels falls in a flattened palette, and the root of their brightness."""
    words = view(pixels, np.int32)
    blue = convert(words & 255, np.float32)
    green = convert((words >> 8) & 255, np.float32)
    red = convert((words >> 16) & 255, np.float32)
    gain = (BINS / 2 / REACH) / (blue + green + red + DARK)
    brightness = convert(root(blue + green + red) * BRIGHTNESS_GAIN + 0.5, np.int32)
    return _bin(red - green, gain) * BINS + _bin(green - blue, gain), brightness


def opponent_palette() -> Palette:
    """Red against green, and green against blue, each levelling off."""
    from_grey = np.indices((BINS, BINS)) - BINS // 2
    channels = 64 + 63 * np.tanh(from_grey / 7)
    return channels.astype(np.uint8).transpose(1, 2, 0).copy()
