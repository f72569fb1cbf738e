"""What counts as a frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Frame = NDArray[Any]  # uint8: (height, width) grey, or (height, width, 1, 3 or 4) grey, BGR, BGRA
MAX_PIXELS = 8192 * 8192
MAX_SIDE = 32768
MIN_SIDE = 16  # one vector of pixels; smaller frames hold nothing to find


def size_of(frame: Frame) -> tuple[int, int]:
    """Width and height, the order in which OpenCV takes a size."""
    return frame.shape[1], frame.shape[0]


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE:
        raise ValueError(
            f"a {width}x{height} frame is over the limit of {MAX_PIXELS // 10**6} million pixels "
            f"and {MAX_SIDE} a side; shrink it first"
        )


def check_frame(frame: Frame) -> Frame:
    """A (height, width, channels) view of a frame, or an error that says what is wrong."""
    if not isinstance(frame, np.ndarray):
        hint = ", which OpenCV gives when it could not read one" if frame is None else ""
        raise TypeError(f"a frame must be a NumPy array, not {type(frame).__name__}{hint}")
    if frame.dtype != np.uint8:
        raise TypeError(f"a frame must be uint8, not {frame.dtype}; scale it to 0-255 and convert")
    if frame.ndim == 2:
        frame = frame[:, :, None]
    if frame.ndim != 3 or frame.shape[2] not in (1, 3, 4):
        raise ValueError(
            f"a frame must be (height, width) or (height, width, 3 or 4), not {frame.shape}"
        )
    check_size(*frame.shape[:2])
    return frame
