"""Where to look for objects too small for the usual scan, which is dear: a part at a time."""

import itertools

import cv2
import numpy as np

from livedet.arrays import Bytes, Numbers
from livedet.boxes import NO_BOXES, Boxes, areas
from livedet.tracking.change import CHANGED, THUMBNAIL, Part, changed_pixels, part_round
from livedet.tracking.settings import TrackerSettings
from livedet.tracking.track import Track

TILE = THUMBNAIL // 3  # the side of what is scanned at once, in a thumbnail's pixels
MARGIN = 1  # round what has moved, in the same pixels
TILES = [
    np.s_[top : top + TILE, left : left + TILE]
    for top, left in itertools.product(range(0, THUMBNAIL, TILE), repeat=2)
]


class SmallSearch:
    """For one scene. Motion adds up in each place until that is scanned, and the most goes first.

    Where a small object has been of late is a *haunt*, and is scanned whatever the ration.
    """

    def __init__(
        self, settings: TrackerSettings, frame_size: tuple[int, int], usual: float
    ) -> None:
        """The usual scan finds objects from `usual` pixels up."""
        self._settings = settings
        self._usual = usual
        self._frame_size = frame_size
        self._scale = np.array(frame_size * 2, np.float32) / THUMBNAIL
        self._motion = np.zeros((THUMBNAIL, THUMBNAIL), np.float32)
        self._haunted_until = np.zeros((THUMBNAIL, THUMBNAIL), np.float32)
        self._clock = 0.0
        self._last_haunt = 0.0
        self._savings = 1.0  # frame areas
        self._before: Bytes | None = None

    def areas(
        self, thumbnail: Bytes, tracks: list[Track], elapsed: float, due: bool, ration: float
    ) -> Boxes:
        """Call it once for each frame. While objects are followed, it looks only when `due`.

        `ration` is the frame areas a second that it may scan.
        """
        settings = self._settings
        self._clock += elapsed
        shown = [track for track in tracks if track.shown]
        self._savings = min(self._savings + ration * elapsed, settings.busy_savings if shown else 1)
        if self._before is None:
            self._before = thumbnail
        if shown and not due:
            return NO_BOXES
        self._motion += (
            changed_pixels(self._before, thumbnail, settings.busy_change if shown else CHANGED) > 0
        )
        self._before = thumbnail
        self._take_note(shown)
        chosen = self._haunts() if due else []
        return np.array([*chosen, *self._rationed()], np.float32).reshape(-1, 4) * self._scale

    def _take_note(self, shown: list[Track]) -> None:
        settings = self._settings
        for track in shown:
            if track.size < self._usual:
                self._last_haunt = self._clock + settings.haunt_for
                self._haunted_until[self._round(track, settings.haunt_reach)] = self._last_haunt
            else:
                self._motion[self._round(track, settings.own_motion)] = 0

    def _round(self, track: Track, reach: float) -> Part:
        return part_round(track.centre, (reach + 0.5) * track.size, self._frame_size)

    def _haunts(self) -> list[Boxes]:
        if self._clock >= self._last_haunt:
            return []
        haunted = (self._haunted_until > self._clock).view(np.uint8)
        _, _, statistics, _ = cv2.connectedComponentsWithStats(haunted)
        parts = [np.s_[y : y + down, x : x + across] for x, y, across, down, _ in statistics[1:]]
        return [self._take(part) for part in parts if self._motion[part].any()]

    def _rationed(self) -> list[Boxes]:
        chosen = []
        spent = 0.0
        while self._savings > 0 and spent < self._settings.most_at_once:
            count = THUMBNAIL // TILE
            motion: Numbers = self._motion.reshape(count, TILE, count, TILE).sum((1, 3))
            if motion.max() < self._settings.least_motion:
                break
            chosen.append(self._take(TILES[motion.argmax()]))
            cost = float(areas(chosen[-1])) / THUMBNAIL**2
            spent += cost
            self._savings -= cost
        return chosen

    def _take(self, part: Part) -> Boxes:
        """The box round what has moved in it, which is then forgotten."""
        rows, columns = part
        x, y, width, height = cv2.boundingRect((self._motion[part] > 0).view(np.uint8))
        self._motion[part] = 0
        left = columns.start + x
        top = rows.start + y
        return np.array([left, top, left + width, top + height]) + MARGIN * np.array([-1, -1, 1, 1])
