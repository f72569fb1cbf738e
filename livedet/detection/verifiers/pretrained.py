"""The pretrained verifier: linear heads on a frozen network score, place and name the bank's windows.

A shallow look at many small crops chooses the few that get the whole network.
"""

import math
from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats, Indices
from livedet.boxes import Boxes
from livedet.detection.box_regression import corrected
from livedet.detection.candidates import Candidates
from livedet.detection.inference import Runner
from livedet.detection.scanner import Quota
from livedet.detection.suppression import best_first, suppress_overlaps, vote
from livedet.detection.verifiers.interface import Request, ScanNeeds, Verified
from livedet.features.pyramid import Pyramid
from livedet.model.bank import Bank
from livedet.model.skeleton import NO_SKELETON
from livedet.model.verifiers import BOX, LABELS, SCORE, PretrainedWeights

QUOTA = Quota(0.0, 3.0)
REPEATED_QUOTA = Quota(0.0, 1.5)
WINDOW_OVERLAP = 0.5  # windows with a higher IoU would end on the same object,
PASSED_OVERLAP = 0.6  # and so would corrected boxes
FEWEST_WINDOWS = 48  # in a whole frame, however few places the scan has
MOST_WINDOWS = 96
PASSED = 0.3  # the share of them that may go on to the second stage,
REPEATED_SHARE = 0.4  # and of both, in a search that the next frames will repeat
RECOVERY = 1.0  # how much the second stage can add to a margin
FIRST_SHARE = 0.3  # of an object's margin, which the first stage gives
BANK_WEIGHT = 0.0
DOUBT = 1.0  # the margin that an object loses if no label fits it
VOTING = 0.5  # looks with a higher IoU are averaged,
TEMPERATURE = 0.5  # and one with so much less margin has 1/e of the vote
NESTED = 0.8  # two objects of one label never have so much of one's area in the other
SAME = 0.6  # nor any two a higher IoU than this
LABEL_WEIGHT = 20.0  # of a label's score, against the margins of its modes


class Look(NamedTuple):
    """What a stage says of some boxes."""

    boxes: Boxes  # corrected
    margin: Floats
    labels: Floats  # (N, classes), near 1 for the right one and 0 for the others


def look(network: Runner, pyramid: Pyramid, boxes: Boxes) -> Look:
    outputs = network.summed(network(pyramid, boxes))
    return Look(corrected(boxes, outputs[:, BOX], False), outputs[:, SCORE], outputs[:, LABELS])


def best_windows(candidates: Candidates, count: int) -> Candidates:
    return candidates.take(
        suppress_overlaps(candidates.boxes, candidates.margin, count, WINDOW_OVERLAP)
    )


def passing(first: Look, count: int, floor: float) -> Indices:
    return suppress_overlaps(first.boxes, first.margin, count, PASSED_OVERLAP, floor=floor)


class Pretrained:
    needs = ScanNeeds(QUOTA, REPEATED_QUOTA, windows_an_object=2, checks_expected=True)
    skeleton = NO_SKELETON

    def __init__(self, weights: PretrainedWeights, bank: Bank, threads: int) -> None:
        self._first_stage = Runner(weights.first_stage, threads)
        self._second_stage = Runner(weights.second_stage, threads)
        self._weights = weights

    def verify(self, pyramid: Pyramid, candidates: Candidates, request: Request) -> Verified:
        boxes, earlier = self._propose(pyramid, candidates, request)
        second = look(self._second_stage, pyramid, np.concatenate([request.expected, boxes]))
        margin = second.margin.copy()
        new = slice(len(request.expected), None)
        margin[new] += FIRST_SHARE * (earlier - margin[new])
        margin -= DOUBT * (1 - second.labels.max(1)).clip(0, 1)

        kept = self._separate(second._replace(margin=margin))
        means, _ = vote(np.hstack([second.boxes, second.labels]), margin, kept, VOTING, TEMPERATURE)
        mode_scores = LABEL_WEIGHT * means[:, 4:][:, self._weights.mode_classes]
        return Verified(means[:, :4].copy(), margin[kept], mode_scores)

    def _propose(
        self, pyramid: Pyramid, candidates: Candidates, request: Request
    ) -> tuple[Boxes, Floats]:
        """The boxes that deserve the second stage, and their margins."""
        count = min(max(request.budget, FEWEST_WINDOWS), MOST_WINDOWS)
        windows = best_windows(candidates, count)
        first = look(self._first_stage, pyramid, windows.boxes)
        first = first._replace(margin=first.margin + BANK_WEIGHT * windows.margin)
        kept = passing(
            first, math.ceil(PASSED * count), max(request.floor, request.new_floor) - RECOVERY
        )
        return first.boxes[kept], first.margin[kept]

    def _separate(self, seen: Look) -> Indices:
        """Best first. Objects of different labels may lie in one another."""
        distinct = suppress_overlaps(seen.boxes, seen.margin, len(seen.boxes), SAME)
        labels = seen.labels.argmax(1)[distinct]
        kept = [distinct[:0]]
        for label in np.unique(labels):
            rows = distinct[labels == label]
            boxes = seen.boxes[rows]
            apart = self._weights.apart
            kept.append(
                rows[suppress_overlaps(boxes, seen.margin[rows], len(rows), apart, nested=NESTED)]
            )
        rows = np.concatenate(kept)
        return rows[best_first(seen.margin[rows])]
