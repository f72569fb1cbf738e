"""From a source's shots to their detections: frame by frame, tracked, or tracked with hindsight."""

import collections
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from livedet.detection.detections import Detections
from livedet.detection.detector import Detector
from livedet.io.frames import Frame, size_of
from livedet.io.video.source import Shot, Source
from livedet.pipeline.regions import Region, gathered
from livedet.tracking.look_ahead import LookAhead
from livedet.tracking.tracker import Tracker


@dataclass(frozen=True)
class Method:
    regions: Sequence[Region] = ()  # none for the whole picture
    track: bool = True


USUAL = Method()


class _Finder(Protocol):
    """It answers for frames in their order, but may do so late."""

    def push(self, frame: Frame, time: float) -> list[Detections]: ...

    def flush(self) -> list[Detections]: ...


@dataclass
class _AtOnce:
    find: Callable[[Frame, float], Detections]

    def push(self, frame: Frame, time: float) -> list[Detections]:
        return [self.find(frame, time)]

    def flush(self) -> list[Detections]:
        return []


class _InRegions:
    """Its finders are alike, so they answer for the same frames at the same time."""

    def __init__(self, regions: Sequence[Region], finders: list[_Finder], most: int) -> None:
        self._regions = regions
        self._finders = finders
        self._most = most
        self._frame_size = (0, 0)

    def push(self, frame: Frame, time: float) -> list[Detections]:
        self._frame_size = size_of(frame)
        answers = []
        for region, finder in zip(self._regions, self._finders, strict=True):
            region.check_fits(self._frame_size)
            answers.append(finder.push(region.cut_from(frame), time))
        return self._gathered(answers)

    def flush(self) -> list[Detections]:
        return self._gathered([finder.flush() for finder in self._finders])

    def _gathered(self, answers: list[list[Detections]]) -> list[Detections]:
        frames = zip(*answers, strict=True)
        return [gathered(parts, self._regions, self._frame_size)[: self._most] for parts in frames]


def _finder(source: Source, detector: Detector, track: bool) -> _Finder:
    """A pipe may carry a live feed, so only what can be read again is held back."""
    if source.still or not track:
        return _AtOnce(lambda frame, _: detector(frame))
    tracker = Tracker(detector)
    return _AtOnce(tracker) if source.live or not source.repeatable else LookAhead(tracker)


def find(
    shots: Iterable[Shot], source: Source, detector: Detector, method: Method = USUAL
) -> Iterator[tuple[Shot, Detections]]:
    """`shots` are the source's own."""
    finder = _finder(source, detector, method.track)
    if method.regions:
        finders = [_finder(source, detector, method.track) for _ in method.regions]
        finder = _InRegions(method.regions, finders, detector.max_detections)
    waiting: collections.deque[Shot] = collections.deque()
    for shot in shots:
        waiting.append(shot)
        for found in finder.push(shot.picture, shot.time):
            yield waiting.popleft(), found
    yield from zip(waiting, finder.flush(), strict=True)


def track(source: Source, detector: Detector | None = None) -> Iterator[tuple[Shot, Detections]]:
    """Each shot of an open source, with its tracked objects. In a file, it looks ahead."""
    return find(source, source, detector or Detector())
