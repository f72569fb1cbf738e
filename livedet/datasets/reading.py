"""Recognising a data set's format, and reading it whole."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from livedet.datasets import coco, crops, imglab, labelme, voc, yolo
from livedet.datasets.crops import Columns
from livedet.datasets.entries import Entry, Problems
from livedet.datasets.finding import Finder
from livedet.datasets.records import Record, check_entry
from livedet.datasets.splits import split_named, split_of
from livedet.errors import LivedetError
from livedet.io.files import PathLike, walk
from livedet.io.pictures import is_picture
from livedet.io.tables import read_bytes, read_text

READERS: tuple[Any, ...] = (coco, labelme, voc, imglab)
ONE_PICTURE = (labelme, voc)
FORMATS = "COCO, Pascal VOC, YOLO, LabelMe, imglab or a folder of crops"


@dataclass
class Dataset:
    records: list[Record] = field(default_factory=list)
    pose: list[tuple[str, bool]] = field(default_factory=list)  # name, and whether it is an angle
    problems: Problems = field(default_factory=Problems)

    def split(self, *names: str) -> list[Record]:
        return [record for record in self.records if record.split in names]


def _parse(file: Path) -> Any:
    try:
        if file.suffix.lower() == ".json":
            return json.loads(read_bytes(file))
        return ElementTree.fromstring(read_bytes(file).lstrip())
    except (ValueError, SyntaxError, LookupError, RecursionError) as error:
        raise LivedetError(f"{file} cannot be parsed: {error}") from error


def _documents(files: list[Path], problems: Problems) -> list[tuple[Entry, bool]]:
    """Entries from JSON and XML, and whether each is the only one in its file."""
    found = []
    for file in (file for file in files if file.suffix.lower() in (".json", ".xml")):
        with problems.skipping(file):
            document = _parse(file)
            for reader in (reader for reader in READERS if reader.recognises(document)):
                found += [
                    (entry, reader in ONE_PICTURE)
                    for entry in reader.read(document, file, problems)
                ]
    return found


def _entries(
    root: Path, files: list[Path], columns: Columns, problems: Problems
) -> tuple[list[tuple[Entry, bool]], bool]:
    """The entries of whichever format is there, and whether they are crops."""
    before = len(problems)
    if documented := _documents(files, problems):
        return documented, False
    pictures = [file for file in files if is_picture(file)]
    texts = {file.as_posix().casefold(): file for file in files if file.suffix.lower() == ".txt"}
    pairs = [(picture, yolo.label_file(picture, texts)) for picture in pictures]
    if any(file for _, file in pairs):
        return [(entry, False) for entry in yolo.read(pairs, problems)], False
    if len(problems) > before:  # broken annotations must not turn scenes into crops
        raise LivedetError(problems[before])
    if _PICTURES_ONLY & {root.name.casefold()} and any(
        (root.parent / name).is_dir() for name in _ANNOTATION_FOLDERS
    ):
        raise LivedetError(f"{root} holds only the pictures; give the folder above it")
    tables = [file for file in files if file.name.casefold() == "labels.csv"]
    if unread := [
        file
        for file in files
        if file.suffix.lower() in (".csv", ".json", ".xml") and file not in tables
    ]:
        raise LivedetError(
            f"{unread[0]} is not {FORMATS}; if these are crops, name it labels.csv or move it"
        )
    return [(entry, False) for entry in crops.read(root, pictures, tables, columns, problems)], True


_PICTURES_ONLY = {"images", "jpegimages"}
_ANNOTATION_FOLDERS = ("labels", "annotations", "Annotations")


def _listed_splits(root: Path) -> dict[str, str]:
    """Pascal VOC lists the stems of each split's pictures."""
    lists = {split: root / "ImageSets" / "Main" / f"{split}.txt" for split in ("val", "test")}
    return {
        stem: split
        for split, file in lists.items()
        if file.is_file()
        for stem in read_text(file).split()
    }


def _read_one(data: Path, columns: Columns, problems: Problems) -> list[Record]:
    if not data.exists():
        raise LivedetError(f"cannot read {data}: there is no such file or folder")
    root = Path(os.path.abspath(data if data.is_dir() else data.parent))
    if data.is_dir() or data.suffix.lower() in (".yaml", ".yml"):
        entries, cropped = _entries(root, list(walk(root)), columns, problems)
    elif data.suffix.lower() in (".csv", ".tsv"):
        pictures = [file for file in walk(root) if is_picture(file)]
        entries = [
            (entry, False)
            for entry in crops.read(root, pictures, [root / data.name], columns, problems)
        ]
        cropped = True
    else:
        entries = _documents([root / data.name], problems)
        cropped = False
    if not cropped and (columns.label or columns.parameters):
        raise LivedetError(f"{data} is not a folder of crops, so it has no columns to choose")
    finder = Finder(root)
    listed = _listed_splits(root)
    records = []
    for entry, own in entries:
        with problems.skipping(entry.file):
            path = entry.file if entry.embedded else finder.find(entry.picture, entry.file, own)
            record = check_entry(entry, path, root, problems)
            names = [*Path(record.name).parent.parts, *entry.file.parent.relative_to(root).parts]
            names += [
                entry.split,
                listed.get(path.stem, ""),
                entry.file.stem * (not own and not entry.normalised and entry.file != path),
            ]
            split = (
                "test"
                if split_named(root.name) == "test" and root.name.lower().startswith("test")
                else split_of(names)
            )
            records.append(replace(record, split=split, crop=cropped and bool(record.instances)))
    if not records:
        raise LivedetError(
            f"{data} is unusable: {problems[0]}" if problems else f"{data} is not {FORMATS}"
        )
    return records


def _once_each(records: list[Record]) -> list[Record]:
    """A picture that two files label counts once: as test data if either says so, else in full."""
    kept: dict[Path, Record] = {}
    for record in records:
        other = kept.setdefault(path := record.path.resolve(), record)
        fresh = [
            one
            for one in record.instances
            if not any(np.allclose(one.box, old.box, atol=2) for old in other.instances)
        ]
        kept[path] = replace(
            other, instances=(*other.instances, *fresh), split=split_of([other.split, record.split])
        )
    return list(kept.values())


def read_dataset(
    data: Sequence[PathLike], background: Sequence[PathLike] = (), columns: Columns | None = None
) -> Dataset:
    """`data` are folders or annotation files; `background` folders hold no objects."""
    columns = columns or Columns()
    dataset = Dataset(pose=columns.parameters)
    for given in data:
        dataset.records += _read_one(Path(given), columns, dataset.problems)
    for folder in map(Path, background):
        if not (pictures := list(filter(is_picture, walk(folder)))):
            raise LivedetError(f"{folder} holds no pictures to use as background")
        for path in pictures:
            with dataset.problems.skipping(path):
                dataset.records.append(check_entry(Entry("", path), path, folder, dataset.problems))
    dataset.records = _once_each(dataset.records)
    return dataset
