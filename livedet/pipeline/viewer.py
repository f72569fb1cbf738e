"""The live view: its keys, its mirror, and its frame rate and latency."""

import itertools
import time
from pathlib import Path

import cv2

from livedet.detection.detections import Detections
from livedet.detection.detector import Detector
from livedet.drawing.annotate import caption, draw
from livedet.io.frames import Frame
from livedet.io.pictures import write_picture
from livedet.io.video.source import Shot, Source
from livedet.io.video.window import CLOSED, Window

KEYS = "q quit | space pause | m masks | l labels | + - threshold | s snapshot"
STEP = 0.05  # of the threshold
NOTICE = 4.0  # seconds for which a message shows


class Viewer:
    def __init__(
        self, window: Window, detector: Detector, source: Source, hold: bool = False
    ) -> None:
        """With `hold` it starts paused, as suits a single picture."""
        self._window = window
        self._detector = detector
        self._source = source
        self._masks = self._labels = True
        self._paused = hold
        self._notice = (KEYS, time.monotonic())
        self._shown: tuple[float, float] | None = None  # when the last shot was due, and its time
        self._period = float(1 / source.rate)

    def show(self, shot: Shot, found: Detections, began: float) -> bool:
        """False once the user has quit. A file plays at its own pace.

        `began` is when work on the shot began, by `time.monotonic`.
        """
        latency = time.monotonic() - (shot.arrived or began)
        key = ""
        self._keep_pace(shot)
        while key not in ("q", CLOSED) and not self._source.stop.is_set():
            picture = self._annotate(shot.picture, found)
            clean = picture.copy()
            status = f"{1 / self._period:.0f} fps | {1000 * latency:.0f} ms"
            caption(picture, status + f" | {self._source.dropped} dropped" * self._source.live)
            if self._paused or time.monotonic() - self._notice[1] < NOTICE:
                caption(picture, self._notice[0], bottom=True)
            key = self._window.show(picture, 0.05 * self._paused).lower()
            self._obey(key, clean)
            if not self._paused:
                break
        return key not in ("q", CLOSED)

    def _keep_pace(self, shot: Shot) -> None:
        now = due = time.monotonic()
        if self._shown:
            if not self._source.live:
                due = max(self._shown[0] + min(shot.time - self._shown[1], 1), now)
                time.sleep(due - now)
            self._period += 0.1 * (min(due - self._shown[0], 1) - self._period)
        self._shown = due, shot.time

    def _annotate(self, picture: Frame, found: Detections) -> Frame:
        if self._source.selfie:
            picture = cv2.flip(picture, 1)
            found = found.mirrored()
        return draw(picture.copy(), found, masks=self._masks, labels=self._labels)

    def _obey(self, key: str, picture: Frame) -> None:
        self._paused ^= key in (" ", "p")
        self._masks ^= key == "m"
        self._labels ^= key == "l"
        if key in ("+", "=", "-"):
            moved = self._detector.threshold + (-STEP if key == "-" else STEP)
            self._detector.threshold = min(max(moved, STEP), 1 - STEP / 5)
            self._notice = f"threshold {self._detector.threshold:.2f}", time.monotonic()
        elif key == "s":
            self._notice = _snapshot(picture), time.monotonic()
        elif key and key not in "ml":
            self._notice = KEYS, time.monotonic()


def _snapshot(picture: Frame) -> str:
    names = (Path(f"livedet-snapshot-{number}.png") for number in itertools.count(1))
    path = next(name for name in names if not name.exists())
    try:
        write_picture(picture, path)
    except OSError as error:
        return f"no snapshot: {error.strerror}"
    return f"saved {path}"
