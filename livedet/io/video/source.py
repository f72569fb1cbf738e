"""What every source of frames has in common."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from livedet.io.frames import Frame

if TYPE_CHECKING:  # importing `Shot` should not load FFmpeg
    import av

USUAL_RATE = Fraction(30)  # frames a second, for a source that states none


class Shot(NamedTuple):
    number: int  # from the source's first frame, which is 0
    time: float  # seconds from that frame
    picture: Frame  # BGR, as a player shows it; every shot of a source has one size
    sound: tuple[av.Packet, ...] = ()  # the audio packets read since the last shot
    arrived: float = 0.0  # by `time.monotonic`, if the source is live
    duration: float = float(1 / USUAL_RATE)  # seconds for which it shows, if it is the last


@dataclass
class Source:
    """Iterate over it once, then close it."""

    name: str  # for messages; it holds no credentials
    path: Path | None = None
    rate: Fraction = USUAL_RATE
    duration: float | None = None  # seconds, as far as is known beforehand
    live: bool = False  # it has no end, and does not wait
    repeatable: bool = True  # it could be read again, so an unfinished output is no loss
    clocked: bool = True  # False if its frames carry no times, and are timed as they arrive
    still: bool = False  # a single picture
    selfie: bool = False  # a camera that people expect to see as a mirror
    audio: av.AudioStream | None = None
    origin: float = 0.0  # the first frame's time on the audio's clock
    lead: float = 0.0  # seconds that a player plays before the first frame; known once that is read
    late_sound: list[av.Packet] = field(default_factory=list)  # audio packets after the last shot
    losses: list[str] = field(default_factory=list)  # what could not be read
    dropped: int = 0  # live frames that were passed over for newer ones
    stop: threading.Event = field(default_factory=threading.Event)

    def __iter__(self) -> Iterator[Shot]:
        raise NotImplementedError

    def close(self) -> None:
        """Let go of the file or the device."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Frames(Source):
    """Pictures that the program already has, or makes."""

    def __init__(
        self, name: str, pictures: Iterable[Frame], count: int, path: Path | None = None
    ) -> None:
        """`count` is 0 if they never end. With a `path`, it is that one picture."""
        super().__init__(name, path, duration=float(count / USUAL_RATE), still=bool(path))
        self._pictures = pictures

    def __iter__(self) -> Iterator[Shot]:
        for number, picture in enumerate(self._pictures):
            yield Shot(number, float(number / self.rate), picture)
