"""Mode finding, and each mode's box and mask (sections 3.2 and 4)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from livedet.model.modes import Modes
from livedet.training.svm.examples import Examples
from livedet.training.svm.solver import MultiplicativeSVM

TOP_WEIGHTS = 50  # foreground support vectors that make a mode's mask, as in the paper
MOST_CLUSTERED = 8000  # the tree's memory grows with the square of this
Indices = NDArray[np.intp]


class ModeTree:
    """Agglomerative clusters of the examples' detectors, by the cosine of their dual weights."""

    def __init__(self, machine: MultiplicativeSVM, candidates: Indices) -> None:
        self.candidates = candidates[:MOST_CLUSTERED]
        self._directions = machine.weight_directions(self.candidates)
        self._merges = linkage(self._directions, "ward") if len(self.candidates) > 1 else None

    def medoids(self, count: int) -> Indices:
        """The most central example of each of at most `count` clusters."""
        if count >= len(self.candidates):
            return self.candidates
        clusters = fcluster(self._merges, count, "maxclust")
        medoids = []
        for cluster in np.unique(clusters):
            members = np.flatnonzero(clusters == cluster)
            directions = self._directions[members]
            medoids.append(members[np.argmax(directions @ directions.sum(0))])
        return self.candidates[np.sort(medoids)]


def _top_weights(machine: MultiplicativeSVM, index: Indices, usable: Any = True) -> tuple[Any, Any]:
    """Each mode's heaviest foreground examples and their shares of its weight, heaviest first."""
    chosen = []
    weights = []
    count = min(TOP_WEIGHTS, machine.count)
    for first in range(0, len(index), 64):
        modes = index[first : first + 64]
        every = np.maximum(machine.foreground_weights(modes), 0) * usable
        every[np.arange(len(modes)), modes] += 1e-9  # a mode with no support is its own
        every /= every.sum(1, keepdims=True)
        top = np.argpartition(-every, count - 1)[:, :count]
        top = np.take_along_axis(top, np.argsort(-np.take_along_axis(every, top, 1)), 1)
        chosen.append(top)
        weights.append(np.take_along_axis(every, top, 1))
    return np.concatenate(chosen), np.concatenate(weights)


def _weighted_mean(values: NDArray[Any], chosen: Any, weights: Any) -> NDArray[np.float32]:
    means = [np.tensordot(w / w.sum(), values[i], 1) for i, w in zip(chosen, weights, strict=True)]
    return np.array(means, np.float32)


def mode_boxes(
    machine: MultiplicativeSVM, examples: Examples, index: Indices
) -> NDArray[np.float32]:
    """Each mode's box in the window: the weighted mean of its foreground support vectors'."""
    return _weighted_mean(examples.boxes, *_top_weights(machine, index))


def describe_modes(
    machine: MultiplicativeSVM, examples: Examples, index: Indices, pose: Sequence[tuple[str, bool]]
) -> Modes:
    """A mode's mask is the weighted sum of the masks of its top foreground support vectors."""
    usable = examples.outlined | ~examples.outlined.any()
    masks = _weighted_mean(examples.masks, *_top_weights(machine, index, usable))
    medoids = examples[index]
    return Modes(
        medoids.label,
        medoids.pose,
        (np.rint(masks / 17) * 17).astype(np.uint8),  # 16 levels compress well
        _top_weights(machine, index)[1].astype(np.float16),
        medoids.origin,
        medoids.origin_boxes,
        np.array([name for name, _ in pose], str),
        np.array([wraps for _, wraps in pose], bool),
    )
