"""Telling training, validation and test data apart by their names."""

import re
from collections.abc import Iterable

LONGEST_NAME = 100  # characters that are looked at, which bounds the pattern's backtracking
_SPLIT = re.compile(
    r"(?:.*[-_. ])?"  # any prefix that ends at a separator
    r"(train|val|test)(?:ing|id|idation)?"
    r"(?:[-_. ]?(?:\d+|set|data|dev|split|coco|images|labels|annotations|instances))*",
    re.IGNORECASE,
)


def split_named(name: str) -> str:
    """Gives "train", "val" or "test" for a name like `valid` or `instances_test2017`, else ""."""
    found = _SPLIT.fullmatch(name[:LONGEST_NAME])
    return found[1].lower() if found else ""


def split_of(names: Iterable[str]) -> str:
    """Of a file's folders and names, the most guarded split that any belongs to."""
    named = {split_named(name) for name in names}
    for split in ("test", "val", "train"):
        if split in named:
            return split
    return ""
