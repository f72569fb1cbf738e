"""A YOLO label file: a box or a polygon on each line, from 0 to 1."""

import re

import numpy as np

from livedet.datasets.entries import Entry, Problems, Shape, UnusableError, number
from livedet.datasets.yolo_config import Config
from livedet.io.tables import read_lines

LARGEST_COORDINATE = 2  # a box may overhang the picture, but beyond this it is in pixels
VISIBILITIES = {0, 1, 2}  # of a keypoint: unlabelled, hidden and seen


def _words(line: str) -> list[str]:
    """A comma separates numbers if a space follows it or nothing else does; else it is decimal."""
    words = re.split(r"[\s;]+", re.sub(r",\s", " ", line))
    return words if len(words) > 1 else line.split(",")


def _label(word: str, names: dict[int, str]) -> str:
    value = number(word)
    if value < 0 or not value.is_integer():
        raise UnusableError(f"a line starts with a class's number, not {word}")
    if names and value not in names:
        raise UnusableError(f"there is no name for class {word}; the first class is 0")
    return names.get(int(value)) or str(int(value))


def _is_box(values: list[float], keypoint_values: int) -> bool:
    """Whether the numbers after the class start with a box, or else are a polygon."""
    extra = len(values) - 4
    if extra < 0:
        raise UnusableError("a line needs a class and four numbers")
    if extra <= 1:  # a confidence may follow
        return True
    if keypoint_values:
        if extra - keypoint_values not in (0, 1):
            raise UnusableError(f"its kpt_shape needs {keypoint_values} numbers after the box")
        return True
    thirds = set(values[6::3])
    has_visibilities = extra % 3 == 0 and thirds <= VISIBILITIES
    if len(values) % 2 == 0:
        return has_visibilities and 2 in thirds  # no polygon has a corner out there
    if not has_visibilities:
        raise UnusableError("it is neither a box nor a polygon; for keypoints, give a kpt_shape")
    return True


def _shape(line: str, config: Config) -> Shape:
    first, *others = _words(line)
    values = [number(word) for word in others]
    is_box = _is_box(values, config.keypoint_values)
    label = _label(first, config.names)
    if is_box:
        middle = np.array(values[:2])
        half = np.array(values[2:4]) / 2
        shape = Shape(np.concatenate([middle - half, middle + half]), label)
    else:
        shape = Shape.outlined(values, label)
    if np.abs(shape.box).max() > LARGEST_COORDINATE:
        raise UnusableError("its numbers should run from 0 to 1, not in pixels")
    return shape


def read_labels(entry: Entry, config: Config, problems: Problems) -> None:
    """Give an entry the shapes in its file."""
    lines = []
    with entry.reading_object(entry.file, problems):
        lines = read_lines(entry.file)
    has_title = False
    for place, text in lines:
        line = text.partition("#")[0].strip(" \t,;")
        where = f"{entry.file}, line {place}"
        if re.search(r"(?<![^\W\d])\d", line):
            with entry.reading_object(where, problems):
                entry.shapes.append(_shape(line, config))
        elif line:
            problems.append(f"{where}: it has no numbers")
            has_title = True
    if has_title and not entry.shapes:
        entry.complete = False
