"""Learning to name an object from the cells of its box."""

from dataclasses import replace

import numpy as np

from livedet.arrays import Strings
from livedet.datasets.scenes import Scene
from livedet.features.colour import Palette
from livedet.features.hog import CHANNELS, Cells, describe
from livedet.features.pyramid import build_pyramid
from livedet.model.classifier import Classifier
from livedet.model.model import Model
from livedet.training.jitter import near_objects
from livedet.training.ridge import Linear, Ridge
from livedet.training.stream import SceneStream

SHAPE = (14, 14)  # cells that a box is stretched over
BOXES = 12  # from a scene
STRAY = 0.07  # the most that they stray, as a deviation in their extents
MOST_SCENES = 4000
PENALTY = 0.3


class ClassifierTrainer:
    """It keeps its samples, so that later scenes add to them."""

    def __init__(self, labels: Strings, palette: Palette) -> None:
        """`labels` are in order. With only one, it learns and adds nothing."""
        self._labels = labels
        self._palette = palette
        self._parts: list[tuple[Cells, Strings]] = []
        self._linear: Linear | None = None

    def learn(self, stream: SceneStream, scenes: int) -> None:
        if len(self._labels) < 2:
            return
        self._parts += stream.visit(self._cut, min(scenes, MOST_SCENES), "learning the labels")
        cells, labels = map(np.concatenate, zip(*self._parts, strict=True))
        ridge = Ridge(cells.reshape(len(cells), -1))
        self._linear = ridge.fit(labels[:, None] == self._labels, PENALTY)

    def added_to(self, model: Model) -> Model:
        if self._linear is None:
            return model
        weights = np.ascontiguousarray(self._linear.weights.T, np.float32)
        classifier = Classifier(
            weights=weights.reshape(len(weights), *SHAPE, CHANNELS),
            bias=self._linear.bias.astype(np.float32),
            mode_classes=np.searchsorted(self._labels, model.modes.label),
        )
        return replace(model, classifier=classifier)

    def _cut(self, scene: Scene, rng: np.random.Generator) -> tuple[Cells, Strings]:
        boxes, labels = near_objects(scene, BOXES, STRAY, rng)
        return describe(build_pyramid(scene.picture), boxes, SHAPE, self._palette), labels
