"""Crops for the networks to learn from, chosen by running the whole detector on a scene."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from livedet import boxes as geometry
from livedet.boxes import Boxes
from livedet.datasets.scenes import Scene, stretch
from livedet.detection.inference import network_inputs
from livedet.detection.suppression import suppress_overlaps
from livedet.detection.verifiers.cascade import OVERLAP, Cascade, squares
from livedet.features.pyramid import Pyramid
from livedet.model.modes import Modes
from livedet.training.svm.kernels import unwrap

REACH = 0.22  # a crop whose square overlaps an object's this much must find its box
CLOSE = 0.5  # and this much, its mask, label and pose
JUDGED = 10  # the sifter's best windows, among which the judge's hard cases are sought
COUNTS = (22, 8), (14, 8)  # for each network: crops that it may get wrong, and round each object
# of the signature, against the bank's margins
LABEL_WEIGHT = 1.0
POSE_WEIGHT = 1.0


class Design(NamedTuple):
    side: int
    context: float
    layers: tuple[tuple[int, int], ...]  # filters and stride of each 3 x 3 convolution
    summary: int  # outputs of the layer that sees the whole crop
    taps: tuple[int, ...] = ()  # layers from which the mask is drawn
    mask_side: int = 0
    traits: int = 0


class Samples(NamedTuple):
    """Parallel arrays, one row a crop. Boxes are in object sizes from the crop's centre."""

    inputs: NDArray[np.uint8]
    truth: Boxes  # the nearest object
    overlap: NDArray[np.float32]  # of its square with the crop's
    masks: NDArray[np.uint8]
    outlined: NDArray[np.bool_]
    label: NDArray[np.int64]  # -1 if unknown
    pose: NDArray[np.float32]
    traits: NDArray[np.float32]  # learnt as a side task, which teaches shape


class Signature:
    """What the judge says of an object so that a mode can be chosen: its label and its pose."""

    def __init__(self, modes: Modes) -> None:
        self._modes = modes
        self.labels = sorted(set(modes.label) - {""})
        self.pose_size = self.encode(modes.pose).shape[1]

    def encode(self, pose: Any) -> Any:
        return unwrap(pose, self._modes.angular, self._modes.pose)

    def merits(self) -> NDArray[np.float32]:
        """Each mode's label's log odds, less its squared distance in pose, as one linear map."""
        pose = self.encode(self._modes.pose)
        labels = np.array(self.labels, str)
        rows = [
            LABEL_WEIGHT * (labels[:, None] == self._modes.label),
            POSE_WEIGHT * 2 * pose.T,
            -POSE_WEIGHT * (pose**2).sum(1)[None],
        ]
        return np.concatenate(rows, dtype=np.float32)


def _shaken(boxes: Boxes, amount: Any, rng: np.random.Generator) -> Boxes:
    size = geometry.sizes(boxes)[:, None]
    middle = geometry.centres(boxes) + rng.normal(0, 1, (len(boxes), 2)) * amount * size
    side = size * np.exp(rng.normal(0, 1.3, size.shape) * amount)
    return geometry.centred(middle, side.repeat(2, 1))


def _draw(
    scene: Scene, boxes: Boxes, margin: Any, counts: tuple[int, int], rng: np.random.Generator
) -> Boxes:
    """Some of `boxes`, more often where their margin is wrong, and some round each true object."""
    truth = scene.boxes()
    ignored = scene.boxes(ignored=True)
    on_object = geometry.iou(boxes[:, None], truth).max(1, initial=0) > 0.4
    odds = 0.04 + np.abs(expit(margin) - on_object)
    count = rng.poisson(counts[0] * min(0.4 + 0.6 * odds.sum(), 2)) if len(boxes) else 0
    drawn = boxes[rng.choice(len(boxes), count, p=odds / odds.sum())] if count else boxes[:0]
    near = truth.repeat(counts[1], 0)
    boxes = np.concatenate(
        [_shaken(drawn, 0.05, rng), _shaken(near, rng.uniform(0.03, 0.2, (len(near), 1)), rng)]
    )
    doubt = geometry.iou(boxes[:, None], squares(ignored)).max(1, initial=0)
    doubt = np.maximum(doubt, geometry.inside(boxes[:, None], ignored).max(1, initial=0) - 0.3)
    return boxes[
        doubt < np.maximum(geometry.iou(boxes[:, None], squares(truth)).max(1, initial=0), REACH)
    ]


def _cut(
    scene: Scene, pyramid: Pyramid, boxes: Boxes, design: Design, signature: Signature
) -> Samples:
    count = len(boxes)
    objects = scene.objects
    shape = (design.mask_side,) * 2
    lessons = Samples(
        network_inputs(pyramid, boxes, design.side, design.context),
        np.tile(np.array([8, 8, 9, 9], np.float32), (count, 1)),
        np.zeros(count, np.float32),
        np.zeros((count, *shape), np.uint8),
        np.zeros(count, bool),
        np.full(count, -1),
        np.zeros((count, signature.pose_size), np.float32),
        np.zeros((count, design.traits), np.float32),
    )
    if not objects:
        return lessons
    overlaps = geometry.iou(boxes[:, None], squares(scene.boxes()))
    nearest = overlaps.argmax(1)
    lessons.overlap[:] = overlaps.max(1)
    lessons.truth[:] = geometry.relative(scene.boxes()[nearest], boxes) - 0.5
    if design.mask_side:
        known = signature.labels
        labels = [known.index(o.label) if o.label in known else -1 for o in objects]
        lessons.label[:] = np.array(labels)[nearest]
        lessons.pose[:] = signature.encode(np.array([o.pose for o in objects]))[nearest]
        if design.traits:
            lessons.traits[:] = np.array([o.traits for o in objects])[nearest, : design.traits]
        for i in np.flatnonzero(lessons.overlap > CLOSE):
            if (mask := objects[nearest[i]].mask) is not None:
                box = (lessons.truth[i] / design.context + 0.5) * design.mask_side
                lessons.masks[i] = stretch(mask, box, shape)
                lessons.outlined[i] = True
    return lessons


def prepare(
    scene: Scene,
    pyramid: Pyramid,
    proposed: Boxes,
    cascade: Cascade | None,
    designs: tuple[Design, Design],
    signature: Signature,
    rng: np.random.Generator,
) -> tuple[Samples, Samples]:
    """Samples for the sifter, from the bank's windows, and for the judge, from the sifter's."""
    sifted = proposed
    sifter_margin = np.full(len(proposed), -2.0)
    judge_margin = sifter_margin
    if cascade is not None:
        moved, outputs = cascade.sifter(pyramid, proposed)
        sifter_margin = outputs[:, 0]
        sifted = moved[suppress_overlaps(moved, sifter_margin, JUDGED, OVERLAP)]
        moved, outputs = cascade.judge(pyramid, sifted)
        sifted = np.concatenate([sifted, moved])
        judge_margin = np.tile(outputs[:, 0], 2)
    return (
        _cut(
            scene,
            pyramid,
            _draw(scene, proposed, sifter_margin, COUNTS[0], rng),
            designs[0],
            signature,
        ),
        _cut(
            scene,
            pyramid,
            _draw(scene, sifted, judge_margin, COUNTS[1], rng),
            designs[1],
            signature,
        ),
    )
