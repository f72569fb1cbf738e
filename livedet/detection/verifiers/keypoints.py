"""The cascade's last stage: keypoints, which also rescore, place, outline and name each object."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Flags, Floats, Selection
from livedet.boxes import Boxes, iou
from livedet.detection.alignment import Keypoints, Regions, regions_round, to_frame, to_region
from livedet.detection.inference import Runner
from livedet.detection.suppression import suppress_overlaps
from livedet.detection.verifiers.interface import Request, Verified
from livedet.features.pyramid import Pyramid
from livedet.model.skeleton import Skeleton
from livedet.model.verifiers import KeypointWeights

SCORE_SHARE = 0.4  # of an object's margin, which this stage gives
RECOVERY = 1.0  # how much it can add to a margin
BOX_SHARE = 0.4  # of an object's box, which its keypoints give
DOUBTFUL = np.log(0.025)  # keypoints with a higher expected error get a second look
EXPECTED = 0.15  # the best object with this IoU with an expected box was expected
REACH = 2  # no keypoint lies further from its region's centre, in its sides
APART = 0.45  # two objects have a lower IoU than this
NESTED = 0.8  # and neither has so much of its area in the other


class KeypointLook(NamedTuple):
    """What the network says of some regions."""

    keypoints: Keypoints  # in the frame
    margin: Floats
    log_error: Floats
    pose: Floats

    def take(self, rows: Selection) -> "KeypointLook":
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


def _hopeful(verified: Verified, request: Request) -> Flags:
    """The objects that are worth this stage's time."""
    best_case = verified.margin + RECOVERY
    hopeful = best_case >= request.new_floor
    if len(request.expected) and len(hopeful):
        near = iou(request.expected[:, None], verified.boxes) > EXPECTED
        hopeful[near.argmax(1)[near.any(1)]] = True
    return hopeful & (best_case >= request.floor)


class KeypointStage:
    def __init__(self, weights: KeypointWeights, threads: int) -> None:
        self.network = Runner(weights.network, threads)
        self._weights = weights
        self._skeleton = weights.skeleton

    def refine(
        self, pyramid: Pyramid, verified: Verified, regions: Regions, request: Request
    ) -> Verified:
        """`regions` are where the stage before expects each object to stand upright."""
        floor = request.floor
        hopeful = _hopeful(verified, request)
        verified = verified.take(hopeful)
        seen = look(self.network, pyramid, regions.take(hopeful))
        margin = verified.margin + SCORE_SHARE * (seen.margin - verified.margin)
        if not request.repeated:
            self._look_again(pyramid, seen, (margin >= floor) & (seen.log_error > DOUBTFUL))
        fitted = box_round(seen.keypoints, self._skeleton.box_padding)
        boxes = verified.boxes + BOX_SHARE * (fitted - verified.boxes)
        kept = suppress_overlaps(boxes, margin, len(boxes), APART, nested=NESTED, floor=floor)
        seen = seen.take(kept)
        return verified.take(kept)._replace(
            boxes=boxes[kept],
            margin=margin[kept],
            mode_scores=self._mode_scores(seen),
            keypoints=seen.keypoints,
        )

    def _look_again(self, pyramid: Pyramid, seen: KeypointLook, doubtful: Flags) -> None:
        """Improve keypoints in place, by a mirrored look that is aligned by them."""
        if not doubtful.any():
            return
        first = seen.keypoints[doubtful]
        aligned = regions_round(first, self._skeleton.axis)
        second = look(self.network, pyramid, aligned, mirror=True)
        seen.keypoints[doubtful] = (first + second.keypoints) / 2

    def _mode_scores(self, seen: KeypointLook) -> Floats:
        values, pose = shape_features(seen, self._skeleton)
        *hidden, last = self._weights.classifier
        for layer in hidden:
            values = np.maximum(values @ layer.weights + layer.bias, 0)
        embedding = np.concatenate([values @ last.weights + last.bias, pose], 1)
        return embedding @ self._weights.mode_weights[:-1] + self._weights.mode_weights[-1]
