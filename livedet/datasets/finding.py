"""Finding the picture that an annotation names, though it was made on another computer."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from livedet.datasets.splits import split_named
from livedet.errors import LivedetError
from livedet.io.files import folded, walk
from livedet.io.pictures import is_picture

_PICTURE_FOLDER = re.compile(r"(jpeg)?(images?|imgs?|pictures|photos|frames)", re.IGNORECASE)


class Finder:
    """Looks for pictures under a root, and in the picture folders beside it."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()

    def find(self, name: str, file: Path, *, sidecar: bool = False) -> Path:
        """The picture that the annotation file `file` calls `name`.

        A `sidecar` may have been renamed along with its picture, so its own name comes first.
        """
        name = name.strip()
        namesakes = self._named(file.stem) if sidecar else []
        direct = file.parent / name.replace("\\", "/")
        if not namesakes and os.path.isfile(direct):
            return direct

        given = PureWindowsPath(name)  # which takes either slash
        matches = namesakes or self._named(given.stem) or self._named(given.name)
        if not matches:
            raise LivedetError(f"{file}: cannot find its picture {given.name}")
        return _best_match(matches, given, file, sidecar)

    def _named(self, stem: str) -> list[Path]:
        return self._by_stem.get(folded(stem), [])

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for folder in self._folders():
            for path in walk(folder):
                if is_picture(path):
                    found[folded(path.stem)].append(path)
        return found

    def _folders(self) -> list[Path]:
        folders = [self._root]
        for sibling in sorted(self._root.parent.iterdir()):
            if sibling == self._root or not sibling.is_dir():
                continue
            if _PICTURE_FOLDER.fullmatch(sibling.name) or split_named(sibling.name):
                folders.append(sibling)
        return folders


def _best_match(matches: list[Path], given: PureWindowsPath, file: Path, sidecar: bool) -> Path:
    """The match whose path ends most like `given`, or that lies nearest to a sidecar `file`."""
    given_backwards = [folded(part) for part in reversed(given.parts)]
    file_parts = file.absolute().parts
    split = split_named(file.stem) or split_named(file.parent.name)

    def rank(path: Path) -> tuple[int, int, int]:
        backwards = [folded(part) for part in reversed(path.parts)]
        same_ending = _common_length(given_backwards, backwards)
        same_start = _common_length(file_parts, path.parts)
        same_split = bool(split) and split in map(split_named, path.parts[same_start:])
        if sidecar:
            return same_start, same_split, same_ending
        return same_ending, same_start, same_split

    best, *others = sorted(matches, key=rank, reverse=True)
    if others and rank(others[0]) == rank(best):
        raise LivedetError(f"{file}: {given.name} could be {best} or {others[0]}")
    return best


def _common_length(first: Sequence[str], second: Sequence[str]) -> int:
    """How many parts are the same from the start."""
    length = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        length += 1
    return length
