"""Carrying a source's sound into the annotated video."""

from fractions import Fraction

import av
from av.container import OutputContainer

COPIED = ("aac", "mp3", "mp3float")  # audio that browsers play as it is
LOWEST_COPIED_RATE = 16000  # MP4 cannot hold slower MP3
RATE = 48000  # of audio that is encoded
GAP = RATE // 10  # samples of silence that are kept as a gap


class Sound:
    """Copies audio that the output can hold, and makes AAC of the rest."""

    def __init__(self, output: OutputContainer, source: av.AudioStream, zero: float) -> None:
        """`zero` is the time on the source's clock at which the output begins."""
        self._output = output
        self._zero = zero
        self._next: int | None = None  # the earliest timestamp that may come
        codec = source.codec_context
        self._decoder = codec
        self._copied = codec.name in COPIED and codec.sample_rate >= LOWEST_COPIED_RATE
        if self._copied:
            self._stream = output.add_stream_from_template(source)
            # AAC from MPEG-TS has a header on each packet, which a fragmented MP4 does not remove.
            framed = codec.name == "aac" and not codec.extradata
            self._filter = av.BitStreamFilterContext("aac_adtstoasc" if framed else "null", source)
        else:
            layout = "mono" if codec.layout.nb_channels == 1 else "stereo"
            self._stream = output.add_stream("aac", RATE, layout=layout)
            self._resampler = av.AudioResampler("fltp", layout, RATE)

    def add(self, packet: av.Packet) -> None:
        stamp = packet.dts if packet.pts is None else packet.pts
        assert stamp is not None  # the reader sets aside only packets that have one
        stamp -= round(self._zero / packet.time_base)
        if stamp + (packet.duration or 0) < 0:
            return
        if not self._copied:
            self._encode(packet, round(stamp * packet.time_base * RATE))
        elif self._next is None or stamp >= self._next:
            self._next = stamp + 1
            self._copy(packet, stamp)

    def _copy(self, packet: av.Packet, stamp: int) -> None:
        packet.pts = stamp
        packet.dts = stamp
        try:
            bare = self._filter.filter(packet)
        except av.FFmpegError:  # damaged sound is left silent
            return
        for part in bare:
            part.stream = self._stream
            self._output.mux(part)

    def _encode(self, packet: av.Packet, sample: int) -> None:
        if self._next is None or sample > self._next + GAP:
            self._next = sample
        self._transcode(packet)

    def _transcode(self, packet: av.Packet | None) -> None:
        """None drains the decoder."""
        try:
            decoded = self._decoder.decode(packet)
            frames = [part for frame in decoded for part in self._resampler.resample(frame)]
        except av.FFmpegError, ValueError:  # damaged sound is left silent
            return
        for frame in frames:
            assert self._next is not None
            frame.pts = self._next
            frame.time_base = Fraction(1, RATE)
            self._next += frame.samples
            self._output.mux(self._stream.encode(frame))

    def finish(self) -> None:
        if not self._copied:
            self._transcode(None)
            self._output.mux(self._stream.encode(None))
