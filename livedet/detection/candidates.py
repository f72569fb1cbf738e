"""What passes from the bank to a verifier."""

from typing import NamedTuple

from livedet.arrays import Floats, Integers, Selection
from livedet.boxes import Boxes


class Candidates(NamedTuple):
    """Windows, which overlap."""

    boxes: Boxes  # (N, 4) frame pixels
    margin: Floats  # (N,) uncalibrated; higher is surer
    mode: Integers  # (N,) the bank's best detector there

    def take(self, rows: Selection) -> Candidates:
        return Candidates(self.boxes[rows], self.margin[rows], self.mode[rows])
