"""Naming an object by several modes of each label, where no classifier does.

A mode has its medoid's label, but also fires on its neighbours, which may have another.
"""

import numpy as np

from livedet.arrays import Floats, Strings

VOTERS = 5  # a label scores the mean of so many of its best modes
FEWEST_MODES = 3 * VOTERS  # a label with fewer may have only one that suits an object


class LabelVote:
    """Call it on (N, modes) scores, and the best mode is then the winning label's best.

    The best score among the labels that take part stays as it was. So a rare label, or a mode with
    none, wins just when it would without a vote.
    """

    def __init__(self, labels: Strings) -> None:
        names, counts = np.unique(labels[labels != ""], return_counts=True)
        self._groups = [np.flatnonzero(labels == name) for name in names[counts >= FEWEST_MODES]]

    def __call__(self, scores: Floats) -> Floats:
        if len(self._groups) < 2:
            return scores
        leaders = np.array([np.sort(scores[:, modes])[:, -VOTERS:] for modes in self._groups])
        best = leaders[..., -1]  # (labels, N)
        votes = leaders.mean(2)
        shifts = (votes - votes.max(0)) - (best - best.max(0))
        voted = scores.copy()
        for modes, shift in zip(self._groups, shifts, strict=True):
            voted[:, modes] += shift[:, None]
        return voted
