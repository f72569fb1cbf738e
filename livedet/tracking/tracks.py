"""All of a video's tracks: starting, continuing, showing and ending them."""

import numpy as np

from livedet.arrays import Strings
from livedet.boxes import Boxes, inside, sizes
from livedet.detection.observations import Observation
from livedet.tracking.association import match, touching
from livedet.tracking.settings import TrackerSettings
from livedet.tracking.track import Track


class Tracks:
    """It takes observations, and knows nothing of what made them."""

    def __init__(self, labels: Strings, settings: TrackerSettings) -> None:
        """`labels` has each mode's label."""
        self._labels = labels
        self._settings = settings
        self._last_id = 0
        self.alive: list[Track] = []
        self.lost_one = False  # a shown track went unseen in the last frame

    def end_all(self) -> None:
        """Their ids are not used again."""
        self.alive = []

    def predict(self, elapsed: float) -> Boxes:
        """Where each of the living should be."""
        boxes = [track.predict(elapsed) for track in self.alive]
        return np.array(boxes, np.float32).reshape(-1, 4)

    def update(self, seen: list[Observation], elapsed: float) -> None:
        expected = self.predict(elapsed)
        pairs = match(self.alive, expected, seen)
        crowded = touching(expected, self._settings.touching)
        self.lost_one = False
        for i, track in enumerate(self.alive):
            if i in pairs:
                track.update(seen[pairs[i]], elapsed, crowded[i])
            else:
                self.lost_one |= track.shown and not track.age
                hidden = [inside(expected[i], seen[j].box) for j in pairs.values()]
                occluded = any(share > self._settings.occluded_inside for share in hidden)
                track.coast(elapsed, occluded)
        self.alive = [track for track in self.alive if track.worth_keeping]
        for j, observation in enumerate(seen):
            if j not in pairs.values() and self._starts_a_track(observation):
                self.alive.append(Track(observation, self._labels, self._settings))
        for track in self.alive:
            track.decide()

    def report(self, frame_size: tuple[int, int], most: int) -> list[Track]:
        """Those to show, surest first. A track gets its id when it is first among them."""
        frame = np.array([0, 0, *frame_size])
        visible = [
            track
            for track in self.alive
            if track.shown
            and (not track.age or inside(track.box, frame) > self._settings.coast_inside)
        ]
        reported = sorted(visible, key=lambda track: -track.log_odds)[:most]
        for track in reported:
            if track.tentative:
                self._last_id += 1
                track.id = self._last_id
        return reported

    def _starts_a_track(self, seen: Observation) -> bool:
        """Not if it lies mostly on a shown object of like size, and so is a part of that."""
        if seen.evidence <= self._settings.start_above:
            return False
        largest = 2 * sizes(seen.box)
        alike = (track for track in self.alive if track.shown and track.size < largest)
        return not any(inside(seen.box, track.box) > self._settings.part_inside for track in alike)
