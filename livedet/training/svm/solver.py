"""The multiplicative-kernel SVM, solved by dual coordinate descent on equation 4's explicit form.

    C(x, theta) = x' V phi(theta) + b

The kernel is k_theta (k_x + 1), so each mode has a bias of its own, and no Gram matrix is formed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet.features.hog import CHANNELS
from livedet.simd.convolution import aligned, whole
from livedet.simd.jit import inner, kernel
from livedet.simd.vectors import convert, load, store, zeros
from livedet.training.svm.kernels import Matrix

UNROLL = 4  # the rank is padded to a multiple of this
BIAS_STEP = 0.02  # the augmented Lagrangian's penalty on sum(y alpha), which finds b


class Problem(NamedTuple):
    """Training tuples. Tuple i has the window `cells[i]`, and the phi and mask of `owner[i]`."""

    cells: NDArray[np.uint8]  # (N, cells, CHANNELS)
    owner: NDArray[np.int64]
    sign: NDArray[np.float32]  # 1 for the foreground, -1 for the background
    phi: NDArray[np.float32]  # (foreground, rank)
    masks: NDArray[np.bool_]  # (foreground, cells)
    centre: NDArray[np.float32]  # (CHANNELS,)
    gain: NDArray[np.float32]  # (CHANNELS,)


class MultiplicativeSVM:
    """An SVM whose background tuples can grow between solves. The foreground comes first."""

    def __init__(
        self,
        cells: NDArray[np.uint8],
        masks: NDArray[np.bool_],
        phi: Matrix,
        centre: Any,
        gain: Any,
    ) -> None:
        """A window enters as `(cells - centre) * gain`, and is then masked."""
        self.count = len(cells)
        self._shape = cells.shape[1:]
        phi = np.pad(phi, ((0, 0), (0, whole(phi.shape[1], UNROLL) - phi.shape[1])))
        self.problem = Problem(
            cells.reshape(self.count, -1, CHANNELS),
            np.arange(self.count),
            np.ones(self.count, np.float32),
            phi.astype(np.float32),
            masks.reshape(self.count, -1),
            np.full(CHANNELS, centre, np.float32),
            np.full(CHANNELS, gain, np.float32),
        )
        self.alpha = np.zeros(self.count)
        self.withheld = np.zeros(self.count, bool)  # foreground examples that may not support it
        shape = (self.problem.cells.shape[1], phi.shape[1], CHANNELS)
        self._weights = aligned(np.zeros(shape, np.float32)).reshape(shape)  # V
        self._biases = np.zeros(phi.shape[1] + 2)  # V's row for the constant; b; sum(y alpha)

    def add_background(self, cells: NDArray[np.uint8], owner: NDArray[Any], room: int) -> None:
        """Add tuples. Past `room` of them, the oldest that do not support the solution go."""
        old = self.problem
        keep = np.ones(len(self.alpha), bool)
        idle = np.flatnonzero((self.alpha == 0) & (old.sign < 0))
        keep[idle[: max(len(keep) - self.count + len(cells) - room, 0)]] = False
        self.problem = old._replace(
            cells=np.concatenate([old.cells[keep], cells.reshape(-1, *old.cells.shape[1:])]),
            owner=np.concatenate([old.owner[keep], owner]),
            sign=np.concatenate([old.sign[keep], np.full(len(cells), -1, np.float32)]),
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
            slopes = _descend(self.problem, order, costs, self.alpha, self._weights, self._biases)
            alpha = self.alpha[order]
            budget = budget - len(order)
            sweeps = sweeps + 1
            wrong = np.where(slopes > 0, slopes * (alpha > 0), -slopes * (alpha < costs[order]))
            settled = wrong.sum() + abs(self._biases[-1]) < tolerance * max((alpha > 0).sum(), 1)
            if settled and len(active) == len(everything):
                break
            active = order[(alpha > 0) | (slopes < 0.25)]
            if settled or sweeps % 8 == 0 or not len(active):
                active = everything

    def windows(self, count: int) -> NDArray[np.uint8]:
        """An even sample of the training windows, foreground and background."""
        cells = self.problem.cells
        return cells[:: -(-len(cells) // count)].reshape(-1, *self._shape)

    def detectors(self, index: Any) -> tuple[Matrix, Matrix]:
        """Equation 10 for some foreground examples: filters on raw cells, and their biases."""
        problem = self.problem
        phi = problem.phi[index]
        filters = np.tensordot(phi, self._weights, (1, 1)) * problem.masks[index][..., None]
        filters *= problem.gain
        bias = phi @ self._biases[:-2] + self._biases[-2] - filters.sum(1) @ problem.centre
        return filters.reshape(-1, *self._shape), bias

    def foreground_weights(self, index: Any) -> Matrix:
        """Equation 8's alpha'(i) on the foreground, for some foreground examples i."""
        phi = self.problem.phi
        return phi[index] @ phi.T * self.alpha[: self.count].astype(np.float32)

    def weight_directions(self, index: Any) -> Matrix:
        """Short unit rows whose products are S_alpha, the cosine of two modes' alpha'."""
        support = np.flatnonzero(self.alpha)
        weighted = self.problem.phi[self.problem.owner[support]] * self.alpha[support, None]
        values, vectors = np.linalg.eigh(weighted.T @ weighted)
        rows = self.problem.phi[index] @ (vectors * np.sqrt(np.maximum(values, 0)))
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30)


@inner
def _input(problem: Problem, i: int, cell: int) -> Any:
    raw = load(problem.cells, (i * problem.cells.shape[1] + cell) * CHANNELS, CHANNELS)
    values = convert(convert(raw, np.int32), np.float32) - load(problem.centre, 0, CHANNELS)
    return values * load(problem.gain, 0, CHANNELS)


@inner
def _answer(problem: Problem, i: int, weights: Any, lanes: Any) -> tuple[float, float]:
    """x' V phi and x' x for one tuple."""
    phi = problem.phi[problem.owner[i]]
    mask = problem.masks[problem.owner[i]]
    answer = length = nothing = zeros(np.float32, CHANNELS)
    for cell in range(len(mask)):
        if mask[cell]:
            a = b = c = d = nothing
            for k in range(0, len(phi), UNROLL):
                at = (cell * len(phi) + k) * CHANNELS
                n = np.uint64(k)
                a += load(weights, at, CHANNELS) * phi[n]
                b += load(weights, at + CHANNELS, CHANNELS) * phi[n + np.uint64(1)]
                c += load(weights, at + 2 * CHANNELS, CHANNELS) * phi[n + np.uint64(2)]
                d += load(weights, at + 3 * CHANNELS, CHANNELS) * phi[n + np.uint64(3)]
            x = _input(problem, i, cell)
            answer = answer + (a + b + c + d) * x
            length = length + x * x
    store(lanes, 0, answer)
    store(lanes, CHANNELS, length)
    return lanes[:CHANNELS].sum(), lanes[CHANNELS:].sum()


@inner
def _add(problem: Problem, i: int, step: float, weights: Any) -> None:
    """V += step x phi'."""
    phi = problem.phi[problem.owner[i]]
    mask = problem.masks[problem.owner[i]]
    for cell in range(len(mask)):
        if mask[cell]:
            x = _input(problem, i, cell) * step
            for k in range(len(phi)):
                at = (cell * len(phi) + k) * CHANNELS
                store(weights, at, load(weights, at, CHANNELS) + x * phi[k])


@kernel
def _descend(
    problem: Problem, order: Any, costs: Any, alpha: Any, weights: Any, biases: Any
) -> Any:
    """Optimise each tuple's alpha in turn. Returns the dual's slope at each, before its step."""
    slopes = np.empty(len(order))
    lanes = np.empty(2 * CHANNELS, np.float32)
    for n, i in enumerate(order):
        phi = problem.phi[problem.owner[i]]
        sign = problem.sign[i]
        answer, length = _answer(problem, i, weights, lanes)
        own = 0.0
        for k in range(len(phi)):
            answer = answer + biases[k] * phi[k]
            own = own + phi[k] * phi[k]
        slopes[n] = sign * (answer + biases[-2] + BIAS_STEP * biases[-1]) - 1
        moved = min(max(alpha[i] - slopes[n] / (own * (length + 1) + BIAS_STEP), 0), costs[i])
        if moved != alpha[i]:
            step = sign * (moved - alpha[i])
            alpha[i] = moved
            _add(problem, i, step, weights)
            for k in range(len(phi)):
                biases[k] += step * phi[k]
            biases[-1] += step
    biases[-2] += BIAS_STEP * biases[-1]
    return slopes
