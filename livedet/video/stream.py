"""One connection to a URL, which may hold a file or an endless stream."""

import math
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av

from livedet.urls import public_name
from livedet.video.reader import Reader, open_container
from livedet.video.source import Shot

PATIENCE = 5.0  # seconds without data after which a connection is broken
SEGMENT_PATIENCE = 30.0  # the same where data come a whole segment at a time
REWIND = 60.0  # seconds; a new connection to a playlist begins a few segments back
SEGMENTED = ("hls", "dash")
JPEGS = ("mpjpeg", "mjpeg", "jpeg_pipe")  # what network cameras send
ENDLESS_SIZE = 2**31 - 1  # the length that some of those claim
QUICK_START = {"analyzeduration": "500000", "fpsprobesize": "3"}


@dataclass
class History:
    """What the earlier connections to one URL gave."""

    opening: tuple[float, int] | None = None  # the very first frame's timestamp and checksum
    reached: float = -math.inf  # the last frame's timestamp
    broke: bool = False  # the last one did not end cleanly


def _connect(url: str, patience: float) -> Any:
    timeout = PATIENCE, patience
    transport = {"rtsp_flags": "prefer_tcp"} if url.lower().startswith("rtsp") else {}
    options = QUICK_START | transport
    return open_container(url, public_name(url), timeout=timeout, container_options=options)


def _is_stored(container: Any) -> bool:
    """Whether the server shows that this is a file: by its length, or by a finished playlist."""
    if container.format.name in SEGMENTED:
        return bool(container.duration)
    size = container.size
    return bool(size) and not (container.format.name in JPEGS and size >= ENDLESS_SIZE)


def _has_an_end(container: Any) -> bool:
    """A fragmented MP4 states only the duration of its first fragments."""
    indexed = any(stream.frames for stream in container.streams)
    return bool(container.duration) and (indexed or not container.format.name.startswith("mov"))


class Stream(Reader):
    """It is `live` unless it is known to end, which may only show when it starts over."""

    def __init__(self, url: str, history: History, start: float = 0, end: float = math.inf) -> None:
        container = _connect(url, PATIENCE)
        self._segmented = container.format.name in SEGMENTED
        if self._segmented and not container.duration:
            container.close()
            container = _connect(url, SEGMENT_PATIENCE)
        stored = _is_stored(container)
        live = not (stored or _has_an_end(container))
        super().__init__(container, public_name(url), start=start, end=math.inf if live else end)
        self.live = live
        self.repeatable = stored
        self._history = history
        kind = container.format
        self._may_be_a_file = url.lower().startswith("http") and kind.name not in JPEGS + SEGMENTED
        stampless = kind.name in JPEGS or kind.flags & av.format.Flags.no_timestamps.value
        self.clocked = not live or self._may_be_a_file or not stampless

    def __iter__(self) -> Iterator[Shot]:
        """A file that starts over is finished, unless it now gets past where it broke off."""
        history = self._history
        resuming, history.broke = history.broke, False
        replay = advanced = False
        for count, shot in enumerate(super().__iter__()):
            replay = replay if count else self._starts_over(shot)
            if replay and not resuming:
                break
            behind = history.reached - (self.origin + shot.time)
            if behind > -1e-3 and (replay or (self._segmented and behind < REWIND)):
                continue
            history.reached = self.origin + shot.time
            advanced = True
            yield shot if self.clocked else shot._replace(time=time.monotonic())
        if replay and not advanced:
            self.live = False

    def _starts_over(self, first: Shot) -> bool:
        """A file that is served without its length looks like a stream until it is asked again."""
        opening = self.origin, zlib.crc32(first.picture.data)
        repeated = opening == self._history.opening
        self._history.opening = self._history.opening or opening
        return repeated and self._may_be_a_file

    def _note_break(self, cause: str) -> None:
        if self.live:
            self._history.broke = True
        else:
            super()._note_break(cause)
