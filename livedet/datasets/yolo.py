"""YOLO text: one file a picture, with a box or a polygon on each line, from 0 to 1."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from livedet.datasets.entries import Entry, Problems, Shape, number
from livedet.errors import LivedetError
from livedet.io.tables import read_text

NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
LEVELS_SEARCHED = 3  # for a description: from `set/labels/train` up to `set`
LARGEST_COORDINATE = 2  # a box may overhang the picture, but beyond this it is in pixels


class Description(NamedTuple):
    """What a YAML file or a list of names says about the whole set."""

    names: dict[str, str]  # by the class's number
    test_folder: str = ""

    def split_of(self, picture: Path) -> str:
        folder = self.test_folder.strip("./")
        is_test = folder and f"/{folder}/" in picture.absolute().as_posix()
        return "test" if is_test else ""


def find_label_files(pictures: list[Path], files: list[Path]) -> dict[Path, Path | None]:
    """A picture's labels lie beside it, or in the `labels` twin of its `images` folder."""
    texts = {file.as_posix().casefold(): file for file in files if file.suffix.lower() == ".txt"}
    label_files = {}
    for picture in pictures:
        beside = picture.with_suffix(".txt").as_posix().casefold()
        in_twin = re.sub(r"(^|.*/)images/", r"\1labels/", beside)
        label_files[picture] = texts.get(beside) or texts.get(in_twin)
    return label_files


def _read_yaml(file: Path) -> Description | None:
    """None if the file names no classes."""
    try:
        stated = yaml.safe_load(read_text(file))
    except (yaml.YAMLError, RecursionError) as error:
        raise LivedetError(f"{file} is not valid YAML") from error
    if not isinstance(stated, dict):
        return None
    numbered = stated.get("names")
    if isinstance(numbered, list):
        numbered = dict(enumerate(numbered))
    if not isinstance(numbered, dict):
        return None
    names = {str(i): str(name) for i, name in numbered.items() if not isinstance(name, list | dict)}
    # A set without test pictures often gives another split's folder in their place.
    test = stated.get("test")
    if isinstance(test, str) and test not in (stated.get("train"), stated.get("val")):
        return Description(names, test)
    return Description(names)


def _read_name_list(file: Path) -> Description:
    lines = [line.strip() for line in read_text(file).splitlines() if line.strip()]
    return Description({str(i): name for i, name in enumerate(lines)})


def _nearest_description(label_file: Path) -> Description:
    for folder in label_file.absolute().parents[:LEVELS_SEARCHED]:
        for file in sorted([*folder.glob("*.yaml"), *folder.glob("*.yml")]):
            description = _read_yaml(file)
            if description is not None:
                return description
        for name in NAME_LISTS:
            if (folder / name).is_file():
                return _read_name_list(folder / name)
    return Description(names={})


def _words(line: str) -> list[str]:
    """A comma separates numbers if a space follows it or nothing else does; else it is decimal."""
    words = re.split(r"[\s;]+", re.sub(r",\s", " ", line))
    return words if len(words) > 1 else line.split(",")


def _shape(line: str, names: dict[str, str]) -> Shape:
    class_number, *values = map(number, _words(line))
    key = f"{class_number:g}"
    label = names.get(key, key)
    if len(values) >= 6 and len(values) % 2 == 0:
        shape = Shape.outlined(values, label)
    elif len(values) >= 4:  # a confidence or key points may follow
        middle = np.array(values[:2])
        half = np.array(values[2:4]) / 2
        shape = Shape(np.concatenate([middle - half, middle + half]), label)
    else:
        raise ValueError("a line needs a class and four numbers")
    if np.abs(shape.box).max() > LARGEST_COORDINATE:
        raise ValueError("YOLO's numbers run from 0 to 1, not in pixels")
    return shape


def _read_shapes(file: Path, names: dict[str, str], problems: Problems) -> list[Shape]:
    shapes = []
    for place, text in enumerate(read_text(file).splitlines(), 1):
        line = text.strip()
        if line and not line.startswith("#"):
            with problems.skipping(f"{file}, line {place}"):
                shapes.append(_shape(line, names))
    return shapes


def read(label_files: dict[Path, Path | None], problems: Problems) -> list[Entry]:
    """A picture without a label file is left out: it may be unlabelled."""
    entries = []
    descriptions: dict[Path, Description] = {}  # by the label files' folder
    for picture, file in label_files.items():
        if file is None:
            problems.append(f"{picture}: it has no label file; an empty one marks background")
            continue
        if file.parent not in descriptions:
            descriptions[file.parent] = _nearest_description(file)
        description = descriptions[file.parent]
        split = description.split_of(picture)
        with problems.skipping(file):
            shapes = _read_shapes(file, description.names, problems)
            entry = Entry(str(picture.absolute()), file, shapes, normalised=True, split=split)
            entries.append(entry)
    return entries
