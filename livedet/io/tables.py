"""CSV as spreadsheets write it and read it."""

import contextlib
import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TextIO

from livedet.errors import LivedetError

_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # how text begins that a spreadsheet would run
SEPARATORS = ",;\t|"
MAX_TEXT_BYTES = 2**30


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by lower-case column name


def _escape(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


class TableWriter:
    def __init__(self, file: TextIO, header: Iterable[str]) -> None:
        self._writer = csv.writer(file)
        self.write(header)

    def write(self, row: Iterable[object]) -> None:
        self._writer.writerow(map(_escape, row))


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise LivedetError(f"{path} is over the limit of {MAX_TEXT_BYTES >> 30} GiB; split it")
    return path.read_bytes()


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise LivedetError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, each with its number and without the spaces round it."""
    lines = enumerate(read_text(path).splitlines(), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def _unescape(text: str) -> str:
    text = text.strip()
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def read_table(path: Path, *needed: str) -> list[Row]:
    """The rows under the header.

    The header is the first line that has the `needed` columns, under any of the usual separators.
    """
    text = read_text(path)
    needed = tuple(name.casefold() for name in needed)
    for separator in SEPARATORS:
        parser = _Parser(path, text, separator)
        names = parser.find_header(needed)
        if names:
            return parser.read_rows(names)
    raise LivedetError(f"{path} has no header line with the columns {', '.join(needed)}")


class _Parser:
    """One pass over a table's text, on the guess that it has this separator."""

    def __init__(self, path: Path, text: str, separator: str) -> None:
        self._path = path
        self._separator = separator
        lines = io.StringIO(text, newline=None)
        self._reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)

    def find_header(self, needed: tuple[str, ...]) -> list[str]:
        """The columns' names, or none if the guess is wrong."""
        with contextlib.suppress(csv.Error):
            for line in self._reader:
                names = [_unescape(cell).casefold() for cell in line]
                if names and set(needed) <= set(names):
                    self._check_unique(names, needed)
                    return names
        return []

    def read_rows(self, names: list[str]) -> list[Row]:
        """The remaining lines, without blank ones and repeats of the header."""
        rows = []
        try:
            for line in self._reader:
                cells = [_unescape(cell) for cell in line]
                is_header = [cell.casefold() for cell in cells] == names
                if any(cells) and not is_header:
                    rows.append(self._row(names, cells))
        except csv.Error as error:
            raise self._error(str(error)) from error
        return rows

    def _check_unique(self, names: list[str], needed: tuple[str, ...]) -> None:
        for name in needed:
            if names.count(name) > 1:
                raise LivedetError(f"{self._path} has two columns named {name}; remove one")

    def _row(self, names: list[str], cells: list[str]) -> Row:
        if any(cells[len(names) :]):
            advice = f"put quotes round a value that holds {self._separator!r}"
            raise self._error(f"more cells than columns; {advice}")
        padded = cells + [""] * len(names)
        return Row(self._reader.line_num, dict(zip(names, padded, strict=False)))

    def _error(self, cause: str) -> LivedetError:
        return LivedetError(f"{self._path}, line {self._reader.line_num}: {cause}")
