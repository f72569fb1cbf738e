"""Removing the combs from interlaced frames."""

import collections
import contextlib
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import av
import av.filter


class Timed(NamedTuple):
    time: float
    duration: float
    frame: av.VideoFrame


def _layout(frame: av.VideoFrame) -> tuple[int, int, str]:
    return frame.width, frame.height, frame.format.name


class _Yadif:
    """FFmpeg's deinterlacing filter, for frames of one size and format. It holds some back."""

    def __init__(self, first: av.VideoFrame) -> None:
        self.layout = _layout(first)
        self._pushed: collections.deque[Timed] = collections.deque()
        self._graph = av.filter.Graph()
        time_base = first.time_base or Fraction(1, 1000)
        source = self._graph.add_buffer(None, *self.layout, time_base=time_base)
        yadif = self._graph.add("yadif", "deint=interlaced")
        sink = self._graph.add("buffersink")
        self._graph.link_nodes(source, yadif, sink)
        self._graph.configure()

    def push(self, timed: Timed) -> Iterator[Timed]:
        self._pushed.append(timed)
        self._graph.vpush(timed.frame)
        return self._drain()

    def flush(self) -> Iterator[Timed]:
        self._graph.vpush(None)
        return self._drain()

    def _drain(self) -> Iterator[Timed]:
        with contextlib.suppress(av.BlockingIOError, av.EOFError):
            while self._pushed:
                frame = self._graph.vpull()
                yield self._pushed.popleft()._replace(frame=frame)


def deinterlaced(frames: Iterable[Timed]) -> Iterator[Timed]:
    """One frame for each frame. The filter starts at the first that is marked as interlaced."""
    yadif: _Yadif | None = None
    for timed in frames:
        if yadif and yadif.layout != _layout(timed.frame):
            yield from yadif.flush()
            yadif = None
        if not yadif and timed.frame.interlaced_frame:
            yadif = _Yadif(timed.frame)
        if yadif:
            yield from yadif.push(timed)
        else:
            yield timed
    if yadif:
        yield from yadif.flush()
