"""One unbroken clock for a file whose timestamps start again, as in joined recordings."""

from dataclasses import dataclass

import av

LONGEST_GAP = 3600.0  # seconds between packets that can only be a broken timestamp
# Seconds by which a timestamp may fall without starting a new part. Presentation times fall where
# frames are reordered.
DECODING_SLIP = 0.1
PRESENTATION_SLIP = 1.0


@dataclass
class _Stream:
    stamp: float  # of its last packet, in seconds as stated
    duration: float = 0.0  # of that packet
    part: int = 0  # how many jumps it has made
    shift: float = 0.0  # seconds added to the timestamps of this part


class Clock:
    """Moves each part to the end of the one before. The sound moves by as much as the picture."""

    def __init__(self, period: float) -> None:
        """`period` stands in for a packet's duration, where it has none."""
        self._period = period
        self._streams: dict[int, _Stream] = {}
        self._picture_shifts: dict[int, float] = {}  # by part

    def mend(self, packet: av.Packet) -> None:
        """Rewrite a packet's timestamps. Give it every packet, in the file's order."""
        ticks = packet.pts if packet.dts is None else packet.dts
        if ticks is None:
            return
        tick = float(packet.time_base)
        stamp = ticks * tick
        stream = self._streams.setdefault(packet.stream_index, _Stream(stamp))
        slip = PRESENTATION_SLIP if packet.dts is None else DECODING_SLIP
        if not -slip < stamp - stream.stamp < LONGEST_GAP:
            stream.part += 1
            stream.shift += stream.stamp + stream.duration - stamp
            if packet.stream and packet.stream.type == "video":
                self._picture_shifts[stream.part] = stream.shift
        stream.shift = self._picture_shifts.get(stream.part, stream.shift)
        stream.stamp = stamp
        stream.duration = (packet.duration or 0) * tick or self._period
        shift = round(stream.shift / tick)
        if shift:
            packet.pts = None if packet.pts is None else packet.pts + shift
            packet.dts = None if packet.dts is None else packet.dts + shift
