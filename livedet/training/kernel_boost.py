"""Training the kernel-boost verifier on the bank's own hits and mistakes."""

import numpy as np

from livedet.arrays import Flags, Integers, Strings
from livedet.boosting.estimator import KernelBoostClassifier
from livedet.boxes import NO_BOXES, best_iou
from livedet.datasets.scenes import Scene
from livedet.detection.box_regression import pooled_cells
from livedet.detection.verifiers.interface import Request
from livedet.detection.verifiers.voting import Voting
from livedet.errors import LivedetError
from livedet.model.verifiers import KernelBoostWeights
from livedet.training.stream import SceneStream
from livedet.training.svm.mining import Miner, is_background

BEST_OBJECTS = Request(NO_BOXES, budget=16, floor=-np.inf)
HIT = 0.5  # IoU
MISTAKES = 4  # the most that are taken from one scene
MOST_SCENES = 2000
FEWEST_GROUPS = 10  # with fewer pictures, the classifier cannot keep each one's windows together


def train_kernel_boost(
    stream: SceneStream, miner: Miner, scenes: int, rng: np.random.Generator
) -> KernelBoostWeights:
    def collect(scene: Scene, _: np.random.Generator) -> tuple[Integers, Flags, Strings]:
        pyramid, candidates = miner.scan(scene)
        found = Voting(miner.bank).verify(pyramid, candidates, BEST_OBJECTS).boxes
        hits = found[best_iou(found, scene.boxes()) > HIT]
        mistakes = found[is_background(scene, found)][:MISTAKES]
        boxes = np.concatenate([scene.boxes(), hits, mistakes])
        right = np.arange(len(boxes)) < len(boxes) - len(mistakes)
        return pooled_cells(miner.bank, pyramid, boxes), right, np.full(len(boxes), scene.name)

    collected = stream.visit(collect, min(scenes, MOST_SCENES), "training the verifier")
    features, right, pictures = map(np.concatenate, zip(*collected, strict=True))
    if right.all() or not right.any():
        raise LivedetError("the bank makes no mistakes for a verifier to learn from")
    classifier = KernelBoostClassifier(
        n_components=40,
        n_estimators=60,
        n_bags=4,
        class_weight="balanced",
        max_examples=400,
        random_state=int(rng.integers(2**31)),
    )
    groups = pictures if len(set(pictures)) >= FEWEST_GROUPS else None
    return KernelBoostWeights(classifier.fit(features, right, groups).ensemble_)
