"""The within-class kernel k_theta, and its factor phi_theta (equations 6, 9 and 11)."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from livedet.training.svm.examples import Examples

Matrix = NDArray[np.floating[Any]]
Distance = Callable[[Examples, Examples], Matrix]  # (len(first), len(second))
LANDMARKS = 1500  # examples whose Gram matrix is factored exactly; the rest are projected on it
CHUNK = 4096
LABEL_GAP = 1.0  # in median distances


def squared_distances(first: Matrix, second: Matrix) -> Matrix:
    lengths = (first**2).sum(1)[:, None] + (second**2).sum(1)
    return np.maximum(lengths - 2 * first @ second.T, 0)


def unwrap(pose: Matrix, angular: Sequence[bool] | NDArray[np.bool_], reference: Matrix) -> Matrix:
    """Parameters as Euclidean coordinates of unit spread; an angle becomes a point on a circle."""
    columns = []
    for values, usual, wraps in zip(pose.T, reference.T, angular, strict=True):
        if wraps:
            values, usual = (np.exp(1j * np.radians(degrees)) for degrees in (values, usual))
        values = (values - usual.mean()) / (usual.std() + 1e-6)
        columns += [values.real, values.imag] if wraps else [values]
    return np.array(columns, np.float32).reshape(len(columns), len(pose)).T


def pose_distance(angular: Sequence[bool]) -> Distance:
    """The parametric case: an RBF kernel on the given parameters."""
    return lambda first, second: squared_distances(
        unwrap(first.pose, angular, second.pose), unwrap(second.pose, angular, second.pose)
    )


def hog_distance(first: Examples, second: Examples) -> Matrix:
    """An RBF kernel on the masked orientations."""
    flat = (
        (part.cells[..., :12] * part.cell_masks[..., None]).reshape(len(part), -1)
        for part in (first, second)
    )
    return squared_distances(*(values.astype(np.float32) for values in flat))


def _edge_maps(examples: Examples) -> tuple[Matrix, Matrix]:
    """Each example's edge pixels, adding up to one, and every pixel's distance to the nearest."""
    edges, distances = np.zeros((2, *examples.pictures.shape), np.float32)
    for i, (picture, mask) in enumerate(zip(examples.pictures, examples.cell_masks, strict=True)):
        inside = cv2.resize(mask.view(np.uint8), picture.shape[::-1], None, 0, 0, cv2.INTER_NEAREST)
        picture = cv2.normalize(picture, picture.copy(), 0, 255, cv2.NORM_MINMAX)
        found = cv2.Canny(picture, 90, 220, L2gradient=True) & inside
        edges[i] = found / max(found.sum(), 1)
        distances[i] = cv2.distanceTransform(1 - found, cv2.DIST_L2, 3).clip(0, max(found.shape))
    return edges.reshape(len(edges), -1), distances.reshape(len(edges), -1)


def chamfer_distance(first: Examples, second: Examples) -> Matrix:
    """The mean distance from each one's edges to the other's, in both directions."""
    edges, distances = _edge_maps(first)
    other_edges, other_distances = _edge_maps(second)
    return edges @ other_distances.T + distances @ other_edges.T


def labelled_distance(distance: Distance, examples: Examples) -> Distance:
    """Set objects of different labels further apart, so that each mode has one label."""
    some = examples[:: len(examples) // 200 + 1]
    gap = LABEL_GAP * np.median(_checked(distance, some, some))
    return lambda first, second: (
        distance(first, second) + gap * (first.label[:, None] != second.label)
    )


def prototype_distance(distance: Distance, prototypes: Examples) -> Distance:
    """Equation 11: compare the distances to some prototypes, which always gives a Mercer kernel."""
    return lambda first, second: squared_distances(
        distance(first, prototypes), distance(second, prototypes)
    )


def repaired_factor(gram: Matrix, rank: int) -> Matrix:
    """The map from rows of a Gram matrix to phi, with negative eigenvalues set to zero."""
    values, vectors = eigh(
        (gram + gram.T) / 2, subset_by_index=(max(len(gram) - rank, 0), len(gram) - 1)
    )
    kept = values > 1e-5 * values.max()
    return vectors[:, kept] / np.sqrt(values[kept])


def embed(
    examples: Examples, distance: Distance, eta: float, rank: int, rng: np.random.Generator
) -> Matrix:
    """Unit rows phi whose products are equation 9's `exp(-eta D)`, with D over its median."""
    landmarks = examples[np.sort(rng.permutation(len(examples))[:LANDMARKS])]
    among = _checked(distance, landmarks, landmarks)
    rate = eta / (np.median(among[among > 0]) if among.any() else 1)
    factor = repaired_factor(np.exp(-rate * among), rank)
    rows = []
    for first in range(0, len(examples), CHUNK):
        apart = _checked(distance, examples[first : first + CHUNK], landmarks)
        rows.append(np.exp(-rate * (apart - apart.min(1, keepdims=True))) @ factor)
    phi = np.concatenate(rows)
    return (phi / (np.linalg.norm(phi, axis=1, keepdims=True) + 1e-30)).astype(np.float32)


def _checked(distance: Distance, first: Examples, second: Examples) -> Matrix:
    apart = np.asarray(distance(first, second), np.float32)
    if apart.shape != (len(first), len(second)) or not (np.isfinite(apart) & (apart >= 0)).all():
        raise ValueError(
            f"the distance must give a {len(first)} x {len(second)} matrix of finite values >= 0"
        )
    return apart
