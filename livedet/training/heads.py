"""Training the pretrained verifier: ridge regressions from a frozen network's features."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes, Floats, Strings
from livedet.boxes import Boxes, centred, extents, iou, jittered, most_inside
from livedet.datasets.scenes import Scene
from livedet.detection.box_regression import corrections
from livedet.detection.inference import Runner
from livedet.detection.verifiers import pretrained
from livedet.features.pyramid import Pyramid
from livedet.model.model import Model
from livedet.model.network import Network
from livedet.model.verifiers import PretrainedWeights
from livedet.pretrained.features import Features, Tap, View
from livedet.pretrained.mobilenet import Backbone
from livedet.training.ridge import Ridge
from livedet.training.stream import SceneStream
from livedet.training.svm.mining import Miner


class Stage(NamedTuple):
    view: View
    scenes: int
    proposed: int  # boxes from a scene: those that reach this stage,
    near: int  # near its objects,
    random: int  # and anywhere
    shift: float  # how far the near ones stray, as a deviation in their extents
    penalty: float
    box_penalty: float
    label_penalty: float = 0.3


FIRST = Stage(View(64, 1.4, (Tap("stride 16"),)), 800, 20, 14, 6, 0.18, 0.1, 0.1)
SECOND = Stage(
    View(96, 1.3, (Tap("stride 16", 2), Tap("stride 32"), Tap("top", 0))),
    800,
    10,
    14,
    4,
    0.12,
    0.3,
    0.3,
)
WRONG, RIGHT = 0.2, 0.8  # the IoUs between which a box's score rises
MARGIN = 2.0  # of a right box; a wrong one's is its negative
PLACED = 0.35  # a box with this IoU learns to move to its object, and that object's label
IGNORED = 0.3  # a box with this share in a region to ignore is not learnt from
APART_RANGE = (0.3, 0.55)  # of the IoU at which two boxes of one label are one object
FEWEST_SCENES = 40


class Samples(NamedTuple):
    features: Bytes
    overlap: Floats  # with the nearest object
    moves: Floats  # (N, 4) to that object
    label: Strings  # its


def _near_objects(scene: Scene, stage: Stage, rng: np.random.Generator) -> Boxes:
    """Each label in the scene is as likely, so that a rare one is learnt too."""
    truth = scene.boxes()
    if not len(truth):
        return truth
    _, label, counts = np.unique([one.label for one in scene.objects], False, True, True)
    chosen = rng.choice(truth, stage.near, p=1 / (counts[label] * len(counts)))
    spread = stage.shift * rng.uniform(0.2, 1.5, (stage.near, 1))
    zoom = np.exp(
        spread * (1.4 * rng.normal(size=spread.shape) + 0.7 * rng.normal(size=(stage.near, 2)))
    )
    return jittered(chosen, extents(chosen), spread * rng.normal(size=(stage.near, 2)), zoom)


def _anywhere(scene: Scene, model: Model, count: int, rng: np.random.Generator) -> Boxes:
    height, width = scene.picture.shape[:2]
    low, high = sorted(np.log(model.sizes.within(width, height)))
    size = np.exp(rng.uniform(low, high, (count, 1)))
    return centred(rng.random((count, 2)) * (width, height), size.repeat(2, 1))


def _samples(scene: Scene, pyramid: Pyramid, boxes: Boxes, features: Features) -> Samples:
    truth = np.concatenate([scene.boxes(), np.float32([[-2, -2, -1, -1]])])  # so that there is one
    labels = np.array([*(one.label for one in scene.objects), ""])
    overlaps = iou(boxes[:, None], truth)
    doubtful = most_inside(boxes, scene.boxes(ignored=True)) > IGNORED
    usable = ~doubtful | (overlaps.max(1) > 0.5)
    boxes = boxes[usable]
    nearest = overlaps[usable].argmax(1)
    return Samples(
        features=features(pyramid, boxes),
        overlap=overlaps[usable].max(1),
        moves=corrections(boxes, truth[nearest]),
        label=labels[nearest],
    )


class HeadTrainer:
    def __init__(
        self, backbone: Backbone, model: Model, stream: SceneStream, effort: float
    ) -> None:
        self._backbone = backbone
        self._model = model
        self._stream = stream
        self._effort = effort
        self._miner = Miner(model.bank, model.sizes, pretrained.QUOTA)
        self._classes = np.array(model.modes.labels)
        self._crowding: list[float] = []  # each object's highest IoU with another of its label

    def train(self) -> PretrainedWeights:
        first_stage = self._train(FIRST, self._windows, np.array([]))
        runner = Runner(first_stage)

        def passed(scene: Scene) -> tuple[Pyramid, Boxes]:
            pyramid, windows = self._windows(scene)
            first = pretrained.look(runner, pyramid, windows)
            return pyramid, first.boxes[pretrained.passing(first, 2 * SECOND.proposed, -np.inf)]

        return PretrainedWeights(
            first_stage=first_stage,
            second_stage=self._train(SECOND, passed, self._classes),
            mode_classes=np.searchsorted(self._classes, self._model.modes.label),
            apart=0.4,
        )

    def _windows(self, scene: Scene) -> tuple[Pyramid, Boxes]:
        pyramid, found = self._miner.scan(scene)
        return pyramid, pretrained.best_windows(found, pretrained.FEWEST_WINDOWS).boxes

    def _train(
        self, stage: Stage, propose: Callable[[Scene], tuple[Pyramid, Boxes]], classes: Strings
    ) -> Network:
        features = Features(self._backbone, stage.view)

        def collect(scene: Scene, rng: np.random.Generator) -> Samples:
            pyramid, proposed = propose(scene)
            boxes = [
                rng.permutation(proposed)[: stage.proposed],
                _near_objects(scene, stage, rng),
                _anywhere(scene, self._model, stage.random, rng),
            ]
            return _samples(scene, pyramid, np.concatenate(boxes), features)

        scenes = max(int(stage.scenes * self._effort), FEWEST_SCENES)
        parts = self._stream.visit(collect, scenes, "training the verifier")
        samples = Samples._make(map(np.concatenate, zip(*parts, strict=True)))

        rightness = ((samples.overlap - WRONG) / (RIGHT - WRONG)).clip(0, 1)
        score = Ridge(samples.features).fit(MARGIN * (2 * rightness[:, None] - 1), stage.penalty)
        placed = samples.overlap > PLACED
        near = Ridge(samples.features[placed])
        heads = [score, near.fit(samples.moves[placed], stage.box_penalty)]
        if len(classes):
            heads.append(near.fit(samples.label[placed, None] == classes, stage.label_penalty))
        weights = np.hstack([head.weights for head in heads])
        return features.under_heads(weights, np.hstack([head.bias for head in heads]), score.usual)
