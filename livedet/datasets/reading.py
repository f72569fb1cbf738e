"""Reading a data set whole: each picture found, checked and given its split."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from livedet.datasets.checking import check_entry
from livedet.datasets.crops import Columns
from livedet.datasets.entries import Entry, Problems
from livedet.datasets.folders import is_generic, normalised
from livedet.datasets.formats import FORMATS, read_annotations
from livedet.datasets.orientation import settle_exif
from livedet.datasets.records import Record, embedded_contents
from livedet.datasets.scenes import Instance
from livedet.datasets.splits import most_guarded, plain_split, splits_among
from livedet.datasets.summary import summarise
from livedet.errors import LivedetError
from livedet.io.files import PathLike, walk
from livedet.io.pictures import is_picture, read_header

SAME_BOX = 2  # pixels by which two files' boxes of one object may differ, as formats round them


@dataclass
class Dataset:
    records: list[Record] = field(default_factory=list)
    pose: list[tuple[str, bool]] = field(default_factory=list)  # name, and whether it is an angle
    problems: Problems = field(default_factory=Problems)

    def split(self, *names: str) -> list[Record]:
        return [record for record in self.records if record.split in names]

    def summary(self) -> list[str]:
        """A few lines on what was read and what was skipped, however large the set is."""
        return summarise(self.records, self.problems)


def read_dataset(
    data: Sequence[PathLike], background: Sequence[PathLike] = (), columns: Columns | None = None
) -> Dataset:
    """`data` are folders or annotation files; `background` folders hold no objects."""
    columns = columns or Columns()
    problems = Problems()
    paths = [Path(given) for given in data]
    records = []
    unread: dict[Path, str] = {}
    for path, split in zip(paths, _splits_of_roots(paths), strict=True):
        labelled, others = _read_labelled(path, columns, problems)
        records += _within_split(labelled, split)
        unread |= others
    for folder in background:
        records += _read_background(normalised(Path(folder)), problems)

    taken = {record.path for record in records}
    problems += [f"{path}: {why}" for path, why in unread.items() if path not in taken]
    usable = []
    for record in _merge_duplicates(records):
        if _is_usable(record):
            usable.append(record)
        elif not record.crop:  # whose one row has been reported
            problems.append(f"{record.path}: none of its objects could be read")
    return Dataset(records=usable, pose=columns.parameters, problems=problems)


def _is_usable(record: Record) -> bool:
    """A picture whose objects were all refused must not pass for background."""
    return record.complete or bool(record.instances)


def _root(data: Path) -> Path:
    return normalised(data if data.is_dir() else data.parent)


def _read_labelled(
    data: Path, columns: Columns, problems: Problems
) -> tuple[list[Record], dict[Path, str]]:
    """The records, and why each other picture was left out."""
    if not data.exists():
        raise LivedetError(f"cannot read {data}: there is no such file or folder")
    earlier_problems = len(problems)
    entries, unread = read_annotations(normalised(data), columns, problems)
    if entries and (columns.label or columns.parameters) and not any(one.crop for one in entries):
        raise LivedetError(f"{data} is not a folder of crops, so it has no columns to choose")

    records = _check(entries, _root(data), problems)
    if any(map(_is_usable, records)):
        return records, unread
    causes = problems[earlier_problems:] or [f"{path}: {why}" for path, why in unread.items()]
    if causes:
        raise LivedetError(f"{data} is unusable: {causes[0]}")
    raise LivedetError(f"{data} is not {FORMATS}")


def _check(entries: list[Entry], root: Path, problems: Problems) -> list[Record]:
    opened = []
    for entry in entries:
        path = entry.path or entry.file
        with problems.skipping(entry.file):
            opened.append((entry, path, read_header(path, embedded_contents(path))))
    settle_exif((entry, header) for entry, _, header in opened)
    records = []
    for entry, path, header in opened:
        with problems.skipping(entry.file):
            records.append(check_entry(entry, path, header, root, problems))
    return records


def _splits_of_roots(data: list[Path]) -> list[str]:
    """What the given folders' own names say. One alone counts only if it is plainly a test set."""
    roots = map(_root, data)
    names = [root.parent.name if is_generic(root.name) else root.name for root in roots]
    if len(data) > 1:
        splits = splits_among(names)
        return [splits.get(name, "") for name in names]
    return ["test" if plain_split(name) == "test" else "" for name in names]


def _within_split(records: list[Record], split: str) -> list[Record]:
    """A folder that holds several splits is no split itself, whatever it is called."""
    if not split or len({record.split for record in records} - {""}) > 1:
        return records
    return [replace(record, split=most_guarded([record.split, split])) for record in records]


def _read_background(folder: Path, problems: Problems) -> list[Record]:
    entries = [Entry(path.name, path, path=path) for path in walk(folder) if is_picture(path)]
    if not entries:
        raise LivedetError(f"{folder} holds no pictures to use as background")
    return _check(entries, folder, problems)


def _merge_duplicates(records: list[Record]) -> list[Record]:
    """A picture that two files label counts once: as test data if either says so, else in full."""
    merged: dict[Path, Record] = {}
    for record in records:
        path = record.path.resolve()
        first = merged.setdefault(path, record)
        if first is record:
            continue
        added = [one for one in record.instances if not _is_among(one, first.instances)]
        merged[path] = replace(
            first,
            instances=(*first.instances, *added),
            split=most_guarded([first.split, record.split]),
            complete=first.complete and record.complete,
        )
    return list(merged.values())


def _is_among(instance: Instance, others: Sequence[Instance]) -> bool:
    boxes = np.array([other.box for other in others]).reshape(-1, 4)
    return bool((np.abs(boxes - instance.box) <= SAME_BOX).all(1).any())
