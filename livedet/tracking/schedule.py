"""Where to look in each frame of a video: only where it can pay."""

import math

import cv2

from livedet.arrays import Bytes
from livedet.boxes import NO_BOXES, Boxes
from livedet.detection.observations import Search
from livedet.tracking.change import CHANGED, area_of, changed_pixels, part_round
from livedet.tracking.settings import ROUNDING, TrackerSettings
from livedet.tracking.small import SmallSearch
from livedet.tracking.tracks import Tracks, predict, predict_keypoints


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
        busy = any(track.shown for track in tracks.alive)
        interval = settings.busy_scan_every if busy else settings.change_scan_every
        due = everywhere or self._since_scan >= interval or tracks.lost_one
        areas: Boxes = NO_BOXES
        if everywhere:
            self._since_full_scan = 0
        elif due:
            by = settings.busy_change if busy else CHANGED
            areas = area_of(
                self._unexplained(self._scanned, thumbnail, by, tracks), self._frame_size
            )
        else:
            areas = self._sudden_area(thumbnail, tracks)
        if due:
            self._since_scan = 0
            self._scanned = thumbnail
        self._last = thumbnail
        sought = tracks.sought()
        expected = predict(sought, elapsed)
        return Search(
            everywhere=everywhere,
            areas=areas,
            small_areas=self._small.areas(thumbnail, tracks.alive, elapsed, due),
            expected=expected,
            keypoints=predict_keypoints(sought, elapsed),
            near=expected[[not track.settled for track in sought]],
            least_evidence=settings.continue_above if tracks.alive else settings.start_above,
            least_new_evidence=settings.start_above,
            repeated=not alone,
        )

    def _unexplained(self, before: Bytes, after: Bytes, by: int, tracks: Tracks) -> Bytes:
        """The pixels that have changed, but for those on a clear track."""
        changed = changed_pixels(before, after, by)
        for track in filter(lambda track: track.clear, tracks.alive):
            reach = self._settings.own_change * track.size
            changed[part_round(track.centre, reach, self._frame_size)] = 0
        return changed

    def _sudden_area(self, thumbnail: Bytes, tracks: Tracks) -> Boxes:
        """Where something has turned up since the last frame, in a view that is mostly still."""
        changed = self._unexplained(self._last, thumbnail, self._settings.sudden_change, tracks)
        least, most = self._settings.sudden_shares
        if least <= cv2.countNonZero(changed) / changed.size <= most:
            return area_of(changed, self._frame_size)
        return NO_BOXES
