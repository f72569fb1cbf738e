"""What a reader makes of an annotation file, before any picture is opened."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from livedet.arrays import Floats
from livedet.boxes import Boxes
from livedet.errors import LivedetError

WHOLE_PICTURE = (0.0, 0.0, 1.0, 1.0)  # a box, from 0 to 1
LARGEST_NUMBER = 1e9  # far beyond any picture's side


@dataclass
class Shape:
    """One object, in the units of its annotation file."""

    box: ArrayLike  # x0, y0, x1, y1
    label: str = ""
    polygons: list[Floats] = field(default_factory=list)  # each (K, 2)
    runs: dict[str, Any] | None = None  # COCO's run-length mask, as parsed
    pose: tuple[float, ...] = ()
    ignored: bool = False

    @classmethod
    def outlined(cls, points: ArrayLike, label: str) -> Shape:
        """Fewer than three points give only a box."""
        polygon = np.array(points, float).reshape(-1, 2)
        polygons = [polygon] if len(polygon) > 2 else []
        return cls(bounding_box(polygon), label, polygons)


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
    embedded: bool = False  # the picture may be inside `file`
    sidecar: bool = False  # `file` is this picture's alone, and may have been renamed with it


class Problems(list[str]):
    """What was skipped, and why."""

    def summary(self, most: int = 10) -> list[str]:
        unique = list(dict.fromkeys(self))
        lines = [f"skipped {problem}" for problem in unique[:most]]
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
        except KeyError as error:
            self.append(f"{place}: it has no {error.args[0]}")
        except (ValueError, TypeError, IndexError, AttributeError, OverflowError, OSError) as error:
            self.append(f"{place}: it is malformed ({error})")


def bounding_box(points: Floats) -> Boxes:
    """Of (K, 2) points."""
    return np.concatenate([points.min(0), points.max(0)])


def number(text: Any) -> float:
    """A finite number. Tools in some languages write a decimal comma."""
    value = float(text.replace(",", ".") if isinstance(text, str) else text)
    if not abs(value) < LARGEST_NUMBER:  # NaN fails this too
        raise ValueError(f"{text} is not a usable number")
    return value


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Some tools leave the size out, or write zeros."""
    size = number(width or 0), number(height or 0)
    return size if min(size) > 0 else None
