"""CSV as spreadsheets write it and read it."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

from livedet.errors import LivedetError

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
MAX_TEXT_BYTES = 2**30


def as_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


class TableWriter:
    def __init__(self, file: TextIO, header: Iterable[str]) -> None:
        self._writer = csv.writer(file)
        self.write(header)

    def write(self, row: Iterable[Any]) -> None:
        self._writer.writerow(map(as_text, row))


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise LivedetError(f"{path} is over the limit of {MAX_TEXT_BYTES >> 30} GiB; split it")
    return path.read_bytes()


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise LivedetError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def _cell(text: str) -> str:
    text = text.strip()
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def read_table(path: Path, *needed: str) -> list[tuple[int, dict[str, str]]]:
    """Each row's line and its cells by lower-case column name.

    The header is the first line that has the `needed` columns, under any of the usual separators.
    """
    text = read_text(path)
    needed = tuple(name.casefold() for name in needed)
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True
        )
        names: list[str] = []
        rows = []
        try:
            for cells in ([_cell(cell) for cell in line] for line in reader):
                folded = [cell.casefold() for cell in cells]
                if not names and set(needed) <= set(folded):
                    names = folded
                    if twice := [name for name in needed if names.count(name) > 1]:
                        raise LivedetError(f"{path} has two columns named {twice[0]}; remove one")
                elif names and any(cells) and folded != names:
                    if any(cells[len(names) :]):
                        raise LivedetError(
                            f"{path}, line {reader.line_num}: more cells than columns; "
                            f"put quotes round a value that holds {separator!r}"
                        )
                    rows.append(
                        (reader.line_num, dict(zip(names, cells + [""] * len(names), strict=False)))
                    )
        except csv.Error as error:
            if names:
                raise LivedetError(f"{path}, line {reader.line_num}: {error}") from error
        if names:
            return rows
    raise LivedetError(f"{path} has no header line with the columns {', '.join(needed)}")
