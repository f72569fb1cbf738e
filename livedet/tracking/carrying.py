"""Sparing the detector: an object that has only shifted keeps its last observation, moved along."""

from typing import NamedTuple

from livedet.arrays import Floats
from livedet.detection.observations import Observation
from livedet.features.pyramid import Pyramid
from livedet.tracking.flow import align, cut_template
from livedet.tracking.settings import TrackerSettings
from livedet.tracking.track import Track


class _Sight(NamedTuple):
    """A track as the detector last saw it."""

    seen: Observation
    template: Floats
    shift: complex = 0j  # since then, in pixels
    age: float = 0.0


class Carrier:
    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self._sights: dict[Track, _Sight] = {}

    def carry(
        self, pyramid: Pyramid, tracks: list[Track], elapsed: float
    ) -> dict[Track, Observation]:
        """Those of the tracks that need no look in this frame, and where each now is."""
        aligned = {}
        for track in tracks:
            sight = self._sights.get(track)
            if sight and (sight := self._align(pyramid, sight, track.step(elapsed), elapsed)):
                aligned[track] = sight
        self._sights = self._clear_of_others(aligned, tracks)
        return {track: sight.seen.moved(sight.shift) for track, sight in self._sights.items()}

    def remember(self, pyramid: Pyramid, tracks: list[Track]) -> None:
        """Call it after each frame, with the tracks that are alive."""
        for track in tracks:
            as_expected = not track.age and track.surprise < self._settings.carry_surprise
            if as_expected and track not in self._sights:
                seen = track.last_seen
                self._sights[track] = _Sight(seen, cut_template(pyramid, seen.box))

    def _align(
        self, pyramid: Pyramid, sight: _Sight, step: complex, elapsed: float
    ) -> _Sight | None:
        age = sight.age + elapsed
        if age > self._settings.carry_for:
            return None
        seen = sight.seen
        found = align(pyramid, sight.template, seen.box, seen.mask, sight.shift + step)
        if found.residual > self._settings.carry_residual:
            return None
        return sight._replace(shift=complex(found.across, found.down), age=age)

    def _clear_of_others(
        self, aligned: dict[Track, _Sight], tracks: list[Track]
    ) -> dict[Track, _Sight]:
        """The search for a track that is not carried could end on its neighbour."""
        clear = dict(aligned)
        sought = [track for track in tracks if track not in clear]
        reach = self._settings.carry_clearance
        while sought:
            place = sought.pop().centre
            near = [track for track in clear if abs(track.centre - place) <= reach * track.size]
            for track in near:
                del clear[track]
            sought += near
        return clear
