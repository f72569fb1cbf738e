import numpy as np
import pytest
from sklearn.datasets import load_digits, make_circles
from sklearn.decomposition import KernelPCA
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from livedet import KernelBoostClassifier
from livedet.boosting.adaboost import BINS, Boosting, boost
from livedet.boosting.ensemble import Kernel
from livedet.boosting.kernel_pca import principal_directions

QUICK = {"n_bags": 3, "n_estimators": 25, "n_components": 12, "random_state": 0}


@parametrize_with_checks([KernelBoostClassifier(**QUICK)])
def test_it_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "theirs"), [("gaussian", "rbf"), ("polynomial", "poly"), ("sigmoid", "sigmoid")]
)
def test_projections_are_scikit_learns_but_for_a_shift(name, theirs):
    known, fresh = np.random.default_rng(0).normal(size=(2, 30, 6))
    kernel = Kernel(name, gamma=0.05, degree=3, offset=0.5)
    settings = {"gamma": 0.05, "degree": 3, "coef0": 0.5}
    their_values = pairwise_kernels(fresh, known, theirs, filter_params=True, **settings)
    np.testing.assert_allclose(kernel(fresh, known), their_values)
    ours = kernel(fresh, known) @ principal_directions(kernel(known, known), 4)
    expected = KernelPCA(4, kernel=theirs, **settings).fit(known).transform(fresh)
    np.testing.assert_allclose(ours - ours.mean(0), expected - expected.mean(0), atol=1e-6)


@pytest.mark.parametrize("real", [True, False])
def test_boosting_chooses_the_component_that_matters(real):
    rng = np.random.default_rng(0)
    bins = rng.integers(0, BINS, (400, 6))
    positive = np.abs(bins[:, 4] - 16) < 7  # no single threshold finds this
    settings = Boosting(rounds=3, smoothing=1, offered_share=1, real=real)
    votes = boost(bins, positive, np.ones(400), settings, rng)
    assert np.abs(votes).sum(1).argmax() == 4
    assert np.mean((votes[np.arange(6), bins].sum(1) > 0) == positive) > 0.97


def test_it_works_in_a_grid_search_over_a_pipeline():
    X, y = make_circles(240, noise=0.07, factor=0.5, random_state=0)
    grid = {"kernelboostclassifier__kernel": ["gaussian", "polynomial", "sigmoid"]}
    pipeline = make_pipeline(StandardScaler(), KernelBoostClassifier(**QUICK))
    search = GridSearchCV(pipeline, grid, cv=3).fit(X, y)
    assert search.best_score_ > 0.97


def test_several_classes_get_honest_probabilities():
    digits, labels = load_digits(n_class=5, return_X_y=True)
    X, fresh, y, truth = train_test_split(digits, labels, train_size=300, random_state=0)
    classifier = KernelBoostClassifier(**QUICK | {"n_bags": 8}).fit(X, y)
    assert classifier.score(fresh, truth) > 0.96
    assert log_loss(truth, classifier.predict_proba(fresh)) < 0.15


def test_it_keeps_only_what_its_learners_need():
    X, y = load_digits(n_class=2, return_X_y=True)
    ensemble = KernelBoostClassifier(n_bags=1, n_estimators=1, random_state=0).fit(X, y).ensemble_
    assert ensemble.directions.shape[1] == 1
    assert len(ensemble.examples) < len(X) / 4


@pytest.mark.parametrize(
    "setting",
    [
        {"kernel": "rbf"},
        {"algorithm": "SAMME"},
        {"gamma": 0},
        {"gamma": np.nan},
        {"coef0": np.inf},
        {"degree": 11},
        {"n_bags": 0},
        {"subspace_share": 0},
        {"max_features": 1.5},
        {"smoothing": -1},
        {"class_weight": "even"},
        {"random_state": "x"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_refused(setting):
    (name,) = setting
    with pytest.raises(ValueError, match=f"{name}|seed"):
        KernelBoostClassifier(**setting).fit(*make_circles(40, random_state=0))
