"""Giving each picture its split, from the most explicit thing that names one."""

import functools
import os
from pathlib import Path

from livedet.datasets.entries import Entry, Problems
from livedet.datasets.split_lists import listed_splits
from livedet.datasets.splits import Layout, most_guarded, splits_among

SUFFIXES = (".json", ".xml", ".csv", ".tsv")  # of files that may describe a whole split


def assign_splits(entries: list[Entry], root: Path, files: list[Path], problems: Problems) -> None:
    """A list decides, then an annotation file's name, and then the folders.

    `files` are those under `root`.
    """
    listed = listed_splits(root, files, entries, problems)
    paths = [entry.path for entry in entries if entry.path]
    layout = Layout(root, [*files, *paths])
    outside = [path for path in paths if not path.is_relative_to(root)]
    layout_beside = Layout(Path(os.path.commonpath([root, *outside])), outside)
    crop_layout = Layout(root, paths, are_classes=True)
    named_files = functools.cache(_named_files)
    for entry in entries:
        path = entry.path or entry.file
        if entry.file == path and not entry.embedded:  # a crop, whose folders may be classes
            entry.split = listed.get(path) or entry.split
            continue
        named = "" if entry.sidecar else named_files(entry.file.parent).get(entry.file.stem, "")
        stated = entry.split or listed.get(path) or named
        of_file = layout.split(entry.file.parent)
        of_picture = layout.split(path.parent) or layout_beside.split(path.parent)
        if entry.crop:
            of_picture = crop_layout.split(path.parent)
        if stated:
            # CVAT calls every task's pictures `train`, and the folder says what the task is for.
            entry.split = "test" if of_file == "test" else stated
        else:
            entry.split = most_guarded([of_file, of_picture])


def _named_files(folder: Path) -> dict[str, str]:
    """The splits that the annotation files in a folder are named for, by stem."""
    names = [os.path.splitext(name) for name in os.listdir(folder)]
    return splits_among({stem for stem, suffix in names if suffix.lower() in SUFFIXES})
