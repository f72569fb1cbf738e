"""From what a user types to a source of frames."""

import math
import os
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

from livedet.errors import LivedetError
from livedet.io.pictures import is_still, read_picture
from livedet.io.urls import is_url, public_name
from livedet.io.video.container import open_container
from livedet.io.video.live import Camera, Live
from livedet.io.video.reader import Reader
from livedet.io.video.sequence import Sequence, checked_rate, is_pattern
from livedet.io.video.source import USUAL_RATE, Frames, Source
from livedet.io.video.stream import History, Stream

RECONNECT = 10.0  # seconds for which a broken camera or stream is tried again
INDEX_DIGITS = 6  # of a camera's index; a longer number could overflow OpenCV's int
# What counts as a video in a folder. A file that is named outright may have any ending.
SUFFIXES = (
    ".3gp .asf .avi .dv .flv .gif .h264 .hevc .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv "
    ".ts .vob .webm .wmv .y4m"
)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES.split()


def open_source(
    source: str | Path,
    start: float = 0,
    end: float = math.inf,
    reconnect: float = RECONNECT,
    get_ready: Callable[[], None] = lambda: None,
    rate: float | Fraction | None = None,
) -> Source:
    """A camera's index or device, a URL, `-` for standard input, a picture or a video file.

    `get_ready` is called before a source is opened that may not wait. A name such as
    `frames/%04d.jpg` stands for numbered pictures, and only they take a `rate`.
    """
    if not is_url(str(source)) and is_pattern(source):
        return Sequence(
            Path(source), USUAL_RATE if rate is None else checked_rate(rate), start, end
        )
    if rate is not None:
        raise LivedetError("a rate is only for numbered pictures, such as frames/%04d.jpg")
    if isinstance(source, str):
        if source == "-":
            name = "standard input"
            return Reader(open_container("pipe:0", name), name, start=start, end=end)
        if source.isdecimal() or source.startswith(("/dev/video", "/dev/v4l/")):
            device = int(source[:INDEX_DIGITS]) if source.isdecimal() else source
            get_ready()
            return Live(Camera(device), lambda: Camera(device), patience=reconnect, end=end)
        if is_url(source):
            get_ready()
            return _open_url(source.strip(), start, end, reconnect)
    if not os.path.exists(source):  # it may be a mistyped URL, and too long for a file's name
        raise LivedetError(f"cannot read {public_name(str(source))}: there is no such file")
    return _open_file(Path(source), start, end)


def _open_url(url: str, start: float, end: float, reconnect: float) -> Source:
    history = History()
    first = Stream(url, history, start, end)
    if not first.live:
        return first
    return Live(first, lambda: Stream(url, history), patience=reconnect, end=end)


def _open_file(path: Path, start: float, end: float) -> Source:
    if is_still(path):
        return Frames(str(path), [read_picture(path)], count=1, path=path)
    if path.is_file() and not path.stat().st_size:
        raise LivedetError(f"cannot read {path}: it is empty")
    address = str(path.absolute())  # FFmpeg takes "take:1.mp4" for a URL
    container = open_container(address, str(path))
    return Reader(container, str(path), path, start=start, end=end)
