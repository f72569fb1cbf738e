import numpy as np
import pytest
from sklearn.svm import SVC

from livedet.training.svm.bootstrap import bootstrap
from livedet.training.svm.kernels import repaired_factor, squared_distances, unwrap
from livedet.training.svm.modes import ModeTree
from livedet.training.svm.solver import MultiplicativeSVM


@pytest.fixture(scope="module")
def solved():
    rng = np.random.default_rng(0)
    theta = rng.uniform(0, 3, (60, 1))
    cells = rng.normal(50, 18, (200, 2, 3, 16))
    cells[:60, 0, 0, :2] += 30 * np.hstack([np.cos(theta), np.sin(theta)])
    cells = cells.clip(0, 127).astype(np.uint8)
    masks = rng.random((60, 2, 3)) < 0.8
    within = np.exp(-squared_distances(theta, theta))
    owner = np.concatenate([np.arange(60), rng.integers(0, 60, 140)])
    svm = MultiplicativeSVM(cells[:60], masks, within @ repaired_factor(within, 60), 50, 0.01)
    svm.add_background(cells[60:], owner[60:], 1000)
    svm.solve(2, rng, tolerance=1e-5, passes=5000)
    return svm, cells, masks, within, owner


def test_it_agrees_with_svc_on_the_product_kernel(solved):
    svm, cells, masks, within, owner = solved

    def masked(windows, owners):
        return ((windows - 50.0) * 0.01 * masks[owners][..., None]).reshape(len(windows), -1)

    def product(windows, owners):
        return within[np.ix_(owners, owner)] * (
            masked(windows, owners) @ masked(cells, owner).T + 1
        )

    oracle = SVC(C=2, kernel="precomputed", tol=1e-6).fit(
        product(cells, owner), np.arange(200) < 60
    )
    alpha = np.zeros(200)
    alpha[oracle.support_] = np.abs(oracle.dual_coef_[0])
    np.testing.assert_allclose(svm.alpha, alpha, atol=0.01)
    fresh = np.random.default_rng(1).integers(20, 90, (60, 2, 3, 16))
    filters, bias = svm.detectors(np.arange(60))
    expected = oracle.decision_function(product(fresh, np.arange(60)))
    np.testing.assert_allclose((filters * fresh).sum((1, 2, 3)) + bias, expected, atol=0.005)
    assert not filters[~masks].any()


def test_modes_cluster_on_the_cosine_of_the_dual_weights(solved):
    svm, _, _, within, owner = solved
    weights = within[:, owner] * svm.alpha
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    directions = svm.weight_directions(np.arange(60))
    np.testing.assert_allclose(directions @ directions.T, weights @ weights.T, atol=1e-3)
    medoids = ModeTree(svm, np.arange(60)).medoids(4)
    assert len(medoids) == 4
    assert (weights @ weights[medoids].T).max(1).min() > 0.8


def test_figure_1_local_lines_separate_a_curved_class():
    """The foreground is an arc, and the background lies inside it, so no line parts them."""
    rng = np.random.default_rng(0)

    def points(degrees, radius):
        cells = np.zeros((len(degrees), 1, 1, 16), np.uint8)
        cells[:, 0, 0, :2] = 64.5 + radius[:, None] * np.column_stack(
            [np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]
        )
        return cells

    theta = np.append([23, -30], rng.uniform(-150, 150, 200))
    front = points(theta, rng.uniform(48, 60, 202))
    back = points(rng.uniform(-180, 180, 400), rng.uniform(0, 36, 400))
    circle = unwrap(theta[:, None], [True], theta[:, None])
    within = np.exp(-3 * squared_distances(circle, circle))
    svm = MultiplicativeSVM(
        front,
        np.ones((202, 1, 1), bool),
        within @ repaired_factor(within, 24),
        [64, 64, *[0] * 14],
        0.03,
    )
    svm.add_background(back, rng.integers(0, 202, 400), 10**4)

    def scores(cells):
        filters, bias = svm.detectors(np.arange(202))
        return np.tensordot(cells, filters, ((1, 2, 3), (1, 2, 3))) + bias

    def false_positives():
        windows, modes = np.nonzero(scores(back) > -0.5)
        return back[windows[:300]], modes[:300]

    bootstrap(svm, false_positives, 10, 5, rng)
    assert scores(back).max() < 0 < scores(front).max(1).min()
    normals = svm.detectors([0, 1])[0][:, 0, 0, :2]
    assert np.degrees(np.arctan2(normals[:, 1], normals[:, 0])) == pytest.approx([23, -30], abs=10)


def test_an_indefinite_gram_matrix_loses_only_its_negative_part():
    gram = np.array([[1, 0.9, 0.1], [0.9, 1, 0.9], [0.1, 0.9, 1]])
    values, vectors = np.linalg.eigh(gram)
    assert values[0] < 0
    phi = gram @ repaired_factor(gram, 3)
    np.testing.assert_allclose(phi @ phi.T, vectors * np.maximum(values, 0) @ vectors.T, atol=1e-9)


def test_angles_wrap_and_other_parameters_do_not():
    pose = np.array([[359.0], [1], [180]])
    around, along = (
        squared_distances(*[unwrap(pose, [wraps], pose)] * 2)[0] for wraps in (True, False)
    )
    assert around[1] < around[2] / 100
    assert along[1] > along[2]
