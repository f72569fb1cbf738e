"""Turning margins into chances, and choosing the default threshold."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from livedet.detection.verifiers.voting import TEMPERATURE
from livedet.evaluation.metrics import Evaluation
from livedet.model.model import Calibration

# A gentle slope, under which no margin is lost to the scan's lowest score or to rounding.
PROVISIONAL = Calibration(slope=0.8)
BOUNDARY = TEMPERATURE * np.log(4)  # the SVM's own, with the votes of a block of windows
PRECISION_WEIGHT = 0.6  # against recall, in the F-measure that the threshold maximises
FIT_WEIGHT = 1e3  # of a detection, against the penalty on the slope
TOLERANCE = 0.01  # thresholds this close to the best F-measure are as good


def calibrate(evaluation: Evaluation, unseen: bool = True, caution: float = 0.5) -> Calibration:
    """Platt's method, on detections that were scored by `PROVISIONAL`.

    Scenes that are not `unseen` were trained on, so their background scores less than new ones do.
    `caution` is how far through the range of equally good thresholds to go.
    """
    score, right = evaluation.ranked(strict=False)
    margin = np.array([PROVISIONAL.margin(value) for value in score.tolist()])
    if not right.any():
        return Calibration(1, -max(margin, default=0) - 2)
    margin = np.append(margin, min(margin[-1] - 0.1, -1))
    right = np.append(right, False)
    hits = right.sum()
    misses = (~right).sum()
    target = np.where(right, (hits + 1) / (hits + 2), 1 / (misses + 2))
    weights = FIT_WEIGHT * np.append(target, 1 - target)
    line = LogisticRegression().fit(
        np.tile(margin, 2)[:, None], np.repeat([1, 0], len(margin)), weights
    )
    fitted = Calibration(max(line.coef_[0, 0], 0.5), line.intercept_[0])
    reported = np.arange(1, len(right) + 1)
    objects = len(evaluation.all("truth"))
    measure = np.cumsum(right) / (PRECISION_WEIGHT * reported + (1 - PRECISION_WEIGHT) * objects)
    good = np.flatnonzero(measure[:-1] >= measure.max() - TOLERANCE)
    cut = caution * margin[good[0]] + (1 - caution) * margin[good[-1] + 1]
    cut = cut if unseen else max(cut, min(BOUNDARY, margin[good[0]]))
    return Calibration(
        fitted.slope, fitted.offset, float(np.clip(fitted.score(cut), 0.02, 0.98).round(3))
    )
