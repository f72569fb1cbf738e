"""Kernel PCA with boosting, as a scikit-learn classifier."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from livedet.arrays import Floats
from livedet.boosting.adaboost import Boosting
from livedet.boosting.bagging import Bagging, EnsembleTrainer, TrainingSet
from livedet.boosting.ensemble import KERNELS, MOST_DEGREE, Kernel, probabilities

THEORETICAL_SLOPE = 2.0  # AdaBoost's summed vote estimates half the log odds
SLOPE_LIMITS = (0.01, 4)  # a fitted slope may neither reverse the votes nor claim certainty


class KernelBoostClassifier(ClassifierMixin, BaseEstimator):
    """Each class gets a kernel PCA subspace, and AdaBoost chooses among their components.

    These are the paper's sections 3.2 and 4.

    Args:
        kernel: "gaussian", "polynomial" or "sigmoid", as in the paper's Table 1.
        gamma: The kernel's scale, over the data's: 1 suits most.
        degree: Of the polynomial.
        coef0: Added inside the polynomial and the sigmoid.
        n_components: The most components of each subspace.
        n_estimators: Rounds of boosting in each bag.
        n_bags: How many times to split the examples afresh; the bags' votes are averaged.
        subspace_share: The share of the examples that build the subspaces, while the others are
            boosted on. At 1 all do both, as in the paper, which fails on new data.
        max_features: The share of the components that each round may choose from.
        smoothing: The histograms' blur, in 32nds of their range.
        algorithm: "real" learners vote their log odds, "discrete" ones their decision.
        class_weight: "balanced" makes the classes equally likely beforehand.
        max_examples: The most examples to keep, which bounds the size and the time to classify.

    Attributes:
        ensemble_: All that classifying needs.
        held_out_log_odds_: For each training example, from the bags that left it out; else NaN.
    """

    def __init__(
        self,
        kernel: str = "gaussian",
        *,
        gamma: float = 1.0,
        degree: int = 2,
        coef0: float = 1.0,
        n_components: int = 100,
        n_estimators: int = 150,
        n_bags: int = 32,
        subspace_share: float = 0.4,
        max_features: float = 0.15,
        smoothing: float = 5.0,
        algorithm: str = "real",
        class_weight: str | dict[Any, float] | None = None,
        max_examples: int = 2000,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components
        self.n_estimators = n_estimators
        self.n_bags = n_bags
        self.subspace_share = subspace_share
        self.max_features = max_features
        self.smoothing = smoothing
        self.algorithm = algorithm
        self.class_weight = class_weight
        self.max_examples = max_examples
        self.random_state = random_state

    def _check_parameters(self) -> None:
        """scikit-learn checks `class_weight` and `random_state` where they are used."""
        for name, choices in (("kernel", KERNELS), ("algorithm", ("real", "discrete"))):
            value = getattr(self, name)
            if value not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        for name in ("degree", "n_components", "n_estimators", "n_bags", "max_examples"):
            most = MOST_DEGREE if name == "degree" else None
            check_scalar(getattr(self, name), name, Integral, min_val=1, max_val=most)
        for name in ("gamma", "coef0", "smoothing", "subspace_share", "max_features"):
            value = check_scalar(getattr(self, name), name, Real)
            if not np.isfinite(value):
                raise ValueError(f"{name} must be finite")
        for name in ("subspace_share", "max_features"):
            share = getattr(self, name)
            check_scalar(share, name, Real, min_val=0, max_val=1, include_boundaries="right")
        check_scalar(self.gamma, "gamma", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.smoothing, "smoothing", Real, min_val=0)

    def _settings(self) -> Bagging:
        kernel = Kernel(
            name=self.kernel, gamma=self.gamma, degree=int(self.degree), offset=float(self.coef0)
        )
        boosting = Boosting(
            rounds=self.n_estimators,
            smoothing=self.smoothing,
            offered_share=self.max_features,
            real=self.algorithm == "real",
        )
        return Bagging(
            kernel=kernel,
            components=self.n_components,
            bags=self.n_bags,
            subspace_share=self.subspace_share,
            max_examples=self.max_examples,
            boosting=boosting,
        )

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Examples of one group, such as a picture and its mirror image, are never split."""
        self._check_parameters()
        X, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        check_consistent_length(y, groups)
        self.classes_, classes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("it needs at least two classes, but the data have only one class")
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        if groups is None:
            groups = np.arange(len(y))
        _, group_numbers = np.unique(groups, return_inverse=True)
        weights = compute_sample_weight(self.class_weight, y)
        data = TrainingSet(features=X, classes=classes, groups=group_numbers, weights=weights)

        trainer = EnsembleTrainer(data, self._settings(), np.random.default_rng(seed))
        ensemble, held_out_votes = trainer.train()
        slope = _calibration_slope(held_out_votes, data)
        self.ensemble_ = replace(ensemble, votes=ensemble.votes * np.float32(slope))
        self.held_out_log_odds_ = held_out_votes * slope
        return self

    def _log_odds(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, reset=False)
        return self.ensemble_.log_odds(X)

    def decision_function(self, X: Any) -> Floats:
        log_odds = self._log_odds(X)
        return log_odds[:, 0] if log_odds.shape[1] == 1 else log_odds

    def predict_proba(self, X: Any) -> Floats:
        return probabilities(self._log_odds(X))

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[best])


def _calibration_slope(held_out_votes: Floats, data: TrainingSet) -> float:
    """The factor that makes held-out votes true log odds. The paper has no such step."""
    known = ~np.isnan(held_out_votes[:, 0])
    if not known.any():
        return THEORETICAL_SLOPE
    margins = np.where(data.targets(), held_out_votes, -held_out_votes)
    margins = margins[known].reshape(-1, 1)
    outputs = held_out_votes.shape[1]
    weights = data.weights[known].repeat(outputs)
    # Each margin is given as a positive and again, negated, as a negative: a fit needs both.
    X = np.vstack([margins, -margins])
    y = np.repeat([1, 0], len(margins))
    line = LogisticRegression(fit_intercept=False).fit(X, y, sample_weight=np.tile(weights, 2))
    return float(np.clip(line.coef_[0, 0], *SLOPE_LIMITS))
