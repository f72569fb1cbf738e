"""Labelling an object by the shapes that a user has taught."""

import functools

import numpy as np

from livedet.arrays import Floats, Indices
from livedet.detection.alignment import Keypoints, regions_round, to_region
from livedet.model.shapes import Shapes
from livedet.model.skeleton import Skeleton

# How much each part of a descriptor counts. Lengths are in mean distances between keypoints.
DISTANCE_WEIGHT = 0.7
PLACE_WEIGHT = 0.6
DIRECTION_WEIGHT = 2.0
FEATURE_WEIGHT = 0.0025  # for a network's bytes
SCORE_GAIN = 8.0  # from the regression's 0 to 1, to the scale of the modes' scores
STRANGENESS_GAIN = 4.0  # for each unit of distance beyond the reach


@functools.cache
def _pairs(count: int) -> tuple[Indices, ...]:
    return np.triu_indices(count, 1)


def sideless(keypoints: Keypoints, skeleton: Skeleton) -> tuple[Floats, Floats]:
    """What is the same for a left and a right object: their distances, and their direction."""
    first, second = _pairs(len(skeleton))
    apart = keypoints[:, first] - keypoints[:, second]
    distances = np.sqrt(np.einsum("npc,npc->np", apart, apart))
    start, end = skeleton.axis
    axis = keypoints[:, end, :2] - keypoints[:, start, :2]
    return distances, axis / (np.hypot(axis[:, :1], axis[:, 1:]) + 1e-6)


def describe(keypoints: Keypoints, features: Floats, skeleton: Skeleton) -> Floats:
    """One descriptor for each object."""
    distances, direction = sideless(keypoints, skeleton)
    unit = distances.mean(1, keepdims=True) + 1e-6
    regions = regions_round(keypoints, skeleton.axis)
    side = regions.boxes[:, 2:3] - regions.boxes[:, :1]
    upright = to_region(keypoints, regions)
    upright -= upright[:, skeleton.axis].mean(1, keepdims=True)
    parts = (
        distances * (DISTANCE_WEIGHT / unit),
        upright.reshape(len(keypoints), 3 * len(skeleton)) * (PLACE_WEIGHT * side / unit),
        direction * DIRECTION_WEIGHT,
        features * FEATURE_WEIGHT,
    )
    return np.concatenate(parts, 1, dtype=np.float32)


def squared_distances(points: Floats, centres: Floats, lengths: Floats | None = None) -> Floats:
    """`lengths` are the centres' squared ones, if they are known."""
    lengths = np.square(centres).sum(1) if lengths is None else lengths
    return np.maximum(np.square(points).sum(1, keepdims=True) + lengths - 2 * points @ centres.T, 0)


class ShapeClassifier:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._lengths = np.square(shapes.centres).sum(1)

    def __call__(self, descriptors: Floats) -> Floats:
        """(N, L + 1): a score for each label, and last for none, which wins for a strange shape."""
        shapes = self._shapes
        centred = descriptors - shapes.mean
        points = centred @ shapes.projection
        squared = squared_distances(points, shapes.centres, self._lengths)
        off_axes = np.maximum(np.square(centred).sum(1) - np.square(points).sum(1), 0)
        scores = SCORE_GAIN * (np.exp(-shapes.gamma * squared) @ shapes.weights)
        beyond = np.sqrt(squared.min(1) + off_axes) - shapes.reach
        return np.column_stack([scores, scores.max(1) + STRANGENESS_GAIN * beyond])


def best_shapes(scores: Floats) -> Indices:
    """-1, which is no label, where there are no scores."""
    return scores.argmax(1) if scores.size else np.full(len(scores), -1)
