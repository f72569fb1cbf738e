"""Mode finding (section 4), and each mode's box and mask (section 3.2)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from livedet.arrays import Flags, Floats, Indices, Numbers, Strings
from livedet.boxes import Boxes
from livedet.model.modes import Modes
from livedet.training.svm.examples import Examples
from livedet.training.svm.solver import MultiplicativeSVM

TOP_WEIGHTS = 50  # foreground support vectors that make a mode's mask, as in the paper
MOST_CLUSTERED = 8000  # the tree's memory grows with the square of this
CHUNK = 64  # modes whose weights are held at once
MASK_STEP = 17  # masks keep 16 levels, which compress well


class ModeTree:
    """Agglomerative clusters of the examples' detectors, by the cosine of their dual weights."""

    def __init__(self, svm: MultiplicativeSVM, candidates: Indices) -> None:
        self.candidates = candidates[:MOST_CLUSTERED]
        self._directions = svm.weight_directions(self.candidates)
        self._merges = linkage(self._directions, "ward") if len(self.candidates) > 1 else None

    def medoids(self, count: int) -> Indices:
        """The most central example of each of at most `count` clusters."""
        if count >= len(self.candidates):
            return self.candidates
        clusters = fcluster(self._merges, count, "maxclust")
        medoids = [
            self._most_central(np.flatnonzero(clusters == one)) for one in np.unique(clusters)
        ]
        return self.candidates[np.sort(medoids)]

    def with_every_label(self, modes: Indices, labels: Strings) -> Indices:
        """Add the most central example of each label that is lacking. `labels` is by example."""
        own = labels[self.candidates]
        lacking = np.setdiff1d(own, labels[modes])
        added = [self._most_central(np.flatnonzero(own == label)) for label in lacking]
        return np.append(modes, self.candidates[added])

    def _most_central(self, members: Indices) -> int:
        directions = self._directions[members]
        return int(members[np.argmax(directions @ directions.sum(0))])


class _Support(NamedTuple):
    """Each mode's heaviest foreground examples and their shares of its weight, heaviest first."""

    examples: Indices  # (modes, TOP_WEIGHTS)
    shares: Floats

    def mean(self, values: Numbers) -> Floats:
        pairs = zip(self.examples, self.shares, strict=True)
        means = [np.tensordot(shares / shares.sum(), values[rows], 1) for rows, shares in pairs]
        return np.array(means, np.float32)


def _support(svm: MultiplicativeSVM, modes: Indices, usable: Flags | bool = True) -> _Support:
    count = min(TOP_WEIGHTS, svm.count)
    examples = []
    shares = []
    for first in range(0, len(modes), CHUNK):
        some = modes[first : first + CHUNK]
        weights = np.maximum(svm.foreground_weights(some), 0) * usable
        weights[np.arange(len(some)), some] += 1e-9  # a mode with no support is its own
        weights /= weights.sum(1, keepdims=True)
        top = np.argpartition(-weights, count - 1)[:, :count]
        order = np.argsort(-np.take_along_axis(weights, top, 1))
        examples.append(np.take_along_axis(top, order, 1))
        shares.append(np.take_along_axis(weights, examples[-1], 1))
    return _Support(np.concatenate(examples), np.concatenate(shares))


def mode_boxes(svm: MultiplicativeSVM, examples: Examples, modes: Indices) -> Boxes:
    """Each mode's box in the window: the weighted mean of its foreground support vectors'."""
    return _support(svm, modes).mean(examples.boxes)


def describe_modes(
    svm: MultiplicativeSVM, examples: Examples, modes: Indices, pose: Sequence[tuple[str, bool]]
) -> Modes:
    """A mode's mask is the weighted sum of the masks of its top foreground support vectors."""
    usable = examples.outlined | ~examples.outlined.any()
    masks = _support(svm, modes, usable).mean(examples.masks)
    medoids = examples[modes]
    return Modes(
        label=medoids.label,
        pose=medoids.pose,
        masks=(np.rint(masks / MASK_STEP) * MASK_STEP).astype(np.uint8),
        support=_support(svm, modes).shares.astype(np.float16),
        origin=medoids.origin,
        origin_boxes=medoids.origin_boxes,
        pose_names=np.array([name for name, _ in pose], str),
        angular=np.array([wraps for _, wraps in pose], bool),
    )
