"""One object over time: where it is going, and what the frames so far say about it."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet.boxes import Boxes

# Evidence is the log odds of a detection, less those of the threshold. Time is in 1/30 s.
SURE = 0.7  # evidence at which one frame starts a track
DOUBT = -2.0  # a track is shown until its evidence falls to this
TRUSTED = 3.0  # the most evidence that a track can bank
MEMORY = 0.6  # how much of its evidence a track carries to the next frame
BRIDGED = 2.5  # how long an unseen track is still shown
PATIENCE = 15.0  # and how long it keeps its id
STILL, MOVING = 0.02, 0.1  # of its size: a box that moves less is smoothed, and more is not
LOYALTY = 0.5  # merit by which a mode must beat the track's own to replace it
RELABEL = 1.0  # and more, if its label differs


@dataclass
class Track:
    box: Boxes
    evidence: float
    merits: NDArray[np.float32]
    mask: NDArray[Any]
    mode: int
    velocity: NDArray[np.float32]  # of the box's four sides
    number: int = -1  # given once it is first shown
    unseen: float = 0.0
    sightings: int = 1

    @property
    def size(self) -> float:
        x0, y0, x1, y1 = self.box.tolist()
        return max(x1 - x0, y1 - y0)

    @property
    def shown(self) -> bool:
        if self.number < 0:
            return not self.unseen and self.evidence > (SURE if self.sightings == 1 else 0)
        return self.evidence > DOUBT and self.unseen < BRIDGED

    def expected(self, elapsed: float) -> Boxes:
        return self.box + self.velocity * min(elapsed, 3)

    def miss(self, elapsed: float, hidden: bool) -> None:
        """Coast on. One that is `hidden` behind another object is not doubted for it."""
        self.box, self.unseen = self.expected(elapsed), self.unseen + elapsed
        if not hidden:
            self.velocity, self.evidence = self.velocity * 0.6, self.evidence - 1.5

    def see(
        self,
        box: Boxes,
        evidence: float,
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
            self.velocity = self.velocity + (drift - self.velocity) * (0.15 if crowded else 0.6)
        self.evidence = MEMORY * self.evidence + (1 - MEMORY) * min(evidence, TRUSTED)
        self.unseen, self.sightings = 0, self.sightings + 1

        fresh = max(0.15 + 0.4 * pace, 1 / self.sightings)
        self.merits = self.merits + (merits - self.merits) * fresh
        best = int(self.merits.argmax())
        needed = LOYALTY + RELABEL * (labels[best] != labels[self.mode])
        if self.merits[best] > self.merits[self.mode] + needed:
            self.mode = best
        fresh = math.sqrt(0.1 + 0.9 * pace)
        self.mask = cv2.addWeighted(self.mask, 1 - fresh, mask, fresh, 0)
