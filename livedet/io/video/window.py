"""A window, shown by a process of its own.

OpenCV's window hangs in a process that imported PyAV first, and aborts one that has no display.
A child that imports OpenCV alone is safe from the first, and its death reports the second.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from typing import Any

import cv2

from livedet.errors import LivedetError
from livedet.io.frames import Frame

# Frames are shrunk to fit these, so that the window fits a screen.
MAX_WIDTH = 1600
MAX_HEIGHT = 900

CLOSED = "\x1b"  # closing the window reads as the Escape key


class NoDisplayError(LivedetError):
    pass


class Window:
    def __init__(self, title: str = "livedet") -> None:
        import_path = os.pathsep.join(map(os.path.abspath, sys.path))
        # A session of its own keeps Ctrl-C for the parent, which then closes the window.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, title],
            env=os.environ | {"PYTHONPATH": import_path},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        if self._ask("ready") is None:
            self.close()
            raise NoDisplayError("cannot open a window: there is no display; write a file with -o")

    def _ask(self, *request: object) -> Any:
        """The child's unpickled reply, or None if it has died."""
        assert self._child.stdin and self._child.stdout
        try:
            pickle.dump(request, self._child.stdin, protocol=5)
            self._child.stdin.flush()
            return pickle.load(self._child.stdout)
        except OSError, EOFError:
            return None

    def show(self, picture: Frame, wait: float = 0) -> str:
        """Show a picture for at least `wait` seconds. Returns the key pressed, or ""."""
        picture, _ = _fitted(picture)
        milliseconds = max(round(1000 * wait), 1)  # to OpenCV, 0 is for ever
        key = self._ask("show", picture, milliseconds)
        return CLOSED if key is None else str(key)

    def select(self, picture: Frame) -> tuple[float, ...] | None:
        """Let the user drag a box, and give its x, y, width and height."""
        picture, scale = _fitted(picture)
        box = self._ask("select", picture)
        if not box or not all(box[2:]):
            return None
        return tuple(value / scale for value in box)

    def close(self) -> None:
        self._child.kill()
        with contextlib.suppress(OSError):
            self._child.communicate()


def _fitted(picture: Frame) -> tuple[Frame, float]:
    """The picture at the window's size, and the scale that took it there."""
    height, width = picture.shape[:2]
    scale = min(MAX_WIDTH / width, MAX_HEIGHT / height, 1)
    if scale < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale)
    return picture, scale


def _show(title: str, picture: Frame, milliseconds: int) -> str:
    cv2.imshow(title, picture)
    key = cv2.waitKey(milliseconds)
    if cv2.getWindowProperty(title, cv2.WND_PROP_VISIBLE) == 0:
        return CLOSED
    return chr(key & 255) if key > 0 else ""


def _serve(title: str) -> None:
    """The child's side: answer each of the parent's requests."""
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # OpenCV prints instructions
    cv2.namedWindow(title, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
    while True:
        reply: object = True
        match pickle.load(sys.stdin.buffer):
            case ("select", picture):
                reply = cv2.selectROI(title, picture, showCrosshair=False)
            case ("show", picture, milliseconds):
                reply = _show(title, picture, milliseconds)
        pickle.dump(reply, replies)


if __name__ == "__main__":
    _serve(sys.argv[1])
