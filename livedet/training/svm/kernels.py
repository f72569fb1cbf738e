"""The within-class kernel k_theta, and its factor phi_theta (equations 6, 9 and 11)."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from scipy.linalg import eigh

from livedet.arrays import Flags, Floats
from livedet.features.hog import ORIENTATIONS
from livedet.training.svm.examples import Examples

Distance = Callable[[Examples, Examples], Floats]  # (len(first), len(second))
LANDMARKS = 1500  # examples whose Gram matrix is factored exactly; the rest are projected on it
CHUNK = 4096  # examples projected at once
LABEL_GAP = 1.0  # in median distances
CANNY_THRESHOLDS = (90, 220)  # on a window that is stretched to the full range


def squared_distances(first: Floats, second: Floats) -> Floats:
    lengths = (first**2).sum(1)[:, None] + (second**2).sum(1)
    return np.maximum(lengths - 2 * first @ second.T, 0)


def unwrap(pose: Floats, angular: Sequence[bool] | Flags, reference: Floats) -> Floats:
    """Parameters as Euclidean coordinates of unit spread; an angle becomes a point on a circle."""
    columns = []
    for values, usual, wraps in zip(pose.T, reference.T, angular, strict=True):
        if wraps:
            values = np.exp(1j * np.radians(values))
            usual = np.exp(1j * np.radians(usual))
        values = (values - usual.mean()) / (usual.std() + 1e-6)
        columns += [values.real, values.imag] if wraps else [values]
    return np.array(columns, np.float32).reshape(len(columns), len(pose)).T


def pose_distance(angular: Sequence[bool]) -> Distance:
    """The parametric case (section 2.1): with `embed`, an RBF kernel on the given parameters."""

    def distance(first: Examples, second: Examples) -> Floats:
        return squared_distances(
            unwrap(first.pose, angular, second.pose), unwrap(second.pose, angular, second.pose)
        )

    return distance


def _masked_orientations(examples: Examples) -> Floats:
    masked = examples.cells[..., :ORIENTATIONS] * examples.cell_masks[..., None]
    return masked.reshape(len(examples), -1).astype(np.float32)


def hog_distance(first: Examples, second: Examples) -> Floats:
    """With `embed`, an RBF kernel on the masked orientations."""
    return squared_distances(_masked_orientations(first), _masked_orientations(second))


def _edge_maps(examples: Examples) -> tuple[Floats, Floats]:
    """Each example's edge pixels, adding up to one, and every pixel's distance to the nearest."""
    edges = np.zeros(examples.pictures.shape, np.float32)
    distances = np.zeros_like(edges)
    for i, (picture, mask) in enumerate(zip(examples.pictures, examples.cell_masks, strict=True)):
        inside = cv2.resize(mask.view(np.uint8), picture.shape[::-1], None, 0, 0, cv2.INTER_NEAREST)
        picture = cv2.normalize(picture, picture.copy(), 0, 255, cv2.NORM_MINMAX)
        found = cv2.Canny(picture, *CANNY_THRESHOLDS, L2gradient=True) & inside
        edges[i] = found / max(found.sum(), 1)
        distances[i] = cv2.distanceTransform(1 - found, cv2.DIST_L2, 3).clip(0, max(found.shape))
    return edges.reshape(len(edges), -1), distances.reshape(len(edges), -1)


def chamfer_distance(first: Examples, second: Examples) -> Floats:
    """The paper's for hands: the mean distance from each one's edges to the other's, both ways."""
    edges, distances = _edge_maps(first)
    other_edges, other_distances = _edge_maps(second)
    return edges @ other_distances.T + distances @ other_edges.T


def labelled_distance(distance: Distance, examples: Examples) -> Distance:
    """Set objects of different labels further apart, so that each mode has one label."""
    some = examples[:: len(examples) // 200 + 1]
    gap = LABEL_GAP * np.median(_checked(distance, some, some))

    def widened(first: Examples, second: Examples) -> Floats:
        return distance(first, second) + gap * (first.label[:, None] != second.label)

    return widened


def prototype_distance(distance: Distance, prototypes: Examples) -> Distance:
    """Equation 11: compare the distances to some prototypes, which always gives a Mercer kernel."""

    def embedded(first: Examples, second: Examples) -> Floats:
        return squared_distances(distance(first, prototypes), distance(second, prototypes))

    return embedded


def repaired_factor(gram: Floats, rank: int) -> Floats:
    """The map from rows of a Gram matrix to phi, with negative eigenvalues set to zero."""
    largest = (max(len(gram) - rank, 0), len(gram) - 1)
    values, vectors = eigh((gram + gram.T) / 2, subset_by_index=largest)
    kept = values > 1e-5 * values.max()
    return vectors[:, kept] / np.sqrt(values[kept])


def embed(
    examples: Examples, distance: Distance, eta: float, rank: int, rng: np.random.Generator
) -> Floats:
    """Unit rows phi whose products are equation 9's `exp(-eta D)`, by Nystrom's method.

    D is divided by its median.
    """
    landmarks = examples[np.sort(rng.permutation(len(examples))[:LANDMARKS])]
    among = _checked(distance, landmarks, landmarks)
    rate = eta / (np.median(among[among > 0]) if among.any() else 1)
    factor = repaired_factor(np.exp(-rate * among), rank)
    rows = []
    for first in range(0, len(examples), CHUNK):
        apart = _checked(distance, examples[first : first + CHUNK], landmarks)
        apart = apart - apart.min(1, keepdims=True)  # rows are scaled anyway; this cannot underflow
        rows.append(np.exp(-rate * apart) @ factor)
    phi = np.concatenate(rows)
    return (phi / (np.linalg.norm(phi, axis=1, keepdims=True) + 1e-30)).astype(np.float32)


def _checked(distance: Distance, first: Examples, second: Examples) -> Floats:
    apart = np.asarray(distance(first, second), np.float32)
    if apart.shape != (len(first), len(second)) or not (np.isfinite(apart) & (apart >= 0)).all():
        raise ValueError(
            f"the distance must give a {len(first)} x {len(second)} matrix of finite values >= 0"
        )
    return apart
