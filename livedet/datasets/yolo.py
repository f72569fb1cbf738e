"""YOLO sets: which text file labels each picture, under which names, and in which split."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from livedet.datasets import yolo_config
from livedet.datasets.entries import Entry, Problems
from livedet.datasets.finding import clues, pictures_among
from livedet.datasets.folders import Listings
from livedet.datasets.splits import plain_split
from livedet.datasets.yolo_config import NAME_LISTS, Config
from livedet.datasets.yolo_labels import read_labels
from livedet.io.files import folded

LEVELS_SEARCHED = 3  # above a root, for the names: from `set/images/train` up to `set`


class YoloReader:
    def __init__(self, root: Path, files: list[Path], problems: Problems) -> None:
        """`files` are all those under `root`."""
        self._root = root
        self._problems = problems
        self._listings = Listings()
        self.config_in = functools.cache(self._config_in)
        self._label_folders = functools.cache(self._label_folders_of)
        self._nearest = functools.cache(self._nearest_config)
        self._held_out = functools.cache(self._held_out_by)

        self._texts = [file for file in files if file.suffix.lower() == ".txt"]
        picture_folders = {picture.parent for picture in pictures_among(files)}
        paired = {twin for folder in picture_folders for twin in self._label_folders(folder)}
        self._unpaired = defaultdict(list)
        for file in self._texts:
            if file.parent not in paired:
                self._unpaired[self._key(file)].append(file)

    def read_config(self, file: Path) -> Config | None:
        return yolo_config.read_config(file, self._listings)

    def listed(self, config: Config, problems: Problems) -> yolo_config.Listed:
        return yolo_config.listed_pictures(config, self._listings, problems)

    def label_file(self, picture: Path) -> Path | None:
        """It lies beside the picture, or in a twin of the picture's folder."""
        for folder in self._label_folders(picture.parent):
            if file := self._listings.find(folder, [f"{picture.stem}.txt"]):
                return file
        if not self._unpaired or not picture.is_relative_to(self._root):
            return None
        twins = self._unpaired.get(self._key(picture), [])
        return twins[0] if len(twins) == 1 else None

    def read(self, splits: dict[Path, str], config: Config | None = None) -> list[Entry]:
        """The entries of those pictures that have a label file. Others may be unlabelled."""
        entries = []
        for picture, split in splits.items():
            file = self.label_file(picture)
            if file is None:
                continue
            nearest = self._nearest(file.parent, config)
            entry = Entry(picture.name, file, normalised=True, sidecar=True, path=picture)
            entry.split = split
            if config is None and picture in self._held_out(nearest.file.parent):
                entry.split = "test"
            read_labels(entry, nearest, self._problems)
            entries.append(entry)
        return entries

    def report_orphans(self, entries: list[Entry], unread: Iterable[Path]) -> None:
        """Note the label files, among those that were read, whose picture is gone."""
        paired = {entry.file for entry in entries if entry.file.suffix.lower() == ".txt"}
        folders = {file.parent for file in paired}
        paired.update(filter(None, map(self.label_file, unread)))
        for file in self._texts:
            if file.parent in folders and file not in paired and _may_be_labels(file):
                self._problems.append(f"{file}: cannot find its picture")

    def _key(self, path: Path) -> tuple[str, frozenset[str]]:
        """The same for `train/img/a.jpg` and `ann/train/a.txt`."""
        return folded(path.stem), clues(path.parts[len(self._root.parts) : -1])

    def _label_folders_of(self, folder: Path) -> list[Path]:
        """Ultralytics puts `labels` in place of the last `images`, and Darknet looks beside."""
        for above in (folder, *folder.parents):
            if above.name.lower() == "images":
                inner = folder.relative_to(above).parts
                twin = self._listings.find(above.parent, ["labels", *inner])
                return [twin, folder] if twin else [folder]
        return [folder]

    def _config_in(self, folder: Path) -> Config | None:
        return yolo_config.config_in(folder, self._listings)

    def _nearest_config(self, folder: Path, config: Config | None) -> Config:
        """`config`, or else the nearest above a folder of label files, with the nearest names."""
        if config and config.names:
            return config
        above = [folder, *folder.parents]
        inside = sum(one.is_relative_to(self._root) for one in above)
        for one in above[: max(inside, LEVELS_SEARCHED)]:
            config = config or self.config_in(one)
            if config and config.names:
                return config
            if names := yolo_config.names_in(one, self._listings):
                return replace(config or Config(one / NAME_LISTS[0]), names=names)
        return config or Config(folder / NAME_LISTS[0])

    def _held_out_by(self, folder: Path) -> set[Path]:
        """The test pictures of a set, which stay so when only a part of it is given."""
        config = self.config_in(folder)
        splits = self.listed(config, Problems()).splits if config else {}
        return {picture for picture, split in splits.items() if split == "test"}


def _may_be_labels(file: Path) -> bool:
    name = file.name.lower()
    return not (name in NAME_LISTS or name.startswith("readme") or plain_split(file.stem))
