"""Crops for the networks to learn from, chosen by running the whole detector on a scene."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from livedet.arrays import Bytes, Flags, Floats, Integers, Selection
from livedet.boxes import Boxes, best_iou, iou, jittered, most_inside, relative, sizes, squares
from livedet.datasets.scenes import Scene, stretch
from livedet.detection.alignment import Regions, to_region
from livedet.detection.crops import Crops, network_inputs
from livedet.detection.suppression import suppress_overlaps
from livedet.detection.verifiers.cascade import ALONE, NetworkCascade, look
from livedet.features.pyramid import Pyramid
from livedet.training.network.architecture import Architecture
from livedet.training.network.embedding import ModeEmbedding

REACH = 0.22  # a crop whose square overlaps an object's this much must find its box
CLOSE = 0.5  # and this much, its mask, label and pose
PASSED = 10  # the first stage's best windows, among which the second's hard cases are sought
UNTRAINED_MARGIN = -2.0  # stands for a network's opinion before the first round
NOWHERE = (8, 8, 9, 9)  # the true box of a crop with no object near it


class Quota(NamedTuple):
    """Of crops from a scene, roughly."""

    hard: int  # that the network may get wrong
    round_each_object: int


FIRST_QUOTA = Quota(18, 6)
SECOND_QUOTA = Quota(10, 6)


class Samples(NamedTuple):
    """Parallel arrays, one row a crop."""

    inputs: Bytes
    truth: Boxes  # the nearest object, in sizes of the box from the crop's centre
    overlap: Floats  # of its square with that box
    masks: Bytes
    outlined: Flags
    label: Integers  # -1 if unknown
    pose: Floats
    keypoints: Floats  # (N, K, 3), placed as `truth` is

    def take(self, rows: Selection) -> Samples:
        return Samples._make(part[rows] for part in self)

    @classmethod
    def joined(cls, parts: list[Samples]) -> Samples:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


class Proposals(NamedTuple):
    """What a stage would be shown of a scene, and its margin on each."""

    boxes: Boxes
    margin: Floats


def proposals_by_stage(
    pyramid: Pyramid, windows: Boxes, cascade: NetworkCascade | None
) -> tuple[Proposals, Proposals]:
    """The bank's windows for the first stage, and the first stage's for the second."""
    if cascade is None:
        untrained = Proposals(windows, np.full(len(windows), UNTRAINED_MARGIN))
        return untrained, untrained
    first = look(cascade.first_stage, pyramid, windows)
    passed = first.boxes[suppress_overlaps(first.boxes, first.margin, PASSED, ALONE.overlap)]
    second = look(cascade.second_stage, pyramid, passed)
    both_looks = Proposals(np.concatenate([passed, second.boxes]), np.tile(second.margin, 2))
    return Proposals(windows, first.margin), both_looks


def _jittered_squares(boxes: Boxes, amount: Floats | float, rng: np.random.Generator) -> Boxes:
    shift = rng.normal(0, 1, (len(boxes), 2)) * amount
    zoom = np.exp(rng.normal(0, 1.3, (len(boxes), 1)) * amount)
    return jittered(boxes, sizes(boxes)[:, None].repeat(2, 1), shift, zoom)


def _hard_cases(proposals: Proposals, truth: Boxes, quota: int, rng: np.random.Generator) -> Boxes:
    """Some of the proposals, more often where their margin is wrong."""
    boxes, margin = proposals
    on_object = best_iou(boxes, truth) > 0.4
    odds = 0.04 + np.abs(expit(margin) - on_object)
    count = rng.poisson(quota * min(0.4 + 0.6 * odds.sum(), 2)) if len(boxes) else 0
    return boxes[rng.choice(len(boxes), count, p=odds / odds.sum())] if count else boxes[:0]


def choose_boxes(
    scene: Scene, proposals: Proposals, quota: Quota, rng: np.random.Generator
) -> Boxes:
    """Hard cases, and boxes round each true object, less those on what the scene ignores."""
    truth = scene.boxes()
    hard = _jittered_squares(_hard_cases(proposals, truth, quota.hard, rng), 0.05, rng)
    near = truth.repeat(quota.round_each_object, 0)
    near = _jittered_squares(near, rng.uniform(0.03, 0.2, (len(near), 1)), rng)
    boxes = np.concatenate([hard, near])
    ignored = scene.boxes(ignored=True)
    doubt = np.maximum(best_iou(boxes, squares(ignored)), most_inside(boxes, ignored) - 0.3)
    return boxes[doubt < np.maximum(best_iou(boxes, squares(truth)), REACH)]


def cut_samples(
    scene: Scene, pyramid: Pyramid, boxes: Boxes, network: Architecture, embedding: ModeEmbedding
) -> Samples:
    count = len(boxes)
    upright = Regions(boxes, np.zeros(count, np.float32))
    mask_shape = (network.mask_side, network.mask_side)
    samples = Samples(
        inputs=network_inputs(pyramid, Crops(*upright, network.side, network.context)),
        truth=np.tile(np.array(NOWHERE, np.float32), (count, 1)),
        overlap=np.zeros(count, np.float32),
        masks=np.zeros((count, *mask_shape), np.uint8),
        outlined=np.zeros(count, bool),
        label=np.full(count, -1),
        pose=np.zeros((count, embedding.pose_size), np.float32),
        keypoints=np.zeros((count, network.keypoints, 3), np.float32),
    )
    objects = scene.objects
    if not objects:
        return samples
    overlaps = iou(boxes[:, None], squares(scene.boxes()))
    nearest = overlaps.argmax(1)
    samples.overlap[:] = overlaps.max(1)
    samples.truth[:] = relative(scene.boxes()[nearest], boxes) - 0.5
    if not network.mask_side:  # the first stage only scores and moves boxes
        return samples
    numbers = {label: number for number, label in enumerate(embedding.labels)}
    samples.label[:] = np.array([numbers.get(one.label, -1) for one in objects])[nearest]
    samples.pose[:] = embedding.encode(np.array([one.pose for one in objects]))[nearest]
    if network.keypoints:
        keypoints = np.array([one.keypoints for one in objects], np.float32)[nearest]
        samples.keypoints[:] = to_region(keypoints, upright)
    for i in np.flatnonzero(samples.overlap > CLOSE):
        mask = objects[nearest[i]].mask
        if mask is not None:
            box = (samples.truth[i] / network.context + 0.5) * network.mask_side
            samples.masks[i] = stretch(mask, box, mask_shape)
            samples.outlined[i] = True
    return samples
