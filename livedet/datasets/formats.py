"""Recognising a data set's format, and handing its files to that format's reader."""

import json
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from xml.etree import ElementTree

from livedet.datasets import coco, crops, imglab, labelme, voc, yolo
from livedet.datasets.crops import Columns
from livedet.datasets.entries import Entry, Problems
from livedet.errors import LivedetError
from livedet.io.files import walk
from livedet.io.pictures import is_picture
from livedet.io.tables import read_bytes


class DocumentReader(Protocol):
    """A module that reads one format of parsed JSON or XML."""

    def recognises(self, document: Any) -> bool: ...

    def read(self, document: Any, file: Path, problems: Problems) -> list[Entry]: ...


class Annotations(NamedTuple):
    entries: list[Entry]
    are_crops: bool = False  # each picture is one object, or background


READERS: tuple[DocumentReader, ...] = (coco, labelme, voc, imglab)
FORMATS = "COCO, Pascal VOC, YOLO, LabelMe, imglab or a folder of crops"
# A folder of the first kind beside one of the second is half of a data set.
PICTURE_FOLDERS = ("images", "jpegimages")
ANNOTATION_FOLDERS = ("labels", "annotations", "Annotations")


def read_annotations(data: Path, root: Path, columns: Columns, problems: Problems) -> Annotations:
    """`data` is the folder `root` or a file in it. A YAML file stands for its whole folder."""
    suffix = data.suffix.lower()
    if data.is_dir() or suffix in (".yaml", ".yml"):
        return _read_folder(root, columns, problems)
    file = root / data.name
    if suffix in (".csv", ".tsv"):
        pictures = [path for path in walk(root) if is_picture(path)]
        return Annotations(crops.read(root, pictures, [file], columns, problems), are_crops=True)
    return Annotations(_read_documents([file], problems))


def _read_folder(root: Path, columns: Columns, problems: Problems) -> Annotations:
    """JSON and XML if there are any, else YOLO's text files, else crops."""
    files = list(walk(root))
    earlier_problems = len(problems)
    if entries := _read_documents(files, problems):
        return Annotations(entries)

    pictures = [file for file in files if is_picture(file)]
    label_files = yolo.find_label_files(pictures, files)
    if any(label_files.values()):
        return Annotations(yolo.read(label_files, problems))

    if len(problems) > earlier_problems:  # broken annotations must not turn scenes into crops
        raise LivedetError(problems[earlier_problems])
    tables = [file for file in files if file.name.casefold() == "labels.csv"]
    _check_are_crops(root, files, tables)
    return Annotations(crops.read(root, pictures, tables, columns, problems), are_crops=True)


def _check_are_crops(root: Path, files: list[Path], tables: list[Path]) -> None:
    """Refuse pictures that seem to have annotations which were not read."""
    if root.name.casefold() in PICTURE_FOLDERS:
        siblings = [root.parent / name for name in ANNOTATION_FOLDERS]
        if any(sibling.is_dir() for sibling in siblings):
            raise LivedetError(f"{root} holds only the pictures; give the folder above it")
    for file in files:
        if file.suffix.lower() in (".csv", ".json", ".xml") and file not in tables:
            raise LivedetError(
                f"{file} is not {FORMATS}; if these are crops, name it labels.csv or move it"
            )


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
    try:
        if file.suffix.lower() == ".json":
            return json.loads(read_bytes(file))
        return ElementTree.fromstring(read_bytes(file).lstrip())
    except (ValueError, SyntaxError, LookupError, RecursionError) as error:
        raise LivedetError(f"{file} cannot be parsed: {error}") from error
