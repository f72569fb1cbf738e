"""Undoing coloured light, by taking each channel's peak for white."""

import math

import cv2
import numpy as np

from livedet.features.pyramid import Pyramid, octave_pixels
from livedet.io.frames import Frame

COARSE = 3  # peaks are sought in this octave from the last, where a speck is too small to count
DARK = 8  # added to a peak, so that noise near black is not colour
SLIGHT = 0.25  # a cast, as the log of a ratio of peaks, is left alone up to this,
STRONG = 0.5  # and undone in full from this


def white_balanced(frame: Frame, pyramid: Pyramid) -> Frame | None:
    """The frame as in white light, or None if it is near enough. `pyramid` is its own.

    A warm cast is left alone, for it looks the same as a close-up of skin or wood.
    """
    coarse = octave_pixels(pyramid, max(len(pyramid.octaves) - COARSE, 0))
    peaks = coarse.max(0).max(0)[:3].tolist()
    blue, green, red = (peak + DARK for peak in peaks)
    cast = math.log(max(blue / green, blue / red, green / red))
    if cast <= SLIGHT:
        return None
    share = min((cast - SLIGHT) / (STRONG - SLIGHT), 1)
    gains = (max(blue, green, red) / np.array([blue, green, red])) ** share
    return cv2.transform(frame, np.eye(3, frame.shape[2]) * gains[:, None])
