"""Turning margins into chances, and choosing the default threshold."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from livedet.arrays import Flags, Floats, Indices
from livedet.detection.verifiers.voting import TEMPERATURE
from livedet.evaluation.metrics import Evaluation
from livedet.model.calibration import Calibration

# A gentle slope, under which no margin is lost to the scan's lowest score or to rounding.
PROVISIONAL = Calibration(slope=0.8)
BOUNDARY = TEMPERATURE * np.log(4)  # the SVM's own, with the votes of a block of windows
PRECISION_WEIGHT = 0.6  # against recall, in the F-measure that the threshold maximises
FIT_WEIGHT = 1e3  # of a detection, against the penalty on the slope
LEAST_SLOPE = 0.5
TOLERANCE = 0.01  # thresholds this close to the best F-measure are as good
THRESHOLD_RANGE = (0.02, 0.98)


def calibrate(evaluation: Evaluation, unseen: bool = True, caution: float = 0.5) -> Calibration:
    """From detections that were scored by `PROVISIONAL`.

    Scenes that are not `unseen` were trained on, so their background scores less than new ones do.
    `caution` is how far through the range of equally good thresholds to go.
    """
    score, right = evaluation.ranked(strict=False)
    margin = np.array([PROVISIONAL.margin(value) for value in score.tolist()])
    if not right.any():
        return Calibration(1, -max(margin, default=0) - 2)
    # One more false detection, under all the others, so that there is always one to cut above.
    margin = np.append(margin, min(margin[-1] - 0.1, -1))
    right = np.append(right, False)
    fitted = _platt_scaling(margin, right)

    good = _best_cuts(right, len(evaluation.all("truth")))
    highest = margin[good[0]]
    cut = caution * highest + (1 - caution) * margin[good[-1] + 1]
    if not unseen:
        cut = max(cut, min(BOUNDARY, highest))
    return replace(fitted, threshold=float(np.clip(fitted.score(cut), *THRESHOLD_RANGE).round(3)))


def _platt_scaling(margin: Floats, right: Flags) -> Calibration:
    """His smoothed targets, as each detection twice: weighted as right, and as wrong."""
    hits = right.sum()
    misses = (~right).sum()
    target = np.where(right, (hits + 1) / (hits + 2), 1 / (misses + 2))
    weights = FIT_WEIGHT * np.append(target, 1 - target)
    classes = np.repeat([1, 0], len(margin))
    line = LogisticRegression().fit(np.tile(margin, 2)[:, None], classes, weights)
    return Calibration(max(line.coef_[0, 0], LEAST_SLOPE), line.intercept_[0])


def _best_cuts(right: Flags, objects: int) -> Indices:
    """The ranks at which to stop reporting for about the best F-measure."""
    reported = np.arange(1, len(right) + 1)
    measure = np.cumsum(right) / (PRECISION_WEIGHT * reported + (1 - PRECISION_WEIGHT) * objects)
    return np.flatnonzero(measure[:-1] >= measure.max() - TOLERANCE)
