"""Folders of crops, with an optional `labels.csv` and a `background` folder."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from livedet.datasets.entries import (
    WHOLE_PICTURE,
    Entry,
    Problems,
    Shape,
    UnusableError,
    clean_label,
    number,
)
from livedet.datasets.folders import BACKGROUND, PICTURE_FOLDER
from livedet.datasets.splits import Layout, plain_split
from livedet.errors import LivedetError
from livedet.io.tables import read_table

TABLE = "labels.csv"


@dataclass(frozen=True)
class Columns:
    """Which columns of `labels.csv` to read. Without a name, `label` is read if it is there."""

    label: str | None = None
    pose: Sequence[str] = ()
    angles: Sequence[str] = ()

    @property
    def parameters(self) -> list[tuple[str, bool]]:
        """Each pose column's name, and whether it is an angle."""
        names = dict.fromkeys([*self.pose, *self.angles])
        return [(name, name in self.angles) for name in names]


class Place(NamedTuple):
    """What its folders say of a picture or a clip."""

    label: str | None  # "" if it has none, and None if it is background
    split: str


def _check_separators(table: Path, column: str, values: list[str]) -> None:
    """Refuse a column whose commas or points could as well mark thousands as decimals."""
    with_comma = [value for value in values if "," in value]
    if not with_comma:
        return
    if all(re.search(r",\d{3}\b", value) for value in with_comma):
        raise LivedetError(
            f"{table}: {column} {with_comma[0]} is ambiguous; write it without the comma"
        )
    for value in values:
        if re.search(r"\d\.\d{3}\b", value):
            raise LivedetError(
                f"{table}: {column} {value} is ambiguous beside {with_comma[0]}; "
                "write decimals one way, and no thousands separator"
            )


def _stated_split(cell: str) -> str:
    """An unknown word is refused, since it may mean that the picture is not to be trained on."""
    word = unicodedata.normalize("NFKC", clean_label(cell)).rstrip(".")
    split = plain_split(word)
    if word and not split:
        raise UnusableError(f"its split should be train, val or test, not {cell!r:.40}")
    return split


def _from_table(table: Path, columns: Columns, problems: Problems) -> list[Entry]:
    pose_names = [name for name, _ in columns.parameters]
    needed = ["file", *pose_names]
    if columns.label:
        needed.append(columns.label)
    rows = read_table(table, *needed)
    if not rows:
        raise LivedetError(f"{table} lists no pictures")
    for name in pose_names:
        _check_separators(table, name, [row[name.casefold()] for _, row in rows])

    label_column = (columns.label or "label").casefold()
    entries = []
    for line, row in rows:
        if not row["file"]:
            problems.append(f"{table}, line {line}: it has no file")
            continue
        entry = Entry(row["file"], table, normalised=True, crop=True)
        entry.source = row.get("source", "")
        with entry.reading_object(f"{table}, line {line}", problems):
            entry.split = _stated_split(row.get("split", ""))
            pose = tuple(number(row[name.casefold()]) for name in pose_names)
            entry.shapes.append(Shape(WHOLE_PICTURE, row.get(label_column, ""), pose=pose))
        entries.append(entry)
    return entries


def _label(folders: Sequence[str]) -> str | None:
    if any(BACKGROUND.fullmatch(folder) for folder in folders):
        return None
    if len(folders) > 1 and PICTURE_FOLDER.fullmatch(folders[0]):
        return folders[1]
    return folders[0] if folders else ""


def places(root: Path, files: list[Path]) -> dict[Path, Place]:
    """Of the files under a folder that has one subfolder a label, perhaps within splits."""
    layout = Layout(root, files, are_classes=True)
    return {
        file: Place(_label(layout.classes(file.parent)), layout.split(file.parent))
        for file in files
    }


def read(
    root: Path, pictures: list[Path], tables: list[Path], columns: Columns, problems: Problems
) -> list[Entry]:
    """Where no table lists the crops, each one's folder is its label."""
    if not tables and (columns.label or columns.parameters):
        raise LivedetError(f"{root} has no labels.csv to take those columns from")
    entries = []
    for table in tables:
        entries += _from_table(table, columns, problems)

    tabled = {table.parent for table in tables}
    for picture, (label, split) in places(root, pictures).items():
        entry = Entry(picture.name, picture, split=split, path=picture)
        if label is None:
            entries.append(entry)
        elif tabled.isdisjoint(picture.parents):
            shapes = [Shape(WHOLE_PICTURE, label)]
            entries.append(replace(entry, shapes=shapes, normalised=True, crop=True))
    return entries
