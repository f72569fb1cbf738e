"""The CSV of labels that comes back from the page of a model's modes."""

import re
from pathlib import Path

from livedet.errors import LivedetError
from livedet.io.tables import read_table

_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0{1,2})?")  # a spreadsheet may save 7 as 7.0 or 7,00


def read_mode_labels(path: Path, count: int) -> dict[int, str]:
    """The label of each mode that the file lists, for a model of `count` modes."""
    labels: dict[int, str] = {}
    for line, row in read_table(path, "mode", "label"):
        found = _WHOLE_NUMBER.fullmatch(row["mode"])
        if not found or int(found[1]) >= count:
            raise LivedetError(
                f"{path}, line {line}: {row['mode']!r} is not a mode from 0 to {count - 1}"
            )
        digits = found[1]
        first_label = labels.setdefault(int(digits), row["label"])
        if first_label != row["label"]:
            raise LivedetError(f"{path}, line {line}: mode {digits} already has another label")
    if not labels:
        raise LivedetError(f"{path} labels no mode")
    return labels
