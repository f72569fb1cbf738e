"""Finding the picture that an annotation names, though it was made on another computer."""

import functools
import operator
import os
import re
from collections import defaultdict
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from livedet.datasets.splits import split_named
from livedet.errors import LivedetError
from livedet.io.files import folded, walk
from livedet.io.pictures import is_picture

_PICTURE_FOLDER = re.compile(r"(jpeg)?(images?|imgs?|pictures|photos|frames)", re.IGNORECASE)


def _shared(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, first, second)))


class Finder:
    def __init__(self, root: Path) -> None:
        """It looks under `root`, and in the picture folders beside it."""
        self._root = root.absolute()

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        beside = [
            folder
            for folder in sorted(self._root.parent.iterdir())
            if folder != self._root
            and folder.is_dir()
            and (_PICTURE_FOLDER.fullmatch(folder.name) or split_named(folder.name))
        ]
        found = defaultdict(list)
        for path in (path for folder in (self._root, *beside) for path in walk(folder)):
            if is_picture(path):
                found[folded(path.stem)].append(path)
        return found

    def find(self, name: str, file: Path, own: bool = False) -> Path:
        """A file that is one picture's `own` may have been renamed along with it."""
        given = PureWindowsPath(name.strip())  # which takes either slash
        direct = file.parent / name.strip().replace("\\", "/")
        twins = self._by_stem.get(folded(file.stem), []) if own else []
        if not twins and os.path.isfile(direct):
            return direct
        matches = (
            twins or self._by_stem.get(folded(given.stem)) or self._by_stem.get(folded(given.name))
        )
        if not matches:
            raise LivedetError(f"{file}: cannot find its picture {given.name}")
        wanted = [folded(part) for part in reversed(given.parts)]
        near = list(file.absolute().parts)
        split = next(filter(None, map(split_named, (file.stem, file.parent.name))), None)

        def likeness(path: Path) -> tuple[int, ...]:
            ending = _shared(wanted, [folded(part) for part in reversed(path.parts)])
            closeness = _shared(near, list(path.parts))
            same_split = any(split == split_named(part) for part in path.parts[closeness:])
            return (closeness, same_split, ending) if own else (ending, closeness, same_split)

        best, *others = sorted(matches, key=likeness, reverse=True)
        if others and likeness(others[0]) == likeness(best):
            raise LivedetError(f"{file}: {given.name} could be {best} or {others[0]}")
        return best
