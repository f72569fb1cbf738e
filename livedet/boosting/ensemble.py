"""A trained ensemble: all that classifying needs, in NumPy alone."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet.errors import require

KERNELS = ("gaussian", "polynomial", "sigmoid")
CHUNK = 512  # rows at a time, which stay in the cache
KEEPS_DESCRIPTORS = (
    "the file holds descriptors from which the training pictures' outlines can be recovered; "
    "share it only where you would share them"
)


class Kernel(NamedTuple):
    """Table 1, on centred features. `gamma` is the paper's 1 / c, and scales the product."""

    name: str
    gamma: float
    degree: int
    offset: float

    def __call__(self, first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
        values = first @ second.T
        if self.name == "gaussian":
            values -= np.einsum("ij,ij->i", first, first)[:, None] / 2
            values -= np.einsum("ij,ij->i", second, second) / 2
            return np.asarray(np.exp(2 * self.gamma * np.minimum(values, 0)))
        values = self.gamma * values + self.offset
        return np.asarray(values**self.degree if self.name == "polynomial" else np.tanh(values))


def bin_of(places: NDArray[Any], bins: int) -> NDArray[np.intp]:
    """From projections that are scaled so that a bin is one unit wide."""
    return np.fmin(np.fmax(places, 0), bins - 1).astype(np.intp)


@dataclass(frozen=True)
class Ensemble:
    """The chosen components of every subspace, each with the summed votes of its learners."""

    kernel: Kernel
    mean: NDArray[np.float32]  # (features,)
    examples: NDArray[np.float32]  # (M, features), centred: those that a chosen component uses
    directions: NDArray[np.float32]  # (M, components): equation 4's A, scaled to bins
    offsets: NDArray[np.float32]  # (components,)
    votes: NDArray[np.float32]  # (outputs, components, bins) log odds

    def __post_init__(self) -> None:
        require(
            self.kernel.name in KERNELS and 1 <= self.kernel.degree <= 10, "its kernel is unknown"
        )
        require(
            self.votes.ndim == 3 and self.votes.size and self.examples.ndim == 2,
            "it has no learners",
        )
        count, features = self.examples.shape
        components = self.votes.shape[1]
        shapes = self.mean.shape, self.directions.shape, self.offsets.shape
        require(
            shapes == ((features,), (count, components), (components,)),
            "its ensemble's arrays do not fit",
        )

    def project(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        """Equation 4."""
        centred = np.subtract(rows, self.mean, dtype=np.float32)
        return self.kernel(centred, self.examples) @ self.directions + self.offsets

    def log_odds(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """(N, outputs)."""
        outputs, components, bins = self.votes.shape
        odds = np.empty((len(rows), outputs))
        starts = np.arange(components) * bins
        for first in range(0, len(rows), CHUNK):
            places = bin_of(self.project(rows[first : first + CHUNK]), bins) + starts
            for output, votes in enumerate(self.votes):
                odds[first : first + CHUNK, output] = votes.take(places).sum(1)
        return odds


def probabilities(log_odds: NDArray[Any]) -> NDArray[np.float64]:
    """One column for each class, from one output for two classes or one for each of several."""
    if log_odds.shape[1] == 1:
        log_odds = log_odds * (-1, 1)
    logs = -np.logaddexp(0, -log_odds)
    chances = np.exp(logs - logs.max(1, keepdims=True))
    return np.asarray(chances / chances.sum(1, keepdims=True))
