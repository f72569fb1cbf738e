"""One object over time: where it is going, and what the frames so far say about it."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet.boxes import Boxes

# Evidence is the log odds of a detection, less those of the threshold. Time is in 1/30 s.
TRUSTED = 3.0  # the most evidence that one frame can give
# how much of its evidence, and its standing, a track keeps a frame
MEMORY = 0.5
LONG_MEMORY = 0.92
PAST = 0.5  # the share of belief that rests on the long memory
STIRRED = 3.5  # belief that movement adds: false objects are mostly parts of the still scene
WARY = 1.1  # belief that a track needs before it is shown
DOUBT = 0.6  # and under which it is hidden again
MISSED = 1.5  # evidence lost in a frame without a sighting
BRIDGED = 2.5  # how long an unseen track is still shown
PATIENCE = 15.0  # and how long it keeps its id
# of its size: a box that moves less is smoothed, and more is not
STILL = 0.02
MOVING = 0.1
# sizes a frame that are clearly movement; how soon that counts
BRISK = 0.08
STIR_RATE = 0.2
CROWDED_TURN = 0.05  # how far a sighting beside another object moves the velocity
LOYALTY = 0.5  # merit by which a mode must beat the track's own to replace it
RELABEL = 1.0  # and more, if its label differs


@dataclass
class Track:
    box: Boxes
    evidence: float
    odds: float  # the log odds that it is right, which owe nothing to the threshold
    merits: NDArray[np.float32]
    mask: NDArray[Any]
    mode: int
    velocity: NDArray[np.float32]  # of the box's four sides
    number: int = -1  # given once it is first shown
    unseen: float = 0.0
    sightings: int = 1
    stir: float = 0.0  # how much it has moved of late, from 0 to 1
    shown: bool = False

    def __post_init__(self) -> None:
        self.standing = self.evidence = min(self.evidence, TRUSTED)

    @property
    def size(self) -> float:
        x0, y0, x1, y1 = self.box.tolist()
        return max(x1 - x0, y1 - y0)

    @property
    def belief(self) -> float:
        return (1 - PAST) * self.evidence + PAST * self.standing + STIRRED * self.stir

    def decide(self) -> None:
        """Whether to show it. What is shown gets the benefit of the doubt."""
        if self.shown:
            self.shown = self.belief > DOUBT and self.unseen < BRIDGED
        else:
            self.shown = self.belief > WARY and not self.unseen

    def expected(self, elapsed: float) -> Boxes:
        return self.box + self.velocity * min(elapsed, 3)

    def miss(self, elapsed: float, hidden: bool) -> None:
        """Coast on. One that is `hidden` behind another object is not doubted for it."""
        self.box = self.expected(elapsed)
        self.unseen = self.unseen + elapsed
        if not hidden:
            self.velocity = self.velocity * 0.6
            self.evidence -= MISSED
            self.odds -= MISSED

    def see(
        self,
        box: Boxes,
        evidence: float,
        odds: float,
        merits: Any,
        mask: Any,
        elapsed: float,
        labels: Any,
        crowded: bool,
    ) -> None:
        """Take in a sighting. The more it moved, the less the past counts.

        A `crowded` sighting may span two objects, so it hardly changes the velocity.
        """
        step = box - self.box
        x0, y0, x1, y1 = step.tolist()
        moved = max(abs(x0), abs(y0), abs(x1), abs(y1)) / self.size
        pace = min(max((moved - STILL) / (MOVING - STILL), 0), 1)
        expected = self.expected(elapsed)
        self.box = expected + (box - expected) * (0.2 + 0.7 * pace)
        drift = np.array([x0 + x1, y0 + y1] * 2, np.float32) * (pace / 2 / max(elapsed, 0.2))
        if not self.unseen:
            self.velocity = self.velocity + (drift - self.velocity) * (
                CROWDED_TURN if crowded else 0.6
            )
        self.unseen = 0
        self.sightings = self.sightings + 1
        evidence = min(evidence, TRUSTED)
        slowly = max(1 - LONG_MEMORY, 1 / self.sightings)
        self.evidence += (1 - MEMORY) * (evidence - self.evidence)
        self.odds += (1 - MEMORY) * (odds - self.odds)
        self.standing += slowly * (evidence - self.standing)
        travel = math.hypot(*self.velocity[:2].tolist()) / self.size / BRISK
        self.stir += STIR_RATE * (min(travel, 1) - self.stir)

        fresh = max(0.15 + 0.4 * pace, 1 / self.sightings)
        self.merits = self.merits + (merits - self.merits) * fresh
        best = int(self.merits.argmax())
        needed = LOYALTY + RELABEL * (labels[best] != labels[self.mode])
        if self.merits[best] > self.merits[self.mode] + needed:
            self.mode = best
        fresh = math.sqrt(0.1 + 0.9 * pace)
        self.mask = cv2.addWeighted(self.mask, 1 - fresh, mask, fresh, 0)
