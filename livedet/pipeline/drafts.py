"""A run's files under their partial names, and what becomes of them."""

import contextlib
import errno
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from livedet.io.files import Draft, sync, version_of

SYNC_EVERY = 0.5  # seconds
RESERVE = 8 * 2**20  # bytes held back to finish the files; at most an eighth of what is free


class Drafts:
    """An error removes them, unless `keep` is set: then it gains a note on where they are."""

    def __init__(self, paths: Sequence[Path], owner: str = "") -> None:
        self.keep = False
        self._versions_before = {path: version_of(path) for path in paths}
        self._drafts: dict[Path, Draft] = {}
        try:
            for path in paths:
                self._drafts[path] = Draft(path, owner)
        except BaseException:
            self.discard()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if not error:
            return
        for path, draft in list(self._drafts.items()):
            worth_keeping = self.keep and draft.path.is_file() and draft.path.stat().st_size
            if not worth_keeping:
                self._drafts.pop(path).discard()
        if self._drafts:
            error.add_note(f"what was written is kept in {', '.join(map(str, self.paths))}")

    def __getitem__(self, path: Path) -> Path:
        """Where to write the output of this name."""
        return self._drafts[path].path

    @property
    def paths(self) -> list[Path]:
        """Where the files are now."""
        return [draft.path for draft in self._drafts.values()]

    def discard(self) -> None:
        while self._drafts:
            _, draft = self._drafts.popitem()
            draft.discard()

    def publish(self) -> None:
        """Give each its final name, unless something else has been saved there in the meantime."""
        self.keep = True
        for path, draft in self._drafts.items():
            if version_of(path) not in (self._versions_before[path], None):
                raise OSError(errno.EEXIST, "something else was saved there meanwhile", str(path))
            draft.publish()


@contextlib.contextmanager
def safeguarded(paths: Sequence[Path]) -> Iterator[None]:
    """Protect growing files against a power cut, and hold back the room to finish them.

    The room is given up when the block ends, so close the files after that.
    """
    files = [path for path in paths if path.is_file()]
    folders = list({path.parent for path in files})
    done = threading.Event()
    syncing = threading.Thread(target=_keep_synced, args=(files, folders, done), daemon=True)
    with contextlib.ExitStack() as stack:
        for folder in folders:
            with contextlib.suppress(OSError):
                reserve = stack.enter_context(tempfile.TemporaryFile(dir=folder, buffering=0))
                size = min(RESERVE, shutil.disk_usage(folder).free // 8)
                reserve.write(bytes(size))
        syncing.start()
        stack.callback(syncing.join)
        stack.callback(done.set)
        yield


def _keep_synced(files: Sequence[Path], folders: Sequence[Path], done: threading.Event) -> None:
    paths = [*files, *folders]  # a new file's name is in its folder
    while not done.wait(SYNC_EVERY):
        for path in paths:
            with contextlib.suppress(OSError):  # the writes report a failing disk
                sync(path)
        paths = list(files)
