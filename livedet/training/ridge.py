"""Ridge regression on many rows of bytes, whose floats are never all in memory."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import ssyrk

from livedet.arrays import Bytes, Floats

CHUNK = 2048  # rows
QUIET = 0.3  # of the mean deviation, which is added to each feature's, so that noise stays small


class Linear(NamedTuple):
    weights: Floats  # (features, outputs)
    bias: Floats
    usual: Floats  # the features' mean


def softened(deviation: Floats) -> Floats:
    """What to standardise by."""
    return np.asarray(deviation + QUIET * deviation.mean() + 1e-3)


class Ridge:
    """Of standardised features. Its penalty is for each row, so it suits any number of them."""

    def __init__(self, features: Bytes) -> None:
        self._features = features
        self._mean = features.mean(0).astype(np.float32)
        length = features.shape[1]
        self._covariance = np.zeros((length, length), np.float32, "F")  # its upper triangle
        for first in range(0, len(features), CHUNK):
            part = features[first : first + CHUNK] - self._mean
            ssyrk(1 / len(features), part.T, 1.0, self._covariance, overwrite_c=True)

    def fit(self, targets: Floats, penalty: float | Floats) -> Linear:
        """There may be a penalty for each feature."""
        usual = targets.mean(0)
        centred = ((targets - usual) / len(targets)).astype(np.float32)
        products = sum(
            (self._features[first : first + CHUNK] - self._mean).T @ centred[first : first + CHUNK]
            for first in range(0, len(targets), CHUNK)
        )
        deviation = softened(np.sqrt(self._covariance.diagonal()))
        penalised = self._covariance.copy("F")
        penalised[np.diag_indices_from(penalised)] += penalty * deviation**2
        factor = cho_factor(penalised, overwrite_a=True, check_finite=False)
        weights = cho_solve(factor, products, check_finite=False)
        return Linear(weights, usual - self._mean @ weights, self._mean)
