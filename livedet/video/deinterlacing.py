"""Removing the combs from interlaced frames."""

import collections
import contextlib
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import av

Timed = tuple[float, Any]


def _drain(graph: Any, times: collections.deque[float]) -> Iterator[Timed]:
    with contextlib.suppress(av.BlockingIOError, av.EOFError):
        while times:
            frame = graph.vpull()
            yield times.popleft(), frame


def deinterlaced(frames: Iterable[Timed]) -> Iterator[Timed]:
    """One frame for each frame. The filter starts at the first that is marked as interlaced."""
    graph: Any = None
    shape, times = None, collections.deque[float]()
    for time, frame in frames:
        if graph and shape != (frame.width, frame.height, frame.format.name):
            graph.vpush(None)
            yield from _drain(graph, times)
            graph = None
        if not graph and frame.interlaced_frame:
            graph, shape = av.filter.Graph(), (frame.width, frame.height, frame.format.name)
            source = graph.add_buffer(None, *shape, time_base=frame.time_base or Fraction(1, 1000))
            graph.link_nodes(
                source, graph.add("yadif", "deint=interlaced"), graph.add("buffersink")
            )
            graph.configure()
        if graph:
            times.append(time)
            graph.vpush(frame)
            yield from _drain(graph, times)
        else:
            yield time, frame
    if graph:
        graph.vpush(None)
        yield from _drain(graph, times)
