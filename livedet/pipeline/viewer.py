"""The live view: its keys, its mirror, and its frame rate and latency."""

import itertools
import time
from pathlib import Path
from typing import NamedTuple

import cv2

from livedet.detection.detections import Detections
from livedet.detection.detector import Detector
from livedet.drawing.annotate import caption, draw
from livedet.io.frames import Frame
from livedet.io.pictures import write_picture
from livedet.io.video.source import Shot, Source
from livedet.io.video.window import CLOSED, Window

KEYS = "q quit | space pause | m masks | k keypoints | l labels | + - threshold | s snapshot"
QUIT_KEYS = ("q", CLOSED)
THRESHOLD_STEP = 0.05
HIGHEST_THRESHOLD = 0.99  # at 1 nothing would be found
NOTICE_SECONDS = 4.0  # for which a message shows
PAUSED_POLL = 0.05  # seconds between redraws while paused
LONGEST_PERIOD = 1.0  # seconds; a longer gap between frames is cut to this
RATE_SMOOTHING = 0.1  # the newest frame's weight in the frame rate that is shown


class _Shown(NamedTuple):
    due: float  # by `time.monotonic`
    time: float  # on the source's clock


class Viewer:
    def __init__(
        self, window: Window, detector: Detector, source: Source, hold: bool = False
    ) -> None:
        """With `hold` it starts paused, as suits a single picture."""
        self._window = window
        self._detector = detector
        self._source = source
        self._masks = True
        self._labels = True
        self._keypoints = True
        self._paused = hold
        self._last: _Shown | None = None
        self._period = float(1 / source.rate)  # seconds between frames, smoothed
        self._notify(KEYS)

    def show(self, shot: Shot, found: Detections, began: float) -> bool:
        """False once the user has quit. A file plays at its own pace.

        `began` is when work on the shot began, by `time.monotonic`.
        """
        latency = time.monotonic() - (shot.arrived or began)
        self._keep_pace(shot)
        while not self._source.stop.is_set():
            picture = self._annotate(shot.picture, found)
            uncaptioned = picture.copy()
            self._add_captions(picture, latency)
            key = self._window.show(picture, PAUSED_POLL if self._paused else 0).lower()
            if key in QUIT_KEYS:
                return False
            self._handle_key(key, uncaptioned)
            if not self._paused:
                break
        return True

    def _keep_pace(self, shot: Shot) -> None:
        now = time.monotonic()
        due = now
        if self._last:
            if not self._source.live:
                gap = min(shot.time - self._last.time, LONGEST_PERIOD)
                due = max(self._last.due + gap, now)
                time.sleep(due - now)
            period = min(due - self._last.due, LONGEST_PERIOD)
            self._period += RATE_SMOOTHING * (period - self._period)
        self._last = _Shown(due, shot.time)

    def _annotate(self, picture: Frame, found: Detections) -> Frame:
        if self._source.selfie:
            picture = cv2.flip(picture, 1)
            found = found.mirrored()
        return draw(
            picture.copy(), found, masks=self._masks, labels=self._labels, keypoints=self._keypoints
        )

    def _add_captions(self, picture: Frame, latency: float) -> None:
        status = f"{1 / self._period:.0f} fps | {1000 * latency:.0f} ms"
        if self._source.live:
            status += f" | {self._source.dropped} dropped"
        caption(picture, status)
        if self._paused or time.monotonic() - self._notified_at < NOTICE_SECONDS:
            caption(picture, self._notice, bottom=True)

    def _handle_key(self, key: str, picture: Frame) -> None:
        if key in (" ", "p"):
            self._paused = not self._paused
            self._notify(KEYS)
        elif key == "m":
            self._masks = not self._masks
        elif key == "k":
            self._keypoints = not self._keypoints
        elif key == "l":
            self._labels = not self._labels
        elif key in ("+", "="):
            self._move_threshold(THRESHOLD_STEP)
        elif key == "-":
            self._move_threshold(-THRESHOLD_STEP)
        elif key == "s":
            self._notify(_snapshot(picture))
        elif key:
            self._notify(KEYS)

    def _move_threshold(self, step: float) -> None:
        moved = self._detector.threshold + step
        self._detector.threshold = min(max(moved, THRESHOLD_STEP), HIGHEST_THRESHOLD)
        self._notify(f"threshold {self._detector.threshold:.2f}")

    def _notify(self, notice: str) -> None:
        self._notice = notice
        self._notified_at = time.monotonic()


def _snapshot(picture: Frame) -> str:
    """Save it under the first free name, and return what to tell the user."""
    names = (Path(f"livedet-snapshot-{number}.png") for number in itertools.count(1))
    path = next(name for name in names if not name.exists())
    try:
        write_picture(picture, path)
    except OSError as error:
        return f"no snapshot: {error.strerror}"
    return f"saved {path}"
