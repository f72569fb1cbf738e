"""Listing files, and writing them so that a crash or a full disk never leaves half of one."""

import contextlib
import errno
import os
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from livedet.errors import LivedetError

PathLike = str | os.PathLike[str]
Version = list[int]  # a file's size and time, which any edit changes; a list, as JSON gives it back
PARTIAL = ".partial"
LONGEST_STEM = 225  # bytes; a name has at most 255, and the partial mark and the ending need some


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


def _partial_name(final: Path, mark: str = "") -> Path:
    stem = os.fsdecode(os.fsencode(final.stem)[:LONGEST_STEM])
    return final.with_name(stem + PARTIAL + mark + final.suffix)


def owned_partial(path: PathLike, owner: str) -> Path:
    """`NAME.partial-OWNER.EXT`: where an owner's draft of `path` lies, after following links."""
    return _partial_name(Path(os.path.realpath(path)), f"-{owner}")


def _claim_partial(final: Path, owner: str) -> Path:
    """Create the owner's file, or the first free of `NAME.partial.EXT`, `NAME.partial-2.EXT`..."""
    if owner:
        partial = owned_partial(final, owner)
        partial.write_bytes(b"")
        return partial
    partial = _partial_name(final)
    number = 1
    while True:
        with contextlib.suppress(FileExistsError):
            partial.touch(exist_ok=False)
            return partial
        number += 1
        partial = _partial_name(final, f"-{number}")


def version_of(path: Path) -> Version | None:
    """None if there is no regular file."""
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
    """Put the name that the user gave to an error, in place of the partial one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


class Draft:
    """An output that is written under a partial name. A pipe or a device is written directly."""

    def __init__(self, path: PathLike, owner: str = "") -> None:
        """An `owner` always gets the same partial name, and must hold a lock on it."""
        self._name = Path(path)
        self.path = self._name  # where the contents are
        self._final = Path(os.path.realpath(path))
        self._is_partial = self._final.is_file() or not self._final.exists()
        if self._is_partial:
            with _naming(self._name):
                self.path = _claim_partial(self._final, owner)

    def publish(self) -> None:
        """If it fails, the partial file stays."""
        if self._is_partial:
            with _naming(self._name):
                sync(self.path)  # or a power cut could leave the final name on an empty file
                self.path.replace(self._final)
            self.path = self._name
            self._is_partial = False

    def discard(self) -> None:
        if self._is_partial:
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
        real = os.path.realpath(top)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = [name for name in _visible(folders) if not skip(Path(top, name))]
        yield from (Path(top, name) for name in _visible(names))


def _visible(names: list[str]) -> list[str]:
    """In order, without those that are hidden or that belong to the system."""
    hidden = (".", "__MACOSX", "$RECYCLE", "lost+found")
    return sorted(name for name in names if not name.startswith(hidden))


def _reraise(error: OSError) -> None:
    raise error
