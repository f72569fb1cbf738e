"""Opening a container with FFmpeg, and finding the video in it."""

import contextlib
import functools
import threading
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from livedet.errors import LivedetError
from livedet.io.frames import check_size
from livedet.io.video.source import USUAL_RATE
from livedet.io.waiting import Interruptible

TEXT = "tty"  # the format as which FFmpeg would play a text file
# Frames a second. A stated rate outside these is a broken header or a clock's frequency.
LOWEST_RATE = 0.01
HIGHEST_RATE = 1000


def open_container(address: str, name: str, **options: Any) -> InputContainer:
    """PyAV's input container, or an error that names the source by `name` alone."""
    opening = functools.partial(av.open, address, "r", **options)
    try:
        with contextlib.closing(Interruptible()) as thread:
            return thread.call(opening, threading.Event())
    except av.FFmpegError as error:
        cause = error.strerror
        if isinstance(error, av.InvalidDataError | av.EOFError):
            cause = "it is not a video, or it was cut off before its index"
        elif isinstance(error, TimeoutError):
            cause = "it does not answer"
        raise LivedetError(f"cannot read {name}: {cause}") from None  # FFmpeg's text has the URL


def choose_video(container: InputContainer, name: str) -> av.VideoStream:
    """The stream to read, or an error that says why none can be."""
    videos = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not videos or container.format.name == TEXT:
        raise LivedetError(f"cannot read {name}: it has no video")
    video = max(videos, key=lambda s: s.frames > 1)  # an animated AVIF starts with a still
    if video.disposition & Disposition.dependent:
        raise LivedetError(f"cannot read {name}: it is a tiled photo; save it as .heic")
    codec = video.codec_context
    if codec is None:
        raise LivedetError(f"cannot read {name}: FFmpeg has no decoder for its video")
    try:
        check_size(codec.height, codec.width)
    except ValueError as error:
        raise LivedetError(f"cannot read {name}: {error}") from error
    return video


def frame_rate(video: av.VideoStream) -> Fraction:
    rate = video.guessed_rate or video.average_rate
    if rate and LOWEST_RATE < rate < HIGHEST_RATE:
        return Fraction(rate.numerator, rate.denominator)
    return USUAL_RATE
