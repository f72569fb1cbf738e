import numpy as np
import pytest
from scipy.optimize import minimize

from livedet.training.svm.bootstrap import LEAD, bootstrap, worst_rivals
from livedet.training.svm.kernels import repaired_factor, squared_distances
from livedet.training.svm.solver import MultiplicativeSVM, Rankings


def factor(theta, eta):
    within = np.exp(-eta * squared_distances(theta, theta))
    return within @ repaired_factor(within, 16)


def scores(svm, cells):
    filters, bias = svm.detectors(np.arange(svm.count))
    return np.tensordot(cells, filters, ((1, 2, 3), (1, 2, 3))) + bias


def test_it_agrees_with_a_general_solver_of_the_dual():
    rng = np.random.default_rng(0)
    cells = rng.normal(50, 18, (30, 2, 3, 16)).clip(0, 127).astype(np.uint8)
    masks = rng.random((15, 2, 3)) < 0.8
    phi = factor(rng.uniform(0, 3, (15, 1)), 1)
    owners = rng.integers(0, 15, 15)
    examples = np.arange(15)
    rankings = Rankings(examples, np.roll(examples, 1), rng.uniform(0.2, 1, 15))
    svm = MultiplicativeSVM(cells[:15], masks, phi, 50, 0.01)
    svm.add_background(cells[15:], owners, 1000)
    svm.add_rankings(rankings, 1000)
    svm.solve(2, rng, tolerance=1e-5, passes=5000)

    def joint(windows, modes):
        masked = ((windows - 50.0) * 0.01 * masks[modes][..., None]).reshape(15, -1)
        with_bias = np.column_stack([masked, np.ones(15)])
        return (with_bias[:, :, None] * phi[modes][:, None]).reshape(15, -1)

    own = joint(cells[:15], examples)
    rows = np.vstack([own, -joint(cells[15:], owners), own - joint(cells[:15], rankings.rivals)])
    gram = rows @ rows.T
    leads = np.append(np.ones(30), rankings.leads)
    signs = np.repeat([1, -1, 0], 15)
    oracle = minimize(
        lambda alpha: alpha @ gram @ alpha / 2 - leads @ alpha,
        np.zeros(45),
        jac=lambda alpha: gram @ alpha - leads,
        bounds=[(0, 2)] * 45,
        constraints={"type": "eq", "fun": lambda alpha: signs @ alpha},
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    assert oracle.x[30:].any()
    np.testing.assert_allclose(svm.alpha, oracle.x, atol=0.01)


def faint_poses(count, rng):
    """Objects that are easily told from the background, and show their pose only faintly."""
    theta = rng.uniform(-1, 1, (count, 1))
    cells = rng.normal(40, 4, (count, 2, 2, 16))
    cells[:, 0] += 40
    cells[:, 1, 0, :4] += 25 * theta
    return cells.astype(np.uint8), theta


def started(rng):
    cells, theta = faint_poses(200, rng)
    background = rng.normal(40, 15, (600, 2, 2, 16)).clip(0, 127).astype(np.uint8)
    svm = MultiplicativeSVM(cells, np.ones((200, 2, 2), bool), factor(theta, 4), 40, 0.005)
    svm.add_background(background, rng.integers(0, 200, 600), 10**4)
    return svm, theta, background


def test_ranking_sharpens_the_pose_and_keeps_the_detection():
    errors = {}
    for ranked in (False, True):
        rng = np.random.default_rng(0)
        svm, theta, background = started(rng)
        nothing = background[:0], np.zeros(0, int)
        bootstrap(svm, lambda nothing=nothing: nothing, 3, 5, rng, ranked=ranked)
        fresh, truth = faint_poses(300, rng)
        found = scores(svm, fresh)
        assert found.max(1).min() > scores(svm, background).max()
        errors[ranked] = np.abs(theta[found.argmax(1)] - truth).mean()
    assert errors[True] < errors[False] / 2


def test_withheld_examples_are_neither_ranked_nor_rivals():
    rng = np.random.default_rng(0)
    svm, theta, _ = started(rng)
    svm.withheld[100:] = True
    svm.solve(3, rng)
    examples, rivals, leads = worst_rivals(svm, rng)
    assert len(examples)
    assert max(examples.max(), rivals.max()) < 100
    within = np.exp(-4 * (theta[examples] - theta[rivals])[:, 0] ** 2)
    assert leads == pytest.approx(LEAD * (1 - within), abs=0.01)
