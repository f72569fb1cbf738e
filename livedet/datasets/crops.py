"""Folders of crops, with an optional `labels.csv` and a `background` folder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from livedet.datasets.entries import WHOLE, Entry, Problems, Shape, number
from livedet.datasets.splits import split_named
from livedet.errors import LivedetError
from livedet.io.tables import read_table

BACKGROUND = re.compile(r"backgrounds?|negatives?|neg", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """Which columns of `labels.csv` to read. Without a name, `label` is read if it is there."""

    label: str | None = None
    pose: Sequence[str] = ()
    angles: Sequence[str] = ()

    @property
    def parameters(self) -> list[tuple[str, bool]]:
        return [(name, name in self.angles) for name in dict.fromkeys([*self.pose, *self.angles])]


def _from_table(table: Path, columns: Columns, problems: Problems) -> list[Entry]:
    names = [name for name, _ in columns.parameters]
    entries = []
    rows = read_table(table, "file", *names, *filter(None, [columns.label]))
    if not rows:
        raise LivedetError(f"{table} lists no pictures")
    for name in names:
        values = [row[name.casefold()] for _, row in rows]
        if (commas := [v for v in values if "," in v]) and all(
            re.search(r",\d{3}\b", v) for v in commas
        ):
            raise LivedetError(
                f"{table}: {name} {commas[0]} is ambiguous; write it without the comma"
            )
    for line, row in rows:
        with problems.skipping(f"{table}, line {line}"):
            pose = tuple(number(row[name.casefold()]) for name in names)
            shape = Shape(WHOLE, row.get((columns.label or "label").casefold(), ""), pose=pose)
            entries.append(
                Entry(row["file"], table, [shape], normalised=True, source=row.get("source", ""))
            )
    return entries


def read(
    root: Path, pictures: list[Path], tables: list[Path], columns: Columns, problems: Problems
) -> list[Entry]:
    """Where no table lists the crops, each one's folder is its label."""
    if not tables and (columns.label or columns.parameters):
        raise LivedetError(f"{root} has no labels.csv to take those columns from")
    entries = [entry for table in tables for entry in _from_table(table, columns, problems)]
    for picture in pictures:
        folders = [part for part in picture.parent.relative_to(root).parts if not split_named(part)]
        if any(map(BACKGROUND.fullmatch, folders)):
            entries.append(Entry(str(picture.absolute()), picture))
        elif not any(picture.is_relative_to(table.parent) for table in tables):
            shape = Shape(WHOLE, folders[0] if folders else "")
            entries.append(Entry(str(picture.absolute()), picture, [shape], normalised=True))
    return entries
