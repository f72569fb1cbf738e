"""Bootstrap training over (window, mode) pairs that the detectors get wrong (Figure 2)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats, Integers
from livedet.features.hog import CHANNELS, Cells
from livedet.training.svm.examples import Examples
from livedet.training.svm.solver import MultiplicativeSVM, Rankings

ENOUGH = 10  # fewer false positives than this end the bootstrap
LEAD = 0.6  # the margin by which an example's own mode must beat one that is nothing like it
SLACK = 0.03  # a rival that comes no further than this inside its margin is let be
MOST_RANKED = 4000  # examples whose rivals are sought, in a round
MOST_RIVALS = 1500  # and the modes among which they are sought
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
    *,
    ranked: bool = False,
) -> None:
    """Solve, add what the detectors wrongly accept, and solve again.

    If `ranked`, also add the examples on which the wrong mode nearly wins. The paper has no such
    tuples, so nothing there teaches a mode to lose on the wrong pose.
    """
    svm.solve(cost, rng)
    for _ in range(rounds):
        windows, modes = false_positives()
        if ranked:
            svm.add_rankings(worst_rivals(svm, rng), MOST_TUPLES)
        elif len(windows) < ENOUGH:
            break
        svm.add_background(windows, modes, MOST_TUPLES)
        svm.solve(cost, rng)


def worst_rivals(svm: MultiplicativeSVM, rng: np.random.Generator) -> Rankings:
    """For each of some examples, the mode that most violates its margin, `LEAD (1 - k_theta)`."""
    examples = rng.permutation(np.flatnonzero(~svm.withheld))[:MOST_RANKED]
    cells = svm.problem.cells[examples].reshape(len(examples), -1).astype(np.float32)
    filters, bias = svm.detectors(examples)
    filters = filters.reshape(cells.shape)
    own = np.einsum("ij,ij->i", cells, filters) + bias

    phi = svm.problem.phi[examples]
    leads = LEAD * (1 - phi @ phi[:MOST_RIVALS].T)
    violations = cells @ filters[:MOST_RIVALS].T + bias[:MOST_RIVALS] + leads - own[:, None]
    wrong = np.flatnonzero(violations.max(1) > SLACK)
    rivals = violations[wrong].argmax(1)
    return Rankings(examples[wrong], examples[rivals], leads[wrong, rivals])
