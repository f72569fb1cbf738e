"""Reading a file, a pipe or one connection to a stream, and noticing what is damaged in it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av

from livedet.errors import LivedetError
from livedet.features.frames import MAX_PIXELS, check_size
from livedet.video.converter import FrameConverter, fit
from livedet.video.deinterlacing import Timed, deinterlaced
from livedet.video.source import USUAL_RATE, Shot, Source

STATED_LENGTH = ("matroska", "mov", "avi", "asf", "flv")  # formats whose duration is no guess
SHORTFALL = 0.3  # seconds by which a healthy file can miss its stated duration
NETWORK_PATIENCE = 5.0  # seconds
CLOCK_JUMP = 3600  # seconds between frames that can only be a broken timestamp


class Reader(Source):
    """Every frame that decodes from `start` seconds until before `end`."""

    def __init__(
        self, address: str | Path, name: str, start: float = 0, end: float = math.inf
    ) -> None:
        """`address` is a path, or a URL that FFmpeg knows."""
        super().__init__(name, address if isinstance(address, Path) else None)
        self._container = _open(address, name)
        try:
            self._video = self._choose_video()
        except LivedetError:
            self._container.close()
            raise
        rate = self._video.guessed_rate or self._video.average_rate
        self.rate = rate if rate and 0.01 < rate < 1000 else USUAL_RATE
        self.audio = next((s for s in self._container.streams.audio if s.codec_context), None)
        if stated := self._container.duration:
            self.duration = max(min(stated / av.time_base, end) - start, 0)
        self._start, self._end = start, end
        self._faults: list[float] = []  # when each unreadable packet or frame came
        self._before: list[int] | None = [] if start else None  # timestamps of early packets
        self._latest, self._reached = -math.inf, 0.0

    def _choose_video(self) -> Any:
        cover = av.stream.Disposition.attached_pic
        videos = [s for s in self._container.streams.video if not s.disposition & cover]
        if not videos or self._container.format.name == "tty":
            raise LivedetError(f"cannot read {self.name}: it has no video")
        codec = videos[0].codec_context
        if codec is None:
            raise LivedetError(f"cannot read {self.name}: FFmpeg has no decoder for its video")
        try:
            check_size(codec.height, codec.width)
        except ValueError as error:
            raise LivedetError(f"cannot read {self.name}: {error}") from error
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        codec.thread_type = "AUTO" if self.path else "SLICE"  # threads over frames add delay
        return videos[0]

    def close(self) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[Shot]:
        convert, size, number = FrameConverter(self._video), None, 0
        for time, frame in deinterlaced(self._frames()):
            if time >= self._end - 1e-6:
                break
            if time >= self._start - 1e-6:
                picture = convert(frame)
                size = size or (picture.shape[1], picture.shape[0])
                if self._before:
                    first, stamp = self.origin - 1e-6, self.origin + time - 1e-6
                    number = sum(
                        first <= pts * self._video.time_base < stamp for pts in self._before
                    )
                self._before = None
                sound, self.late_sound = tuple(self.late_sound), []
                yield Shot(number, time, fit(picture, size), sound)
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

    def _packets(self) -> Iterator[Any]:
        """The video's packets. Those of the audio are set aside."""
        try:
            for packet in self._container.demux():
                if self.stop.is_set():
                    return
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    ends = float((stamp + (packet.duration or 0)) * packet.time_base)
                    self._reached = max(self._reached, ends)
                if packet.size and packet.stream is self._video:
                    if self._before is not None and packet.pts is not None:
                        self._before.append(packet.pts)
                    yield packet
                elif packet.size and packet.stream is self.audio and stamp is not None:
                    wanted = self._start <= ends - self.origin < self._end
                    if wanted or self._latest == -math.inf:
                        self.late_sound.append(packet)
        except (av.FFmpegError, IndexError) as error:  # PyAV's, when a stream appears midway
            cause = getattr(error, "strerror", "its streams change")
            self.losses.append(f"reading stopped at {max(self._latest, 0):.2f} s: {cause}")

    def _needed_packets(self) -> Iterator[Any]:
        """Without those that lie wholly before the last key frame ahead of the start."""
        packets, held = self._packets(), list[Any]()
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
                yield self._time_of(frame), frame

    def _fault(self) -> None:
        if not self._start or self._latest >= self._start:
            self._faults.append(self._latest)

    def _time_of(self, frame: Any) -> float:
        """Seconds from the first frame. They always rise, whatever the timestamps do."""
        stamp, period = frame.best_effort_timestamp, float(1 / self.rate)
        stated = None if stamp is None else float(stamp * self._video.time_base)
        if self._latest == -math.inf:
            self.origin, self._latest = stated or 0, 0.0
        elif stated is None:
            self._latest += period
        elif -1 < (step := stated - self.origin - self._latest) < CLOCK_JUMP + self._start:
            self._latest += step if step > 1e-4 else period / 2
        else:
            self._latest += period
            self.origin = stated - self._latest
        return self._latest


def _open(address: str | Path, name: str) -> Any:
    options: dict[str, Any] = {}
    if isinstance(address, Path):
        if address.is_file() and not address.stat().st_size:
            raise LivedetError(f"cannot read {name}: it is empty")
        address = str(address.absolute())  # FFmpeg takes "take:1.mp4" for a URL
    elif not address.startswith("pipe:"):
        quick = {"analyzeduration": "500000", "rtsp_flags": "prefer_tcp"}
        options = {"timeout": NETWORK_PATIENCE, "container_options": quick}
    try:
        return av.open(address, metadata_errors="replace", **options)
    except av.FFmpegError as error:
        cause = error.strerror
        if isinstance(error, av.InvalidDataError | av.EOFError):
            cause = "it is not a video, or it was cut off before its index"
        elif isinstance(error, av.ExitError):
            cause = "it does not answer"
        raise LivedetError(f"cannot read {name}: {cause}") from None  # FFmpeg's text has the URL
