"""The bank alone: overlapping windows vote for a box, and add to its margin."""

from dataclasses import dataclass

import numpy as np

from livedet.boxes import Boxes
from livedet.detection.candidates import Candidates
from livedet.detection.suppression import best_first, suppress_overlaps, vote
from livedet.detection.verifiers.interface import Verified
from livedet.features.pyramid import Pyramid
from livedet.model.bank import Bank

# two objects overlap less than this, and neither is so far in the other
APART = 0.3
NESTED = 0.65
AGREEING = 0.3  # windows that overlap a box this much vote for it
TEMPERATURE = 0.3  # a window with this much less margin has 1/e of the vote
VOTERS = 20  # windows that take part, for each one that may be kept


@dataclass(frozen=True)
class BankAlone:
    bank: Bank

    windows_an_object = 4  # each brings VOTERS more

    def verify(
        self, pyramid: Pyramid, found: Candidates, expected: Boxes, effort: int, floor: float
    ) -> Verified:
        found = found.take(best_first(found.margin)[: VOTERS * effort])
        reach = floor - TEMPERATURE * np.log(VOTERS)
        best = suppress_overlaps(found.boxes, found.margin, effort, APART, NESTED, reach)
        boxes, margin = vote(found.boxes, found.margin, best, AGREEING, TEMPERATURE)
        boxes = self.bank.refitted(pyramid, boxes)
        verdict = Verified(boxes, margin)
        return verdict.take(suppress_overlaps(boxes, verdict.margin, effort, APART, NESTED))
