"""Detecting in video: search only where it can pay, and carry objects from frame to frame."""

import math

import numpy as np

from livedet.arrays import Bytes
from livedet.boxes import clipped
from livedet.detection.detections import Detections
from livedet.detection.detector import Detector
from livedet.detection.masks import SIDE
from livedet.io.frames import Frame
from livedet.tracking.change import is_cut, thumbnail
from livedet.tracking.schedule import Schedule
from livedet.tracking.settings import RATE, TrackerSettings
from livedet.tracking.tracks import Tracks


class Tracker:
    """Call it on each frame of one video, in order. One tracker serves one thread."""

    def __init__(
        self, detector: Detector | None = None, *, settings: TrackerSettings | None = None
    ) -> None:
        self.detector = detector or Detector()
        self._settings = settings or TrackerSettings()
        self.reset()

    def reset(self) -> None:
        """Forget everything, as before the first frame."""
        self._tracks = Tracks(self.detector.model.modes.label, self._settings)
        self._time = 0.0
        self._frame_size = (-1, -1)  # like no frame's, so that the first one starts a scene
        self._thumbnail: Bytes
        self._schedule: Schedule

    def __call__(self, frame: Frame, time: float | None = None) -> Detections:
        """`time` is in seconds; give it where frames are dropped or unevenly spaced."""
        if time is not None and not math.isfinite(time):
            raise ValueError(f"a frame's time must be a number of seconds, not {time}")
        pyramid = self.detector.pyramid(frame)
        elapsed = self._advance_clock(time)
        self._follow_scene(thumbnail(pyramid), (pyramid.width, pyramid.height), elapsed)
        search = self._schedule.search(self._thumbnail, self._tracks, elapsed)
        observations = self.detector.observe(pyramid, search)
        self._tracks.update(observations.rows(), elapsed)
        return self._report()

    def _advance_clock(self, time: float | None) -> float:
        """Returns the steps since the last frame."""
        before = self._time
        self._time = before + 1 / RATE if time is None else time
        return (self._time - before) * RATE

    def _follow_scene(self, small: Bytes, frame_size: tuple[int, int], elapsed: float) -> None:
        """A cut, another size, or time that runs backward ends every track."""
        if frame_size != self._frame_size or elapsed < 0 or is_cut(self._thumbnail, small):
            self._tracks.end_all()
            self._schedule = Schedule(self._settings, frame_size)
        self._frame_size = frame_size
        self._thumbnail = small

    def _report(self) -> Detections:
        shown = self._tracks.report(self._frame_size, self.detector.max_detections)
        boxes = np.array([track.box for track in shown], np.float32).reshape(-1, 4)
        log_odds = np.array([track.log_odds for track in shown], np.float32)
        keypoints = np.array([track.keypoints for track in shown], np.float32)
        return Detections.of_modes(
            self.detector.model.modes,
            self.detector.calibration,
            self.detector.skeleton,
            boxes=clipped(boxes, *self._frame_size),
            margin=self.detector.calibration.margins_at(log_odds),
            mode=np.array([track.mode for track in shown], np.intp),
            masks=np.array([track.mask for track in shown], np.uint8).reshape(-1, SIDE, SIDE),
            keypoints=keypoints.reshape(len(shown), len(self.detector.skeleton), 3),
            track_id=np.array([track.id for track in shown], np.intp),
            frame_size=self._frame_size,
        )
