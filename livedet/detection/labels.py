"""Telling classes apart by the fine detail in a box, which the bank's shared detectors blur."""

import numpy as np

from livedet.arrays import Bytes, Floats
from livedet.boxes import Boxes
from livedet.features.colour import Palette
from livedet.features.hog import describe
from livedet.features.pyramid import Pyramid
from livedet.model.classifier import Classifier
from livedet.simd.jit import kernel
from livedet.simd.vectors import LANES, convert, load, store, zeros

CLASS_WEIGHT = 20.0  # of a class's score, against the margins of its modes


def classify(classifier: Classifier, palette: Palette, pyramid: Pyramid, boxes: Boxes) -> Floats:
    """(N, modes): what to add to each mode's score."""
    classes, rows, columns, _ = classifier.weights.shape
    weights = classifier.weights.reshape(classes, -1)
    cells = describe(pyramid, boxes, (rows, columns), palette).reshape(-1, weights.shape[1])
    scores = _products(cells, np.ascontiguousarray(weights, np.float32)) + classifier.bias
    return CLASS_WEIGHT * scores[:, classifier.mode_classes]


@kernel
def _products(cells: Bytes, weights: Floats) -> Floats:
    """BLAS would start threads of its own, which stall when other programs use the cores."""
    products = np.empty((len(cells), len(weights)), np.float32)
    lanes = np.empty(LANES, np.float32)
    length = weights.shape[1]
    for i in range(len(cells)):
        for j in range(len(weights)):
            sums = zeros(np.float32, LANES)
            for k in range(0, length, LANES):  # a cell at a time
                cell = convert(convert(load(cells, i * length + k, LANES), np.int32), np.float32)
                sums += cell * load(weights, j * length + k, LANES)
            store(lanes, 0, sums)
            products[i, j] = lanes.sum()
    return products
