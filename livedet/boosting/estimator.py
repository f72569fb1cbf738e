"""Kernel PCA with boosting, as a scikit-learn classifier."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import KernelPCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import KernelCenterer
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from livedet.boosting.adaboost import BINS, Boosting, boost
from livedet.boosting.ensemble import KERNELS, Ensemble, Kernel, bin_of, probabilities

FOLDS = 8  # each bag leaves out one of these, on which the probabilities are calibrated
Indices = NDArray[np.intp]


def principal_directions(gram: NDArray[Any], count: int) -> NDArray[Any]:
    """Equation 3's A for one class, centred so that it applies to plain kernel values."""
    gram = (gram + gram.T).astype(float) / 2
    values = np.linalg.eigvalsh(KernelCenterer().fit_transform(gram))
    count = min(count, int((values > 1e-5 * np.abs(gram).max()).sum()))  # the sigmoid's can be < 0
    if not count:
        return np.ones((len(gram), 1))
    subspace = KernelPCA(count, kernel="precomputed", eigen_solver="dense").fit(gram)
    directions = subspace.eigenvectors_ / np.sqrt(subspace.eigenvalues_)
    return np.asarray(directions - directions.mean(0))


class KernelBoostClassifier(ClassifierMixin, BaseEstimator):
    """Each class gets a kernel PCA subspace, and AdaBoost chooses among their components.

    Args:
        kernel: "gaussian", "polynomial" or "sigmoid".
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
        class_weight: Any = None,
        max_examples: int = 2000,
        random_state: Any = None,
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
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        for name in ("degree", "n_components", "n_estimators", "n_bags", "max_examples"):
            most = 10 if name == "degree" else None
            check_scalar(getattr(self, name), name, Integral, min_val=1, max_val=most)
        for name in ("gamma", "coef0", "smoothing", "subspace_share", "max_features"):
            if not np.isfinite(check_scalar(getattr(self, name), name, Real)):
                raise ValueError(f"{name} must be finite")
        for name in ("subspace_share", "max_features"):
            share = getattr(self, name)
            check_scalar(share, name, Real, min_val=0, max_val=1, include_boundaries="right")
        check_scalar(self.gamma, "gamma", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.smoothing, "smoothing", Real, min_val=0)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Examples of one group, such as a picture and its mirror image, are never split."""
        self._check_parameters()
        X, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        check_consistent_length(y, groups)
        self.classes_, classes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("it needs at least two classes, but the data have only one class")
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        weights = compute_sample_weight(self.class_weight, y)
        self.ensemble_, held_out = _Fit(self, X, classes, groups, weights, rng).ensemble()
        slope = _calibration(held_out, classes, weights)
        self.ensemble_ = replace(self.ensemble_, votes=self.ensemble_.votes * np.float32(slope))
        self.held_out_log_odds_ = held_out * slope
        return self

    def _log_odds(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self.ensemble_.log_odds(validate_data(self, X, dtype=np.float32, reset=False))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        odds = self._log_odds(X)
        return odds[:, 0] if odds.shape[1] == 1 else odds

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return probabilities(self._log_odds(X))

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[best])


def _targets(classes: Indices) -> NDArray[np.bool_]:
    """(N, outputs): the second of two classes, or each of several against the rest."""
    targets = classes[:, None] == np.arange(classes.max() + 1)
    return targets[:, 1:] if targets.shape[1] == 2 else targets


def _calibration(odds: NDArray[Any], classes: Indices, weights: NDArray[Any]) -> float:
    """The factor that makes held-out votes true log odds. AdaBoost's own estimate is 2."""
    known = ~np.isnan(odds[:, 0])
    if not known.any():
        return 2.0
    margins = np.where(_targets(classes), odds, -odds)[known].reshape(-1, 1)
    both = np.vstack([margins, -margins]), np.repeat([1, 0], len(margins))
    line = LogisticRegression(fit_intercept=False).fit(
        *both, np.tile(weights[known].repeat(odds.shape[1]), 2)
    )
    return float(np.clip(line.coef_[0, 0], 0.01, 4))


class _Fit:
    """The working arrays of one call of `fit`."""

    def __init__(
        self,
        of: KernelBoostClassifier,
        X: Any,
        classes: Indices,
        groups: Indices,
        weights: Any,
        rng: np.random.Generator,
    ) -> None:
        self.of = of
        self.rng = rng
        self.classes = classes
        self.groups = groups
        self.weights = weights
        self.mean = X.mean(0)
        self.pool = np.sort(
            np.argsort(self._ranks(), kind="stable")[: max(of.max_examples, classes.max() + 1)]
        )
        self.examples = X[self.pool] - self.mean
        spread = float(np.square(self.examples).sum(1).mean()) or 1.0
        # The mean squared distance, or length.
        scale = 2 * spread if of.kernel == "gaussian" else spread
        self.kernel = Kernel(of.kernel, float(of.gamma / scale), int(of.degree), float(of.coef0))
        self.gram = np.concatenate(
            [
                self.kernel(X[i : i + 4096] - self.mean, self.examples)
                for i in range(0, len(X), 4096)
            ]
        )

    def _ranks(self) -> NDArray[Any]:
        """Each example's group's place in a random order of its class's groups, from 0 to 1."""
        lots = self.rng.random(self.groups.max() + 1)[self.groups]
        ranks = np.empty(len(self.groups))
        for members in (self.classes == c for c in range(self.classes.max() + 1)):
            distinct, place = np.unique(lots[members], return_inverse=True)
            ranks[members] = place / len(distinct)
        return ranks

    def _bag(self, usable: NDArray[np.bool_]) -> tuple[Any, Any, Any]:
        """The directions, offsets and votes of one split's chosen components."""
        of = self.of
        ranks = self._ranks()
        parts = []
        building = np.zeros(len(usable), bool)
        boosted = usable.copy()
        for members in (usable & (self.classes == c) for c in range(self.classes.max() + 1)):
            pooled = np.flatnonzero(members[self.pool])
            if len(pooled):
                own = ranks[self.pool[pooled]]
                chosen = pooled[own <= np.quantile(own, of.subspace_share, method="lower")]
                found = principal_directions(
                    self.gram[np.ix_(self.pool[chosen], chosen)], of.n_components
                )
                parts.append(np.zeros((len(self.pool), found.shape[1])))
                parts[-1][chosen] = found
                building = np.isin(self.groups, self.groups[self.pool[chosen]]) & members
                if of.subspace_share < 1 and (members & ~building).any():
                    boosted &= ~building
        directions = np.hstack(parts).astype(np.float32)
        projections = self.gram[boosted] @ directions
        low = projections.min(0)
        gain = BINS * 0.999 / (np.ptp(projections, 0) + 1e-6)
        bins = bin_of((projections - low) * gain, BINS)
        settings = Boosting(of.n_estimators, of.smoothing, of.max_features, of.algorithm == "real")
        votes = np.array(
            [
                boost(bins, target, self.weights[boosted], settings, self.rng)
                for target in _targets(self.classes)[boosted].T
            ]
        )
        used = np.asarray(votes.any((0, 2)))
        used[0] |= not used.any()
        return (directions * gain)[:, used], (-low * gain)[used], votes[:, used]

    def ensemble(self) -> tuple[Ensemble, NDArray[Any]]:
        """The bags' mean, and each example's mean vote from the bags that left it out."""
        bags = []
        count = self.of.n_bags
        held_out = np.zeros(_targets(self.classes).shape)
        times = np.zeros((len(self.classes), 1))
        folds = FOLDS - 1 - (self._ranks() * FOLDS).astype(int)
        spare = (
            count > 1
            and min(len(set(self.groups[self.classes == c])) for c in set(self.classes)) >= FOLDS
        )
        for bag in range(count):
            out = (folds == bag % FOLDS) & spare
            directions, offsets, votes = self._bag(~out)
            bins = bin_of(self.gram[out] @ directions + offsets, BINS)
            held_out[out] += votes[:, np.arange(len(offsets)), bins].sum(2).T
            times[out] += 1
            bags.append((directions, offsets, votes))
        directions, offsets, votes = zip(*bags, strict=True)
        every = np.hstack(directions)
        needed = every.any(1)
        ensemble = Ensemble(
            self.kernel,
            self.mean,
            self.examples[needed],
            every[needed],
            np.concatenate(offsets),
            (np.concatenate(votes, 1) / count).astype(np.float32),
        )
        return ensemble, held_out / np.where(times, times, np.nan)
