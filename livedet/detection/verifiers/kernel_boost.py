"""The kernel-boost verifier: the second paper's classifier rescores what the bank votes for."""

import numpy as np

from livedet.detection.box_regression import pooled_cells
from livedet.detection.candidates import Candidates
from livedet.detection.suppression import best_first
from livedet.detection.verifiers.interface import Request, Verified
from livedet.detection.verifiers.voting import Voting
from livedet.features.pyramid import Pyramid
from livedet.model.bank import Bank
from livedet.model.skeleton import NO_SKELETON
from livedet.model.verifiers import KernelBoostWeights

WEIGHT = 0.1  # of the classifier's log odds, against the bank's margin
MOST_ODDS = 10.0  # they are clipped to this, so that it cannot overrule a clear margin


class KernelBoost:
    needs = Voting.needs
    skeleton = NO_SKELETON

    def __init__(self, weights: KernelBoostWeights, bank: Bank, threads: int) -> None:
        self._ensemble = weights.ensemble
        self._bank = bank
        self._voting = Voting(bank)

    def verify(self, pyramid: Pyramid, candidates: Candidates, request: Request) -> Verified:
        lenient = request._replace(floor=request.floor - WEIGHT * MOST_ODDS)
        voted = self._voting.verify(pyramid, candidates, lenient)
        log_odds = self._ensemble.log_odds(pooled_cells(self._bank, pyramid, voted.boxes))[:, 0]
        margin = voted.margin + (WEIGHT * log_odds.clip(-MOST_ODDS, MOST_ODDS)).astype(np.float32)
        return Verified(voted.boxes, margin).take(best_first(margin))
