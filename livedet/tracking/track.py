"""One object over time: where it is going, and what the frames so far say about it."""

import math

import cv2
import numpy as np

from livedet.arrays import Floats, Strings
from livedet.boxes import Boxes, centres
from livedet.detection.observations import Observation
from livedet.tracking.settings import TrackerSettings

TENTATIVE = -1  # the id of a track that has never been shown
SHORTEST_STEP = 0.2  # of time, over which a velocity is measured; frames may share a timestamp


def _gain(at_rest_and_moving: tuple[float, float], pace: float) -> float:
    at_rest, moving = at_rest_and_moving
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
        self.hits = 1
        self.box = first.box
        self.velocity: Floats = np.zeros(4, np.float32)  # of the box's four sides
        self.motion = 0.0  # how much it has moved of late, from 0 to 1
        self.log_odds = first.log_odds  # unlike the evidence, they owe nothing to the threshold
        self.evidence = self.long_run_evidence = min(first.evidence, settings.max_evidence)
        self.mode_scores = first.mode_scores
        self.mode = int(first.mode_scores.argmax())
        self.mask = first.mask
        self.keypoints = first.keypoints

    @property
    def tentative(self) -> bool:
        return self.id == TENTATIVE

    @property
    def size(self) -> float:
        x0, y0, x1, y1 = self.box.tolist()
        return max(x1 - x0, y1 - y0)

    @property
    def confidence(self) -> float:
        share = self.settings.long_share
        evidence = (1 - share) * self.evidence + share * self.long_run_evidence
        return evidence + self.settings.motion_bonus * self.motion

    @property
    def settled(self) -> bool:
        """Whether it is clear and at rest."""
        clear = self.evidence >= self.settings.settled_evidence
        return clear and self.motion <= self.settings.settled_motion and self.age <= 0

    @property
    def worth_keeping(self) -> bool:
        if self.age:
            return not self.tentative and self.age <= self.settings.max_age
        return self.shown or self.confidence > self.settings.start_above

    def predict(self, elapsed: float) -> Boxes:
        return self.box + self.velocity * min(elapsed, self.settings.max_extrapolation)

    def decide(self) -> None:
        """Whether to show it. What is shown gets the benefit of the doubt."""
        settings = self.settings
        if self.shown:
            self.shown = self.confidence > settings.hide_below and self.age < settings.max_coast
        else:
            self.shown = self.confidence > settings.confirm_above and not self.age

    def coast(self, elapsed: float, occluded: bool) -> None:
        """Go on unseen. One that is behind another object is not doubted for it."""
        predicted = self.predict(elapsed)
        self.keypoints = self.keypoints + np.append(centres(predicted - self.box), np.float32(0))
        self.box = predicted
        self.age += elapsed
        if not occluded:
            self.velocity = self.velocity * self.settings.coast_damping
            self.evidence -= self.settings.miss_cost
            self.log_odds -= self.settings.miss_cost

    def update(self, seen: Observation, elapsed: float, touching: bool) -> None:
        """The more it has moved, the less the past counts."""
        self.hits += 1
        pace = self._update_box(seen.box, elapsed, touching)
        self._update_keypoints(seen.keypoints)
        self._update_confidence(seen)
        self._update_mode(seen.mode_scores, pace)
        gain = math.sqrt(_gain(self.settings.mask_gain, pace))
        self.mask = np.asarray(cv2.addWeighted(self.mask, 1 - gain, seen.mask, gain, 0))
        self.age = 0

    def _update_box(self, box: Boxes, elapsed: float, touching: bool) -> float:
        """Returns its pace: 0 at rest, and 1 in clear motion."""
        settings = self.settings
        x0, y0, x1, y1 = (box - self.box).tolist()
        moved = max(abs(x0), abs(y0), abs(x1), abs(y1)) / self.size
        pace = (moved - settings.still_below) / (settings.moving_above - settings.still_below)
        pace = min(max(pace, 0), 1)
        predicted = self.predict(elapsed)
        self.box = predicted + (box - predicted) * _gain(settings.box_gain, pace)
        if not self.age:
            shift = np.array([x0 + x1, y0 + y1] * 2, np.float32)  # twice the centre's
            measured = shift * (pace / 2 / max(elapsed, SHORTEST_STEP))
            gain = settings.touching_velocity_gain if touching else settings.velocity_gain
            self.velocity = self.velocity + (measured - self.velocity) * gain
        return pace

    def _update_keypoints(self, keypoints: Floats) -> None:
        """Each has a pace of its own, as a finger may move while its hand is at rest."""
        settings = self.settings
        steps = keypoints - self.keypoints
        moved = np.hypot(steps[:, :1], steps[:, 1:2]) / self.size
        limits = settings.still_below, settings.moving_above
        gain = np.interp(moved, limits, settings.keypoint_gain).astype(np.float32)
        self.keypoints = self.keypoints + steps * gain

    def _update_confidence(self, seen: Observation) -> None:
        settings = self.settings
        evidence = min(seen.evidence, settings.max_evidence)
        self.evidence += (1 - settings.memory) * (evidence - self.evidence)
        self.log_odds += (1 - settings.memory) * (seen.log_odds - self.log_odds)
        slowly = max(1 - settings.long_memory, 1 / self.hits)
        self.long_run_evidence += slowly * (evidence - self.long_run_evidence)
        speed = math.hypot(*self.velocity[:2].tolist()) / self.size
        motion = min(speed / settings.full_motion_speed, 1)
        self.motion += settings.motion_rate * (motion - self.motion)

    def _update_mode(self, mode_scores: Floats, pace: float) -> None:
        gain = max(_gain(self.settings.mode_gain, pace), 1 / self.hits)
        self.mode_scores = self.mode_scores + (mode_scores - self.mode_scores) * gain
        best = int(self.mode_scores.argmax())
        lead = self.settings.mode_hysteresis
        if self._labels[best] != self._labels[self.mode]:
            lead += self.settings.label_hysteresis
        if self.mode_scores[best] > self.mode_scores[self.mode] + lead:
            self.mode = best
