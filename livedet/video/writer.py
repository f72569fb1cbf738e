"""Writing H.264 that browsers play, with the source's timing and sound."""

import contextlib
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2

from livedet.errors import LivedetError
from livedet.video.source import Shot, Source

FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
# No B-frames: with uneven timestamps they give the file a wrong duration.
X264 = {"preset": "veryfast", "crf": "20", "bf": "0"}
LARGE = 2_000_000  # pixels from which the encoder holds no frames back, to save 100 MB or more
TICK = Fraction(1, 90000)
COPIED = ("aac", "mp3", "mp3float")  # audio that browsers play as it is
BT709, BT601, LIMITED = 1, 6, 1  # FFmpeg's numbers; OpenCV converts with BT.601's matrix


def container_for(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise LivedetError(f"cannot write {path}: a video's name must end in {', '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


class Writer:
    """Its first shot is at time zero."""

    def __init__(self, path: Path | None, source: Source, first: Shot) -> None:
        """With no path it writes Matroska to standard output, which carries video alone."""
        self._source, self._zero, self._last = source, first.time, -1
        if path is None:
            self._output = av.open(
                "pipe:1", "w", "matroska", {"flush_packets": "1", "cluster_time_limit": "1"}
            )
        else:
            self._output = av.open(
                str(path.absolute()), "w", container_for(path), {"movflags": "faststart"}
            )
        lean = not path or first.picture.size >= 3 * LARGE
        options = X264 | {"tune": "zerolatency"} if lean else X264
        self._video = video = self._output.add_stream("libx264", source.rate, options)
        video.height, video.width = (side + side % 2 for side in first.picture.shape[:2])
        codec = video.codec_context
        codec.time_base = video.time_base = TICK
        codec.thread_type = "SLICE" if lean else "AUTO"
        codec.colorspace, codec.color_range = BT601, LIMITED
        codec.color_primaries = codec.color_trc = BT709
        self._sound = _Sound(self._output, source.audio) if path and source.audio else None

    def write(self, shot: Shot) -> None:
        picture, (height, width) = shot.picture, shot.picture.shape[:2]
        if height % 2 or width % 2:
            picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        planes: Any = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        frame.pts = self._last = max(
            round((shot.time - self._zero) / TICK), self._last + 90 * (self._last >= 0), 0
        )
        frame.time_base = TICK
        self._mux(self._video.encode(frame))
        self._add_sound(shot.sound)

    def _mux(self, packets: Iterable[Any]) -> None:
        for packet in packets:
            packet.duration = round(1 / self._source.rate / packet.time_base)
            self._output.mux(packet)

    def _add_sound(self, packets: Iterable[Any]) -> None:
        for packet in packets if self._sound else ():
            assert self._sound
            self._sound.add(packet, self._source.origin + self._zero)

    def finish(self, whole: bool) -> None:
        """The sound after the last frame belongs only to a `whole` video."""
        self._mux(self._video.encode(None))
        self._add_sound(self._source.late_sound if whole else ())
        if self._sound:
            self._sound.finish()
        self._output.close()

    def abandon(self) -> None:
        with contextlib.suppress(av.FFmpegError):
            self._output.close()


class _Sound:
    """Copies audio that the output can hold, and makes AAC of the rest."""

    def __init__(self, output: Any, source: Any) -> None:
        self._output = output
        self._next: int | None = None  # the earliest timestamp that may come
        self._copied = source.codec_context.name in COPIED and source.rate > 0
        if self._copied:
            self._stream = output.add_stream_from_template(source)
        else:
            layout = "mono" if source.channels == 1 else "stereo"
            self._stream = output.add_stream("aac", 48000, layout=layout)
            self._resampler = av.AudioResampler("fltp", layout, 48000)

    def add(self, packet: Any, zero: float) -> None:
        """`zero` is the time, on the packet's clock, at which the output begins."""
        stamp = packet.dts if packet.pts is None else packet.pts
        stamp -= round(zero / packet.time_base)
        if stamp + (packet.duration or 0) < 0:
            return
        if not self._copied:
            self._encode(packet, round(stamp * packet.time_base * 48000))
        elif self._next is None or stamp >= self._next:
            packet.pts = packet.dts = stamp
            packet.stream, self._next = self._stream, stamp + 1
            self._output.mux(packet)

    def _encode(self, packet: Any, sample: int) -> None:
        try:
            frames = [part for frame in packet.decode() for part in self._resampler.resample(frame)]
        except (av.FFmpegError, ValueError):  # damaged sound is left silent
            return
        if self._next is None or sample > self._next + 4800:
            self._next = sample
        for frame in frames:
            frame.pts, frame.time_base = self._next, Fraction(1, 48000)
            self._next += frame.samples
            self._output.mux(self._stream.encode(frame))

    def finish(self) -> None:
        if not self._copied:
            self._output.mux(self._stream.encode(None))
