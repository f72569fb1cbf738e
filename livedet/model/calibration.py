"""From a detector's margin to a score."""

import math
from dataclasses import dataclass

import numpy as np

from livedet.arrays import Floats
from livedet.errors import require


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: the log odds that a detection is right are linear in its margin."""

    slope: float = 1.0
    offset: float = 0.0
    threshold: float = 0.5  # the default one, on the score

    def __post_init__(self) -> None:
        require(self.slope > 1e-6 and 0 <= self.threshold <= 1, "its calibration is out of range")

    def log_odds(self, margin: Floats) -> Floats:
        return self.slope * margin + self.offset

    def score(self, margin: Floats) -> Floats:
        """The logistic function of the log odds, in a form that cannot overflow."""
        return 0.5 + 0.5 * np.tanh(self.log_odds(margin) / 2)

    def margins_at(self, log_odds: Floats) -> Floats:
        """The inverse of `log_odds`."""
        return (log_odds - self.offset) / self.slope

    def margin(self, score: float) -> float:
        """The inverse of `score`."""
        score = min(max(score, 1e-9), 1 - 1e-9)
        return (math.log(score / (1 - score)) - self.offset) / self.slope
