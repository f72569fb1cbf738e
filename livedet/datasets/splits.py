"""Telling training, validation and test data apart by their names, and by their neighbours'."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from livedet.datasets.folders import BACKGROUND, is_generic

LONGEST_NAME = 100  # characters that are looked at, which bounds the patterns' backtracking
_WORD = r"(train|val|test)(?:ing|id|idation)?"
_KIND = r"(?:set|data|dataset|dev|split|coco|images|labels|annotations|instances)"
_ENDING = rf"(?:[-_. ]?(?:\d++|{_KIND}))*"
_PLAIN = re.compile(
    rf"_?(?:(?:{_KIND}|obj|person_keypoints)[-_. ])*{_WORD}{_ENDING}", re.IGNORECASE
)
_PREFIXED = re.compile(rf"(?:.*[-_. ])?{_WORD}{_ENDING}", re.IGNORECASE)
_WITHIN = re.compile(rf"(?<![^\W_]){_WORD}(?![^\W\d_])", re.IGNORECASE)


@functools.lru_cache(4096)
def plain_split(name: str) -> str:
    """Gives "train", "val" or "test" for a name that can mean little else, and "" for others.

    Such are `valid`, `Test`, `obj_train_data` and `instances_test2017`, but not `field-test`.
    """
    found = _PLAIN.fullmatch(name[:LONGEST_NAME])
    return found[1].lower() if found else ""


def split_named(name: str) -> str:
    """The split that a name ends in, whatever comes before it."""
    found = _PREFIXED.fullmatch(name[:LONGEST_NAME])
    return found[1].lower() if found else ""


def most_guarded(splits: Iterable[str]) -> str:
    named = set(splits)
    return next((split for split in ("test", "val", "train") if split in named), "")


def split_of(names: Iterable[str]) -> str:
    """Of a file's folders and names, the most guarded split that any ends in."""
    return most_guarded(map(split_named, names))


def splits_among(names: Collection[str], are_classes: bool = False) -> dict[str, str]:
    """The split of those neighbouring folders or files that name one.

    A name such as `cars_test` does so only beside its counterpart, `cars_train`. Unless the names
    may be classes, `cars` and a plain `train` are counterparts too.
    """
    splits = {name: split for name in names if (split := plain_split(name))}
    has_training = "train" in splits.values()
    lower_case = {name.lower() for name in names}

    families: dict[str, dict[str, str]] = defaultdict(dict)  # by what surrounds the split's word
    for name in names:
        if words := list(_WITHIN.finditer(name)):
            word = words[-1]
            rest = name[: word.start()] + name[word.end() :]
            families[rest.lower().strip("-_. ")][name] = word[1].lower()
    for rest, family in families.items():
        is_paired = len(set(family.values())) > 1
        is_set_aside = not are_classes and (has_training or rest in lower_case)
        if is_paired or is_set_aside:
            splits |= family
    return splits


class Layout:
    """Which of the folders under a root are splits."""

    def __init__(self, root: Path, files: Iterable[Path], are_classes: bool = False) -> None:
        """With `are_classes` a folder may be a label, as `train` is beside `bus`."""
        self._are_classes = are_classes
        self._children: dict[Path, set[str]] = defaultdict(set)
        for folder in {file.parent for file in files}:
            if folder.is_relative_to(root):
                while folder != root:
                    self._children[folder.parent].add(folder.name)
                    folder = folder.parent
        self._splits: dict[Path, str] = {root: ""}
        self._classes: dict[Path, tuple[str, ...]] = {root: ()}
        for parent in sorted(self._children):  # each after the folders above it
            self._divide(parent)

    def split(self, folder: Path) -> str:
        """Of a folder that holds some of the files, or lies above one."""
        return self._splits.get(folder, "")

    def classes(self, folder: Path) -> tuple[str, ...]:
        """The names down to a folder, without the splits and what only wraps them."""
        return self._classes[folder]

    def _divide(self, parent: Path) -> None:
        names = self._children[parent]
        named = splits_among(names, self._are_classes)
        is_divided = len(set(named.values())) > 1
        if self._are_classes and not is_divided:
            named = self._without_classes(parent, named)
        outer = self._splits[parent]
        above = self._classes[parent]
        # An archive's top folder, unlike `mug` in `mug/train` beside `cup/train`.
        is_wrapper = len(self._children.get(parent.parent, ())) == 1 and is_divided
        for name in names:
            folder = parent / name
            if name not in named:
                self._splits[folder] = outer
                self._classes[folder] = (*above, name)
                continue
            self._splits[folder] = named[name] if is_divided else most_guarded([outer, named[name]])
            self._classes[folder] = () if is_wrapper and folder in self._children else above

    def _without_classes(self, parent: Path, named: dict[str, str]) -> dict[str, str]:
        """Among labels, a lone split's name is one more, unless it has labels of its own."""
        labels = {
            name
            for name in self._children[parent] - named.keys()
            if not BACKGROUND.fullmatch(name) and not is_generic(name)
        }
        outer = self._splits[parent]
        kept = {}
        for name, split in named.items():
            inner = self._children.get(parent / name, set())
            has_labels = bool(inner & labels) or (bool(inner) and split == "test" and not outer)
            is_alone = not labels and outer in ("", split)
            if has_labels or is_alone:
                kept[name] = split
        return kept
