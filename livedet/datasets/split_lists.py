"""Text files that list a split's pictures: Pascal VOC's `ImageSets`, and a plain `test.txt`."""

import contextlib
import re
from collections import defaultdict
from pathlib import Path

from livedet.datasets.entries import Entry, Problems
from livedet.datasets.finding import Finder
from livedet.datasets.folders import Listings, is_generic, parts_of
from livedet.datasets.splits import most_guarded, plain_split, splits_among
from livedet.errors import LivedetError
from livedet.io.files import walk
from livedet.io.tables import read_lines

TASKS = ("main", "", "segmentation")  # folders of `ImageSets`; the first with any splits is read


def _named_for_splits(files: list[Path]) -> dict[Path, str]:
    """Beside `test.txt`, a `car_test.txt` says which pictures show that class, and is no split."""
    plain = {file: "train" for file in files if file.stem.lower() == "trainval"}
    plain |= {file: split for file in files if (split := plain_split(file.stem))}
    paired = splits_among([file.stem for file in files])
    return plain or {file: paired[file.stem] for file in files if file.stem in paired}


def _image_sets(files: list[Path]) -> dict[Path, dict[Path, str]]:
    """For each folder that has `ImageSets`, the split of each list."""
    tasks: dict[Path, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for file in files:
        if file.parent.name.lower() == "imagesets":
            tasks[file.parent.parent][""].append(file)
        elif file.parent.parent.name.lower() == "imagesets":
            tasks[file.parent.parent.parent][file.parent.name.lower()].append(file)
    found = {}
    for folder, lists in tasks.items():
        found[folder] = next(filter(None, (_named_for_splits(lists[task]) for task in TASKS)), {})
    return found


def _find(names: list[str], file: Path, finder: Finder) -> dict[str, Path | None]:
    """A bare name means a picture in any folder. A path is held to the folders that it names."""
    entries = {name: Entry(name, file) for name in names}
    finder.locate(entries.values(), Problems())
    for name, entry in entries.items():
        if entry.path is None and len(parts_of(name)) == 1:
            with contextlib.suppress(LivedetError):
                entry.path = finder.find(name, file)
    return {name: entry.path for name, entry in entries.items()}


def _listed(file: Path, folder: Path, finder: Finder, problems: Problems) -> list[Path]:
    """A line is a picture's name or path, with or without its ending. A class may follow it."""
    lines = [line.strip("\"',;") for _, line in read_lines(file) if not line.startswith("#")]
    start = folder / file.name  # the paths start from the set's folder, and not from the list's
    paths = _find(lines, start, finder)
    unfound = [line for line in paths if paths[line] is None]
    paths = {line: path for line, path in paths.items() if path}
    paths |= _find([re.sub(r"[\s,;]+-?\d+$", "", line) for line in unfound], start, finder)
    for line, path in paths.items():
        if path is None:
            problems.append(f"{file}: cannot find one labelled picture named {line}")
    return [path for path in paths.values() if path]


def listed_splits(
    root: Path, files: list[Path], entries: list[Entry], problems: Problems
) -> dict[Path, str]:
    """The split of each picture that a list among `files` names."""
    if is_generic(root.name) and (beside := Listings().find(root.parent, ["ImageSets"])):
        files = [*files, *walk(beside)]
    label_files = {entry.file for entry in entries}
    texts = [file for file in files if file.suffix.lower() == ".txt" and file not in label_files]
    image_sets = _image_sets(texts)
    loose = defaultdict(list)
    for file in texts:
        if plain_split(file.stem) and "imagesets" not in map(str.lower, file.parts[-3:]):
            loose[file.parent].append(file)
    by_folder = {folder: _named_for_splits(lists) for folder, lists in loose.items()} | image_sets
    if not by_folder:
        return {}

    pictures = defaultdict(list)  # by the folders above them that have lists
    for path in dict.fromkeys(entry.path for entry in entries if entry.path):
        for folder in by_folder.keys() & path.parents:
            pictures[folder].append(path)

    splits: dict[Path, str] = {}
    for folder, lists in by_folder.items():
        finder = Finder(folder, pictures[folder])
        for file, split in lists.items():
            unfound = Problems()
            listed = _listed(file, folder, finder, unfound)
            if listed or folder in image_sets:  # any other may be no list at all
                problems += unfound
            for path in listed:
                splits[path] = most_guarded([split, splits.get(path, "")])
    return splits
