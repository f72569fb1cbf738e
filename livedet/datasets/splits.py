"""Telling training, validation and test data apart by their names."""

import re
from collections.abc import Iterable

_SPLIT = re.compile(
    r"(?:.*[-_. ])?(train|val|test)(?:ing|id|idation)?"
    r"(?:[-_. ]?(?:\d+|set|data|dev|split|coco|images|labels|annotations|instances))*",
    re.IGNORECASE,
)


def split_named(name: str) -> str:
    """ "train", "val" or "test" for a name such as `valid` or `instances_test2017`; else ""."""
    found = _SPLIT.fullmatch(name[:100])
    return found[1].lower() if found else ""


def split_of(names: Iterable[str]) -> str:
    """Of a file's folders and names, the most guarded split that any belongs to."""
    splits = set(map(split_named, names))
    return next((split for split in ("test", "val", "train") if split in splits), "")
