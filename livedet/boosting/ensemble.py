"""A trained ensemble: all that classifying needs, in NumPy alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet.arrays import Floats, Indices, Numbers
from livedet.errors import require

KERNELS = ("gaussian", "polynomial", "sigmoid")
MOST_DEGREE = 10  # of the polynomial, which soon overflows float32 beyond it
CHUNK = 512  # rows at a time, which stay in the cache
KEEPS_DESCRIPTORS = (
    "the file holds descriptors from which the training pictures' outlines can be recovered; "
    "share it only where you would share them"
)


class Kernel(NamedTuple):
    """The kernels of Table 1, on centred features."""

    name: str
    gamma: float  # the Gaussian's 1 / c; unlike the paper's, it also scales the others' product
    degree: int  # d
    offset: float  # a

    def __call__(self, first: Floats, second: Floats) -> Floats:
        """k(x, y) for each row x of `first` and each row y of `second`."""
        values = first @ second.T
        if self.name == "gaussian":
            # -|x - y|^2 / 2 = x . y - |x|^2 / 2 - |y|^2 / 2, which rounding can lift above 0.
            values -= _squared_lengths(first)[:, None] / 2
            values -= _squared_lengths(second) / 2
            return np.exp(2 * self.gamma * np.minimum(values, 0))
        values = self.gamma * values + self.offset
        if self.name == "polynomial":
            return values**self.degree
        return np.tanh(values)


def _squared_lengths(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def bin_of(projections: Floats, bins: int) -> Indices:
    """The bins of section 4's histograms, for projections scaled so that a bin is one unit wide."""
    # Unlike `clip`, `fmax` gives NaN a bin too.
    return np.fmin(np.fmax(projections, 0), bins - 1).astype(np.intp)


@dataclass(frozen=True)
class Ensemble:
    """Section 4's strong classifier: the chosen components, and their learners' summed votes."""

    kernel: Kernel
    mean: Floats  # (features,)
    examples: Floats  # (M, features), centred: those that a chosen component uses
    directions: Floats  # (M, components): equation 4's A, scaled to bins
    offsets: Floats  # (components,)
    votes: Floats  # (outputs, components, bins) log odds

    def __post_init__(self) -> None:
        known_kernel = self.kernel.name in KERNELS and 1 <= self.kernel.degree <= MOST_DEGREE
        require(known_kernel and self.kernel.gamma > 0, "its kernel is unknown")
        has_learners = self.votes.ndim == 3 and self.votes.size > 0 and self.examples.ndim == 2
        require(has_learners, "it has no learners")
        examples, features = self.examples.shape
        components = self.votes.shape[1]
        shapes_fit = (
            self.mean.shape == (features,)
            and self.directions.shape == (examples, components)
            and self.offsets.shape == (components,)
        )
        require(shapes_fit, "its ensemble's arrays do not fit")

    def project(self, rows: Numbers) -> Floats:
        """Equation 4, F = A^T B, as (rows, components) in units of bins."""
        centred = np.subtract(rows, self.mean, dtype=np.float32)
        return self.kernel(centred, self.examples) @ self.directions + self.offsets

    def log_odds(self, rows: Numbers) -> NDArray[np.float64]:
        """(rows, outputs): section 4's test of a new example, which projects it and sums votes."""
        outputs, components, bins = self.votes.shape
        log_odds = np.empty((len(rows), outputs))
        first_bins = np.arange(components) * bins  # of each component, in the flattened votes
        for first in range(0, len(rows), CHUNK):
            chunk = slice(first, first + CHUNK)
            places = first_bins + bin_of(self.project(rows[chunk]), bins)
            for output, votes in enumerate(self.votes):
                log_odds[chunk, output] = votes.take(places).sum(1)
        return log_odds


def probabilities(log_odds: Floats) -> NDArray[np.float64]:
    """One column for each class, from one output for two classes or one for each of several.

    The paper only decides, and between two classes (section 5).
    """
    if log_odds.shape[1] == 1:
        log_odds = log_odds * (-1, 1)  # the first class's, and the second's
    log_sigmoids = -np.logaddexp(0, -log_odds)
    chances = np.exp(log_sigmoids - log_sigmoids.max(1, keepdims=True))
    return np.asarray(chances / chances.sum(1, keepdims=True))
