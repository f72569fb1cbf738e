"""Detecting in video: search only where it can pay, and carry objects from frame to frame."""

import math

import numpy as np

from livedet.arrays import Bytes
from livedet.boxes import clipped
from livedet.detection.detections import Detections
from livedet.detection.detector import Detector
from livedet.detection.masks import SIDE
from livedet.detection.observations import Observation, Search
from livedet.features.pyramid import Pyramid
from livedet.io.frames import Frame
from livedet.tracking.carrying import Carrier
from livedet.tracking.change import is_cut, thumbnail
from livedet.tracking.schedule import Schedule, seeking
from livedet.tracking.settings import USUAL_PERIOD, TrackerSettings
from livedet.tracking.track import State
from livedet.tracking.tracks import Tracks

SMALL = 0.6  # of the usual scan's smallest size: it seldom finds an object under this


class Tracker:
    """Call it on each frame of one video, in order. One tracker serves one thread."""

    def __init__(
        self, detector: Detector | None = None, *, settings: TrackerSettings | None = None
    ) -> None:
        self.detector = detector or Detector()
        self.settings = settings or TrackerSettings()
        self.reset()

    def reset(self) -> None:
        """Forget everything, as before the first frame."""
        self._tracks = Tracks(self.detector.model.modes.label, self.settings)
        self._time = 0.0
        self.scene = 0  # it rises at each cut
        self._frame_size = (-1, -1)  # like no frame's, so that the first one starts a scene
        self._thumbnail: Bytes
        self._schedule: Schedule
        self._carrier = Carrier(self.settings)

    def __call__(self, frame: Frame, time: float | None = None) -> Detections:
        """`time` is in seconds; give it where frames are dropped, or are not 30 a second."""
        return self.describe(self.step(frame, time), self._frame_size)

    def step(self, frame: Frame, time: float | None = None) -> list[State]:
        """The tracks to show in this frame."""
        if time is not None and not math.isfinite(time):
            raise ValueError(f"a frame's time must be a number of seconds, not {time}")
        pyramid = self.detector.pyramid(frame)
        elapsed = self._advance_clock(time)
        if self._follow_scene(thumbnail(pyramid), (pyramid.width, pyramid.height), elapsed):
            elapsed = USUAL_PERIOD
        search = self._schedule.search(self._thumbnail, self._tracks, elapsed)
        seen = self._observe(pyramid, search, elapsed)
        self._tracks.update(seen, elapsed, alone=not search.repeated)
        self._carrier.remember(pyramid, self._tracks.alive)
        shown = self._tracks.report(self._frame_size, self.detector.max_detections)
        return [track.state() for track in shown]

    def describe(self, shown: list[State], frame_size: tuple[int, int]) -> Detections:
        boxes = np.array([track.box for track in shown], np.float32).reshape(-1, 4)
        log_odds = np.array([track.log_odds for track in shown], np.float32)
        keypoints = np.array([track.keypoints for track in shown], np.float32)
        return Detections.of_modes(
            self.detector.model,
            self.detector.calibration,
            self.detector.skeleton,
            boxes=clipped(boxes, *frame_size),
            margin=self.detector.calibration.margins_at(log_odds),
            mode=np.array([track.mode for track in shown], np.intp),
            shape=np.array([track.shape for track in shown], np.intp),
            masks=np.array([track.mask for track in shown], np.uint8).reshape(-1, SIDE, SIDE),
            keypoints=keypoints.reshape(len(shown), len(self.detector.skeleton), 3),
            track_id=np.array([track.id for track in shown], np.intp),
            frame_size=frame_size,
        )

    def _observe(self, pyramid: Pyramid, search: Search, elapsed: float) -> list[Observation]:
        """What can be carried is, and the detector looks for the rest."""
        tracks = self._tracks.sought()
        # Only keypoints tell a neighbour from a second window on an object that is carried.
        may_carry = search.repeated and (len(self.detector.skeleton) > 0 or not search.scans)
        carried = self._carrier.carry(pyramid, tracks if may_carry else [], elapsed)
        seen = list(carried.values())
        sought = [track for track in tracks if track not in carried]
        if not (sought or search.scans):
            return seen
        known = np.array([one.box for one in seen], np.float32).reshape(-1, 4)
        search = seeking(search, sought, elapsed)._replace(known=known)
        return seen + self.detector.observe(pyramid, search).rows()

    def _advance_clock(self, time: float | None) -> float:
        """Returns the seconds since the last frame."""
        before = self._time
        self._time = before + USUAL_PERIOD if time is None else time
        return self._time - before

    def _follow_scene(self, small: Bytes, frame_size: tuple[int, int], elapsed: float) -> bool:
        """Whether a scene starts: at a cut, another size, or time that runs backward."""
        starts = frame_size != self._frame_size or elapsed < 0 or is_cut(self._thumbnail, small)
        if starts:
            usual = SMALL * self.detector.coverage(frame_size).smallest
            self.scene += 1
            self._tracks.start_scene(usual)
            self._schedule = Schedule(self.settings, frame_size, usual)
        self._frame_size = frame_size
        self._thumbnail = small
        return starts
