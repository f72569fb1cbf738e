"""Reading a file, a pipe or one connection to a stream, and noticing what is damaged in it."""

import contextlib
import functools
import math
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer

from livedet.errors import LivedetError
from livedet.io.frames import MAX_PIXELS, size_of
from livedet.io.video.clock import LONGEST_GAP, Clock
from livedet.io.video.container import choose_video, frame_rate
from livedet.io.video.converter import FrameConverter, fit
from livedet.io.video.deinterlacing import Timed, deinterlaced
from livedet.io.video.source import Shot, Source
from livedet.io.waiting import Interruptible, StalledError

STATED_LENGTH = ("matroska", "mov", "avi", "asf", "flv")  # formats whose duration is no guess
SHORTFALL = 0.3  # seconds by which a healthy file can miss its stated duration
ROUNDING = 1e-6  # seconds by which two times can differ and still be the same
SMALLEST_STEP = 1e-4  # seconds; a frame that comes no later than this has a repeated timestamp
LONGEST_FALL = 1.0  # seconds; a timestamp that falls further is broken, not merely out of order


def _end_of(packet: av.Packet) -> float | None:
    """In seconds on the file's clock, if it has a timestamp."""
    stamp = packet.dts if packet.pts is None else packet.pts
    if stamp is None:
        return None
    return float((stamp + (packet.duration or 0)) * packet.time_base)


class Reader(Source):
    """Every frame that decodes from `start` seconds until before `end`."""

    def __init__(
        self,
        container: InputContainer,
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
            self._video = choose_video(container, name)
        except LivedetError:
            container.close()
            raise
        codec = self._video.codec_context
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        codec.thread_type = "AUTO" if self.repeatable else "SLICE"  # threads over frames add delay
        self.rate = frame_rate(self._video)
        self.audio = next((s for s in container.streams.audio if s.codec_context), None)
        if container.duration:
            stated = container.duration / av.time_base
            self.duration = max(min(stated, end) - start, 0)
        self._start = start
        self._end = end
        self._faults: list[float] = []  # when each unreadable packet or frame came
        # The video packets' timestamps until the first shot, which is numbered by counting them.
        self._early_stamps: list[int] | None = [] if start else None
        self._latest = -math.inf  # the last decoded frame's time
        self._reached = 0.0  # the latest end of any packet, in seconds on the file's clock

    @property
    def _has_decoded(self) -> bool:
        """Whether a frame has come, and so has set `origin`."""
        return self._latest > -math.inf

    def close(self) -> None:
        with contextlib.suppress(RuntimeError):  # a stalled read still holds it, and will free it
            self._container.close()

    def __iter__(self) -> Iterator[Shot]:
        convert = FrameConverter(self._video)
        size = None
        number = 0
        for time, duration, frame in deinterlaced(self._frames()):
            if time >= self._end - ROUNDING:
                break
            if time >= self._start - ROUNDING:
                picture = convert(frame)
                size = size or size_of(picture)
                if self._early_stamps:
                    number = self._count_before(time, self._early_stamps)
                self._early_stamps = None
                yield Shot(
                    number=number,
                    time=time,
                    picture=fit(picture, size),
                    sound=self._take_sound(),
                    duration=min(duration, self._end - time),
                )
            number += 1
        else:
            self._note_shortfall()
        self._note_faults()
        if size is None and not self.stop.is_set():
            cause = "no frame decodes"
            if self._start and self._has_decoded:
                cause = f"it has no frames from {self._start:g} s on"
            raise LivedetError(f"cannot read {self.name}: {cause}")

    def _count_before(self, time: float, stamps: list[int]) -> int:
        """How many of these timestamps lie from the first frame until before `time`."""
        first = self.origin - ROUNDING
        limit = self.origin + time - ROUNDING
        return sum(first <= stamp * self._video.time_base < limit for stamp in stamps)

    def _take_sound(self) -> tuple[av.Packet, ...]:
        sound = tuple(self.late_sound)
        self.late_sound = []
        return sound

    def _note_faults(self) -> None:
        if self._faults:
            first = f"{max(self._faults[0], 0):.2f} s"
            last = f"{max(self._faults[-1], 0):.2f} s"
            when = first if first == last else f"{first} to {last}"
            parts = "part" if len(self._faults) == 1 else "parts"
            self.losses.insert(0, f"{len(self._faults)} damaged {parts}, at {when}")

    def _note_shortfall(self) -> None:
        container = self._container
        if container.duration and container.format.name.startswith(STATED_LENGTH):
            stated = container.duration / av.time_base
            expected = stated - SHORTFALL - 2 / self.rate
            if self._reached < expected and not self.stop.is_set():
                self.losses.append(f"it ends at {self._reached:.2f} s of a stated {stated:.2f} s")

    def _demux(self) -> Iterator[av.Packet]:
        """Every stream's packets. Unless they come from a file, `stop` ends a wait for the next."""
        packets = self._container.demux()
        if self.path and self.repeatable:
            yield from packets
            return
        read = functools.partial(next, packets, None)
        with contextlib.closing(Interruptible()) as thread, contextlib.suppress(StalledError):
            while (packet := thread.call(read, self.stop)) is not None:
                yield packet

    def _packets(self) -> Iterator[av.Packet]:
        """The video's packets. Those of the audio are set aside."""
        clock = Clock(float(1 / self.rate))
        try:
            for packet in self._demux():
                if self.stop.is_set():
                    return
                clock.mend(packet)
                ends = _end_of(packet)
                if ends is not None:
                    self._reached = max(self._reached, ends)
                if not packet.size:
                    continue
                if packet.stream is self._video:
                    if self._early_stamps is not None and packet.pts is not None:
                        self._early_stamps.append(packet.pts)
                    yield packet
                elif packet.stream is self.audio and ends is not None:
                    wanted = (self._start or -math.inf) <= ends - self.origin < self._end
                    if wanted or not self._has_decoded:
                        self.late_sound.append(packet)
        except av.FFmpegError as error:
            self._note_break(str(error.strerror))

    def _note_break(self, cause: str) -> None:
        self.losses.append(f"reading stopped at {max(self._latest, 0):.2f} s: {cause}")

    def _needed_packets(self) -> Iterator[av.Packet | None]:
        """Without those that lie wholly before the last key frame ahead of the start."""
        packets = self._packets()
        held: list[av.Packet] = []
        for packet in packets:
            held.append(packet)
            if not self._has_decoded:
                yield held.pop()  # the first frame sets the clock
            elif packet.pts is None or packet.pts * packet.time_base - self.origin >= self._start:
                break
            elif packet.is_keyframe:
                held = [packet]
                self._video.codec_context.flush_buffers()
        yield from held
        yield from packets
        yield None  # drains the decoder

    def _frames(self) -> Iterator[Timed]:
        for packet in self._needed_packets():
            try:
                frames = self._video.codec_context.decode(packet)
            except av.FFmpegError:
                frames = []
                self._count_fault()
            for frame in frames:
                if frame.is_corrupt:
                    self._count_fault()
                yield Timed(self._time_of(frame), self._duration_of(frame), frame)

    def _count_fault(self) -> None:
        if not self._start or self._latest >= self._start:
            self._faults.append(self._latest)

    def _time_of(self, frame: av.VideoFrame) -> float:
        """Seconds from the first frame. They always rise, whatever the timestamps do."""
        stamp = frame.best_effort_timestamp
        stated = None if stamp is None else float(stamp * self._video.time_base)
        if self._has_decoded:
            self._latest += self._step_to(stated)
        else:
            self._start_clock(stated or 0.0)
        return self._latest

    def _step_to(self, stated: float | None) -> float:
        """Seconds from the last frame to one with this time, or a guess if that is unusable."""
        period = float(1 / self.rate)
        if stated is None:
            return period
        step = stated - self.origin - self._latest
        if not -LONGEST_FALL < step < LONGEST_GAP + self._start:
            return period
        return step if step > SMALLEST_STEP else period / 2

    def _start_clock(self, origin: float) -> None:
        self.origin = origin
        self._latest = 0.0
        if self._container.start_time is not None:
            opening = max(self._container.start_time / av.time_base, 0)
            self.lead = max(origin - opening, 0)

    def _duration_of(self, frame: av.VideoFrame) -> float:
        stated = float(frame.duration * self._video.time_base)
        return stated if 0 < stated < LONGEST_GAP else float(1 / self.rate)
