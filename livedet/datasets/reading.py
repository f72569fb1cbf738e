"""Reading a data set whole: each picture found, checked and given its split."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from livedet.datasets.checking import check_entry
from livedet.datasets.crops import Columns
from livedet.datasets.entries import Entry, Problems
from livedet.datasets.finding import Finder
from livedet.datasets.formats import FORMATS, read_annotations
from livedet.datasets.records import Record
from livedet.datasets.scenes import Instance
from livedet.datasets.splits import split_named, split_of
from livedet.datasets.voc import listed_splits
from livedet.errors import LivedetError
from livedet.io.files import PathLike, walk
from livedet.io.pictures import is_picture

SAME_BOX = 2  # pixels by which two files' boxes of one object may differ, as formats round them


@dataclass
class Dataset:
    records: list[Record] = field(default_factory=list)
    pose: list[tuple[str, bool]] = field(default_factory=list)  # name, and whether it is an angle
    problems: Problems = field(default_factory=Problems)

    def split(self, *names: str) -> list[Record]:
        return [record for record in self.records if record.split in names]


def read_dataset(
    data: Sequence[PathLike], background: Sequence[PathLike] = (), columns: Columns | None = None
) -> Dataset:
    """`data` are folders or annotation files; `background` folders hold no objects."""
    columns = columns or Columns()
    problems = Problems()
    records = []
    for given in data:
        records += _read_labelled(Path(given), columns, problems)
    for folder in background:
        records += _read_background(Path(folder), problems)
    return Dataset(records=_merge_duplicates(records), pose=columns.parameters, problems=problems)


def _read_labelled(data: Path, columns: Columns, problems: Problems) -> list[Record]:
    if not data.exists():
        raise LivedetError(f"cannot read {data}: there is no such file or folder")
    root = Path(os.path.abspath(data if data.is_dir() else data.parent))
    entries, are_crops = read_annotations(data, root, columns, problems)
    if not are_crops and (columns.label or columns.parameters):
        raise LivedetError(f"{data} is not a folder of crops, so it has no columns to choose")

    finder = Finder(root)
    listed = listed_splits(root)
    records = []
    for entry in entries:
        with problems.skipping(entry.file):
            if entry.embedded:
                path = entry.file
            else:
                path = finder.find(entry.picture, entry.file, sidecar=entry.sidecar)
            record = check_entry(entry, path, root, problems)
            split = _split(record, entry, root, listed)
            is_crop = are_crops and bool(record.instances)
            records.append(replace(record, split=split, crop=is_crop))

    if records:
        return records
    if problems:
        raise LivedetError(f"{data} is unusable: {problems[0]}")
    raise LivedetError(f"{data} is not {FORMATS}")


def _split(record: Record, entry: Entry, root: Path, listed: dict[str, str]) -> str:
    """The most guarded split that the picture's folders or its annotations name."""
    names = [
        *Path(record.name).parent.parts,
        *entry.file.parent.relative_to(root).parts,
        entry.split,
        listed.get(record.path.stem, ""),
    ]
    # A COCO or imglab file may be named for its split. The others are named for their picture,
    # or list crops.
    if not (entry.sidecar or entry.normalised or entry.file == record.path):
        names.append(entry.file.stem)
    # The root counts if it is named `test2017`, but not if it is named `my-test`.
    if split_named(root.name) == "test" and root.name.lower().startswith("test"):
        return "test"
    return split_of(names)


def _read_background(folder: Path, problems: Problems) -> list[Record]:
    pictures = [path for path in walk(folder) if is_picture(path)]
    if not pictures:
        raise LivedetError(f"{folder} holds no pictures to use as background")
    records = []
    for path in pictures:
        with problems.skipping(path):
            records.append(check_entry(Entry("", path), path, folder, problems))
    return records


def _merge_duplicates(records: list[Record]) -> list[Record]:
    """A picture that two files label counts once: as test data if either says so, else in full."""
    merged: dict[Path, Record] = {}
    for record in records:
        path = record.path.resolve()
        first = merged.setdefault(path, record)
        added = [one for one in record.instances if not _is_among(one, first.instances)]
        split = split_of([first.split, record.split])
        merged[path] = replace(first, instances=(*first.instances, *added), split=split)
    return list(merged.values())


def _is_among(instance: Instance, others: Sequence[Instance]) -> bool:
    return any(np.allclose(instance.box, other.box, atol=SAME_BOX) for other in others)
