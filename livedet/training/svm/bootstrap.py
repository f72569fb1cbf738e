"""Bootstrap training over (window, mode) pairs that the detectors get wrong (Figure 2)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats, Indices, Integers
from livedet.features.hog import CHANNELS, Cells
from livedet.training.svm.examples import Examples
from livedet.training.svm.solver import MultiplicativeSVM

ENOUGH = 10  # fewer false positives than this end the bootstrap
DISTANT = 0.02  # a mode whose k_theta with an example is less is its rival,
LEAD = 0.8  # and must lose to the example's own modes by so much margin
MOST_TUPLES = 400_000


class Tuples(NamedTuple):
    """The paper's background tuples (x, i)."""

    windows: Cells
    modes: Integers  # the example that each is paired with


def start_svm(
    examples: Examples, phi: Floats, background: Cells, rng: np.random.Generator
) -> MultiplicativeSVM:
    """Centre on the background, scale examples to unit length, and pair the two at random."""
    centre = background.reshape(-1, CHANNELS).mean(0)
    some = examples[rng.integers(0, len(examples), 500)]
    masked = (some.cells - centre) * some.cell_masks[..., None]
    length = np.sqrt((masked**2).sum() / len(some))
    svm = MultiplicativeSVM(examples.cells, examples.cell_masks, phi, centre, 1 / (length + 1e-3))
    svm.add_background(background, rng.integers(0, len(examples), len(background)), MOST_TUPLES)
    return svm


def bootstrap(
    svm: MultiplicativeSVM,
    false_positives: Callable[[], Tuples],
    cost: float,
    rounds: int,
    rng: np.random.Generator,
) -> None:
    """Solve, add what the detectors wrongly accept, and solve again."""
    svm.solve(cost, rng)
    for _ in range(rounds):
        windows, modes = false_positives()
        if len(windows) < ENOUGH:
            break
        svm.add_background(windows, modes, MOST_TUPLES)
        svm.solve(cost, rng)


def with_rivals(svm: MultiplicativeSVM, mistakes: Tuples, modes: Indices, among: Indices) -> Tuples:
    """Add the examples, from `among`, on which a mode of a distant pose nearly wins.

    The paper has no such tuples, so nothing there teaches a mode to reject the wrong pose.
    """
    filters, bias = svm.detectors(modes)
    cells = svm.problem.cells[among].reshape(len(among), *filters.shape[1:])
    margins = np.tensordot(cells.astype(np.float32), filters, ((1, 2, 3),) * 2) + bias
    near = svm.problem.phi[among] @ svm.problem.phi[modes].T > DISTANT
    own = np.where(near, margins, -np.inf)
    rival = np.where(near, -np.inf, margins)
    wrong = near.any(1) & (rival.max(1) > own.max(1) - LEAD)
    windows, owners = mistakes
    return Tuples(
        np.concatenate([windows, cells[wrong]]), np.append(owners, modes[rival[wrong].argmax(1)])
    )
