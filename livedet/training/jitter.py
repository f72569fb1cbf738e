"""Boxes that nearly fit a scene's objects, as a detector's do."""

import numpy as np

from livedet.arrays import Strings
from livedet.boxes import Boxes, extents, jittered
from livedet.datasets.scenes import Scene


def near_objects(
    scene: Scene, count: int, stray: float, rng: np.random.Generator
) -> tuple[Boxes, Strings]:
    """Boxes round a scene's objects, and their labels. A rare label is as likely as a common one.

    Each box strays by a deviation of its own, up to `stray` of its extents.
    """
    labels = np.array([one.label for one in scene.objects], str)
    if not len(labels):
        return scene.boxes(), labels
    _, label, counts = np.unique(labels, return_inverse=True, return_counts=True)
    chosen = rng.choice(len(labels), count, p=1 / (counts[label] * len(counts)))
    truth = scene.boxes()[chosen]
    spread = stray * rng.uniform(0.15, 1, (count, 1))
    shift = spread * rng.normal(size=(count, 2))
    log_zoom = 1.4 * spread * rng.normal(size=(count, 1))
    log_stretch = 0.7 * spread * rng.normal(size=(count, 2))
    return jittered(truth, extents(truth), shift, np.exp(log_zoom + log_stretch)), labels[chosen]
