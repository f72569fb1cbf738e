"""Whether shapes were drawn on a picture as it is stored, or as its EXIF tag turns it."""

import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes
from livedet.boxes import Boxes
from livedet.datasets.entries import Entry
from livedet.errors import LivedetError
from livedet.io.pictures import Header

ASPECT_TOLERANCE = 0.03  # relative; it allows for the rounded sides of a resized copy
OVERHANG = 1.05  # how far a box may plausibly reach, in sides of its picture

Size = tuple[float, float]  # width and height


class Orientation(NamedTuple):
    """The steps that turn what was drawn upright, in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def size(self, size: Size) -> Size:
        return size[::-1] if self.transpose else size

    def box(self, unit_box: Boxes) -> Boxes:
        """The box runs from 0 to 1."""
        x0, y0, x1, y1 = unit_box
        if self.transpose:
            y0, x0, y1, x1 = unit_box
        if self.flip_x:
            x0, x1 = 1 - x1, 1 - x0
        if self.flip_y:
            y0, y1 = 1 - y1, 1 - y0
        return np.array([x0, y0, x1, y1])

    def mask(self, mask: Bytes) -> Bytes:
        if self.transpose:
            mask = mask.T
        if self.flip_x:
            mask = mask[:, ::-1]
        if self.flip_y:
            mask = mask[::-1]
        return np.ascontiguousarray(mask)


UPRIGHT = Orientation()
EXIF_ORIENTATIONS = {
    1: UPRIGHT,
    2: Orientation(flip_x=True),
    3: Orientation(flip_x=True, flip_y=True),
    4: Orientation(flip_y=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, flip_x=True),
    7: Orientation(transpose=True, flip_x=True, flip_y=True),
    8: Orientation(transpose=True, flip_y=True),
}


def _aspect_error(first: Size, second: Size) -> float:
    return abs(math.log(first[0] / first[1] * second[1] / second[0]))


def _lie_within(entry: Entry, size: Size) -> bool:
    limits = OVERHANG * np.array([*size, *size])
    return all((np.array(shape.box, float) <= limits).all() for shape in entry.shapes)


def _drawn_as_stored(entry: Entry, header: Header) -> bool | None:
    """Only the stated size of a picture that lies on its side can tell; for others it is None."""
    if entry.size is None:
        return None
    off_stored = _aspect_error(entry.size, header.size)
    off_upright = _aspect_error(entry.size, header.upright_size)
    return None if math.isclose(off_stored, off_upright) else off_stored < off_upright


def settle_exif(pictures: Iterable[tuple[Entry, Header]]) -> None:
    """Set each entry's `ignores_exif`.

    A mirrored, upside-down or square picture has the same size either way. It follows the others
    of its export, since one tool made them all.
    """
    undecided = defaultdict(list)
    evidence = defaultdict(set)
    for entry, header in pictures:
        stored = _drawn_as_stored(entry, header)
        # Some tools show the picture upright, and yet write down its stored size.
        if stored and entry.size and not _lie_within(entry, entry.size):
            turned = entry.size[::-1]
            if _lie_within(entry, turned):
                entry.size = turned
                stored = False
        if stored is None:
            undecided[entry.export].append(entry)
        else:
            entry.ignores_exif = stored
            evidence[entry.export].add(stored)
    for export, entries in undecided.items():
        if evidence[export] == {True}:
            for entry in entries:
                entry.ignores_exif = True


def orientation_of(entry: Entry, path: Path, header: Header) -> Orientation:
    """How to turn the entry's shapes. It refuses a picture that they cannot have been drawn on."""
    orientation = EXIF_ORIENTATIONS[header.orientation] if entry.ignores_exif else UPRIGHT
    upright = header.upright_size
    if entry.size and _aspect_error(entry.size, orientation.size(upright)) >= ASPECT_TOLERANCE:
        stated = f"{entry.size[0]:g}x{entry.size[1]:g}"
        raise LivedetError(
            f"{path}: its size is {upright[0]}x{upright[1]}, but {entry.file} says {stated}"
        )
    return orientation
