"""AdaBoost over one-dimensional Bayes learners with smoothed histograms (section 4)."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from livedet.arrays import Flags, Floats, Indices

BINS = 32
PRIOR = 0.02  # weight spread evenly over a histogram, so that an empty bin is not certainty
FEWEST_OFFERED = 4  # components in a round, so that a small subspace still leaves a choice
LEAST_ERROR = 1e-6  # keeps a faultless learner's vote finite
LEAST_SMOOTHING = 1e-3  # as good as none; SciPy divides by it


class Boosting(NamedTuple):
    rounds: int
    smoothing: float  # the deviation of the histograms' blur, in bins
    offered_share: float  # of the components, from which each round may choose
    real: bool  # learners vote their log odds; otherwise their decision, as in the paper


class Learner(NamedTuple):
    """A base learner of section 4: a Bayes classifier on one component."""

    component: int  # among those that it was offered
    votes: Floats  # (BINS,), above 0 for the positive class


def weighted_histograms(bins: Indices, positive: Flags, weights: Floats) -> Floats:
    """Section 4's p(d | c) P(c), before smoothing, from (examples, components) bins.

    Returns (2, components, BINS): the negative class, then the positive.
    """
    components = bins.shape[1]
    class_size = components * BINS
    # One count fills every histogram, through indices into the flattened result.
    places = bins + np.arange(components) * BINS + positive[:, None] * class_size
    totals = np.bincount(places.ravel(), weights.repeat(components), minlength=2 * class_size)
    return totals.reshape(2, components, BINS)


def _real_learner(smoothed: Floats) -> Learner:
    """Real AdaBoost's, not the paper's: the component on which the classes overlap least."""
    negative, positive = smoothed
    overlaps = np.sqrt(negative * positive).sum(1)
    best = int(overlaps.argmin())
    return Learner(best, np.log(positive[best] / negative[best]) / 2)


def _discrete_learner(histograms: Floats, smoothed: Floats) -> Learner:
    """Section 4's rule, P(c_p | d) > P(c_n | d), on the component where it errs least."""
    accepts = smoothed[1] > smoothed[0]
    negative, positive = histograms
    errors = np.where(accepts, negative, positive).sum(1).clip(LEAST_ERROR, 0.5)
    best = int(errors.argmin())
    weight = np.log((1 - errors[best]) / errors[best]) / 2
    return Learner(best, np.where(accepts[best], weight, -weight))


def boost(
    bins: Indices, positive: Flags, weights: Floats, settings: Boosting, rng: np.random.Generator
) -> Floats:
    """Section 4's AdaBoost, which selects among the columns of (examples, components) bins.

    Returns (components, BINS): the summed votes of the learners that chose each component.
    """
    components = bins.shape[1]
    offered_count = max(round(settings.offered_share * components), FEWEST_OFFERED)
    blur = gaussian_filter1d(np.eye(BINS), max(settings.smoothing, LEAST_SMOOTHING))
    sign = np.where(positive, 1, -1)
    votes = np.zeros((components, BINS))
    for _ in range(settings.rounds):
        weights = weights / weights.sum()
        offered = rng.permutation(components)[:offered_count]
        histograms = weighted_histograms(bins[:, offered], positive, weights)
        smoothed = histograms @ blur + PRIOR / BINS
        if settings.real:
            learner = _real_learner(smoothed)
        else:
            learner = _discrete_learner(histograms, smoothed)
        component = offered[learner.component]
        votes[component] += learner.votes
        margins = sign * learner.votes[bins[:, component]]
        weights = weights * np.exp(-margins)
    return votes
