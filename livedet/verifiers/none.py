"""The bank alone: overlapping windows vote for a box, and add to its margin."""

from dataclasses import dataclass

import numpy as np

from livedet.boxes import Boxes, iou
from livedet.features.pyramid import Pyramid
from livedet.scanning.bank import Bank
from livedet.scanning.candidates import Candidates
from livedet.scanning.suppression import suppress_overlaps
from livedet.verifiers.verifier import Verdict

APART, NESTED = 0.3, 0.65  # two objects overlap less than this, and neither is so far in the other
AGREEING = 0.3  # windows that overlap a box this much vote for it
TEMPERATURE = 0.3  # a window with this much less margin has 1/e of the vote
VOTERS = 20  # windows that take part, for each one that may be kept


@dataclass(frozen=True)
class BankAlone:
    bank: Bank

    def verify(
        self, pyramid: Pyramid, found: Candidates, expected: Boxes, effort: int, floor: float
    ) -> Verdict:
        found = found.take((-found.margin).argsort(kind="stable")[: VOTERS * effort])
        reach = floor - TEMPERATURE * np.log(VOTERS)
        best = found.take(
            suppress_overlaps(found.boxes, found.margin, effort, APART, NESTED, reach)
        )
        behind = np.minimum(found.margin - best.margin[:, None], 0)
        votes = np.exp(behind / TEMPERATURE) * (iou(best.boxes[:, None], found.boxes) > AGREEING)
        weight = votes.sum(1)
        boxes = self.bank.refitted(pyramid, votes @ found.boxes / weight[:, None])
        verdict = Verdict(boxes, best.margin + TEMPERATURE * np.log(weight))
        return verdict.take(suppress_overlaps(boxes, verdict.margin, effort, APART, NESTED))
