"""From what a user types to a source of frames."""

import math
import re
from collections.abc import Callable
from pathlib import Path

from livedet.errors import LivedetError
from livedet.pictures import is_picture, read_picture
from livedet.video.live import Camera, Live
from livedet.video.reader import Reader
from livedet.video.source import Frames, Source

RECONNECT = 10.0  # seconds
_URL = re.compile(r"([a-z][a-z0-9+.-]+://)(?:.*@)?([^/?#]*)", re.IGNORECASE | re.DOTALL)
# What counts as a video in a folder. A file that is named outright may have any ending.
SUFFIXES = (
    ".3gp .asf .avi .dv .flv .gif .h264 .hevc .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv "
    ".ts .vob .webm .wmv .y4m"
)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES.split()


def public_name(source: str) -> str:
    """A URL's scheme and host alone: passwords and keys turn up in every other part."""
    if not (url := _URL.match(source)):
        return source
    doubtful = any(mark in url[0][len(url[1]) :] for mark in "/?#")  # the @ may be in a key
    return url[1] + ("..." if doubtful else url[2])


def open_source(
    source: str | Path,
    start: float = 0,
    end: float = math.inf,
    reconnect: float = RECONNECT,
    get_ready: Callable[[], None] = lambda: None,
) -> Source:
    """A camera's index or device, a URL, `-` for standard input, a picture or a video file.

    `get_ready` is called before a source is opened that may not wait.
    """
    if isinstance(source, str):
        if source == "-":
            return Reader("pipe:0", "standard input", start, end)
        if source.isdecimal() or source.startswith(("/dev/video", "/dev/v4l/")):
            device = int(source[:6]) if source.isdecimal() else source
            get_ready()
            return Live(Camera(device), lambda: Camera(device), reconnect)
        if _URL.match(source):
            url, name = source, public_name(source)
            get_ready()
            reader = Reader(url, name, start, end)
            return reader if reader.duration else Live(reader, lambda: Reader(url, name), reconnect)
    path = Path(source)
    if not path.exists():
        raise LivedetError(f"cannot read {path}: there is no such file")
    if is_picture(path):
        return Frames(str(path), [read_picture(path)], 1, path)
    return Reader(path, str(path), start, end)
