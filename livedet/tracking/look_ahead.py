"""Tracking in a file, where what comes next can mend what came before."""

import collections
import itertools
from dataclasses import dataclass

import numpy as np

from livedet.boxes import best_iou, iou
from livedet.detection.detections import Detections
from livedet.detection.observations import Search
from livedet.detection.shapes import best_shapes
from livedet.io.frames import Frame, size_of
from livedet.tracking.settings import ROUNDING, USUAL_PERIOD
from livedet.tracking.track import State
from livedet.tracking.tracker import Tracker

SAME = 0.2  # the least IoU between an object and itself a frame later
TAKEN = 0.5  # an object with this IoU with another track is that one
FORGET_AFTER = 10.0  # seconds for which a track that is not reported keeps its number


@dataclass
class _Held:
    frame: Frame
    time: float
    period: float  # until the next frame; for the newest, since the one before
    scene: int
    opens: bool  # it is the first of its scene
    seen: set[int]  # the ids that the tracker saw here, going forward
    states: dict[int, State]  # by id


def _between(before: State, after: State, share: float) -> State:
    nearer = before if share < 0.5 else after
    return nearer._replace(
        box=before.box + share * (after.box - before.box),
        keypoints=before.keypoints + share * (after.keypoints - before.keypoints),
        log_odds=min(before.log_odds, after.log_odds),
    )


class LookAhead:
    """It holds each frame for a while. Then a track is reported from its first frame, its short
    gaps are filled, and it is left out if it is brief.
    """

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._settings = tracker.settings
        self._held: collections.deque[_Held] = collections.deque()
        self._numbers: dict[int, tuple[int, float]] = {}  # by id: as reported, and when last
        self._next_number = itertools.count(1)

    def push(self, frame: Frame, time: float) -> list[Detections]:
        """Those of the oldest frames that are now ready. Until then, a frame must not change."""
        period = USUAL_PERIOD
        if self._held:
            last = self._held[-1]
            period = time - last.time
            last.period = period
        states = {state.id: state for state in self._tracker.step(frame, time) if state.seen}
        earlier = [held for held in reversed(self._held) if held.scene == self._tracker.scene]
        for state in states.values():
            self._join_up(state, time, earlier)
        scene = self._tracker.scene
        self._held.append(_Held(frame, time, period, scene, not earlier, set(states), states))
        ready = []
        while self._is_ready():
            ready.append(self._release())
        return ready

    def flush(self) -> list[Detections]:
        """Those of every frame that is still held."""
        return [self._release() for _ in range(len(self._held))]

    def _is_ready(self) -> bool:
        waited = self._held[-1].time - self._held[0].time
        return waited >= self._settings.look_ahead or len(self._held) > self._settings.most_held

    def _join_up(self, state: State, time: float, earlier: list[_Held]) -> None:
        """Fill the gap since it was last seen, or else follow it back. `earlier` runs backward."""
        if not earlier or earlier[0].time <= time - self._settings.sparse:
            return
        for gap, last in enumerate(earlier):
            if state.id in last.states:
                for held in earlier[:gap]:
                    share = (held.time - last.time) / max(time - last.time, ROUNDING)
                    held.states[state.id] = _between(last.states[state.id], state, share)
                return
        for held in earlier:
            found = self._find_in(held, state)
            if found is None:
                return
            held.states[state.id] = state = found

    def _find_in(self, held: _Held, state: State) -> State | None:
        detector = self._tracker.detector
        search = Search(
            everywhere=False,
            expected=state.box[None],
            keypoints=state.keypoints[None],
            near=state.box[None],
            least_evidence=self._settings.trace_above,
            least_new_evidence=self._settings.trace_above,
            repeated=True,
        )
        found = detector.observe(detector.pyramid(held.frame), search)
        others = np.array([other.box for other in held.states.values()]).reshape(-1, 4)
        overlaps = iou(found.boxes, state.box) * (best_iou(found.boxes, others) < TAKEN)
        if overlaps.max(initial=0) < SAME:
            return None
        seen = found.rows()[overlaps.argmax()]
        return state._replace(
            box=seen.box,
            log_odds=seen.log_odds,
            mode=int(seen.mode_scores.argmax()),
            shape=int(best_shapes(seen.shape_scores[None])[0]),
            mask=seen.mask,
            keypoints=seen.keypoints,
        )

    def _lasts(self, track: int) -> bool:
        """Whether it is seen for long enough, or else in all of a scene that is shorter."""
        first = self._held[0]
        scene = [held for held in self._held if held.scene == first.scene]
        seen = [held.period for held in scene if track in held.seen]
        throughout = first.opens and len(seen) == len(scene)
        return throughout or sum(seen) >= self._settings.briefest - ROUNDING

    def _release(self) -> Detections:
        held = self._held[0]
        shown = []
        for track, state in held.states.items():
            if track in self._numbers:
                number, _ = self._numbers[track]
            elif self._lasts(track):
                number = next(self._next_number)
            else:
                continue
            self._numbers[track] = number, held.time
            shown.append(state._replace(id=number))
        since = held.time - FORGET_AFTER
        self._numbers = {track: kept for track, kept in self._numbers.items() if kept[1] > since}
        self._held.popleft()
        shown.sort(key=lambda state: -state.log_odds)
        most = self._tracker.detector.max_detections
        return self._tracker.describe(shown[:most], size_of(held.frame))
