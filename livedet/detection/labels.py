"""Telling classes apart by the fine detail in a box, which the bank's shared detectors blur."""

import numpy as np

from livedet.arrays import Bytes, Floats
from livedet.boxes import Boxes
from livedet.features.colour import Palette
from livedet.features.hog import describe
from livedet.features.pyramid import Pyramid
from livedet.model.classifier import Classifier
from livedet.simd.jit import kernel

CLASS_WEIGHT = 20.0  # of a class's score, against the margins of its modes


def classify(classifier: Classifier, palette: Palette, pyramid: Pyramid, boxes: Boxes) -> Floats:
    """(N, modes): what to add to each mode's score."""
    classes, rows, columns, _ = classifier.weights.shape
    weights = classifier.weights.reshape(classes, -1)
    cells = describe(pyramid, boxes, (rows, columns), palette).reshape(-1, weights.shape[1])
    scores = _products(cells, weights) + classifier.bias
    return CLASS_WEIGHT * scores[:, classifier.mode_classes]


@kernel
def _products(cells: Bytes, weights: Floats) -> Floats:
    """BLAS would start threads of its own, which stall when other programs use the cores."""
    products = np.empty((len(cells), len(weights)), np.float32)
    for i in range(len(cells)):
        for j in range(len(weights)):
            total = np.float32(0)
            for k in range(weights.shape[1]):
                total += np.float32(cells[i, k]) * weights[j, k]
            products[i, j] = total
    return products
