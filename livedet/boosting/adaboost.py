"""AdaBoost over one-dimensional Bayes learners with smoothed histograms (section 4)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

BINS = 32
PRIOR = 0.02  # weight spread evenly over a histogram, so that an empty bin is not certainty


class Boosting(NamedTuple):
    rounds: int
    smoothing: float  # the deviation of the histograms' blur, in bins
    sampled: float  # the share of the components that each round may choose from
    real: bool  # learners vote their log odds; otherwise their decision, as in the paper


def weighted_histograms(
    bins: NDArray[np.intp], positive: NDArray[np.bool_], weights: Any
) -> NDArray[Any]:
    """(2, components, BINS): p(d | c) P(c) for the negative and the positive class."""
    count = bins.shape[1]
    places = bins + np.arange(count) * BINS + positive[:, None] * (count * BINS)
    return np.bincount(places.ravel(), weights.repeat(count), 2 * count * BINS).reshape(
        2, count, BINS
    )


def _real_learner(raw: NDArray[Any], smooth: NDArray[Any]) -> tuple[int, NDArray[Any]]:
    best = int(np.sqrt(smooth[0] * smooth[1]).sum(1).argmin())
    return best, np.log(smooth[1, best] / smooth[0, best]) / 2


def _discrete_learner(raw: NDArray[Any], smooth: NDArray[Any]) -> tuple[int, NDArray[Any]]:
    accepts = smooth[1] > smooth[0]
    errors = np.where(accepts, raw[0], raw[1]).sum(1).clip(1e-6, 0.5)
    best = int(errors.argmin())
    return best, np.where(accepts[best], 0.5, -0.5) * np.log((1 - errors[best]) / errors[best])


def boost(
    bins: NDArray[np.intp],
    positive: NDArray[np.bool_],
    weights: NDArray[Any],
    settings: Boosting,
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """(components, BINS): the summed votes of the learners that chose each component."""
    count = bins.shape[1]
    sign = np.where(positive, 1, -1)
    blur = gaussian_filter1d(np.eye(BINS), max(settings.smoothing, 1e-3))
    votes = np.zeros((count, BINS))
    learn = _real_learner if settings.real else _discrete_learner
    offered = min(max(round(settings.sampled * count), 4), count)
    for _ in range(settings.rounds):
        weights = weights / weights.sum()
        some = rng.permutation(count)[:offered]
        raw = weighted_histograms(bins[:, some], positive, weights)
        best, vote = learn(raw, raw @ blur + PRIOR / BINS)
        votes[some[best]] += vote
        weights = weights * np.exp(-sign * vote[bins[:, some[best]]])
    return votes
