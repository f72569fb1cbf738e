"""Writing H.264 that browsers play, with the source's timing and sound."""

import collections
import contextlib
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2

from livedet.errors import LivedetError
from livedet.io.frames import Frame
from livedet.io.sinks import Sink, open_sink
from livedet.io.video.sound import Sound
from livedet.io.video.source import Shot, Source

FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
# No B-frames: with uneven timestamps they give the file a wrong duration.
X264 = {"preset": "veryfast", "crf": "20", "bf": "0"}
LARGE = 2_000_000  # pixels from which the encoder holds no frames back, to save 100 MB or more
TICK = Fraction(1, 90000)  # seconds; MPEG's clock
SHORTEST_FRAME = 90  # ticks; Matroska counts in milliseconds
CODEC_DELAY = 0.1  # seconds; sound that starts so little before the picture is only priming

# FFmpeg's numbers for the colour tags.
BT709 = 1  # the primaries and the transfer curve
BT601 = 6  # the matrix, which is the one that OpenCV converts with
LIMITED = 1  # the range, 16 to 235

# The muxer's options.
AT_ONCE = {
    "flush_packets": "1",
    "max_interleave_delta": "500000",  # microseconds for which a frame may wait for its sound
}
# A file of small clusters or fragments plays wherever it ends. A fragmented MP4 becomes an ordinary
# one when it is closed.
CLUSTERS = AT_ONCE | {"cluster_time_limit": "0"}
FRAGMENTS = AT_ONCE | {"movflags": "hybrid_fragmented+delay_moov+frag_every_frame"}
# With sound, a fragment for every packet would get wrong timestamps.
FRAGMENTS_WITH_SOUND = AT_ONCE | {
    "movflags": "hybrid_fragmented+delay_moov",
    "frag_duration": "200000",
}
INDEX_FIRST = {"movflags": "faststart"}


def container_for(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise LivedetError(f"cannot write {path}: a video's name must end in {', '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


def _to_yuv420(picture: Frame) -> av.VideoFrame:
    """Its colour has half the resolution, so odd sides are padded."""
    height, width = picture.shape[:2]
    if height % 2 or width % 2:
        picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    planes: Frame = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
    return av.VideoFrame.from_numpy_buffer(planes, "yuv420p")


class Writer:
    """A pipe, and a recording that could not be made again, are written frame by frame."""

    def __init__(self, path: Path | None, kind: str, source: Source, first: Shot) -> None:
        """`kind` is FFmpeg's format. With no path it writes video alone to standard output."""
        self._source = source
        self._sink: Sink | None = None
        if path and path.is_file() and source.repeatable:
            options = {} if kind == "matroska" else INDEX_FIRST
            self._output = av.open(str(path.absolute()), "w", kind, container_options=options)
        else:
            self._sink = open_sink(path, source.stop)
            fragments = FRAGMENTS_WITH_SOUND if source.audio else FRAGMENTS
            options = CLUSTERS if kind == "matroska" else fragments
            self._output = av.open(self._sink, "w", kind, container_options=options)
        is_large = first.picture.size >= 3 * LARGE
        self._video = self._add_video(first, low_latency=bool(self._sink) or is_large)
        self._durations: collections.deque[float] = collections.deque()  # of frames in the encoder
        self._earliest = 0  # the next frame's timestamp is at least this
        self._zero = first.time  # when the output begins, on the shots' clock
        self._sound = None
        if path and source.audio:
            if not first.time and source.lead > CODEC_DELAY:
                self._zero = -source.lead
            self._sound = Sound(self._output, source.audio, source.origin + self._zero)

    def _add_video(self, first: Shot, low_latency: bool) -> av.VideoStream:
        options = X264 | {"tune": "zerolatency"} if low_latency else X264
        video = self._output.add_stream("libx264", self._source.rate, options)
        codec = video.codec_context
        height, width = first.picture.shape[:2]
        codec.height = height + height % 2
        codec.width = width + width % 2
        codec.time_base = TICK
        video.time_base = TICK
        codec.thread_type = "SLICE" if low_latency else "AUTO"
        codec.colorspace = BT601
        codec.color_range = LIMITED
        codec.color_primaries = BT709
        codec.color_trc = BT709
        return video

    def write(self, shot: Shot) -> None:
        stamp = max(round((shot.time - self._zero) / TICK), self._earliest)
        frame = _to_yuv420(shot.picture)
        frame.pts = stamp
        frame.time_base = TICK
        self._earliest = stamp + SHORTEST_FRAME
        self._durations.append(shot.duration)
        self._mux(self._video.encode(frame))
        self._add_sound(shot.sound)
        if self._sink:
            self._sink.flush()

    def _mux(self, packets: Iterable[av.Packet]) -> None:
        for packet in packets:
            packet.duration = max(round(self._durations.popleft() / TICK), SHORTEST_FRAME)
            self._output.mux(packet)

    def _add_sound(self, packets: Iterable[av.Packet]) -> None:
        if self._sound:
            for packet in packets:
                self._sound.add(packet)

    def close(self) -> None:
        """Finish the file. The sound after the last frame belongs only to a whole video."""
        with contextlib.ExitStack() as stack:
            if self._sink:
                stack.callback(self._sink.close)
            stack.callback(self._output.close)
            self._mux(self._video.encode(None))
            if not self._source.stop.is_set():
                self._add_sound(self._source.late_sound)
            if self._sound:
                self._sound.finish()
            if self._sink:
                self._sink.flush()  # the frames may fit where they and the index would not
