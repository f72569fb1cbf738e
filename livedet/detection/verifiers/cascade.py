"""The network verifier: a cheap first stage sees many windows, and a dear second one a few, twice.

An object's margin is the mean of the three looks at it. The first of the second stage's looks is
at the mirror image, so that the two make different mistakes.
"""

import math
from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats, Indices
from livedet.boxes import Boxes, best_iou, iou, squares
from livedet.detection.alignment import Keypoints, Regions, predicted_regions
from livedet.detection.box_regression import corrected
from livedet.detection.candidates import Candidates
from livedet.detection.inference import Runner
from livedet.detection.scanner import NARROW, Quota
from livedet.detection.suppression import suppress_overlaps, vote
from livedet.detection.verifiers.interface import Request, ScanNeeds, Verified
from livedet.detection.verifiers.keypoints import KeypointStage
from livedet.features.pyramid import Pyramid, is_colourless
from livedet.model.bank import Bank
from livedet.model.skeleton import NO_SKELETON
from livedet.model.verifiers import CascadeWeights

FIRST_STAGE_FLOOR = -2.0  # the least margin that earns the second stage's time
PASSED_ANYWAY = 4  # of the first stage's windows go on, beside a share of them
REPEATED_SHARE = 0.25  # of those, in a search that the next frames will repeat
GREY_BUDGET = 3  # without colour, the bank alone ranks objects lower among its windows
AGREED = 0.8  # boxes with a higher IoU need only one last look
RECOVERY = 1.5  # how much a later look can add to a margin
REPEATED_RECOVERY = (0.5, 0.1)  # what is hoped for after each look, where more frames follow
FOLLOWED_BIAS = 0.7  # looks that place their own crop settle where they score best
KNOWN = 0.5  # a box with this IoU with an object that is found already is that one
VOTING = 0.45  # looks with a higher IoU are averaged


class Funnel(NamedTuple):
    """What each step of the cascade lets through."""

    quota: Quota
    overlap: float  # windows with a higher IoU would end on the same object
    passed: float  # the most of the first stage's windows that go on, as a share
    apart: float  # two objects have a lower IoU than this,
    nested: float  # and neither has so much of its area in the other


ALONE = Funnel(Quota(0.0, 3.8), overlap=0.5, passed=0.18, apart=0.45, nested=0.85)
# A keypoint stage tells overlapping objects apart itself, and comes with a better gate.
BEFORE_KEYPOINTS = Funnel(Quota(0.0, 2.0), overlap=0.4, passed=0.28, apart=0.6, nested=1.01)


class Floors(NamedTuple):
    """The least mean margins with which a window goes on."""

    first: float  # after one look
    second: float  # and after two


class Look(NamedTuple):
    """What a network says of some boxes."""

    boxes: Boxes  # corrected
    margin: Floats
    outputs: Floats  # for `Runner.head`


def look(network: Runner, pyramid: Pyramid, boxes: Boxes, mirror: bool = False) -> Look:
    outputs = network(pyramid, boxes, mirror)
    moved = corrected(boxes, network.vector(outputs, "box"), mirror)
    return Look(moved, network.vector(outputs, "score")[:, 0], outputs)


def pixel_shuffle(tiles: Floats) -> Floats:
    """A mask head's picture, from (N, side, side, tile * tile): each site holds a square of it."""
    count, side, _, channels = tiles.shape
    tile = round(channels**0.5)
    rows = tiles.reshape(count, side, side, tile, tile).swapaxes(2, 3)
    return rows.reshape(count, side * tile, side * tile)


class NetworkCascade:
    def __init__(self, weights: CascadeWeights, bank: Bank, threads: int) -> None:
        self.first_stage = Runner(weights.first_stage, threads)
        self.second_stage = Runner(weights.second_stage, threads)
        self._weights = weights
        self._trained_gate = bank.gate.weight > 0
        self._mask_heads = weights.mask_heads
        last = weights.keypoint_stage
        self._keypoint_stage = KeypointStage(last, threads) if last else None
        self.skeleton = last.skeleton if last else NO_SKELETON
        self._funnel = BEFORE_KEYPOINTS if last else ALONE
        self.needs = ScanNeeds(
            quota=self._funnel.quota,
            repeated_quota=NARROW,
            windows_an_object=12,  # several land on each, and only a share of them goes on
            checks_expected=True,
        )

    def verify(self, pyramid: Pyramid, candidates: Candidates, request: Request) -> Verified:
        if not self._keypoint_stage:
            return self.run_stages(pyramid, candidates, request)[0]
        verified, regions = self.align(pyramid, candidates, request)
        return self._keypoint_stage.refine(pyramid, verified, regions, request)

    def follow(self, pyramid: Pyramid, keypoints: Keypoints) -> Verified:
        """The keypoint stage leads, and the second stage gives a mask and a second opinion."""
        stage = self._keypoint_stage
        assert stage is not None
        seen = stage.follow(pyramid, keypoints)
        fitted = stage.fitted(seen.keypoints)
        second = look(self.second_stage, pyramid, fitted)
        agreed = iou(second.boxes, fitted) > VOTING  # else it has strayed to a neighbour
        verified = Verified(
            boxes=np.where(agreed[:, None], second.boxes, fitted),
            margin=second.margin - FOLLOWED_BIAS,
            masks=self._masks(second.outputs),
            mask_boxes=squares(fitted, self._weights.second_stage.context),
        )
        return stage.combined(verified, seen)

    def align(
        self, pyramid: Pyramid, candidates: Candidates, request: Request
    ) -> tuple[Verified, Regions]:
        """The objects that the two stages find, and where each should stand upright."""
        verified, seen, outputs = self.run_stages(pyramid, candidates, request)
        return verified, predicted_regions(seen, self.second_stage.vector(outputs, "alignment"))

    def run_stages(
        self, pyramid: Pyramid, candidates: Candidates, request: Request
    ) -> tuple[Verified, Boxes, Floats]:
        """With the objects, the boxes that the last look was at, and its outputs."""
        boxes, summed = self._run_first_stage(pyramid, candidates, request)

        mirrored = look(self.second_stage, pyramid, boxes, self._weights.mirrors)
        summed = summed + mirrored.margin
        floor = 2 * self._floors(request).second
        kept = suppress_overlaps(mirrored.boxes, summed, len(boxes), AGREED, floor=floor)
        boxes = mirrored.boxes[kept]

        last = look(self.second_stage, pyramid, boxes)
        margin = np.divide(summed[kept] + last.margin, 3, dtype=np.float32)
        funnel = self._funnel
        kept = suppress_overlaps(last.boxes, margin, len(boxes), funnel.apart, nested=funnel.nested)
        voted_boxes, mode_scores = self._vote(last, margin, kept)
        verified = Verified(
            boxes=voted_boxes,
            margin=margin[kept],
            mode_scores=mode_scores,
            masks=self._masks(last.outputs[kept]),
            mask_boxes=squares(boxes[kept], self._weights.second_stage.context),
        )
        return verified, boxes[kept], last.outputs[kept]

    def _run_first_stage(
        self, pyramid: Pyramid, candidates: Candidates, request: Request
    ) -> tuple[Boxes, Floats]:
        """The boxes that go on, and their margins. The expected ones always do, as they are."""
        expected = request.expected
        overlap = self._funnel.overlap
        budget = request.budget
        if budget and not self._trained_gate and is_colourless(pyramid):
            budget *= GREY_BUDGET
        best = suppress_overlaps(candidates.boxes, candidates.margin, budget, overlap)
        windows = np.concatenate([expected, candidates.boxes[best]])
        boxes, margin, _ = look(self.first_stage, pyramid, windows)

        known = len(expected)
        boxes[:known] = expected
        ranks = np.concatenate([np.full(known, np.inf, np.float32), margin[known:]])
        if len(request.known):
            ranks[best_iou(boxes, request.known) > KNOWN] = -np.inf
        most = known + PASSED_ANYWAY + int(self._funnel.passed * budget)
        if self._can_try_again(request):
            most = known + math.ceil(REPEATED_SHARE * (most - known))
        kept = suppress_overlaps(boxes, ranks, most, overlap, floor=self._floors(request).first)
        kept = np.concatenate([np.arange(known), kept[kept >= known]])
        return boxes[kept], margin[kept]

    def _can_try_again(self, request: Request) -> bool:
        """With keypoints, what is tracked does not depend on these stages."""
        return request.repeated and self._keypoint_stage is not None

    def _floors(self, request: Request) -> Floors:
        """They are higher in video, but not while an object has been lost."""
        if self._can_try_again(request) and not len(request.expected):
            return Floors._make(request.new_floor - hope for hope in REPEATED_RECOVERY)
        floor = request.floor - RECOVERY
        return Floors(min(FIRST_STAGE_FLOOR, floor), floor)

    def _vote(self, last: Look, margin: Floats, kept: Indices) -> tuple[Boxes, Floats]:
        """Each kept object's box and mode scores, from all the looks that overlap it."""
        embedding = self.second_stage.vector(last.outputs, "embedding")
        means, _ = vote(np.concatenate([last.boxes, embedding], 1), margin, kept, VOTING, 1.0)
        weights = self._weights.mode_weights
        return means[:, :4].copy(), means[:, 4:] @ weights[:-1] + weights[-1]

    def _masks(self, outputs: Floats) -> Floats | None:
        heads = [pixel_shuffle(self.second_stage.head(outputs, name)) for name in self._mask_heads]
        return sum(heads[1:], heads[0]) if heads else None
