"""All of a video's tracks: starting, continuing, showing and ending them."""

import numpy as np

from livedet.arrays import Strings
from livedet.boxes import Boxes, inside, sizes
from livedet.detection.alignment import NO_KEYPOINTS, Keypoints
from livedet.detection.observations import Observation
from livedet.tracking.association import match, touching
from livedet.tracking.settings import TrackerSettings
from livedet.tracking.track import Track


def predict(tracks: list[Track], elapsed: float) -> Boxes:
    return np.array([track.predict(elapsed) for track in tracks], np.float32).reshape(-1, 4)


def predict_keypoints(tracks: list[Track], elapsed: float) -> Keypoints:
    keypoints = [track.predict_keypoints(elapsed) for track in tracks]
    return np.array(keypoints) if keypoints else NO_KEYPOINTS


class Tracks:
    """It takes observations, and knows nothing of what made them."""

    def __init__(self, labels: Strings, settings: TrackerSettings) -> None:
        """`labels` has each mode's label."""
        self._labels = labels
        self._settings = settings
        self._last_id = 0
        self._small = 0.0
        self.alive: list[Track] = []
        self.lost_one = False  # a shown track went unseen in the last frame

    def start_scene(self, small: float) -> None:
        """End every track; their ids are not used again. Objects under `small` pixels are small."""
        self.alive = []
        self._small = small

    def sought(self) -> list[Track]:
        """Those that are worth looking for where they should be."""
        longest = self._settings.seek_for
        return [track for track in self.alive if track.age <= longest or track.occluder]

    def update(self, seen: list[Observation], elapsed: float, alone: bool = False) -> None:
        """A frame that stands `alone` is the first of its scene, or comes long after the last."""
        pairs = match(self.alive, seen, elapsed)
        crowded = touching(predict(self.alive, elapsed), self._settings.touching)
        glimpsed = {j for i, j in pairs.items() if crowded[i] and self._is_glimpse(seen[j])}
        taken = set(pairs.values())
        pairs = {i: j for i, j in pairs.items() if j not in glimpsed}
        for i, j in pairs.items():
            self.alive[i].update(seen[j], elapsed, crowded[i])
        found = [self.alive[i] for i in pairs]
        missed = [track for i, track in enumerate(self.alive) if i not in pairs]
        self.lost_one = any(track.shown and not track.age for track in missed)
        for track in missed:
            track.coast(elapsed, self._occluder(track, found, elapsed))
        self.alive = [track for track in self.alive if track.worth_keeping]
        unmatched = (one for j, one in enumerate(seen) if j not in taken)
        born = [
            Track(observation, self._labels, self._settings)
            for observation in unmatched
            if self._starts_a_track(observation, found)
        ]
        self.alive += born
        for track in self.alive:
            track.decide(alone, self._handicap(track) if track.tentative else 0)
        if any(track.shown for track in born):  # a missed object may have jumped there
            for track in missed:
                track.shown = False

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

    def _is_glimpse(self, seen: Observation) -> bool:
        """Beside another object, so faint a one is partly hidden, and its box is wrong."""
        return seen.evidence < self._settings.glimpse_below

    def _handicap(self, track: Track) -> float:
        """There are many small windows, so more of them are wrong."""
        if track.size >= self._small:
            return 0
        reach = 2 * self._settings.haunt_reach * track.size
        near = (other for other in self.alive if abs(other.centre - track.centre) < reach)
        vouched = any(
            other.trust > self._settings.proven and other.size < 2 * track.size for other in near
        )
        return 0 if vouched else self._settings.small_cost

    def _occluder(self, track: Track, found: list[Track], elapsed: float) -> Track | None:
        if track.occluder in found:
            return track.occluder
        box = track.predict(elapsed)
        covering = self._settings.occluded_inside
        return next((one for one in found if one.shown and inside(box, one.box) > covering), None)

    def _starts_a_track(self, seen: Observation, found: list[Track]) -> bool:
        """Not if it lies on a shown object of like size, and so is a part of that."""
        if seen.evidence <= self._settings.start_above:
            return False
        largest = 2 * sizes(seen.box)
        alike = (track for track in found if track.shown and track.size < largest)
        return not any(inside(seen.box, track.box) > self._settings.part_inside for track in alike)
