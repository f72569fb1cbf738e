"""Writing files so that a crash or a full disk never leaves half of one."""

import contextlib
import errno
import itertools
import os
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from livedet.errors import LivedetError

PathLike = str | os.PathLike[str]
PARTIAL = ".partial"


def check_writable(path: Path, overwrite: bool, *inputs: Path) -> None:
    """Refuse an output before any work is spent on it."""
    if path.is_dir():
        raise LivedetError(f"{path} is a folder; name a file in it")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise LivedetError(f"{path} is also an input; choose another name")
    if path.exists() and not overwrite:
        raise LivedetError(f"{path} exists; choose another name or pass --overwrite")
    if not path.absolute().parent.is_dir():
        raise LivedetError(f"{path}: there is no folder {path.parent}")


def partial_name(final: Path, mark: str) -> Path:
    stem = os.fsdecode(os.fsencode(final.stem)[:225])  # names have at most 255 bytes
    return final.with_name(stem + PARTIAL + mark + final.suffix)


def _claim_partial(final: Path, owner: str) -> Path:
    """Create `NAME.partial.EXT`, or `NAME.partial-2.EXT` and so on if that is taken."""
    if owner:
        partial = partial_name(final, f"-{owner}")
        partial.write_bytes(b"")
        return partial
    for number in itertools.count(1):
        partial = partial_name(final, "" if number == 1 else f"-{number}")
        with contextlib.suppress(FileExistsError):
            partial.touch(exist_ok=False)
            break
    return partial


def version_of(path: Path) -> list[int] | None:
    """A file's size and time, which any edit changes. None if there is no regular file."""
    if not path.is_file():
        return None
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def sync_descriptor(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems cannot
            raise


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk itself."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_WRONLY)
    try:
        sync_descriptor(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


class Draft:
    """An output that is written under a partial name. A pipe or a device is written directly."""

    def __init__(self, path: PathLike, owner: str = "") -> None:
        """An `owner` always gets the same partial name, and must hold a lock on it."""
        self.path = self._name = Path(path)  # where the contents are
        self._final = Path(os.path.realpath(path))
        self._partial = self._final.is_file() or not self._final.exists()
        if self._partial:
            with _naming(self._name):
                self.path = _claim_partial(self._final, owner)

    def publish(self) -> None:
        """If it fails, the partial file stays."""
        if self._partial:
            with _naming(self._name):
                sync(self.path)  # or a power cut could leave the final name on an empty file
                self.path.replace(self._final)
            self.path = self._name
            self._partial = False

    def discard(self) -> None:
        if self._partial:
            self.path.unlink(missing_ok=True)


@contextlib.contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """A partial file beside `path`, which replaces it when the block ends.

    An error in the block removes it. If only the renaming fails, it is kept.
    """
    draft = Draft(path)
    try:
        yield draft.path
    except BaseException as error:
        draft.discard()
        if isinstance(error, OSError) and error.filename in (None, str(draft.path)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    try:
        draft.publish()
    except OSError as error:
        error.add_note(f"what was written is kept in {draft.path}")
        raise


def folded(name: str) -> str:
    """One spelling for names that differ in letter case, or as macOS decomposes accents."""
    return unicodedata.normalize("NFC", name).casefold()


def walk(folder: Path, skip: Callable[[Path], bool] = lambda _: False) -> Iterator[Path]:
    """The files under a folder, in order, without hidden ones. Links are followed once."""
    visited = set()
    for top, folders, names in os.walk(folder, onerror=_reraise, followlinks=True):
        if (real := os.path.realpath(top)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if _plain(name) and not skip(Path(top, name)))
        yield from (Path(top, name) for name in sorted(names) if _plain(name))


def _plain(name: str) -> bool:
    return not name.startswith((".", "__MACOSX", "$RECYCLE", "lost+found"))


def _reraise(error: OSError) -> None:
    raise error
