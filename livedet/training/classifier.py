"""Learning to name an object from the cells of its box."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats, Strings
from livedet.datasets.scenes import Scene
from livedet.features.colour import Palette
from livedet.features.hog import CHANNELS, Cells, describe
from livedet.features.pyramid import build_pyramid
from livedet.model.classifier import Classifier
from livedet.model.model import Model
from livedet.training.jitter import near_objects
from livedet.training.ridge import CHUNK, Linear, Ridge, softened
from livedet.training.stream import SceneStream

SHAPE = (14, 14)  # cells that a box is stretched over
BOXES = 8  # from a scene
STRAY = 0.07  # the most that they stray, as a deviation in their extents
MOST_SCENES = 4000
PENALTY = 1.0  # on the most relevant cell
LEAST_RELEVANCE = 0.01
LEAST_LEAD = 0.02  # below which the scores are noise, and are not scaled up further


class Samples(NamedTuple):
    cells: Cells
    label: Strings
    picture: Strings  # its name


def relevance(samples: Samples) -> Floats:
    """(rows, columns), up to 1: how far each cell marks a class in more than one picture.

    With a few pictures a class, a classifier would otherwise learn their backgrounds by heart.
    """
    usual = samples.cells.mean(0).astype(np.float32)
    agreement = np.zeros_like(usual)
    for label in np.unique(samples.label):
        own = samples.label == label
        cells = samples.cells[own]
        names, picture = np.unique(samples.picture[own], return_inverse=True)
        means = np.array([cells[picture == one].mean(0) for one in range(len(names))]) - usual
        if pairs := len(names) * (len(names) - 1):  # the mean product of two pictures' means
            agreement += (means.sum(0) ** 2 - (means**2).sum(0)) / pairs
    deviation = samples.cells[:: len(samples.cells) // CHUNK + 1].std(0, dtype=np.float32)
    by_cell = (agreement / softened(deviation) ** 2).mean(-1)
    if by_cell.max() <= 0:
        return np.ones_like(by_cell)
    return np.asarray(np.maximum(by_cell / by_cell.max(), LEAST_RELEVANCE))


def _fit(samples: Samples, labels: Strings) -> Linear:
    """Scaled so that a right class scores about 1 more than the others, as the verifier's do."""
    features = samples.cells.reshape(len(samples.cells), -1)
    right = samples.label[:, None] == labels
    penalties = PENALTY / relevance(samples).repeat(CHANNELS)
    weights, _, usual = Ridge(features).fit(right, penalties)
    some = slice(None, None, len(features) // CHUNK + 1)
    scores = (features[some] - usual) @ weights
    lead = max(scores[right[some]].mean() - scores[~right[some]].mean(), LEAST_LEAD)
    return Linear(weights / lead, -usual @ weights / lead, usual)


class ClassifierTrainer:
    """It keeps its samples, so that later scenes add to them."""

    def __init__(self, labels: Strings, palette: Palette) -> None:
        """`labels` are in order. With only one, it learns and adds nothing."""
        self._labels = labels
        self._palette = palette
        self._parts: list[Samples] = []
        self._linear: Linear | None = None

    def learn(self, stream: SceneStream, scenes: int) -> None:
        if len(self._labels) < 2:
            return
        self._parts += stream.visit(self._cut, min(scenes, MOST_SCENES), "learning the labels")
        samples = Samples._make(map(np.concatenate, zip(*self._parts, strict=True)))
        self._linear = _fit(samples, self._labels)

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

    def _cut(self, scene: Scene, rng: np.random.Generator) -> Samples:
        boxes, labels = near_objects(scene, BOXES, STRAY, rng)
        cells = describe(build_pyramid(scene.picture), boxes, SHAPE, self._palette)
        return Samples(cells, labels, np.full(len(labels), scene.name))
