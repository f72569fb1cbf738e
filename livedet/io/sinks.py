"""Where an output's bytes go, a frame at a time. Writes are held, and only `flush` can fail."""

import io
import os
import sys
import threading
from pathlib import Path
from typing import Protocol

from livedet.io.files import sync_descriptor
from livedet.io.waiting import Interruptible, StalledError

GRACE = 1.0  # seconds for which a pipe's reader is still waited for after Ctrl-C


class Sink(Protocol):
    def write(self, data: bytes, /) -> int: ...

    def flush(self) -> None: ...

    def close(self) -> None:
        """Flush, and let go of the file even if that fails."""


def _write_all(file: io.FileIO, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        written = file.write(rest) or 0
        rest = rest[written:]


class GrowingFile:
    """A file that ends at a flush, never within one. The next flush retries what did not fit."""

    def __init__(self, path: Path) -> None:
        self._file = io.FileIO(path, "w")
        self._stored = 0  # bytes in the file
        self._tail = io.BytesIO()  # the bytes after those
        self._position = 0
        self._patches: list[tuple[int, bytes]] = []  # changes to the stored bytes, by position

    def write(self, data: bytes) -> int:
        overlap = max(self._stored - self._position, 0)
        if overlap:
            self._patches.append((self._position, data[:overlap]))
        self._tail.seek(self._position + overlap - self._stored)
        self._tail.write(data[overlap:])
        self._position += len(data)
        return len(data)

    def seek(self, position: int, whence: int = os.SEEK_SET) -> int:
        end = self._stored + self._tail.seek(0, os.SEEK_END)
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: end}
        self._position = origins[whence] + position
        return self._position

    def tell(self) -> int:
        return self._position

    def flush(self) -> None:
        self._append()
        if self._patches:  # a header may point at the tail only once that is on the disk
            sync_descriptor(self._file.fileno())
        for position, data in self._patches:
            self._file.seek(position)
            _write_all(self._file, data)
        self._patches.clear()

    def _append(self) -> None:
        tail = self._tail.getvalue()
        self._file.seek(self._stored)
        try:
            _write_all(self._file, tail)
        except OSError:
            self._file.truncate(self._stored)
            raise
        self._stored += len(tail)
        self._tail = io.BytesIO()

    def close(self) -> None:
        with self._file:
            self.flush()


class Pipe:
    """Standard output, a named pipe or a device.

    Once `stop` is set, a reader that has gone or stalled is no error: Ctrl-C reaches it too.
    """

    def __init__(self, path: Path | None, stop: threading.Event) -> None:
        self._path = path
        self._file: io.FileIO | None = None  # opening a named pipe waits for its reader
        self._stop = stop
        self._held: list[bytes] = []
        self._broken = False
        self._thread = Interruptible(GRACE)

    def write(self, data: bytes) -> int:
        self._held.append(data)
        return len(data)

    def flush(self) -> None:
        data = b"".join(self._held)
        self._held.clear()
        if self._broken:
            return
        try:
            self._thread.call(lambda: self._send(data), self._stop)
        except OSError, StalledError:
            self._broken = True
            if not self._stop.is_set():
                raise

    def _send(self, data: bytes) -> None:
        if self._file is None:
            target = self._path or sys.stdout.fileno()
            self._file = io.FileIO(target, "w", closefd=bool(self._path))
        _write_all(self._file, data)

    def close(self) -> None:
        try:
            self.flush()
        finally:
            self._thread.close(self._close_file)

    def _close_file(self) -> None:
        if self._file:
            self._file.close()


def open_sink(path: Path | None, stop: threading.Event) -> Sink:
    """`path` exists already. None is standard output."""
    return GrowingFile(path) if path and path.is_file() else Pipe(path, stop)
