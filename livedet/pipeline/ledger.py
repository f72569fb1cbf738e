"""What a folder's job has written for one input, so that a rerun knows its own files."""

import contextlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from livedet.io.files import atomic, version_of

Origin = list[Any]  # the settings' stamp, then the input's version
Entry = list[Any]  # a result's origin, and its version as it was written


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
            return cls(**json.loads(path.read_bytes()))
        return cls()

    def save(self, path: Path) -> None:
        with atomic(path) as partial:
            partial.write_text(json.dumps(asdict(self)))

    def is_current(self, result: Path, origin: Origin) -> bool:
        """Whether a result was made from this origin. The user may have edited it since."""
        return result.exists() and self.files.get(result.name, [])[:1] == [origin]

    def is_untouched(self, result: Path) -> bool:
        return self.files.get(result.name, [])[1:] == [version_of(result)]

    def settle(self, folder: Path) -> None:
        """Take in the renames that did happen."""
        for name, entry in self.coming.items():
            if entry[1] == version_of(folder / name):
                self.files[name] = entry
        self.coming = {}
