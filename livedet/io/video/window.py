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

LARGEST = (1600, 900)  # frames are shrunk to fit this
CLOSED = "\x1b"  # closing the window reads as the Escape key


class NoDisplayError(LivedetError):
    pass


class Window:
    def __init__(self, title: str = "livedet") -> None:
        # A session of its own keeps Ctrl-C for the parent, which then closes the window.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, title],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        if self._ask("ready") is None:
            self.close()
            raise NoDisplayError("cannot open a window: there is no display; write a file with -o")

    def _ask(self, *request: Any) -> Any:
        assert self._child.stdin and self._child.stdout
        try:
            pickle.dump(request, self._child.stdin, protocol=5)
            self._child.stdin.flush()
            return pickle.load(self._child.stdout)
        except (OSError, EOFError):
            return None

    def show(self, picture: Frame, wait: float = 0) -> str:
        """Show a picture for at least `wait` seconds. Returns the key pressed, or ""."""
        key = self._ask("show", _fitted(picture)[0], max(round(1000 * wait), 1))
        return CLOSED if key is None else str(key)

    def select(self, picture: Frame) -> tuple[float, ...] | None:
        """Let the user drag a box, and give its x, y, width and height."""
        picture, scale = _fitted(picture)
        box = self._ask("select", picture)
        return tuple(value / scale for value in box) if box and all(box[2:]) else None

    def close(self) -> None:
        self._child.kill()
        with contextlib.suppress(OSError):
            self._child.communicate()


def _fitted(picture: Frame) -> tuple[Frame, float]:
    scale = min(LARGEST[0] / picture.shape[1], LARGEST[1] / picture.shape[0], 1)
    return picture if scale == 1 else cv2.resize(picture, None, fx=scale, fy=scale), scale


def _serve(title: str) -> None:
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # OpenCV prints instructions
    cv2.namedWindow(title, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
    while True:
        request, *arguments = pickle.load(sys.stdin.buffer)
        reply: Any = True
        if request == "select":
            reply = cv2.selectROI(title, arguments[0], showCrosshair=False)
        elif request == "show":
            cv2.imshow(title, arguments[0])
            key = cv2.waitKey(arguments[1])
            reply = chr(key & 255) if key > 0 else ""
            if cv2.getWindowProperty(title, cv2.WND_PROP_VISIBLE) == 0:
                reply = CLOSED
        pickle.dump(reply, replies)


if __name__ == "__main__":
    _serve(sys.argv[1])
