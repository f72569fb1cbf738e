"""YOLO text: one file a picture, with a box or a polygon on each line, from 0 to 1."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from livedet.datasets.entries import Entry, Problems, Shape, number
from livedet.errors import LivedetError
from livedet.io.tables import read_text

NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")


def label_file(picture: Path, texts: dict[str, Path]) -> Path | None:
    """A picture's labels lie beside it, or in the `labels` twin of its `images` folder."""
    beside = picture.with_suffix(".txt").as_posix().casefold()
    return texts.get(beside) or texts.get(re.sub(r"(^|.*/)images/", r"\1labels/", beside))


def _description(folders: list[Path]) -> tuple[dict[str, str], str]:
    """The classes' names by number, and the test split's path, from the nearest file with them."""
    for folder in folders:
        for file in sorted([*folder.glob("*.yaml"), *folder.glob("*.yml")]):
            try:
                stated = yaml.safe_load(read_text(file))
            except (yaml.YAMLError, RecursionError) as error:
                raise LivedetError(f"{file} is not valid YAML") from error
            if isinstance(stated, dict) and isinstance(names := stated.get("names"), list | dict):
                pairs: Any = names.items() if isinstance(names, dict) else enumerate(names)
                splits = [stated.get(key) for key in ("test", "train", "val")]
                test = (
                    splits[0] if isinstance(splits[0], str) and splits[0] not in splits[1:] else ""
                )
                return {
                    str(i): str(name) for i, name in pairs if not isinstance(name, list | dict)
                }, test
        for file in (folder / name for name in NAME_LISTS if (folder / name).is_file()):
            lines = filter(None, map(str.strip, read_text(file).splitlines()))
            return {str(i): name for i, name in enumerate(lines)}, ""
    return {}, ""


def _shape(line: str, names: dict[str, str]) -> Shape:
    words = re.split(r"[\s;]+", re.sub(r",\s", " ", line))
    kind, *values = map(number, words if len(words) > 1 else line.split(","))
    label = names.get(f"{kind:g}", f"{kind:g}")
    if len(values) >= 6 and len(values) % 2 == 0:
        shape = Shape.outlined(values, label)
    elif len(values) >= 4:  # a confidence or key points may follow
        middle = np.array(values[:2])
        half = np.array(values[2:4]) / 2
        shape = Shape(np.concatenate([middle - half, middle + half]), label)
    else:
        raise ValueError("a line needs a class and four numbers")
    if np.abs(shape.box).max() > 2:
        raise ValueError("YOLO's numbers run from 0 to 1, not in pixels")
    return shape


def read(pairs: list[tuple[Path, Path | None]], problems: Problems) -> list[Entry]:
    """Pictures and their label files. One without a file is left out: it may be unlabelled."""
    entries = []
    described = dict[Path, tuple[dict[str, str], str]]()
    for picture, file in pairs:
        if file is None:
            problems.append(f"{picture}: it has no label file; an empty one marks background")
            continue
        if file.parent not in described:
            described[file.parent] = _description(list(file.absolute().parents)[:3])
        names, test = described[file.parent]
        tested = test.strip("./") and f"/{test.strip('./')}/" in picture.absolute().as_posix()
        with problems.skipping(file):
            entry = Entry(
                str(picture.absolute()), file, normalised=True, split="test" * bool(tested)
            )
            for place, line in enumerate(map(str.strip, read_text(file).splitlines()), 1):
                with problems.skipping(f"{file}, line {place}"):
                    entry.shapes += [_shape(line, names)] if line and line[0] != "#" else []
            entries.append(entry)
    return entries
