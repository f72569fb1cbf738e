"""What a reader makes of an annotation file, before any picture is opened."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livedet.errors import LivedetError

WHOLE = (0.0, 0.0, 1.0, 1.0)


@dataclass
class Shape:
    box: Any  # x0, y0, x1, y1
    label: str = ""
    polygons: list[NDArray[Any]] = field(default_factory=list)  # each (K, 2)
    runs: Any = None  # COCO's run-length mask
    pose: tuple[float, ...] = ()
    ignored: bool = False

    @classmethod
    def outlined(cls, points: Any, label: str) -> "Shape":
        points = np.array(points, float).reshape(-1, 2)
        box = np.concatenate([points.min(0), points.max(0)])
        return cls(box, label, [points] if len(points) > 2 else [])


@dataclass
class Entry:
    picture: str  # as the file gives it, perhaps from another computer
    file: Path  # that names it
    shapes: list[Shape] = field(default_factory=list)
    size: tuple[float, float] | None = None  # the width and height that the shapes assume
    normalised: bool = False  # the shapes run from 0 to 1
    unturned: bool = False  # the tool ignores EXIF orientation
    source: str = ""
    split: str = ""  # if the annotations state one
    embedded: bool = False  # the picture may be inside `file`


class Problems(list[str]):
    """What was skipped, and why."""

    def summary(self, most: int = 10) -> list[str]:
        unique = list(dict.fromkeys(self))
        more = [f"skipped {len(unique) - most} more"] if len(unique) > most else []
        return [f"skipped {problem}" for problem in unique[:most]] + more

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


def number(text: Any) -> float:
    """A finite number. Tools in some languages write a decimal comma."""
    value = float(text.replace(",", ".") if isinstance(text, str) else text)
    if not abs(value) < 1e9:
        raise ValueError(f"{text} is not a usable number")
    return value


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Some tools leave the size out, or write zeros."""
    size = number(width or 0), number(height or 0)
    return size if min(size) > 0 else None
