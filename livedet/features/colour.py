"""A cell's colour channels, looked up from its chromaticity in the model's palette."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from livedet.machine.jit import inner
from livedet.machine.vectors import convert, maximum, minimum, view

Palette = NDArray[np.uint8]  # (BINS, BINS, 4): by red-green and green-blue; 3 channels and a zero
BINS = 33  # odd, so that grey has a bin's centre
REACH = 0.33  # the chromaticity at the palette's edge
DARK = 30.0  # added to the sum of the channels, so that noise near black is not colour
NO_COLOUR: Palette = np.zeros((BINS, BINS, 4), np.uint8)


@inner
def _bin(difference: Any, gain: Any) -> Any:
    return convert(minimum(maximum(difference * gain + BINS / 2, 0), BINS - 1), np.int32)


@inner
def palette_entries(pixels: Any) -> Any:
    """Where a vector of pixels falls in a flattened palette."""
    words = view(pixels, np.int32)
    blue, green = convert(words & 255, np.float32), convert((words >> 8) & 255, np.float32)
    red = convert((words >> 16) & 255, np.float32)
    gain = (BINS / 2 / REACH) / (blue + green + red + DARK)
    return _bin(red - green, gain) * BINS + _bin(green - blue, gain)


def opponent_palette() -> Palette:
    """Red against green, green against blue, and saturation, each levelling off."""
    red, green = np.indices((BINS, BINS)) - BINS // 2
    channels = 64 + 63 * np.tanh(red / 7), 64 + 63 * np.tanh(green / 7), 127 * np.tanh(np.hypot(red, green) / 10)
    return np.dstack([*channels, 0 * red]).astype(np.uint8)
