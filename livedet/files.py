"""Writing files so that a crash or a full disk never leaves half of one."""

import contextlib
import itertools
import os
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


def _claim_partial(final: Path) -> Path:
    """Create `NAME.partial.EXT`, or `NAME.partial-2.EXT` and so on if that is taken."""
    for number in itertools.count(1):
        mark = PARTIAL if number == 1 else f"{PARTIAL}-{number}"
        partial = final.with_name(os.fsdecode(os.fsencode(final.stem)[:230]) + mark + final.suffix)
        with contextlib.suppress(FileExistsError):
            partial.touch(exist_ok=False)
            break
    return partial


@contextlib.contextmanager
def atomic(path: PathLike, whole: Callable[[], bool] = lambda: True) -> Iterator[Path]:
    """A partial file beside `path`, which replaces it when the block ends.

    After an error it is removed. If the work was sound but not `whole`, it keeps its partial name.
    """
    final = Path(os.path.realpath(path))
    if final.exists() and not final.is_file():  # a pipe or a device cannot be replaced
        yield final
        return
    partial = _claim_partial(final)
    try:
        yield partial
        if whole():
            partial.replace(final)
    except BaseException as error:
        partial.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise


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
