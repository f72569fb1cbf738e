"""From labelled pictures to descriptors of the shapes in them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats
from livedet.boxes import Boxes, inside, iou, jittered, sizes
from livedet.detection.alignment import Keypoints, Regions, regions_round
from livedet.detection.detector import Detector
from livedet.detection.inference import Runner
from livedet.detection.shapes import describe
from livedet.detection.verifiers.keypoints import look
from livedet.errors import LivedetError
from livedet.io.frames import Frame
from livedet.model.layers import Convolution, Stepping
from livedet.model.model import Model
from livedet.model.network import Head
from livedet.model.verifiers import FEATURES, KeypointWeights
from livedet.simd.convolution import Filters

VIEWS = 4  # of each object, and as many of its mirror image
SHIFT = 0.04  # how their crops differ, as deviations: in sides,
ZOOM = 0.07  # in log size,
TURN = 0.15  # and in radians
TILT = np.radians(9)  # the deviation by which a view's keypoints are then turned
FAINT = 0.7  # of the usual threshold: a labelled picture is known to hold an object
MOST_OBJECTS = 4  # in a picture, among which its label's is sought
IN_BOX = 0.7  # the share of an object that must lie in a labelled box


class Example(NamedTuple):
    """One object. Row 0 of each array is the plain view."""

    descriptors: Floats  # (VIEWS, D)
    mirrored: Floats  # the same, of its mirror image
    keypoints: Keypoints  # (1, K, 3)


@dataclass(frozen=True)
class Sample:
    """A labelled picture, or one labelled box in it."""

    label: str
    name: str  # for the user
    group: str  # samples of one group are too alike to test one on another; "" if unknown
    candidates: list[Example]  # the objects that may be meant, best first


def with_features(stage: KeypointWeights) -> KeypointWeights:
    """Its network with one more head, which passes on what the others are made from."""
    network = stage.network
    if FEATURES in network.head_shapes:
        return stage
    (source,) = network.layers[network.heads[0].layer].sources
    count = network.shapes[source].channels
    identity = Filters(
        weights=np.eye(count, dtype=np.int8)[:, None, None],
        scale=np.ones(count, np.float32),
        bias=np.zeros(count, np.float32),
    )
    layers = (*network.layers, Convolution((source,), identity, Stepping()))
    heads = (*network.heads, Head(FEATURES, len(network.layers), 0, count))
    return replace(stage, network=replace(network, layers=layers, heads=heads))


def _turned(keypoints: Keypoints, angles: Floats) -> Keypoints:
    points = (keypoints[..., 0] + 1j * keypoints[..., 1]) * np.exp(1j * angles)[:, None]
    return np.stack([points.real, points.imag, keypoints[..., 2]], -1).astype(np.float32)


class Describer:
    """Finds the objects in a picture with a base model, and looks at each in several ways."""

    def __init__(self, base: Model, seed: int = 0) -> None:
        if base.keypoint_stage is None:
            raise LivedetError("a base model needs keypoints, as the shipped hands has")
        self.base = base
        self.stage = with_features(base.keypoint_stage)
        threshold = FAINT * base.verifier_calibration.threshold
        self.detector = Detector(base, threshold=threshold)
        self._network = Runner(self.stage.network, self.detector.threads)
        self._rng = np.random.default_rng(seed)

    def whole(self, picture: Frame) -> list[Example]:
        """The objects of a picture that is labelled as a whole."""
        return self.examples(picture, self.detector(picture).keypoints[:MOST_OBJECTS])

    def boxed(self, picture: Frame, boxes: Boxes) -> list[list[Example]]:
        """For each labelled box, its object or none."""
        found = self.detector(picture)
        fit = iou(boxes[:, None], found.xyxy) * (inside(found.xyxy, boxes[:, None]) > IN_BOX)
        fit = np.maximum(fit, np.where(iou(boxes[:, None], found.xyxy) > 0.4, 0.4, 0))
        chosen = [np.argsort(-row)[: int(row.any())] for row in fit]
        return [self.examples(picture, found.keypoints[rows]) for rows in chosen]

    def examples(self, picture: Frame, objects: Keypoints) -> list[Example]:
        pyramid = self.detector.pyramid(picture)
        skeleton = self.stage.skeleton
        examples = []
        for keypoints in objects:
            regions = self._views(keypoints)
            sides = []
            for mirror in (False, True):
                seen = look(self._network, pyramid, regions, mirror)
                placed = seen.keypoints * np.array([-1 if mirror else 1, 1, 1], np.float32)
                tilted = _turned(placed, self._noise(TILT))
                features = self._network.vector(seen.outputs, FEATURES)
                sides.append(describe(tilted, features, skeleton))
            examples.append(Example(sides[0], sides[1], keypoints[None]))
        return examples

    def _views(self, keypoints: Floats) -> Regions:
        boxes, angles = regions_round(keypoints[None].repeat(VIEWS, 0), self.stage.skeleton.axis)
        shift = np.column_stack([self._noise(SHIFT), self._noise(SHIFT)])
        zoom = np.exp(self._noise(ZOOM))[:, None]
        extent = sizes(boxes)[:, None].repeat(2, 1)
        return Regions(jittered(boxes, extent, shift, zoom), angles + self._noise(TURN))

    def _noise(self, deviation: float) -> Floats:
        """For each view but the plain one."""
        return np.append(0, self._rng.normal(0, deviation, VIEWS - 1)).astype(np.float32)
