"""One connection to a URL, which may hold a file or an endless stream."""

import math
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import av
from av.container import InputContainer

from livedet.io.urls import public_name
from livedet.io.video.container import open_container
from livedet.io.video.reader import Reader
from livedet.io.video.source import Shot

PATIENCE = 5.0  # seconds without data after which a connection is broken
SEGMENT_PATIENCE = 30.0  # the same for a playlist, whose data come a whole segment at a time
PLAYLIST = "hls"  # FFmpeg's name for the format
MULTIPART = "mpjpeg"  # FFmpeg's name for JPEGs in an endless HTTP response
JPEGS = (MULTIPART, "mjpeg", "jpeg_pipe")  # the formats that network cameras send
ENDLESS_SIZE = 2**31 - 1  # the length that some of those claim
QUICK_START = {"analyzeduration": "500000", "fpsprobesize": "3"}  # probe 0.5 s, or 3 frames
REMEMBERED = 4000  # frames; a new connection to a playlist begins a few segments back
UNREAD = 1.0  # seconds at the end of a playlist that count as a loss
SAME_TIME = 1e-3  # seconds within which two connections' timestamps are of one frame


@dataclass
class History:
    """What the earlier connections to one URL gave."""

    opening: tuple[int | None, int] | None = None  # the very first packet's timestamp and checksum
    reached: float = -math.inf  # the last frame's timestamp
    broke: bool = False  # the connection that gave that frame did not end cleanly
    recent: dict[tuple[int, int], None] = field(default_factory=dict)  # an ordered set

    def has_seen(self, stamp: float, shot: Shot) -> bool:
        """The timestamp alone would not tell: an encoder that is restarted uses it again."""
        checksum = zlib.crc32(shot.picture[::8, ::8].tobytes())
        mark = (round(1000 * stamp), checksum)
        seen = mark in self.recent
        self.recent[mark] = None
        if len(self.recent) > REMEMBERED:
            oldest = next(iter(self.recent))
            del self.recent[oldest]
        return seen


def _connect(url: str, patience: float) -> InputContainer:
    timeout = (PATIENCE, patience)  # to open, and to read
    transport = {"rtsp_flags": "prefer_tcp"} if url.lower().startswith("rtsp") else {}
    options = QUICK_START | transport
    return open_container(url, public_name(url), timeout=timeout, container_options=options)


def _is_stored(container: InputContainer) -> bool:
    """Whether the server shows that this is a file: by its length, or by a finished playlist."""
    if container.format.name == PLAYLIST:
        return bool(container.duration)
    size = container.size
    if not size:
        return False
    return not (container.format.name in JPEGS and size >= ENDLESS_SIZE)


def _has_an_end(container: InputContainer) -> bool:
    """A fragmented MP4 states only the duration of its first fragments."""
    indexed = any(stream.frames for stream in container.streams)
    return bool(container.duration) and (indexed or not container.format.name.startswith("mov"))


class Stream(Reader):
    """It is `live` unless it is known to end, which may only show when it starts over."""

    def __init__(self, url: str, history: History, start: float = 0, end: float = math.inf) -> None:
        container = _connect(url, PATIENCE)
        self._playlist = container.format.name == PLAYLIST
        if self._playlist and not container.duration:
            container.close()
            container = _connect(url, SEGMENT_PATIENCE)
        stored = _is_stored(container)
        live = not (stored or _has_an_end(container))
        super().__init__(container, public_name(url), start=start, end=math.inf if live else end)
        self.live = live
        self.repeatable = stored
        self._history = history
        self._replay = False  # this connection has begun as the first one did
        self._broke = False
        kind = container.format
        web = url.lower().startswith("http")
        self._may_be_a_file = web and kind.name not in (MULTIPART, PLAYLIST)
        stamped = web or not kind.flags & av.format.Flags.no_timestamps.value
        self.clocked = not live or (stamped and kind.name not in JPEGS)
        if self._playlist and stored and history.opening:
            self._check_nothing_is_unread(container)

    def _check_nothing_is_unread(self, finished: InputContainer) -> None:
        assert finished.duration  # which is how a playlist shows that it is finished
        ends = ((finished.start_time or 0) + finished.duration) / av.time_base
        unread = ends - self._history.reached
        if unread > UNREAD:
            self.losses.append(f"it ended while it was out of reach, {unread:.0f} s later")

    def __iter__(self) -> Iterator[Shot]:
        """A file that starts over is finished, unless it now gets past where it broke off."""
        history = self._history
        resuming = history.broke
        stamp = -math.inf
        began = None  # when this connection's clock was at zero
        for shot in super().__iter__():
            stamp = self.origin + shot.time
            if self._replay and not resuming:
                break
            if self._replay and stamp < history.reached + SAME_TIME:
                continue
            if self._playlist and self.live and history.has_seen(stamp, shot):
                continue
            history.reached = stamp
            if began is None:
                began = time.monotonic() - shot.time
            yield shot if self.clocked else shot._replace(time=time.monotonic() - began)
        if began is not None:
            history.broke = self._broke
        fell_short = resuming and stamp < history.reached - SAME_TIME
        if self._replay and began is None and not fell_short:
            self.live = False

    def _packets(self) -> Iterator[av.Packet]:
        """A file that is served without its length looks like a stream until it is asked again."""
        for count, packet in enumerate(super()._packets()):
            if count == 0:
                opening = (packet.pts, zlib.crc32(packet))
                self._replay = self._may_be_a_file and opening == self._history.opening
                self._history.opening = self._history.opening or opening
            yield packet

    def _note_break(self, cause: str) -> None:
        if self.live:
            self._broke = True
        else:
            super()._note_break(cause)
