"""Finding the picture that an annotation names, though it was made on another computer.

Cameras and video tools give many pictures the same name. So where a path no longer holds, a
picture of that name is taken only if its folder and the other entries speak for it.
"""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from livedet.datasets.entries import Entry, Problems
from livedet.datasets.folders import (
    DERIVED_FOLDER,
    PICTURE_FOLDER,
    is_generic,
    normalised,
    parts_of,
)
from livedet.datasets.splits import plain_split, split_named
from livedet.errors import LivedetError
from livedet.io.files import folded, walk
from livedet.io.pictures import is_picture

FEW = 8  # pictures of one name that are all compared; more are first narrowed down by folder
OUTSIDE = ".."  # a clue that fits no entry


class Fit(NamedTuple):
    """How well a picture's folder fits an entry. The greater fit is the better."""

    exact: bool  # it is the very folder that the entry names
    sure: bool  # neither side has a folder that the other lacks
    shared: int  # clues


NO_FIT = Fit(exact=False, sure=False, shared=0)


class Match(NamedTuple):
    path: Path
    fit: Fit
    own_name: bool  # it is named like its sidecar
    likeness: tuple[int, ...]  # which settles a tie

    @property
    def rank(self) -> tuple[object, ...]:
        return self.own_name, self.fit, self.likeness


class Query(NamedTuple):
    """What an entry says about its picture's place."""

    parts: tuple[str, ...]  # of the stated path
    folders: list[Path]  # where that leads
    needed: frozenset[str]  # clues that the picture's folders should have
    allowed: frozenset[str]  # and those that they may have
    near: Path  # the annotations' folder
    split: str


@functools.lru_cache(4096)
def _clue(name: str) -> str:
    """One spelling for a folder's name, so that `valid` fits `instances_val.json`."""
    if split := plain_split(name):
        return split + re.sub(r"\D", "", name)
    return folded(name).removeprefix("instances_")


def clues(folders: Iterable[str]) -> frozenset[str]:
    """The names that tell these nested folders from others."""
    return frozenset(_clue(name) for name in folders if name != ".." and not is_generic(name))


def pictures_among(files: Iterable[Path]) -> list[Path]:
    """Without the masks and previews that tools derive from them."""
    is_derived = functools.cache(lambda folder: any(map(DERIVED_FOLDER.fullmatch, folder.parts)))
    return [path for path in files if is_picture(path) and not is_derived(path.parent)]


class Finder:
    """Looks for pictures under a root, and in the picture folders beside it."""

    def __init__(self, root: Path, pictures: Sequence[Path] | None = None) -> None:
        """With `pictures`, no others are searched."""
        self._root = normalised(root)
        self._given = pictures
        self._has_own = True
        self._clues = functools.cache(self._clues_of)

    def find(self, name: str, file: Path) -> Path:
        """The picture that `file` calls `name`."""
        return self._match(Entry(name, normalised(file))).path

    def locate(self, entries: Iterable[Entry], problems: Problems) -> list[Entry]:
        """The entries whose pictures are there, each with its `path`."""
        entries = list(entries)
        found = []
        for entry in entries:
            if entry.path is None:
                with problems.skipping(entry.file):
                    found.append((entry, self._match(entry)))
        doubts = _Doubts(found)
        for entry, match in found:
            if doubts.is_another_picture(entry, match):
                problems.append(f"{_missing(entry)}, and {match.path} is another of that name")
            else:
                entry.path = match.path
        return [entry for entry in entries if entry.path]

    def _match(self, entry: Entry) -> Match:
        query = self._query(entry)
        name = query.parts[-1] if query.parts else ""
        stem = os.path.splitext(name)[0]
        # A sidecar may have been renamed along with its picture, so its own name comes first.
        if not entry.sidecar or stem == entry.file.stem:
            for folder in query.folders:
                if os.path.isfile(folder / name) and (not entry.sidecar or self._holds(folder)):
                    return self._compare(folder / name, query, entry)

        own_stem = entry.file.stem if entry.sidecar else ""
        stems = [own_stem, stem, name] if is_picture(Path(name)) else [own_stem, name, stem]
        stems.append(unquote(stem).removeprefix("?d="))  # Label Studio names pictures by URL
        paths = next(filter(None, (self._named(one, query) for one in stems)), [])
        paths = paths or [one / name for one in query.folders if os.path.isfile(one / name)][:1]
        if not paths:
            raise LivedetError(_missing(entry))
        matches = [self._compare(path, query, entry) for path in paths]
        best, *others = sorted(matches, key=lambda match: match.rank, reverse=True)
        if others and others[0].rank == best.rank:
            raise LivedetError(
                f"{entry.file}: its picture could be {best.path} or {others[0].path}"
            )
        return best

    def _holds(self, folder: Path) -> bool:
        """A sidecar's path may lead to the original, of which this set is a copy."""
        return folder.is_relative_to(self._root)

    def _query(self, entry: Entry) -> Query:
        stated = entry.picture.strip().replace("\\", "/")
        parts = parts_of(stated)
        near = entry.file.parent
        folders = [normalised(base / os.path.dirname(stated)) for base in (near, self._root)]
        if entry.sidecar:
            folders = [near, folders[0]]
        is_foreign = PureWindowsPath(stated).anchor or ".." in parts or entry.sidecar
        stated_clues = clues(parts[:-1])
        own_clues = self._clues(near) - {OUTSIDE}
        file_clues = clues([] if entry.sidecar else [entry.file.stem])
        return Query(
            parts=parts,
            folders=folders,
            needed=own_clues if is_foreign else own_clues | stated_clues,
            allowed=own_clues | stated_clues | file_clues | clues([self._root.name]),
            near=near,
            split=split_named(entry.file.stem) or split_named(near.name),
        )

    def _compare(self, path: Path, query: Query, entry: Entry) -> Match:
        folder = path.parent
        own_name = entry.sidecar and folded(path.stem) == folded(entry.file.stem)
        same_ending = _common_length(
            map(folded, reversed(query.parts)), map(folded, reversed(path.parts))
        )
        if folder in query.folders:
            order = -query.folders.index(folder)
            return Match(path, Fit(True, True, 0), own_name, (order, same_ending))

        found = self._clues(folder)
        sure = query.needed <= found <= query.allowed
        same_start = _common_length(query.near.parts, folder.parts)
        same_split = bool(query.split) and query.split in map(
            split_named, folder.parts[same_start:]
        )
        likeness = same_ending, same_start, same_split
        return Match(path, Fit(False, sure, len(found & query.allowed)), own_name, likeness)

    def _clues_of(self, folder: Path) -> frozenset[str]:
        parts = Path(os.path.relpath(folder, self._root)).parts
        if OUTSIDE in parts and self._has_own:
            return clues(parts) | {OUTSIDE}
        return clues(parts)

    def _named(self, stem: str, query: Query) -> list[Path]:
        """The pictures of this stem; where there are many, those that the rarest clues lead to."""
        by_clue = self._index.get(folded(stem))
        if not by_clue:
            return []
        groups = [by_clue[clue] for clue in query.allowed if clue in by_clue]
        if len(by_clue[None]) <= FEW or not groups:
            return by_clue[None]
        most = max(FEW, min(map(len, groups)))
        return sorted({path for group in groups if len(group) <= most for path in group})

    @functools.cached_property
    def _index(self) -> dict[str, dict[str | None, list[Path]]]:
        """The pictures by stem, and then by each of their clues; under None are all."""
        pictures = self._given
        if pictures is None:
            own = pictures_among(walk(self._root))
            self._has_own = bool(own)
            pictures = own + self._pictures_beside()
        index: dict[str, dict[str | None, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for path in pictures:
            for clue in (None, *self._clues(path.parent)):
                index[folded(path.stem)][clue].append(path)
        return index

    def _pictures_beside(self) -> list[Path]:
        """One split never holds the pictures of another."""
        is_split = bool(plain_split(self._root.name))
        pictures = []
        for sibling in sorted(self._root.parent.iterdir()):
            is_other_split = bool(split_named(sibling.name)) and not is_split
            is_likely = is_other_split or PICTURE_FOLDER.fullmatch(sibling.name)
            if is_likely and sibling != self._root and sibling.is_dir():
                pictures += pictures_among(walk(sibling))
        return pictures


class _Doubts:
    """Tells a picture that has moved from another of its name, by how the other entries fared."""

    def __init__(self, found: list[tuple[Entry, Match]]) -> None:
        self._best_of_group: dict[object, Fit] = defaultdict(lambda: NO_FIT)
        self._best_in_folder: dict[Path, Fit] = defaultdict(lambda: NO_FIT)
        self._sure_folders: dict[Path, set[Path]] = defaultdict(set)  # by the entries' export
        self._claims: dict[Path, list[tuple[Entry, Match]]] = defaultdict(list)
        for entry, match in found:
            group = _group(entry)
            folder = match.path.parent
            self._best_of_group[group] = max(match.fit, self._best_of_group[group])
            self._best_in_folder[folder] = max(match.fit, self._best_in_folder[folder])
            self._claims[match.path].append((entry, match))
            if match.fit.sure:
                self._sure_folders[entry.export].add(folder)

    def is_another_picture(self, entry: Entry, match: Match) -> bool:
        if match.fit < self._best_of_group[_group(entry)]:
            return True  # its neighbours were found in a likelier folder
        if not match.fit.sure and self._is_elsewhere(entry, match):
            return True
        return any(_outranks(*rival, entry, match) for rival in self._claims[match.path])

    def _is_elsewhere(self, entry: Entry, match: Match) -> bool:
        """Whether a folder that fits badly is more than the entry's own under a new name."""
        folder = match.path.parent
        if sure_folders := self._sure_folders[entry.export]:
            # Sidecars are written over time, so theirs may be paths from several computers.
            return not (entry.sidecar and (folder in sure_folders or match.fit.shared))
        if not entry.sidecar and split_named(entry.file.stem):
            return False  # the files of several splits often share one folder
        return not match.fit.shared and match.fit < self._best_in_folder[folder]


def _group(entry: Entry) -> tuple[Path, tuple[str, ...]]:
    """Entries of one group named one folder, so their pictures should still be together."""
    return entry.export, parts_of(entry.picture)[:-1]


def _outranks(rival: Entry, rivals_match: Match, entry: Entry, match: Match) -> bool:
    """Whether the picture that both have found is not `entry`'s. Two files may label one."""
    if rival is entry:
        return False
    if not match.fit.sure and rivals_match.fit > match.fit:
        return True
    if rival.sidecar and entry.sidecar:
        is_same_format = rival.file.suffix == entry.file.suffix
        return is_same_format and rivals_match.rank[:2] > match.rank[:2]
    if rival.file != entry.file or parts_of(rival.picture) == parts_of(entry.picture):
        return False
    if match.fit.exact:
        return rivals_match.rank > match.rank and _name(entry) != match.path.name
    return rivals_match.rank >= match.rank


def _name(entry: Entry) -> str:
    return PureWindowsPath(entry.picture.strip()).name


def _missing(entry: Entry) -> str:
    return f"{entry.file}: cannot find its picture {entry.picture.strip()}"


def _common_length(first: Iterable[str], second: Iterable[str]) -> int:
    """How many parts are the same from the start."""
    length = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        length += 1
    return length
