"""The kernel-boost verifier: the second paper's classifier, on the bank's best windows."""

from dataclasses import dataclass

import numpy as np

from livedet.boosting.ensemble import Ensemble
from livedet.boxes import Boxes
from livedet.detection.candidates import Candidates
from livedet.detection.suppression import best_first
from livedet.detection.verifiers.interface import Verified
from livedet.detection.verifiers.voting import BankAlone
from livedet.errors import require
from livedet.features.pyramid import Pyramid
from livedet.model.bank import Bank

WEIGHT = 0.1  # of the classifier's log odds, against the bank's margin
MOST_ODDS = 10.0


@dataclass(frozen=True)
class Boosted:
    ensemble: Ensemble

    name = "kernel-boost"

    def check_fits(self, bank: Bank) -> None:
        require(
            len(self.ensemble.mean) == bank.pooled_length, "its verifier does not fit its window"
        )

    def start(self, bank: Bank, threads: int) -> "_Rescorer":
        return _Rescorer(self.ensemble, bank)


@dataclass(frozen=True)
class _Rescorer:
    ensemble: Ensemble
    bank: Bank

    windows_an_object = BankAlone.windows_an_object

    def verify(
        self, pyramid: Pyramid, found: Candidates, expected: Boxes, effort: int, floor: float
    ) -> Verified:
        boxes, margin, *_ = BankAlone(self.bank).verify(
            pyramid, found, expected, effort, floor - WEIGHT * MOST_ODDS
        )
        odds = self.ensemble.log_odds(self.bank.pooled(pyramid, boxes))[:, 0]
        margin = margin + (WEIGHT * odds.clip(-MOST_ODDS, MOST_ODDS)).astype(np.float32)
        return Verified(boxes, margin).take(best_first(margin))
