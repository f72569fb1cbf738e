"""Where to look in each frame of a video: only where it can pay."""

from livedet.arrays import Bytes
from livedet.boxes import NO_BOXES, Boxes
from livedet.detection.observations import Search
from livedet.tracking.change import changed_area
from livedet.tracking.settings import TrackerSettings
from livedet.tracking.tracks import Tracks


class Schedule:
    """For one scene: a full scan now and then, and between them only what moves or has changed."""

    def __init__(self, settings: TrackerSettings, frame_size: tuple[int, int]) -> None:
        self._settings = settings
        self._frame_size = frame_size
        self._frames = 0
        self._scanned: Bytes  # the thumbnail at the last scan for new objects

    def search(self, thumbnail: Bytes, tracks: Tracks, elapsed: float) -> Search:
        """Call it once for each frame."""
        settings = self._settings
        frame = 0 if elapsed > settings.full_scan_after else self._frames
        self._frames = frame + 1
        everywhere = frame % settings.full_scan_every == 0
        areas: Boxes = NO_BOXES
        if everywhere:
            self._scanned = thumbnail
        elif frame % settings.change_scan_every == 0 or tracks.lost_one:
            areas = changed_area(self._scanned, thumbnail, self._frame_size)
            self._scanned = thumbnail
        expected = tracks.predict(elapsed)
        return Search(
            everywhere=everywhere,
            areas=areas,
            near=expected[[not track.settled for track in tracks.alive]],
            expected=expected,
            least_evidence=settings.continue_above if tracks.alive else settings.start_above,
            least_new_evidence=settings.start_above,
            repeated=frame > 0,
        )
