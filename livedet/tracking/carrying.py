"""Sparing the detector: an object that has only shifted keeps its last observation, moved along."""

from typing import NamedTuple

from livedet.arrays import Floats
from livedet.detection.observations import Observation
from livedet.features.pyramid import Pyramid
from livedet.tracking.flow import align, cut_template
from livedet.tracking.settings import TrackerSettings
from livedet.tracking.track import SHORTEST_STEP, Track


class _Anchor(NamedTuple):
    """A track as the detector last saw it."""

    seen: Observation
    template: Floats
    shift: complex = 0j  # since then, in pixels
    age: float = 0.0


class Carrier:
    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self._anchors: dict[Track, _Anchor] = {}

    def carry(
        self, pyramid: Pyramid, tracks: list[Track], elapsed: float
    ) -> dict[Track, Observation]:
        """Those of the tracks that need no look in this frame, and where each now is."""
        aligned = {}
        for track in tracks:
            anchor = self._anchors.get(track)
            if anchor and (anchor := self._align(pyramid, anchor, track.step(elapsed), elapsed)):
                aligned[track] = anchor
        self._anchors = self._clear_of_others(aligned, tracks)
        return {track: anchor.seen.moved(anchor.shift) for track, anchor in self._anchors.items()}

    def remember(self, pyramid: Pyramid, tracks: list[Track]) -> None:
        """Call it after each frame, with the tracks that are alive."""
        for track in tracks:
            if track not in self._anchors and self._is_dependable(track):
                # One look's noise, repeated, would pull a steady box all the way to it.
                seen = track.last_seen._replace(box=(track.last_seen.box + track.box) / 2)
                self._anchors[track] = _Anchor(seen, cut_template(pyramid, seen.box))

    def _is_dependable(self, track: Track) -> bool:
        """Carrying would make a blip last, and would hold on to a look that was askew."""
        lasting = track.seen_for >= self._settings.briefest
        return lasting and not track.age and track.surprise < self._settings.carry_surprise

    def _align(
        self, pyramid: Pyramid, anchor: _Anchor, step: complex, elapsed: float
    ) -> _Anchor | None:
        age = anchor.age + max(elapsed, SHORTEST_STEP)
        if age > self._settings.carry_for:
            return None
        seen = anchor.seen
        found = align(pyramid, anchor.template, seen.box, seen.mask, anchor.shift + step)
        if found.residual > self._settings.carry_residual:
            return None
        return anchor._replace(shift=complex(found.across, found.down), age=age)

    def _clear_of_others(
        self, aligned: dict[Track, _Anchor], tracks: list[Track]
    ) -> dict[Track, _Anchor]:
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
