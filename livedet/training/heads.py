"""Training the pretrained verifier: ridge regressions from a frozen network's features."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes, Floats, Strings
from livedet.boxes import Boxes, centred, iou, most_inside
from livedet.datasets.scenes import Scene
from livedet.detection.box_regression import corrections
from livedet.detection.inference import Runner
from livedet.detection.verifiers import pretrained
from livedet.detection.verifiers.interface import FRAME_BUDGET
from livedet.features.pyramid import Pyramid
from livedet.model.model import Model
from livedet.model.network import Network
from livedet.model.sizes import Sizes
from livedet.model.verifiers import PretrainedWeights
from livedet.pretrained.features import Features, Tap, View
from livedet.pretrained.mobilenet import Backbone
from livedet.training.composer import side_by_side
from livedet.training.jitter import near_objects
from livedet.training.ridge import Ridge
from livedet.training.stream import SceneStream
from livedet.training.svm.mining import Miner


class Stage(NamedTuple):
    proposed: int  # boxes from a scene: those that reach this stage,
    near: int  # near its objects,
    random: int  # and anywhere
    stray: float  # the most that the near ones stray, as a deviation in their extents
    penalty: float


class Funnel(NamedTuple):
    """A picture's time buys a few close looks, or many coarse ones."""

    most_objects: float  # in a crowded picture of the sets that it suits
    view: View  # the second stage's
    passed: float  # the share of the first stage's windows that go on


FIRST = Stage(20, 14, 6, 0.27, 0.1)
SECOND = Stage(10, 14, 4, 0.18, 0.3)
FIRST_VIEW = View(64, 1.4, (Tap("stride 16"),))
DEEP = (Tap("stride 32"), Tap("top", 0))
FUNNELS = (
    Funnel(3, View(160, 1.15, DEEP), 0.25),
    Funnel(10, View(96, 1.2, (Tap("stride 16", 2), *DEEP)), 0.5),
    Funnel(np.inf, View(64, 1.25, (Tap("stride 16"), *DEEP)), 0.65),
)
WRONG, RIGHT = 0.2, 0.8  # the IoUs between which a box's score rises
MARGIN = 2.0  # of a right box; a wrong one's is its negative
PLACED = 0.35  # a box with this IoU learns to move to its object, and that object's label
IGNORED = 0.3  # a box with this share in a region to ignore is not learnt from,
CLEAR = 0.5  # unless it has this IoU with an object
PAIRED = 0.5  # of scenes get another beside them, so that boxes learn to stop at a neighbour
LEVELS = 2  # an octave: the heads correct a window's scale, so the scan can be coarse,
SMALLEST = 1.3  # and can start at so many times the smallest size
NOWHERE = (-2, -2, -1, -1)  # the nearest object's box in an empty scene


class Samples(NamedTuple):
    features: Bytes
    overlap: Floats  # with the nearest object
    moves: Floats  # (N, 4) to that object
    label: Strings  # its


def _anywhere(scene: Scene, sizes: Sizes, count: int, rng: np.random.Generator) -> Boxes:
    height, width = scene.picture.shape[:2]
    low, high = sorted(np.log(sizes.within(width, height)))
    size = np.exp(rng.uniform(low, high, (count, 1)))
    return centred(rng.random((count, 2)) * (width, height), size.repeat(2, 1))


def _samples(scene: Scene, pyramid: Pyramid, boxes: Boxes, features: Features) -> Samples:
    truth = np.concatenate([scene.boxes(), np.array([NOWHERE], np.float32)])
    labels = np.array([*(one.label for one in scene.objects), ""])
    overlaps = iou(boxes[:, None], truth)
    doubtful = most_inside(boxes, scene.boxes(ignored=True)) > IGNORED
    usable = ~doubtful | (overlaps.max(1) > CLEAR)
    boxes = boxes[usable]
    nearest = overlaps[usable].argmax(1)
    return Samples(
        features=features(pyramid, boxes),
        overlap=overlaps[usable].max(1),
        moves=corrections(boxes, truth[nearest]),
        label=labels[nearest],
    )


def _coarser(model: Model) -> Model:
    features = replace(model.bank.features, levels_per_octave=LEVELS)
    sizes = replace(
        model.sizes,
        smallest_share=SMALLEST * model.sizes.smallest_share,
        smallest_pixels=SMALLEST * model.sizes.smallest_pixels,
    )
    return replace(model, bank=replace(model.bank, features=features), sizes=sizes)


class _StageTrainer:
    """It keeps its samples, so that later scenes add to them."""

    def __init__(self, features: Features, stage: Stage, sizes: Sizes) -> None:
        self._features = features
        self._stage = stage
        self._sizes = sizes
        self._parts: list[Samples] = []

    def collect(
        self, stream: SceneStream, scenes: int, propose: Callable[[Scene], tuple[Pyramid, Boxes]]
    ) -> None:
        stage = self._stage

        def cut(scene: Scene, rng: np.random.Generator) -> Samples:
            pyramid, proposed = propose(scene)
            boxes = [
                rng.permutation(proposed)[: stage.proposed],
                near_objects(scene, stage.near, stage.stray, rng)[0],
                _anywhere(scene, self._sizes, stage.random, rng),
            ]
            return _samples(scene, pyramid, np.concatenate(boxes), self._features)

        self._parts += stream.visit(cut, scenes, "training the verifier")

    def fit(self, classes: Strings) -> Network:
        samples = Samples._make(map(np.concatenate, zip(*self._parts, strict=True)))
        penalty = self._stage.penalty
        rightness = ((samples.overlap - WRONG) / (RIGHT - WRONG)).clip(0, 1)
        score = Ridge(samples.features).fit(MARGIN * (2 * rightness[:, None] - 1), penalty)

        placed = samples.overlap > PLACED
        targets = np.hstack([samples.moves, samples.label[:, None] == classes])
        rest = Ridge(samples.features[placed]).fit(targets[placed], penalty)
        weights = np.hstack([score.weights, rest.weights])
        return self._features.under_heads(weights, np.append(score.bias, rest.bias), score.usual)


class HeadTrainer:
    def __init__(self, backbone: Backbone, sizes: Sizes, crowd: float) -> None:
        """`crowd` is the number of objects in the set's fuller pictures."""
        self._funnel = next(funnel for funnel in FUNNELS if crowd <= funnel.most_objects)
        self._first = _StageTrainer(Features(backbone, FIRST_VIEW), FIRST, sizes)
        self._second = _StageTrainer(Features(backbone, self._funnel.view), SECOND, sizes)

    def learn(self, model: Model, stream: SceneStream, scenes: int) -> Model:
        """The model with a verifier that has learnt from these scenes, and from all before them."""
        model = _coarser(model)
        miner = Miner(model.bank, model.sizes, pretrained.QUOTA)
        stream = replace(stream, source=side_by_side(stream.source, PAIRED))

        def windows(scene: Scene) -> tuple[Pyramid, Boxes]:
            pyramid, found = miner.scan(scene)
            return pyramid, pretrained.best_windows(found, FRAME_BUDGET)

        self._first.collect(stream, scenes, windows)
        first_stage = self._first.fit(np.array([], str))
        runner = Runner(first_stage)

        def passed(scene: Scene) -> tuple[Pyramid, Boxes]:
            pyramid, boxes = windows(scene)
            first = pretrained.look(runner, pyramid, boxes)
            return pyramid, first.boxes[pretrained.passing(first, 2 * SECOND.proposed)]

        self._second.collect(stream, scenes, passed)
        classes, mode_classes = np.unique(model.modes.label, return_inverse=True)
        weights = PretrainedWeights(
            first_stage=first_stage,
            second_stage=self._second.fit(classes),
            mode_classes=mode_classes,
            passed=self._funnel.passed,
        )
        return replace(model, verifier=weights)
