"""Where to look in each frame of a video: only where it can pay."""

import math

import cv2

from livedet.arrays import Bytes
from livedet.boxes import NO_BOXES, Boxes
from livedet.detection.observations import Search
from livedet.tracking.change import changed_area, changed_pixels, part_round
from livedet.tracking.settings import ROUNDING, TrackerSettings
from livedet.tracking.small import SmallSearch
from livedet.tracking.tracks import Tracks


class Schedule:
    """For one scene: a full scan now and then, and between them only what moves or has changed."""

    def __init__(
        self, settings: TrackerSettings, frame_size: tuple[int, int], usual: float
    ) -> None:
        """The usual scan finds objects from `usual` pixels up."""
        self._settings = settings
        self._frame_size = frame_size
        self._small = SmallSearch(settings, frame_size, usual)
        self._since_full_scan = math.inf
        self._since_scan = math.inf
        self._scanned: Bytes  # the thumbnail at the last scan for new objects
        self._last: Bytes  # and in the last frame

    def search(self, thumbnail: Bytes, tracks: Tracks, elapsed: float) -> Search:
        """Call it once for each frame."""
        settings = self._settings
        alone = elapsed >= settings.sparse or self._since_scan == math.inf
        self._since_full_scan += elapsed
        self._since_scan += elapsed
        everywhere = alone or self._since_full_scan >= settings.full_scan_every - ROUNDING
        due = everywhere or self._since_scan >= settings.change_scan_every or tracks.lost_one
        due = due or self._is_sudden(thumbnail, tracks)
        self._last = thumbnail
        areas: Boxes = NO_BOXES
        if everywhere:
            self._since_full_scan = 0
        elif due:
            areas = changed_area(self._scanned, thumbnail, self._frame_size)
        if due:
            self._since_scan = 0
            self._scanned = thumbnail
        expected = tracks.predict(elapsed)
        return Search(
            everywhere=everywhere,
            areas=areas,
            small_areas=self._small.areas(thumbnail, tracks.alive, elapsed, due),
            expected=expected,
            keypoints=tracks.predict_keypoints(elapsed),
            near=expected[[not track.settled for track in tracks.alive]],
            least_evidence=settings.continue_above if tracks.alive else settings.start_above,
            least_new_evidence=settings.start_above,
            repeated=not alone,
        )

    def _is_sudden(self, thumbnail: Bytes, tracks: Tracks) -> bool:
        """Whether something has turned up away from the tracks, in a view that is mostly still."""
        settings = self._settings
        changed = changed_pixels(self._last, thumbnail, settings.sudden_change)
        for track in tracks.alive:
            reach = settings.sudden_beyond * track.size
            changed[part_round(track.centre, reach, self._frame_size)] = 0
        least, most = settings.sudden_shares
        return least <= cv2.countNonZero(changed) / changed.size <= most
