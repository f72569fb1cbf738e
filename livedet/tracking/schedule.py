"""Where to look in each frame of a video: only where it can pay."""

import math

import cv2

from livedet.arrays import Bytes
from livedet.boxes import NO_BOXES, Boxes
from livedet.detection.observations import Search
from livedet.tracking.change import CHANGED, area_of, changed_pixels, part_round
from livedet.tracking.settings import ROUNDING, TrackerSettings
from livedet.tracking.small import SmallSearch
from livedet.tracking.track import Track
from livedet.tracking.tracks import Tracks, predict, predict_keypoints


def seeking(search: Search, tracks: list[Track], elapsed: float) -> Search:
    """The search, for these tracks too."""
    expected = predict(tracks, elapsed)
    return search._replace(
        expected=expected,
        keypoints=predict_keypoints(tracks, elapsed),
        near=expected[[not track.settled for track in tracks]],
    )


class Schedule:
    """For one scene: a full scan now and then, and between them only what moves or has changed."""

    def __init__(
        self, settings: TrackerSettings, frame_size: tuple[int, int], usual: float
    ) -> None:
        """The usual scan finds objects from `usual` pixels up."""
        self._settings = settings
        self._frame_size = frame_size
        self._usual = usual
        self._small = SmallSearch(settings, frame_size, usual)
        self._since_full_scan = math.inf
        self._since_scan = math.inf
        self._since_clear = math.inf  # since a clear object was shown,
        self._least_size = 0.0  # and the smallest track's size then
        self._scanned: Bytes  # the thumbnail at the last scan for new objects
        self._last: Bytes  # and in the last frame

    def search(self, thumbnail: Bytes, tracks: Tracks, elapsed: float) -> Search:
        """For new objects. Call it once for each frame."""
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
            areas = self._changed_area(thumbnail, tracks.alive, busy)
        else:
            areas = self._sudden_area(thumbnail, tracks.alive)
        if due:
            self._since_scan = 0
            self._scanned = thumbnail
        self._last = thumbnail
        size = self._recent_size(tracks.alive, elapsed)
        ration = settings.busy_ration if busy or size > self._usual else settings.idle_ration
        return Search(
            everywhere=everywhere,
            areas=areas,
            least_size=settings.least_share * size,
            small_areas=self._small.areas(thumbnail, tracks.alive, elapsed, due, ration),
            least_evidence=settings.continue_above if tracks.alive else settings.start_above,
            least_new_evidence=settings.start_above,
            repeated=not alone,
        )

    def _recent_size(self, tracks: list[Track], elapsed: float) -> float:
        """Of the smallest track when a clear one was last shown, or 0 if that is long ago."""
        self._since_clear += elapsed
        if any(track.shown and track.clear for track in tracks):
            self._since_clear = 0
            known = (track for track in tracks if track.shown or not track.tentative)
            self._least_size = min(track.size for track in known)
        return self._least_size if self._since_clear < self._settings.size_memory else 0

    def _unexplained(self, before: Bytes, after: Bytes, by: int, tracks: list[Track]) -> Bytes:
        """The pixels that have changed, but for those on these tracks."""
        changed = changed_pixels(before, after, by)
        for track in tracks:
            reach = self._settings.own_change * track.size
            changed[part_round(track.centre, reach, self._frame_size)] = 0
        return changed

    def _changed_area(self, thumbnail: Bytes, tracks: list[Track], busy: bool) -> Boxes:
        """Where the picture has changed since the last scan, away from the clear tracks."""
        by = self._settings.busy_change if busy else CHANGED
        clear = [track for track in tracks if track.clear]
        return area_of(self._unexplained(self._scanned, thumbnail, by, clear), self._frame_size)

    def _sudden_area(self, thumbnail: Bytes, tracks: list[Track]) -> Boxes:
        """Where something has turned up since the last frame, in a view that is mostly still."""
        seen = [track for track in tracks if not track.age]
        changed = self._unexplained(self._last, thumbnail, self._settings.sudden_change, seen)
        least, most = self._settings.sudden_shares
        if least <= cv2.countNonZero(changed) / changed.size <= most:
            return area_of(changed, self._frame_size)
        return NO_BOXES
