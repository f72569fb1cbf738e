"""From examples to a classifier of shapes."""

import numpy as np
from scipy import linalg

from livedet.arrays import Floats, Indices, Strings
from livedet.detection.shapes import DIRECTION_WEIGHT, DISTANCE_WEIGHT, sideless, squared_distances
from livedet.model.shapes import Shapes
from livedet.model.skeleton import Skeleton
from livedet.training.shapes.examples import Example

DIMENSIONS = 96  # principal axes that are kept
CENTRES = 1200  # of the kernel, shared among the labels,
LEAST_CENTRES = 8  # though each has so many
GAMMA = 0.035
RIDGE = 0.005
# How far a shape may lie from its examples, by the number of labels: among many, most are one.
LABEL_COUNTS = (3, 30)
REACHES = (2.4, 3.0)
CHUNK = 4096  # examples whose kernel rows are held at once
ALIKE = 0.5  # a mirror image is another label's if it is so much nearer that than its own


def _mirror_labels(examples: list[Example], numbers: Indices, skeleton: Skeleton) -> Indices:
    """For each label, that of its mirror image.

    It is itself, as either hand may make a sign, unless it is the same shape as another that
    points the other way, as "left" and "right" may be.
    """
    distances, direction = sideless(np.concatenate([one.keypoints for one in examples]), skeleton)
    distances = DISTANCE_WEIGHT * distances / distances.mean(1, keepdims=True)
    described = np.hstack([distances, DIRECTION_WEIGHT * direction])
    means = np.array([described[numbers == label].mean(0) for label in range(numbers.max() + 1)])
    mirrored = means.copy()
    mirrored[:, -2] *= -1
    apart = np.sqrt(squared_distances(mirrored, means))
    other = (apart.min(1) < ALIKE * apart.diagonal()) & (apart.min(1) < REACHES[0])
    other &= apart.diagonal() > DIRECTION_WEIGHT  # 60 degrees
    return np.where(other, apart.argmin(1), np.arange(len(means)))


def _centre_rows(numbers: Indices, rng: np.random.Generator) -> Indices:
    labels = np.unique(numbers)
    each = max(CENTRES // len(labels), LEAST_CENTRES)
    return np.concatenate(
        [rng.permutation(np.flatnonzero(numbers == one))[:each] for one in labels]
    )


def _principal_axes(descriptors: Floats) -> Floats:
    covariance = np.cov(descriptors.T)
    size = len(covariance)
    _, axes = linalg.eigh(covariance, subset_by_index=(size - DIMENSIONS, size - 1))
    return np.ascontiguousarray(axes, np.float32)


def fit_shapes(examples: list[Example], labels: Strings, skeleton: Skeleton) -> Shapes:
    """Nystroem kernel ridge regression. Each label weighs the same, whatever its examples."""
    names, numbers = np.unique(labels, return_inverse=True)
    views = len(examples[0].descriptors)
    mirror_numbers = _mirror_labels(examples, numbers, skeleton)[numbers]
    numbers = np.concatenate([numbers, mirror_numbers]).repeat(views)
    plain = [one.descriptors for one in examples]
    descriptors = np.concatenate(plain + [one.mirrored for one in examples])
    rows = _centre_rows(numbers, np.random.default_rng(0))
    projection = _principal_axes(descriptors[rows])
    mean = descriptors[rows].mean(0)
    points = (descriptors - mean) @ projection
    centres = points[rows]

    def kernel(some: Floats) -> Floats:
        return np.exp(-GAMMA * squared_distances(some.astype(float), centres.astype(float)))

    shares = np.sqrt(len(rows) / len(names) / np.bincount(numbers, minlength=len(names)).clip(1))
    normal = RIDGE * kernel(centres) + 1e-6 * np.eye(len(rows))
    target = np.zeros((len(rows), len(names)))
    for first in range(0, len(points), CHUNK):
        some = numbers[first : first + CHUNK]
        weighted = kernel(points[first : first + CHUNK]) * shares[some, None]
        normal += weighted.T @ weighted
        target += weighted.T @ np.diag(shares)[some]
    weights = linalg.cho_solve(linalg.cho_factor(normal), target).astype(np.float32)
    return Shapes(
        labels=names,
        mean=mean,
        projection=projection,
        centres=centres,
        weights=weights,
        gamma=GAMMA,
        reach=float(np.interp(np.log(len(names)), np.log(LABEL_COUNTS), REACHES)),
    )
