"""The cascade's last stage: keypoints, which also rescore, place, outline and name each object."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Flags, Floats, Selection
from livedet.boxes import Boxes, best_iou, iou
from livedet.detection.alignment import Keypoints, Regions, regions_round, to_frame, to_region
from livedet.detection.inference import Runner
from livedet.detection.shapes import ShapeClassifier, describe
from livedet.detection.suppression import suppress_overlaps
from livedet.detection.verifiers.interface import Request, Verified
from livedet.features.pyramid import Pyramid
from livedet.model.skeleton import Skeleton
from livedet.model.verifiers import FEATURES, KeypointWeights

SCORE_SHARE = 0.4  # of an object's margin, which this stage gives
RECOVERY = 1.1  # how much it can add to a margin,
REPEATED_RECOVERY = 0.0  # and what is hoped for where the next frames give more chances
BOX_SHARE = 0.4  # of an object's box, which its keypoints give
DOUBTFUL = np.log(0.025)  # keypoints with a higher expected error get a second look,
SECOND_CHANCE = 0.4  # also if their margin is so far under the floor
EXPECTED = 0.15  # the best object with this IoU with an expected box was expected
ALIGNED = 0.65  # a followed object's region must have this IoU with the one round its keypoints,
ALIGNED_TURN = np.cos(np.radians(25))  # and lie so near its angle, or it gets a second look,
UNSURE = np.log(0.035)  # unless its expected error is under this,
GONE = -4.0  # or its margin under this
REACH = 2  # no keypoint lies further from its region's centre, in its sides
APART = 0.45  # two objects have a lower IoU than this
NESTED = 0.8  # and neither has so much of its area in the other


class KeypointLook(NamedTuple):
    """What the network says of some regions."""

    keypoints: Keypoints  # in the frame
    margin: Floats
    log_error: Floats
    pose: Floats
    outputs: Floats  # for `Runner.vector`

    def take(self, rows: Selection) -> KeypointLook:
        return KeypointLook._make(part[rows] for part in self)


def look(network: Runner, pyramid: Pyramid, regions: Regions, mirror: bool = False) -> KeypointLook:
    """With `mirror`, the pose is still that of the mirror image."""
    outputs = network(pyramid, regions.boxes, mirror, regions.angles)
    flat = network.vector(outputs, "keypoints").clip(-REACH, REACH)
    within = flat.reshape(len(flat), flat.shape[1] // 3, 3)
    if mirror:
        within[..., 0] *= -1
    return KeypointLook(
        keypoints=to_frame(within, regions),
        margin=network.vector(outputs, "score")[:, 0],
        log_error=network.vector(outputs, "error")[:, 0],
        pose=network.vector(outputs, "pose"),
        outputs=outputs,
    )


def shape_features(seen: KeypointLook, skeleton: Skeleton) -> tuple[Floats, Floats]:
    """What labels are told from, and what the pose is: the second is the end of the first."""
    regions = regions_round(seen.keypoints, skeleton.axis)
    upright = to_region(seen.keypoints, regions).reshape(len(regions.angles), 3 * len(skeleton))
    pose = np.column_stack([np.cos(regions.angles), np.sin(regions.angles), seen.pose])
    return np.concatenate([upright, pose], 1), pose


def box_round(keypoints: Keypoints, padding: float) -> Boxes:
    low = keypoints[..., :2].min(1)
    high = keypoints[..., :2].max(1)
    pad = padding * (high - low).max(1, keepdims=True)
    return np.concatenate([low - pad, high + pad], 1)


def _combined_margin(verified: Verified, seen: KeypointLook) -> Floats:
    return verified.margin + SCORE_SHARE * (seen.margin - verified.margin)


def _hopeful(verified: Verified, request: Request) -> Flags:
    """The objects that are worth this stage's time."""
    best_case = verified.margin + RECOVERY
    hopeful = (
        verified.margin + (REPEATED_RECOVERY if request.repeated else RECOVERY) >= request.new_floor
    )
    if len(request.expected) and len(hopeful):
        near = iou(request.expected[:, None], verified.boxes) > EXPECTED
        hopeful[near.argmax(1)[near.any(1)]] = True
    if len(request.known):
        hopeful &= best_iou(verified.boxes, request.known) < APART
    return hopeful & (best_case >= request.floor)


class KeypointStage:
    def __init__(self, weights: KeypointWeights, threads: int) -> None:
        self.network = Runner(weights.network, threads)
        self._weights = weights
        self._skeleton = weights.skeleton
        self._classify = ShapeClassifier(weights.shapes) if weights.shapes else None

    def refine(
        self, pyramid: Pyramid, verified: Verified, regions: Regions, request: Request
    ) -> Verified:
        """`regions` are where the stage before expects each object to stand upright."""
        floor = request.floor
        hopeful = _hopeful(verified, request)
        verified = verified.take(hopeful)
        seen = look(self.network, pyramid, regions.take(hopeful))
        if not request.repeated:
            wanted = _combined_margin(verified, seen) >= floor - SECOND_CHANCE
            self._look_again(pyramid, seen, wanted & (seen.log_error > DOUBTFUL))
        found = self.combined(verified, seen)
        count = len(found.boxes)
        return found.take(
            suppress_overlaps(found.boxes, found.margin, count, APART, nested=NESTED, floor=floor)
        )

    def follow(self, pyramid: Pyramid, expected: Keypoints) -> KeypointLook:
        """It looks again at an object that was not where it was expected."""
        axis = self._skeleton.axis
        regions = regions_round(expected, axis)
        seen = look(self.network, pyramid, regions)
        aligned = regions_round(seen.keypoints, axis)
        turn = np.cos(aligned.angles - regions.angles)
        astray = (iou(aligned.boxes, regions.boxes) < ALIGNED) | (turn < ALIGNED_TURN)
        astray &= (seen.log_error > UNSURE) & (seen.margin > GONE)
        if astray.any():
            again = look(self.network, pyramid, aligned.take(astray))
            for part, better in zip(seen, again, strict=True):
                part[astray] = better
        return seen

    def fitted(self, keypoints: Keypoints) -> Boxes:
        return box_round(keypoints, self._skeleton.box_padding)

    def combined(self, verified: Verified, seen: KeypointLook) -> Verified:
        """The opinions of this stage and of the one before."""
        fitted = self.fitted(seen.keypoints)
        return verified._replace(
            boxes=verified.boxes + BOX_SHARE * (fitted - verified.boxes),
            margin=_combined_margin(verified, seen),
            mode_scores=self._mode_scores(seen),
            keypoints=seen.keypoints,
            shape_scores=self._shape_scores(seen),
        )

    def _look_again(self, pyramid: Pyramid, seen: KeypointLook, doubtful: Flags) -> None:
        """Improve keypoints and margins in place, by a mirrored look that is aligned by them."""
        if not doubtful.any():
            return
        first = seen.keypoints[doubtful]
        aligned = regions_round(first, self._skeleton.axis)
        second = look(self.network, pyramid, aligned, mirror=True)
        seen.keypoints[doubtful] = (first + second.keypoints) / 2
        seen.margin[doubtful] = (seen.margin[doubtful] + second.margin) / 2

    def _mode_scores(self, seen: KeypointLook) -> Floats:
        values, pose = shape_features(seen, self._skeleton)
        *hidden, last = self._weights.classifier
        for layer in hidden:
            values = np.maximum(values @ layer.weights + layer.bias, 0)
        embedding = np.concatenate([values @ last.weights + last.bias, pose], 1)
        return embedding @ self._weights.mode_weights[:-1] + self._weights.mode_weights[-1]

    def _shape_scores(self, seen: KeypointLook) -> Floats | None:
        if not self._classify:
            return None
        features = self.network.vector(seen.outputs, FEATURES)
        return self._classify(describe(seen.keypoints, features, self._skeleton))
