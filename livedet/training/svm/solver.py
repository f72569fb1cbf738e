"""The multiplicative-kernel SVM, solved by dual coordinate descent on equation 4's explicit form.

    C(x, theta) = x' V phi(theta) + b

The kernel is equation 6's with k_x + 1 for k_x, so that each mode has a bias of its own. As V is
kept, no Gram matrix is formed.

Beyond the paper, a tuple may rank two modes on one window, as in a structured SVM:

    C(x, winner) - C(x, owner) >= lead
"""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Flags, Floats, Indices, Integers, Numbers
from livedet.features.hog import CHANNELS, Cells
from livedet.simd.convolution import aligned, whole
from livedet.simd.jit import inner, kernel
from livedet.simd.vectors import Lanes, convert, load, store, zeros

UNROLL = 4  # the rank is padded to a multiple of this
BIAS_STEP = 0.02  # the augmented Lagrangian's penalty on sum(y alpha), which finds b
SHRINK_ABOVE = 0.25  # a tuple this far past the margin sits out
FULL_SWEEP_EVERY = 8
BIAS, IMBALANCE = range(2)  # b, and sum(y alpha), in `Solution.shared`
NO_WINNER = -1  # for a tuple that ranks nothing


class Problem(NamedTuple):
    """Training tuples. Tuple i has the window `cells[i]`, and the phi and mask of `owner[i]`."""

    cells: Cells  # (N, cells, CHANNELS)
    owner: Integers
    sign: Floats  # y: 1 for the foreground, -1 for the background and the loser of a ranking
    winner: Integers  # the example whose mode must outscore the owner's, or NO_WINNER
    lead: Floats  # the margin that is asked for
    phi: Floats  # (foreground, rank)
    masks: Flags  # (foreground, cells)
    centre: Floats  # (CHANNELS,)
    gain: Floats  # (CHANNELS,)


class Rankings(NamedTuple):
    """On each of these foreground examples, its own mode must beat a rival's by a lead."""

    examples: Integers
    rivals: Integers
    leads: Floats


class Solution(NamedTuple):
    """The primal form of the dual weights alpha."""

    weights: Floats  # (cells, rank, CHANNELS): V
    constant: Floats  # (rank,): V's row for the 1 in k_x + 1
    shared: Floats  # (2,)


class MultiplicativeSVM:
    """An SVM whose background tuples can grow between solves. The foreground comes first."""

    def __init__(
        self, cells: Cells, masks: Flags, phi: Floats, centre: Numbers | float, gain: float
    ) -> None:
        """A window enters as `(cells - centre) * gain`, and is then masked."""
        self.count = len(cells)  # of the foreground
        self._shape = cells.shape[1:]
        rank = whole(phi.shape[1], UNROLL)
        self.problem = Problem(
            cells=cells.reshape(self.count, -1, CHANNELS),
            owner=np.arange(self.count),
            sign=np.ones(self.count, np.float32),
            winner=np.full(self.count, NO_WINNER),
            lead=np.ones(self.count, np.float32),
            phi=np.pad(phi, ((0, 0), (0, rank - phi.shape[1]))).astype(np.float32),
            masks=masks.reshape(self.count, -1),
            centre=np.full(CHANNELS, centre, np.float32),
            gain=np.full(CHANNELS, gain, np.float32),
        )
        self.alpha = np.zeros(self.count)
        self.withheld = np.zeros(self.count, bool)  # foreground examples that may not support it
        shape = (self.problem.cells.shape[1], rank, CHANNELS)
        weights = aligned(np.zeros(shape, np.float32)).reshape(shape)
        self._solution = Solution(weights, np.zeros(rank), np.zeros(2))

    def add_background(self, cells: Cells, owner: Integers, room: int) -> None:
        """Add tuples. Past `room` of them, the oldest that do not support the solution go."""
        self._extend(cells, owner, np.full(len(cells), NO_WINNER), np.ones(len(cells)), room)

    def add_rankings(self, rankings: Rankings, room: int) -> None:
        """They share the `room` with the background."""
        examples, rivals, leads = rankings
        self._extend(self.problem.cells[examples], rivals, examples, leads, room)

    def _extend(
        self, cells: Cells, owner: Integers, winner: Integers, lead: Floats, room: int
    ) -> None:
        old = self.problem
        idle = np.flatnonzero((self.alpha == 0) & (old.sign < 0))
        excess = max(len(self.alpha) - self.count + len(cells) - room, 0)
        keep = np.ones(len(self.alpha), bool)
        keep[idle[:excess]] = False
        self.problem = old._replace(
            cells=np.concatenate([old.cells[keep], cells.reshape(-1, *old.cells.shape[1:])]),
            owner=np.concatenate([old.owner[keep], owner]),
            sign=np.concatenate([old.sign[keep], np.full(len(cells), -1, np.float32)]),
            winner=np.concatenate([old.winner[keep], winner]),
            lead=np.concatenate([old.lead[keep], lead], dtype=np.float32),
        )
        self.alpha = np.concatenate([self.alpha[keep], np.zeros(len(cells))])

    def solve(
        self, cost: float, rng: np.random.Generator, tolerance: float = 0.03, passes: float = 12
    ) -> None:
        """Descend until the mean violation of a support vector is within `tolerance`.

        Tuples well past the margin sit out until the rest have settled. `passes` caps the work.
        """
        active = everything = np.arange(len(self.alpha))
        costs = np.full(len(everything), float(cost))
        costs[: self.count][self.withheld] = 0
        budget = passes * len(everything)
        sweeps = 0
        while budget > 0:
            order = rng.permutation(active)
            slopes = _descend(self.problem, order, costs, self.alpha, self._solution)
            budget -= len(order)
            sweeps += 1
            alpha = self.alpha[order]
            violations = np.where(
                slopes > 0, slopes * (alpha > 0), -slopes * (alpha < costs[order])
            )
            violation = violations.sum() + abs(self._solution.shared[IMBALANCE])
            settled = violation < tolerance * max((alpha > 0).sum(), 1)
            if settled and len(active) == len(everything):
                break
            active = order[(alpha > 0) | (slopes < SHRINK_ABOVE)]
            if settled or sweeps % FULL_SWEEP_EVERY == 0 or not len(active):
                active = everything

    def windows(self, count: int) -> Cells:
        """An even sample of the training windows, foreground and background."""
        cells = self.problem.cells
        step = -(-len(cells) // count)
        return cells[::step].reshape(-1, *self._shape)

    def detectors(self, modes: Indices) -> tuple[Floats, Floats]:
        """Equations 7 and 10 for some foreground examples: filters on raw cells, and biases."""
        weights, constant, shared = self._solution
        phi = self.problem.phi[modes]
        filters = np.tensordot(phi, weights, (1, 1)) * self.problem.masks[modes][..., None]
        filters *= self.problem.gain
        bias = phi @ constant + shared[BIAS] - filters.sum(1) @ self.problem.centre
        return filters.reshape(-1, *self._shape), bias

    def foreground_weights(self, modes: Indices) -> Floats:
        """Equation 8's alpha'(i) on the foreground, for some foreground examples i."""
        phi = self.problem.phi
        return phi[modes] @ phi.T * self.alpha[: self.count].astype(np.float32)

    def weight_directions(self, modes: Indices) -> Floats:
        """Short unit rows whose products are section 4's S_alpha, the cosine of two alpha'."""
        support = np.flatnonzero(self.alpha)
        weighted = self.problem.phi[self.problem.owner[support]] * self.alpha[support, None]
        values, vectors = np.linalg.eigh(weighted.T @ weighted)
        rows = self.problem.phi[modes] @ (vectors * np.sqrt(np.maximum(values, 0)))
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30)


@inner
def _input(problem: Problem, i: int, cell: int) -> Lanes:
    raw = load(problem.cells, (i * problem.cells.shape[1] + cell) * CHANNELS, CHANNELS)
    values = convert(convert(raw, np.int32), np.float32) - load(problem.centre, 0, CHANNELS)
    return values * load(problem.gain, 0, CHANNELS)


@inner
def _products(
    problem: Problem, i: int, mode: int, weights: Floats, scratch: Numbers
) -> tuple[float, float]:
    """x' V phi and x' x, for a tuple's window under a mode's mask."""
    phi = problem.phi[mode]
    mask = problem.masks[mode]
    margin = length = nothing = zeros(np.float32, CHANNELS)
    for cell in range(len(mask)):
        if mask[cell]:
            a = b = c = d = nothing  # separate sums, so that no addition waits for the last
            for k in range(0, len(phi), UNROLL):
                at = (cell * len(phi) + k) * CHANNELS
                n = np.uint64(k)
                a += load(weights, at, CHANNELS) * phi[n]
                b += load(weights, at + CHANNELS, CHANNELS) * phi[n + np.uint64(1)]
                c += load(weights, at + 2 * CHANNELS, CHANNELS) * phi[n + np.uint64(2)]
                d += load(weights, at + 3 * CHANNELS, CHANNELS) * phi[n + np.uint64(3)]
            x = _input(problem, i, cell)
            margin += (a + b + c + d) * x
            length += x * x
    store(scratch, 0, margin)
    store(scratch, CHANNELS, length)
    return scratch[:CHANNELS].sum(), scratch[CHANNELS:].sum()


@inner
def _score(
    problem: Problem, i: int, mode: int, solution: Solution, scratch: Numbers
) -> tuple[float, float]:
    """C(x, theta) without b, and the kernel of (x, theta) with itself."""
    phi = problem.phi[mode]
    margin, x_length = _products(problem, i, mode, solution.weights, scratch)
    phi_length = 0.0
    for k in range(len(phi)):
        margin = margin + solution.constant[k] * phi[k]
        phi_length += phi[k] * phi[k]
    return margin, phi_length * (x_length + 1)


@inner
def _cross_kernel(problem: Problem, i: int, scratch: Numbers) -> float:
    """The kernel between a ranking's window with its owner, and the same with its winner."""
    owner = problem.owner[i]
    winner = problem.winner[i]
    length = zeros(np.float32, CHANNELS)
    for cell in range(problem.masks.shape[1]):
        if problem.masks[owner, cell] and problem.masks[winner, cell]:
            x = _input(problem, i, cell)
            length += x * x
    store(scratch, 0, length)
    within = 0.0
    for k in range(problem.phi.shape[1]):
        within += problem.phi[owner, k] * problem.phi[winner, k]
    return float(within * (scratch[:CHANNELS].sum() + 1))


@inner
def _add(problem: Problem, i: int, mode: int, step: float, solution: Solution) -> None:
    """V += step x phi'."""
    phi = problem.phi[mode]
    mask = problem.masks[mode]
    weights = solution.weights
    for cell in range(len(mask)):
        if mask[cell]:
            x = _input(problem, i, cell) * step
            for k in range(len(phi)):
                at = (cell * len(phi) + k) * CHANNELS
                store(weights, at, load(weights, at, CHANNELS) + x * phi[k])
    for k in range(len(phi)):
        solution.constant[k] += step * phi[k]
    solution.shared[IMBALANCE] += step


@kernel
def _descend(
    problem: Problem, order: Indices, costs: Floats, alpha: Floats, solution: Solution
) -> Floats:
    """Optimise each tuple's alpha in turn. Returns the dual's slope at each, before its step."""
    slopes = np.empty(len(order))
    scratch = np.empty(2 * CHANNELS, np.float32)
    shared = solution.shared
    for n, i in enumerate(order):
        winner = problem.winner[i]
        margin, curvature = _score(problem, i, problem.owner[i], solution, scratch)
        if winner == NO_WINNER:
            margin = margin + shared[BIAS] + BIAS_STEP * shared[IMBALANCE]
            curvature += BIAS_STEP
        else:  # b cancels
            winning, own_kernel = _score(problem, i, winner, solution, scratch)
            margin -= winning
            curvature += own_kernel - 2 * _cross_kernel(problem, i, scratch)
        slopes[n] = problem.sign[i] * margin - problem.lead[i]
        moved = min(max(alpha[i] - slopes[n] / curvature, 0), costs[i])
        if moved != alpha[i]:
            step = problem.sign[i] * (moved - alpha[i])
            _add(problem, i, problem.owner[i], step, solution)
            if winner != NO_WINNER:
                _add(problem, i, winner, -step, solution)
            alpha[i] = moved
    shared[BIAS] += BIAS_STEP * shared[IMBALANCE]
    return slopes
