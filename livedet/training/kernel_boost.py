"""Training the kernel-boost verifier on the bank's own hits and mistakes."""

from typing import Any

import numpy as np

from livedet.boosting.estimator import KernelBoostClassifier
from livedet.boxes import iou
from livedet.datasets.scenes import Scene
from livedet.detection.detector import NO_BOXES
from livedet.detection.verifiers.kernel_boost import Boosted
from livedet.detection.verifiers.voting import BankAlone
from livedet.errors import LivedetError
from livedet.training.stream import SceneStream
from livedet.training.svm.bootstrap import Miner, is_background

MISTAKES = 4  # the most that are taken from one scene
MOST_SCENES = 2000


def train_kernel_boost(
    stream: SceneStream, miner: Miner, scenes: int, rng: np.random.Generator
) -> Boosted:
    def collect(scene: Scene, _: Any) -> tuple[Any, ...]:
        pyramid, found = miner.scan(scene)
        boxes = BankAlone(miner.bank).verify(pyramid, found, NO_BOXES, 16, -np.inf).boxes
        hits = boxes[iou(boxes[:, None], scene.boxes()).max(1, initial=0) > 0.5]
        boxes = np.concatenate([scene.boxes(), hits, boxes[is_background(scene, boxes)][:MISTAKES]])
        right = np.arange(len(boxes)) < len(scene.objects) + len(hits)
        return miner.bank.pooled(pyramid, boxes), right, np.full(len(boxes), scene.name)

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
    return Boosted(
        classifier.fit(features, right, pictures if len(set(pictures)) >= 10 else None).ensemble_
    )
