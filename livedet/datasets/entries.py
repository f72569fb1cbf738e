"""What a reader makes of an annotation file, before any picture is opened."""

import contextlib
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from livedet.arrays import Bytes, Floats
from livedet.boxes import Boxes
from livedet.errors import LivedetError, printable

WHOLE_PICTURE = (0.0, 0.0, 1.0, 1.0)  # a box, from 0 to 1
LARGEST_NUMBER = 1e9  # far beyond any picture's side
# LabelMe's two reserved labels, which its converters carry into every other format.
IGNORE_LABEL = "__ignore__"
BACKGROUND_LABEL = "_background_"
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\u200b\ufeff]")  # colours and controls


class UnusableError(ValueError):
    """What is wrong with one part of a file. `Problems.skipping` adds which part."""


class Bitmap(NamedTuple):
    """A mask that is stretched over a box."""

    box: Boxes
    mask: Bytes  # 0 to 255


@dataclass
class Shape:
    """One object, in the units of its annotation file."""

    box: ArrayLike  # x0, y0, x1, y1
    label: str = ""
    polygons: list[Floats] = field(default_factory=list)  # each (K, 2)
    runs: dict[str, Any] | None = None  # COCO's run-length mask, as parsed
    bitmaps: list[Bitmap] = field(default_factory=list)
    pose: tuple[float, ...] = ()
    ignored: bool = False

    @classmethod
    def outlined(cls, points: ArrayLike, label: str) -> Shape:
        """Fewer than three points give only a box."""
        polygon = np.array(points, float).reshape(-1, 2)
        polygons = [polygon] if len(polygon) > 2 else []
        return cls(bounding_box(polygon), label, polygons)

    @classmethod
    def rotated(cls, box: ArrayLike, degrees: float, label: str) -> Shape:
        """A box that is turned clockwise about its centre. The turned box is its outline."""
        if degrees % 180 == 0:
            return cls(box, label)
        x0, y0, x1, y1 = np.array(box, float)
        corners = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])
        centre = corners.mean(0)
        cos = np.cos(np.radians(degrees))
        sin = np.sin(np.radians(degrees))
        return cls.outlined(centre + (corners - centre) @ [[cos, sin], [-sin, cos]], label)


@dataclass
class Entry:
    """One picture, as its annotation file describes it."""

    picture: str  # as the file gives it, perhaps from another computer
    file: Path  # that names it
    shapes: list[Shape] = field(default_factory=list)
    size: tuple[float, float] | None = None  # the width and height that the shapes assume
    normalised: bool = False  # the shapes run from 0 to 1
    ignores_exif: bool = False  # the tool shows the picture as stored, not turned upright
    source: str = ""
    split: str = ""  # if the annotations state one
    embedded: bool = False  # the picture is inside `file`
    sidecar: bool = False  # `file` is this picture's alone, and may have been renamed with it
    crop: bool = False  # the picture is one object
    complete: bool = True  # no object of it was refused
    path: Path | None = None  # of the picture, once that is found

    @property
    def export(self) -> Path:
        """What it shares with the entries that one tool wrote: its file, or a sidecar's folder."""
        return self.file.parent if self.sidecar else self.file

    @contextlib.contextmanager
    def reading_object(self, place: object, problems: Problems) -> Iterator[None]:
        """Note an object that cannot be read. It is still somewhere in the picture."""
        with problems.skipping(place):
            try:
                yield
            except Exception:
                self.complete = False
                raise


class Problems(list[str]):
    """What was skipped, and why."""

    def summary(self, most: int = 10) -> list[str]:
        unique = list(dict.fromkeys(self))
        lines = [f"skipped {printable(problem)}" for problem in unique[:most]]
        if len(unique) > most:
            lines.append(f"skipped {len(unique) - most} more")
        return lines

    @contextlib.contextmanager
    def skipping(self, place: object) -> Iterator[None]:
        """Note a malformed part of a file, and go on to the next."""
        try:
            yield
        except LivedetError as error:
            self.append(str(error))
        except UnusableError as error:
            self.append(f"{place}: {error}")
        except KeyError as error:
            self.append(f"{place}: it has no {error.args[0]}")
        except (ValueError, TypeError, IndexError, AttributeError, OverflowError, OSError) as error:
            self.append(f"{place}: it is malformed ({error})")


def bounding_box(points: Floats) -> Boxes:
    """Of (K, 2) points."""
    return np.concatenate([points.min(0), points.max(0)])


def number(text: Any) -> float:
    """A finite number. Tools in some languages write a decimal comma."""
    spelt = text
    if isinstance(text, str):
        spelt = unicodedata.normalize("NFKC", text).replace(",", ".").replace("\N{MINUS SIGN}", "-")
    with contextlib.suppress(ValueError, TypeError):
        value = float(spelt)
        if abs(value) < LARGEST_NUMBER:  # NaN fails this too
            return value
    raise UnusableError(f"it needs a number in place of {text!r:.40}")


def identifier(value: Any) -> str:
    """One spelling for 7, 7.0 and "7", as spreadsheets turn each into the others."""
    text = str(value).strip()
    whole, point, fraction = text.partition(".")
    return whole if point and whole.isdigit() and not fraction.strip("0") else text


def clean_label(text: str) -> str:
    """One spelling for labels that look the same: composed accents, and single plain spaces."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Some tools leave the size out, or write zeros."""
    size = number(width or 0), number(height or 0)
    return size if min(size) > 0 else None
