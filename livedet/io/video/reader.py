"""Reading a file, a pipe or one connection to a stream, and noticing what is damaged in it."""

import contextlib
import functools
import math
import threading
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from livedet.errors import LivedetError
from livedet.io.frames import MAX_PIXELS, check_size
from livedet.io.video.clock import LONGEST_GAP, Clock
from livedet.io.video.converter import FrameConverter, fit
from livedet.io.video.deinterlacing import Timed, deinterlaced
from livedet.io.video.source import USUAL_RATE, Shot, Source
from livedet.io.waiting import Interruptible, StalledError

STATED_LENGTH = ("matroska", "mov", "avi", "asf", "flv")  # formats whose duration is no guess
SHORTFALL = 0.3  # seconds by which a healthy file can miss its stated duration


def open_container(address: str, name: str, **options: Any) -> Any:
    """PyAV's input container, or an error that names the source by `name` alone."""
    opening = functools.partial(av.open, address, **options)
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


class Reader(Source):
    """Every frame that decodes from `start` seconds until before `end`."""

    def __init__(
        self,
        container: Any,
        name: str,
        path: Path | None = None,
        *,
        start: float = 0,
        end: float = math.inf,
    ) -> None:
        """It closes the container, which is from `open_container`."""
        super().__init__(name, path, repeatable=bool(path and path.is_file()))
        self._container = container
        try:
            self._video = self._choose_video()
        except LivedetError:
            container.close()
            raise
        rate = self._video.guessed_rate or self._video.average_rate
        if rate and 0.01 < rate < 1000:
            self.rate = Fraction(rate.numerator, rate.denominator)
        else:
            self.rate = USUAL_RATE
        self.audio = next((s for s in container.streams.audio if s.codec_context), None)
        if stated := container.duration:
            self.duration = max(min(stated / av.time_base, end) - start, 0)
        self._start = start
        self._end = end
        self._faults: list[float] = []  # when each unreadable packet or frame came
        self._before: list[int] | None = [] if start else None  # timestamps of early packets
        self._latest = -math.inf
        self._reached = 0.0

    def _choose_video(self) -> Any:
        marks = av.stream.Disposition
        videos = [
            s for s in self._container.streams.video if not s.disposition & marks.attached_pic
        ]
        if not videos or self._container.format.name == "tty":
            raise LivedetError(f"cannot read {self.name}: it has no video")
        video = max(videos, key=lambda s: s.frames > 1)  # an animated AVIF starts with a still
        if video.disposition & marks.dependent:
            raise LivedetError(f"cannot read {self.name}: it is a tiled photo; save it as .heic")
        codec = video.codec_context
        if codec is None:
            raise LivedetError(f"cannot read {self.name}: FFmpeg has no decoder for its video")
        try:
            check_size(codec.height, codec.width)
        except ValueError as error:
            raise LivedetError(f"cannot read {self.name}: {error}") from error
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        codec.thread_type = "AUTO" if self.repeatable else "SLICE"  # threads over frames add delay
        return video

    def close(self) -> None:
        with contextlib.suppress(RuntimeError):  # a stalled read still holds it, and will free it
            self._container.close()

    def __iter__(self) -> Iterator[Shot]:
        convert = FrameConverter(self._video)
        size = None
        number = 0
        for time, duration, frame in deinterlaced(self._frames()):
            if time >= self._end - 1e-6:
                break
            if time >= self._start - 1e-6:
                picture = convert(frame)
                size = size or (picture.shape[1], picture.shape[0])
                if self._before:
                    first = self.origin - 1e-6
                    stamp = self.origin + time - 1e-6
                    number = sum(
                        first <= pts * self._video.time_base < stamp for pts in self._before
                    )
                self._before = None
                sound = tuple(self.late_sound)
                self.late_sound = []
                lasts = min(duration, self._end - time)
                yield Shot(number, time, fit(picture, size), sound, duration=lasts)
            number += 1
        else:
            self._check_length()
        if self._faults:
            times = dict.fromkeys(f"{max(self._faults[i], 0):.2f} s" for i in (0, -1))
            self.losses.insert(0, f"{len(self._faults)} damaged parts, at {' to '.join(times)}")
        if size is None and not self.stop.is_set():
            asked = self._start and self._latest > -math.inf
            cause = f"it has no frames from {self._start:g} s on" if asked else "no frame decodes"
            raise LivedetError(f"cannot read {self.name}: {cause}")

    def _check_length(self) -> None:
        container = self._container
        if container.duration and container.format.name.startswith(STATED_LENGTH):
            stated = container.duration / av.time_base
            if self._reached < stated - SHORTFALL - 2 / self.rate and not self.stop.is_set():
                self.losses.append(f"it ends at {self._reached:.2f} s of a stated {stated:.2f} s")

    def _demux(self) -> Iterator[Any]:
        """Every stream's packets. Unless they come from a file, `stop` ends a wait for the next."""
        packets = self._container.demux()
        if self.path and self.repeatable:
            yield from packets
            return
        read = functools.partial(next, packets, None)
        with contextlib.closing(Interruptible()) as thread, contextlib.suppress(StalledError):
            while (packet := thread.call(read, self.stop)) is not None:
                yield packet

    def _packets(self) -> Iterator[Any]:
        """The video's packets. Those of the audio are set aside."""
        clock = Clock(float(1 / self.rate))
        try:
            for packet in self._demux():
                if self.stop.is_set():
                    return
                clock.mend(packet)
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    ends = float((stamp + (packet.duration or 0)) * packet.time_base)
                    self._reached = max(self._reached, ends)
                if packet.size and packet.stream is self._video:
                    if self._before is not None and packet.pts is not None:
                        self._before.append(packet.pts)
                    yield packet
                elif packet.size and packet.stream is self.audio and stamp is not None:
                    wanted = (self._start or -math.inf) <= ends - self.origin < self._end
                    if wanted or self._latest == -math.inf:
                        self.late_sound.append(packet)
        except av.FFmpegError as error:
            self._note_break(str(error.strerror))

    def _note_break(self, cause: str) -> None:
        self.losses.append(f"reading stopped at {max(self._latest, 0):.2f} s: {cause}")

    def _needed_packets(self) -> Iterator[Any]:
        """Without those that lie wholly before the last key frame ahead of the start."""
        packets = self._packets()
        held = list[Any]()
        for packet in packets:
            held.append(packet)
            if self._latest == -math.inf:
                yield held.pop()  # the first frame sets the clock
            elif packet.pts is None or packet.pts * packet.time_base - self.origin >= self._start:
                break
            elif packet.is_keyframe:
                held = [packet]
                self._video.codec_context.flush_buffers()
        yield from held
        yield from packets
        yield None

    def _frames(self) -> Iterator[Timed]:
        for packet in self._needed_packets():
            try:
                frames = self._video.codec_context.decode(packet)
            except av.FFmpegError:
                frames = []
                self._fault()
            for frame in frames:
                if frame.is_corrupt:
                    self._fault()
                yield Timed(self._time_of(frame), self._duration_of(frame), frame)

    def _fault(self) -> None:
        if not self._start or self._latest >= self._start:
            self._faults.append(self._latest)

    def _time_of(self, frame: Any) -> float:
        """Seconds from the first frame. They always rise, whatever the timestamps do."""
        stamp = frame.best_effort_timestamp
        period = float(1 / self.rate)
        stated = None if stamp is None else float(stamp * self._video.time_base)
        if self._latest == -math.inf:
            self._start_clock(stated or 0.0)
        elif stated is None:
            self._latest += period
        elif -1 < (step := stated - self.origin - self._latest) < LONGEST_GAP + self._start:
            self._latest += step if step > 1e-4 else period / 2
        else:
            self._latest += period
        return self._latest

    def _start_clock(self, origin: float) -> None:
        self.origin = origin
        self._latest = 0.0
        if (opening := self._container.start_time) is not None:
            self.lead = max(origin - max(opening / av.time_base, 0), 0)

    def _duration_of(self, frame: Any) -> float:
        stated = float(frame.duration * self._video.time_base)
        return stated if 0 < stated < LONGEST_GAP else float(1 / self.rate)
