"""Recognising a data set's format, and handing its files to that format's reader."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from xml.etree import ElementTree

from livedet.datasets import coco, crops, imglab, labelme, voc, voc_masks
from livedet.datasets.crops import Columns
from livedet.datasets.entries import Entry, Problems, clean_label
from livedet.datasets.finding import Finder, pictures_among
from livedet.datasets.folders import ANNOTATION_FOLDER, PICTURE_FOLDER
from livedet.datasets.placing import assign_splits
from livedet.datasets.splits import Layout, plain_split
from livedet.datasets.yolo import YoloReader
from livedet.datasets.yolo_config import USUAL_STEMS, Config, is_config
from livedet.errors import LivedetError
from livedet.io.files import folded, walk
from livedet.io.tables import read_bytes


class DocumentReader(Protocol):
    """A module that reads one format of parsed JSON or XML."""

    def recognises(self, document: Any) -> bool: ...

    def read(self, document: Any, file: Path, problems: Problems) -> list[Entry]: ...


class Annotations(NamedTuple):
    entries: list[Entry]  # each with its path and split
    unread: dict[Path, str]  # the other pictures, and why each was left out


READERS: tuple[DocumentReader, ...] = (coco, labelme, voc, imglab)
FORMATS = "COCO, Pascal VOC, YOLO, LabelMe, imglab or a folder of crops"
UNLABELLED = "no annotation names it"
NO_LABEL_FILE = "it has no label file; an empty one marks background"


def read_annotations(data: Path, columns: Columns, problems: Problems) -> Annotations:
    """`data` is the absolute path of a folder, or of a file that describes a set."""
    if data.is_dir():
        return _Folder(data, columns, problems).read()
    if is_config(data):
        return _Folder(data.parent, columns, problems).read(data)
    root = data.parent
    if data.suffix.lower() in (".csv", ".tsv"):
        entries = crops.read(root, pictures_among(walk(root)), [data], columns, problems)
    else:
        entries = _read_documents([data], problems)
    entries = Finder(root).locate(entries, problems)
    # A file may lie in a large folder that is no data set, so only lists are looked for.
    near = walk(root, skip=lambda folder: folder.relative_to(root).parts[0].lower() != "imagesets")
    assign_splits(entries, root, list(near), problems)
    return Annotations(entries, {})


class _Folder:
    """Each format in turn takes the pictures that it labels, as one set's parts may differ."""

    def __init__(self, root: Path, columns: Columns, problems: Problems) -> None:
        self._root = root
        self._columns = columns
        self._problems = problems
        self._earlier_problems = len(problems)
        self._files = list(walk(root))
        self._pictures = pictures_among(self._files)
        self._yolo = YoloReader(root, self._files, problems)
        self._layout = Layout(root, self._files)
        self._unread: dict[Path, str] = {}

    def read(self, config_file: Path | None = None) -> Annotations:
        """A YOLO config that lists pictures decides about its whole folder."""
        given = self._yolo.read_config(config_file) if config_file else None
        if config_file and given is None:
            raise LivedetError(f"{config_file} names no classes and no pictures")
        entries = []
        decided = set()
        for config in [given] if given else self._configs():
            if listed := self._read_listed(config):
                entries += listed
                decided.add(config.file.parent)
        taken = {entry.path for entry in entries}
        files = [file for file in self._files if file not in taken]
        files = [file for file in files if decided.isdisjoint(file.parents)]
        others = self._read_scenes(files, given)
        if others is None:
            others = [] if entries else self._read_only_crops()
        assign_splits(others, self._root, files, self._problems)
        entries += others

        taken = {entry.path for entry in entries}
        unread = {path: why for path, why in self._unread.items() if path not in taken}
        self._yolo.report_orphans(entries, unread)
        return Annotations(entries, unread)

    def _configs(self) -> Iterator[Config]:
        for folder in dict.fromkeys(file.parent for file in self._files if is_config(file)):
            try:
                config = self._yolo.config_in(folder)
            except LivedetError:
                if self._pictures and not any(map(self._yolo.label_file, self._pictures)):
                    continue  # in a set of another format, a YAML file is something else
                raise
            if config:
                yield config

    def _read_listed(self, config: Config) -> list[Entry]:
        """Nothing if none of what it lists has labels here; then the folders have to tell."""
        noticed = Problems()
        splits, missing = self._yolo.listed(config, noticed)
        entries = self._yolo.read(splits, config)
        home = config.file.parent
        unlisted = [one for one in pictures_among(walk(home)) if one not in splits]
        has_lost_some = any(map(self._yolo.label_file, unlisted))
        for split, source in missing:
            # Roboflow names a folder for every split, whether or not there is one.
            if has_lost_some or split == "train" or source.lower().endswith(".txt"):
                noticed.append(f"{config.file}: cannot find {source}")
        self._problems += noticed
        self._unread |= dict.fromkeys(splits, NO_LABEL_FILE)
        if not entries:
            return []

        self._unread |= dict.fromkeys(unlisted, f"it is in no split of {config.file.name}")
        is_divided = len({entry.split for entry in entries}) > 1
        if not is_divided and self._layout.split(home) == "test":
            for entry in entries:  # CVAT calls every task's pictures `train`
                entry.split = "test"
        return entries

    def _read_scenes(self, files: list[Path], config: Config | None) -> list[Entry] | None:
        """JSON, XML and masks first, and then YOLO's text files. None if there are none."""
        stated = _read_documents(files, self._problems)
        boxed = {entry.file.stem for entry in stated if entry.shapes}
        stated += voc_masks.read(files, boxed, self._problems)
        entries = Finder(self._root).locate(stated, self._problems)
        taken = {entry.path for entry in entries}
        embedded = {folded(entry.file.stem) for entry in entries if entry.embedded}
        pictures = [one for one in pictures_among(files) if one not in taken]
        pictures = [one for one in pictures if folded(one.stem) not in embedded]

        labelled = self._yolo.read(dict.fromkeys(pictures, ""), config)
        entries += labelled
        self._unread |= dict.fromkeys(pictures, UNLABELLED if stated else NO_LABEL_FILE)
        if not stated and not labelled:
            return None
        return entries + self._read_training_crops(files, entries)

    def _read_only_crops(self) -> list[Entry]:
        if len(self._problems) > self._earlier_problems:  # broken annotations make no crops
            raise LivedetError(self._problems[self._earlier_problems])
        _check_are_crops(self._root, self._files, self._pictures)
        self._unread = dict.fromkeys(self._pictures, f"it has no row in {crops.TABLE}")
        return self._read_crops(self._files)

    def _read_crops(self, files: list[Path]) -> list[Entry]:
        tables = [file for file in files if file.name.casefold() == crops.TABLE]
        pictures = pictures_among(files)
        entries = crops.read(self._root, pictures, tables, self._columns, self._problems)
        return Finder(self._root).locate(entries, self._problems)

    def _read_training_crops(self, files: list[Path], scenes: list[Entry]) -> list[Entry]:
        """A `train` folder of crops, beside labelled scenes to test on.

        It needs a table, or a folder for one of the scenes' classes; else it may be more scenes.
        """
        paths = [entry.path for entry in scenes if entry.path]
        if any(self._layout.split(path.parent) in ("", "train") for path in paths):
            return []
        training = [file for file in files if self._layout.split(file.parent) == "train"]
        labels = {folded(clean_label(shape.label)) for entry in scenes for shape in entry.shapes}
        has_class = any(folded(file.parent.name) in labels for file in training)
        has_table = any(file.name.casefold() == crops.TABLE for file in training)
        is_annotated = any(file.suffix.lower() in (".json", ".xml") for file in training)
        if is_annotated or not (has_class or has_table):
            return []
        entries = self._read_crops(training)
        return [replace(entry, split="train") for entry in entries]


def _check_are_crops(root: Path, files: list[Path], pictures: list[Path]) -> None:
    """Refuse pictures that seem to have annotations which were not read."""
    above = root.parent if plain_split(root.name) else root
    if PICTURE_FOLDER.fullmatch(above.name):
        siblings = [one for one in above.parent.iterdir() if one.is_dir()]
        if any(ANNOTATION_FOLDER.fullmatch(sibling.name) for sibling in siblings):
            raise LivedetError(f"{root} holds only the pictures; give the folder {above.parent}")
    in_images = any("images" in map(str.lower, one.relative_to(root).parts) for one in pictures)
    stems = {folded(picture.stem) for picture in pictures}
    for file in files:
        suffix = file.suffix.lower()
        if suffix in (".csv", ".json", ".xml") and file.name.casefold() != crops.TABLE:
            raise LivedetError(
                f"{file} is not {FORMATS}; if these are crops, name it labels.csv or move it"
            )
        if in_images and is_config(file) and file.stem.lower() in USUAL_STEMS:
            raise LivedetError(f"{file} describes a YOLO set, but no picture has a label file")
        if suffix == ".txt" and (folded(file.stem) in stems or "annotations" in file.stem.lower()):
            raise LivedetError(f"{file} is not {FORMATS}; if it is YOLO, put it beside its picture")


def _read_documents(files: list[Path], problems: Problems) -> list[Entry]:
    entries = []
    for file in files:
        if file.suffix.lower() not in (".json", ".xml"):
            continue
        with problems.skipping(file):
            document = _parse(file)
            for reader in READERS:
                if reader.recognises(document):
                    entries += reader.read(document, file, problems)
    return entries


def _parse(file: Path) -> Any:
    contents = read_bytes(file)
    if not contents or contents.isspace():
        raise LivedetError(f"{file}: it is empty")
    try:
        if file.suffix.lower() == ".json":
            return json.loads(contents)
        return ElementTree.fromstring(contents.lstrip())
    except (ValueError, SyntaxError, LookupError, RecursionError) as error:
        raise LivedetError(f"{file} cannot be parsed: {error}") from error
