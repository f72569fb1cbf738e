"""Numbered pictures, such as `frames/%04d.jpg`, as one video."""

import itertools
import os
import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from livedet.errors import LivedetError
from livedet.io.frames import size_of
from livedet.io.pictures import read_picture
from livedet.io.video.converter import fit
from livedet.io.video.reader import ROUNDING
from livedet.io.video.source import Shot, Source

PLACEHOLDER = re.compile(r"%\d*d")


def is_pattern(name: str | Path) -> bool:
    """Whether a name stands for numbered pictures, and for no file of its own."""
    return len(PLACEHOLDER.findall(Path(name).name)) == 1 and not os.path.exists(name)


def numbered_files(pattern: Path) -> dict[int, Path]:
    """In the order of their numbers, which may have any padding."""
    before, after = map(re.escape, PLACEHOLDER.split(pattern.name))
    name = re.compile(f"{before}([0-9]+){after}", re.IGNORECASE)
    files: dict[int, Path] = {}
    for path in sorted(pattern.parent.iterdir()) if pattern.parent.is_dir() else ():
        if matched := name.fullmatch(path.name):
            first = files.setdefault(int(matched[1]), path)
            if first != path:
                raise LivedetError(f"{first} and {path} have the same number")
    if not files:
        raise LivedetError(f"cannot read {pattern}: no file has such a name")
    return dict(sorted(files.items()))


class Sequence(Source):
    """The numbers may start anywhere, and rise by any even step. A missing one is a lost frame."""

    def __init__(self, pattern: Path, rate: Fraction, start: float, end: float) -> None:
        files = numbered_files(pattern)
        first = min(files)
        steps = [after - before for before, after in itertools.pairwise(files)]
        step = min(steps, default=1)
        if any(other % step for other in steps):  # they are no frame counts, but give the order
            places = list(range(len(files)))
        else:
            places = [(number - first) // step for number in files]
        self._files = {
            place: path
            for place, path in zip(places, files.values(), strict=True)
            if start - ROUNDING <= place / rate < end - ROUNDING
        }
        if not self._files:
            raise LivedetError(f"cannot read {pattern}: it has no frames from {start:g} s on")
        super().__init__(str(pattern), rate=rate, duration=float(len(self._files) / rate))
        missing = max(self._files) - min(self._files) + 1 - len(self._files)
        if missing:
            self.losses.append(f"{missing} of its numbers have no picture")

    def __iter__(self) -> Iterator[Shot]:
        size = None
        unread = []
        period = float(1 / self.rate)
        for number, path in self._files.items():
            if self.stop.is_set():
                break
            try:
                picture = read_picture(path)
            except LivedetError as error:
                unread.append(error)
                continue
            size = size or size_of(picture)
            yield Shot(number, float(number / self.rate), fit(picture, size), duration=period)
        if unread and size is None:
            raise unread[0]
        if unread:
            self.losses.append(f"{len(unread)} of its pictures are lost; {unread[0]}")


def checked_rate(rate: float | Fraction) -> Fraction:
    if not 1e-3 <= rate <= 1e3:
        raise LivedetError(f"a rate must be from 0.001 to 1000 frames a second, not {rate}")
    return Fraction(rate).limit_denominator(1001)
