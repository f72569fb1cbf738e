"""What a folder's job has written for one input, so that a rerun knows its own files."""

import contextlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from livedet.io.files import Version, atomic, version_of

Origin = list[str | int]  # what a result was made from: the settings' stamp and the input's version


class Entry(NamedTuple):
    origin: Origin
    version: Version | None  # of the result, as it was written


@dataclass
class Ledger:
    """It is saved before each step that it describes, so a run can be killed at any moment."""

    files: dict[str, Entry] = field(default_factory=dict)  # by name
    coming: dict[str, Entry] = field(default_factory=dict)  # finished, and perhaps renamed by now
    frames: int = 0
    losses: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> Self:
        """One that is missing or unreadable vouches for nothing."""
        with contextlib.suppress(OSError, ValueError, TypeError):
            ledger = cls(**json.loads(path.read_bytes()))
            ledger.files = {name: Entry(*pair) for name, pair in dict(ledger.files).items()}
            ledger.coming = {name: Entry(*pair) for name, pair in dict(ledger.coming).items()}
            return ledger
        return cls()

    def save(self, path: Path) -> None:
        with atomic(path) as partial:
            partial.write_text(json.dumps(asdict(self)))

    def is_current(self, result: Path, origin: Origin) -> bool:
        """Whether a result was made from this origin. The user may have edited it since."""
        entry = self.files.get(result.name)
        return result.exists() and entry is not None and entry.origin == origin

    def is_untouched(self, result: Path) -> bool:
        entry = self.files.get(result.name)
        return entry is not None and entry.version == version_of(result)

    def settle(self, folder: Path) -> None:
        """Take in the renames that did happen."""
        for name, entry in self.coming.items():
            if entry.version == version_of(folder / name):
                self.files[name] = entry
        self.coming = {}
