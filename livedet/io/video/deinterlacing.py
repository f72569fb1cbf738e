"""Removing the combs from interlaced frames."""

import collections
import contextlib
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import av
import av.filter


class Timed(NamedTuple):
    time: float
    duration: float
    frame: Any


def _drain(graph: Any, pushed: collections.deque[Timed]) -> Iterator[Timed]:
    with contextlib.suppress(av.BlockingIOError, av.EOFError):
        while pushed:
            frame = graph.vpull()
            yield pushed.popleft()._replace(frame=frame)


def deinterlaced(frames: Iterable[Timed]) -> Iterator[Timed]:
    """One frame for each frame. The filter starts at the first that is marked as interlaced."""
    graph: Any = None
    shape = None
    pushed = collections.deque[Timed]()
    for timed in frames:
        frame = timed.frame
        if graph and shape != (frame.width, frame.height, frame.format.name):
            graph.vpush(None)
            yield from _drain(graph, pushed)
            graph = None
        if not graph and frame.interlaced_frame:
            graph = av.filter.Graph()
            shape = (frame.width, frame.height, frame.format.name)
            source = graph.add_buffer(None, *shape, time_base=frame.time_base or Fraction(1, 1000))
            graph.link_nodes(
                source, graph.add("yadif", "deint=interlaced"), graph.add("buffersink")
            )
            graph.configure()
        if graph:
            pushed.append(timed)
            graph.vpush(frame)
            yield from _drain(graph, pushed)
        else:
            yield timed
    if graph:
        graph.vpush(None)
        yield from _drain(graph, pushed)
