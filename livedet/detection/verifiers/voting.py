"""The bank alone: overlapping windows vote for a box, and add to its margin."""

import numpy as np

from livedet.detection.box_regression import regress_boxes
from livedet.detection.candidates import Candidates
from livedet.detection.scanner import Quota
from livedet.detection.suppression import best_first, suppress_overlaps, vote
from livedet.detection.verifiers.interface import Request, ScanNeeds, Verified
from livedet.features.pyramid import Pyramid
from livedet.model.bank import Bank
from livedet.model.skeleton import NO_SKELETON

APART = 0.3  # two objects have a lower IoU than this
NESTED = 0.65  # and neither has so much of its area in the other
TEMPERATURE = 0.3  # a window with this much less margin has 1/e of the vote
VOTERS = 20  # windows that take part, for each one that may be kept
QUOTA = Quota(0.0, 4.8)  # a window needs its neighbours' votes, in every frame alike


class Voting:
    needs = ScanNeeds(quota=QUOTA, repeated_quota=QUOTA, windows_an_object=4, checks_expected=False)
    skeleton = NO_SKELETON

    def __init__(self, bank: Bank) -> None:
        self._bank = bank

    def verify(self, pyramid: Pyramid, candidates: Candidates, request: Request) -> Verified:
        budget = request.budget
        boxes, margin, _ = candidates.take(best_first(candidates.margin)[: VOTERS * budget])
        floor = request.floor - TEMPERATURE * np.log(VOTERS)  # about the most that votes add
        best = suppress_overlaps(boxes, margin, budget, APART, nested=NESTED, floor=floor)
        boxes, margin = vote(boxes, margin, best, self._bank.vote_overlap, TEMPERATURE)
        boxes = regress_boxes(self._bank, pyramid, boxes)
        kept = suppress_overlaps(boxes, margin, budget, APART, nested=NESTED)
        return Verified(boxes, margin).take(kept)
