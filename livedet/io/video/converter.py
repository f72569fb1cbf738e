"""From a decoded PyAV frame to the picture that a player shows."""

from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc, VideoReformatter

from livedet.io.frames import Frame, check_size

# FFmpeg's numbers for a frame's colour tags.
HDR = (16, 18)  # the PQ and HLG transfer curves
MATRICES = (0, 1, 4, 5, 6, 7, 9)  # those that it converts from; players guess for the others
PRIMARIES = (1, 4, 5, 6, 7, 8, 9, 11, 12, 22)  # those from which it can map HDR

TALLEST_SD = 576  # lines; players take taller video with no tags for BT.709


class _Turn(NamedTuple):
    """What makes a frame upright, in the order in which it is done."""

    transpose: bool = False
    flip: int | None = None  # OpenCV's code


class FrameConverter:
    """Call it on each frame of one stream. It gives upright 8-bit BGR with square pixels."""

    def __init__(self, stream: av.VideoStream | None = None) -> None:
        """`stream` is PyAV's video stream, which knows the shape of the pixels."""
        aspect = stream.sample_aspect_ratio if stream else None
        self._aspect = float(aspect) if aspect and 0.1 < aspect < 10 else 1.0
        self._reformatter = VideoReformatter()
        self._turn: _Turn | None = None

    def __call__(self, frame: av.VideoFrame) -> Frame:
        width = max(round(frame.width * self._aspect), 1)
        check_size(frame.height, width)
        options = _colour_options(frame)
        bgr = self._reformatter.reformat(frame, width, frame.height, "bgr24", threads=1, **options)
        picture: Frame = bgr.to_ndarray()
        if self._turn is None:
            self._turn = _read_turn(frame)
        if self._turn.transpose:
            picture = cv2.transpose(picture)
        if self._turn.flip is not None:
            picture = cv2.flip(picture, self._turn.flip)
        # A frame that was BGR already is still the decoder's, which may build the next on it.
        return picture.copy() if frame.format.name == "bgr24" else np.ascontiguousarray(picture)


def _colour_options(frame: av.VideoFrame) -> dict[str, Any]:
    """How to convert a frame's colours, where its tags alone would not do."""
    options: dict[str, Any] = {}
    guess = Colorspace.ITU709 if frame.height > TALLEST_SD else Colorspace.ITU601
    if frame.color_trc in HDR:
        options = {"dst_color_trc": ColorTrc.BT709, "dst_color_primaries": ColorPrimaries.BT709}
        guess = Colorspace.BT2020
        if frame.color_primaries not in PRIMARIES:
            frame.color_primaries = ColorPrimaries.BT2020
    if frame.colorspace not in MATRICES:
        options |= {"src_colorspace": guess, "dst_colorspace": guess}
    return options


def _read_turn(frame: av.VideoFrame) -> _Turn:
    """From the display matrix, whose rows begin (a, b) and (c, d)."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    if stored is None:
        return _Turn()
    a, b, _, c, d = np.frombuffer(stored, np.int32)[:5].tolist()
    transpose = abs(b) > abs(a)
    across, down = (c, b) if transpose else (a, d)
    if across < 0 and down < 0:
        return _Turn(transpose, flip=-1)
    if across < 0:
        return _Turn(transpose, flip=1)
    if down < 0:
        return _Turn(transpose, flip=0)
    return _Turn(transpose)


def fit(picture: Frame, size: tuple[int, int]) -> Frame:
    """Scale a picture into (width, height), with black bars if its shape differs."""
    height, width = picture.shape[:2]
    outer_width, outer_height = size
    if (width, height) == size:
        return picture
    scale = min(outer_width / width, outer_height / height)
    width = max(round(width * scale), 1)
    height = max(round(height * scale), 1)
    smoothing = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    scaled = cv2.resize(picture, (width, height), interpolation=smoothing)
    x = (outer_width - width) // 2
    y = (outer_height - height) // 2
    boxed = np.zeros((outer_height, outer_width, 3), np.uint8)
    boxed[y : y + height, x : x + width] = scaled
    return boxed
