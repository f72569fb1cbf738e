"""One object over time: where it is going, and what the frames so far say about it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from livedet.arrays import Bytes, Floats, Strings
from livedet.boxes import Boxes, inside
from livedet.detection.observations import Observation, moved_box, moved_keypoints
from livedet.tracking.choice import Choice
from livedet.tracking.settings import USUAL_PERIOD, TrackerSettings

TENTATIVE = -1  # the id of a track that has never been shown
SHORTEST_STEP = 0.007  # seconds; frames may share a timestamp


class State(NamedTuple):
    """A track in one frame."""

    id: int
    box: Boxes
    log_odds: float
    mode: int
    shape: int  # among the taught ones
    mask: Bytes
    keypoints: Floats
    seen: bool  # or clasped, and not merely expected


def _gain(lag: float, elapsed: float) -> float:
    """The weight of a new observation in an average."""
    return 1 - math.exp(-max(elapsed, SHORTEST_STEP) / lag)


def _gains(lags: tuple[float, float], elapsed: float) -> tuple[float, float]:
    at_rest, moving = lags
    return _gain(at_rest, elapsed), _gain(moving, elapsed)


def _paced_gain(lags: tuple[float, float], elapsed: float, pace: float) -> float:
    at_rest, moving = _gains(lags, elapsed)
    return at_rest + (moving - at_rest) * pace


class Track:
    """A constant-velocity filter whose gains rise with the speed, as in the one-euro filter."""

    def __init__(self, first: Observation, labels: Strings, settings: TrackerSettings) -> None:
        """`labels` has each mode's label."""
        self.settings = settings
        self._labels = labels
        self.id = TENTATIVE
        self.shown = False
        self.age = 0.0  # the time since it was last seen
        self.occluder: Track | None = None  # behind which it is hidden
        self.hits = 1
        self.seen_for = 0.0  # seconds, since its first frame
        self.last_seen = first
        self.surprise = math.inf  # how far its box was from the prediction then, in its sizes
        self.box = first.box
        self._last_seen_at = self.centre
        self.velocity = 0j  # pixels a second, across and down
        self.log_odds = first.log_odds  # unlike the evidence, they owe nothing to the threshold
        self.last_evidence = min(first.evidence, settings.max_evidence)
        self.evidence = self.last_evidence  # of late
        self.trust = 0.0  # the best evidence that it has kept up, which fades slowly
        self._mode = Choice(first.mode_scores)
        self._shape = Choice(first.shape_scores)
        self.mask = first.mask
        self.keypoints = first.keypoints
        self.clear_mode = self.mode  # when it last touched no other
        self.clear_keypoints = self.keypoints
        self._update_trust(USUAL_PERIOD)

    @property
    def tentative(self) -> bool:
        return self.id == TENTATIVE

    @property
    def mode(self) -> int:
        return self._mode.chosen

    @property
    def size(self) -> float:
        x0, y0, x1, y1 = self.box.tolist()
        return max(x1 - x0, y1 - y0, 1)

    @property
    def centre(self) -> complex:
        x0, y0, x1, y1 = self.box.tolist()
        return complex(x0 + x1, y0 + y1) / 2

    @property
    def clear(self) -> bool:
        return self.evidence >= self.settings.clear_evidence and not self.age

    @property
    def settled(self) -> bool:
        held = self.clear or (self.hits > 1 and not self.age)
        return held and abs(self.velocity) <= self.settings.settled_speed * self.size

    @property
    def worth_keeping(self) -> bool:
        settings = self.settings
        if self.age:
            longest = settings.max_occluded_age if self.occluder else settings.max_age
            return not self.tentative and self.age <= longest
        return self.shown or self.evidence + settings.credit * self.trust > settings.start_above

    def state(self) -> State:
        return State(
            id=self.id,
            box=self.box,
            log_odds=self.log_odds,
            mode=self.mode,
            shape=self._shape.chosen,
            mask=self.mask,
            keypoints=self.keypoints,
            seen=not self.age or self.occluder is not None,
        )

    def step(self, elapsed: float) -> complex:
        """How far it should move."""
        return self.velocity * min(elapsed, self.settings.max_extrapolation)

    def predict(self, elapsed: float) -> Boxes:
        return moved_box(self.box, self.step(elapsed))

    def predict_keypoints(self, elapsed: float) -> Floats:
        return moved_keypoints(self.keypoints, self.step(elapsed))

    def decide(self, alone: bool, handicap: float = 0) -> None:
        """Whether to show it. What has been sure gets the benefit of the doubt.

        A frame that stands `alone` has no neighbours to wait for. A track that has never been
        shown needs `handicap` more evidence.
        """
        settings = self.settings
        doubt = settings.credit * self.trust
        believed = self.evidence + doubt > settings.hide_below
        if self.occluder:
            self.shown &= believed and self._is_clasped(self.occluder)
        elif self.age:
            self.shown &= believed and self.age < settings.max_coast
        elif self.shown:
            self.shown = believed or self.last_evidence >= 0
        elif not self.tentative:
            self.shown = self.last_evidence >= max(settings.resume_above, -doubt)
        else:
            confirmed = alone or (self.hits > 1 and self.evidence >= handicap)
            self.shown = self.last_evidence >= handicap + (0 if confirmed else settings.sure_above)

    def _is_clasped(self, other: Track) -> bool:
        """Whether it was lost against another object, and both have stayed there since."""
        settings = self.settings
        proven = min(self.trust, other.trust) > settings.proven
        stayed = abs(self.centre - self._last_seen_at) < settings.clasped_within * self.size
        return proven and stayed and bool(inside(self.box, other.box) < settings.covered_inside)

    def coast(self, elapsed: float, occluder: Track | None) -> None:
        """Go on unseen. One that is behind another object stays with it, and is not doubted."""
        settings = self.settings
        step = self.step(elapsed)
        if not self.age:
            self._last_seen_at = self.centre
        self.age += max(elapsed, SHORTEST_STEP)
        self.occluder = occluder
        if occluder is None:
            self.velocity *= 1 - _gain(settings.coast_lag, elapsed)
            self.evidence -= settings.miss_cost
            self.log_odds -= settings.miss_cost
        else:
            if abs(self.velocity - occluder.velocity) < settings.passing_speed * self.size:
                step = occluder.step(elapsed)  # they have met, and move as one
                self.velocity = occluder.velocity
            offset = self.centre + step - occluder.centre
            furthest = settings.hidden_within * occluder.size
            if abs(offset) > furthest:  # it would have come into view
                step -= offset * (1 - furthest / abs(offset))
                self.velocity = occluder.velocity
        self.keypoints = moved_keypoints(self.keypoints, step)
        self.box = moved_box(self.box, step)

    def update(self, seen: Observation, elapsed: float, touching: bool) -> None:
        """The more it has moved, the less the past counts."""
        settings = self.settings
        self.hits += 1
        self.seen_for += elapsed
        self.last_seen = seen
        pace = self._update_keypoints(seen.keypoints, elapsed)
        pace = max(self._update_box(seen.box, elapsed, touching), pace)
        self._update_evidence(seen, elapsed)
        self._update_label(seen, _paced_gain(settings.mode_lags, elapsed, pace))
        gain = _paced_gain(settings.mask_lags, elapsed, pace)
        self.mask = np.asarray(cv2.addWeighted(self.mask, 1 - gain, seen.mask, gain, 0))
        if not touching:
            self.clear_mode = self.mode
            self.clear_keypoints = self.keypoints
        self.age = 0
        self.occluder = None

    def _pace(self, pixels: float) -> float:
        """0 at rest, and 1 in clear motion."""
        settings = self.settings
        beyond = pixels / self.size - settings.still_below
        return min(max(beyond / (settings.moving_above - settings.still_below), 0), 1)

    def _update_box(self, box: Boxes, elapsed: float, touching: bool) -> float:
        """Returns its pace."""
        settings = self.settings
        x0, y0, x1, y1 = (box - self.box).tolist()
        pace = self._pace(max(abs(x0), abs(y0), abs(x1), abs(y1)))
        predicted = self.predict(elapsed)
        self.surprise = max(map(abs, (box - predicted).tolist())) / self.size
        self.box = predicted + (box - predicted) * _paced_gain(settings.box_lags, elapsed, pace)
        if elapsed >= settings.sparse:
            self.velocity = 0j
        elif not self.age:
            measured = complex(x0 + x1, y0 + y1) / 2 * pace / max(elapsed, SHORTEST_STEP)
            doubtful = touching and not len(self.keypoints)
            lag = settings.touching_velocity_lag if doubtful else settings.velocity_lag
            self.velocity += (measured - self.velocity) * _gain(lag, elapsed)
        return pace

    def _update_keypoints(self, keypoints: Floats, elapsed: float) -> float:
        """Each has a pace of its own, as a finger may move while its hand is at rest.

        Returns the fastest one's.
        """
        if not len(keypoints):
            return 0
        settings = self.settings
        size = self.size
        predicted = self.predict_keypoints(elapsed)
        steps = keypoints - predicted
        moved = np.hypot(steps[:, :1], steps[:, 1:2])
        limits = [limit * size for limit in settings.keypoint_limits]
        sweeping = min(abs(self.velocity) / (settings.sweeping_speed * size), 1)
        least = _paced_gain(settings.keypoint_lags, elapsed, sweeping)
        gain = np.interp(moved, limits, (least, _paced_gain(settings.keypoint_lags, elapsed, 1)))
        self.keypoints = predicted + steps * gain.astype(np.float32)
        return self._pace(float(moved.max()))

    def _update_evidence(self, seen: Observation, elapsed: float) -> None:
        gain = _gain(self.settings.recent_lag, elapsed + self.age)
        self.last_evidence = min(seen.evidence, self.settings.max_evidence)
        self.evidence += gain * (self.last_evidence - self.evidence)
        self.log_odds += gain * (seen.log_odds - self.log_odds)
        self._update_trust(elapsed)

    def _update_trust(self, elapsed: float) -> None:
        rising, falling, doubting = self.settings.trust_lags
        change = max(self.last_evidence - self.settings.proof, 0) - self.trust
        lag = rising if change > 0 else falling if self.last_evidence > 0 else doubting
        self.trust += change * _gain(lag, elapsed)

    def _update_label(self, seen: Observation, gain: float) -> None:
        settings = self.settings
        gain = max(gain, 1 / self.hits)
        mode, lead = self._mode.rival(seen.mode_scores, gain)
        relabels = self._labels[mode] != self._labels[self.mode]
        if lead > settings.mode_hysteresis + (settings.label_hysteresis if relabels else 0):
            self._mode.chosen = mode
        shape, lead = self._shape.rival(seen.shape_scores, gain)
        if lead > settings.label_hysteresis:
            self._shape.chosen = shape
