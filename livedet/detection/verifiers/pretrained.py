"""The pretrained verifier: linear heads on a frozen network score, place and name the windows.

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
from livedet.detection.labels import CLASS_WEIGHT
from livedet.detection.scanner import Quota
from livedet.detection.suppression import best_first, suppress_overlaps, vote
from livedet.detection.verifiers.interface import FRAME_BUDGET, Request, ScanNeeds, Verified
from livedet.features.pyramid import Pyramid
from livedet.model.bank import Bank
from livedet.model.skeleton import NO_SKELETON
from livedet.model.verifiers import BOX, LABELS, SCORE, PretrainedWeights

QUOTA = Quota(0.0, 3.0)
REPEATED_QUOTA = Quota(0.0, 1.5)
WINDOW_OVERLAP = 0.5  # windows with a higher IoU would end on the same object,
PASSED_OVERLAP = 0.7  # and so would corrected boxes
REPEATED_WINDOWS = 12  # the fewest, in a search that the next frames will repeat
LOOKS_AN_OBJECT = 1.3  # of the second stage: with fewer to go round, the frame holds a crowd
RECOVERY = 1.0  # how much the second stage can add to a margin
FIRST_SHARE = 0.35  # of an object's margin, which the first stage gives
VOTING = 0.5  # looks with a higher IoU are averaged,
TEMPERATURE = 1.0  # and one with so much less margin has 1/e of the vote
APART = 0.5  # two objects of one class have a lower IoU than this,
NESTED = 0.8  # and less of one's area lies in the other
SAME = 0.6  # two of any classes have a lower IoU than this


class Look(NamedTuple):
    """What a stage says of some boxes."""

    boxes: Boxes  # corrected
    margin: Floats
    labels: Floats  # (N, classes), near 1 for the right one and 0 for the others


def look(network: Runner, pyramid: Pyramid, boxes: Boxes) -> Look:
    outputs = network.summed(network(pyramid, boxes))
    return Look(corrected(boxes, outputs[:, BOX], False), outputs[:, SCORE], outputs[:, LABELS])


def best_windows(candidates: Candidates, count: int) -> Boxes:
    boxes, margin, _ = candidates
    return boxes[suppress_overlaps(boxes, margin, count, WINDOW_OVERLAP)]


def passing(first: Look, count: int, floor: float = -math.inf) -> Indices:
    return suppress_overlaps(first.boxes, first.margin, count, PASSED_OVERLAP, floor=floor)


class Pretrained:
    skeleton = NO_SKELETON

    def __init__(self, weights: PretrainedWeights, bank: Bank, threads: int) -> None:
        self._first_stage = Runner(weights.first_stage, threads)
        self._second_stage = Runner(weights.second_stage, threads)
        self._weights = weights
        self.needs = ScanNeeds(
            quota=QUOTA,
            repeated_quota=REPEATED_QUOTA,
            windows_an_object=LOOKS_AN_OBJECT / weights.passed,
            checks_expected=True,
        )

    def verify(self, pyramid: Pyramid, candidates: Candidates, request: Request) -> Verified:
        boxes, earlier = self._run_first_stage(pyramid, candidates, request)
        second = look(self._second_stage, pyramid, np.concatenate([request.expected, boxes]))
        margin = second.margin.copy()
        new = slice(len(request.expected), None)
        margin[new] += FIRST_SHARE * (earlier - margin[new])

        kept = _separate(second._replace(margin=margin))
        means, _ = vote(np.hstack([second.boxes, second.labels]), margin, kept, VOTING, TEMPERATURE)
        mode_scores = CLASS_WEIGHT * means[:, 4:][:, self._weights.mode_classes]
        return Verified(means[:, :4].copy(), margin[kept], mode_scores)

    def _run_first_stage(
        self, pyramid: Pyramid, candidates: Candidates, request: Request
    ) -> tuple[Boxes, Floats]:
        """The boxes that deserve the second stage, and their margins."""
        fewest = REPEATED_WINDOWS if request.repeated else FRAME_BUDGET
        count = max(request.budget, int(fewest * request.crowding))
        first = look(self._first_stage, pyramid, best_windows(candidates, count))
        floor = max(request.floor, request.new_floor) - RECOVERY
        kept = passing(first, math.ceil(self._weights.passed * count), floor)
        return first.boxes[kept], first.margin[kept]


def _separate(seen: Look) -> Indices:
    """Best first. Objects of different classes may lie in one another."""
    distinct = suppress_overlaps(seen.boxes, seen.margin, len(seen.boxes), SAME)
    classes = seen.labels.argmax(1)[distinct]
    kept = [distinct[:0]]
    for number in np.unique(classes):
        rows = distinct[classes == number]
        apart = suppress_overlaps(
            seen.boxes[rows], seen.margin[rows], len(rows), APART, nested=NESTED
        )
        kept.append(rows[apart])
    rows = np.concatenate(kept)
    return rows[best_first(seen.margin[rows])]
