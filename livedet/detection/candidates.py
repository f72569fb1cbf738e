"""What passes from the bank to a verifier, and from a verifier to the detector."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Candidates(NamedTuple):
    boxes: NDArray[np.float32]  # (N, 4) frame pixels
    margin: NDArray[np.float32]  # (N,) uncalibrated; higher is surer
    mode: NDArray[np.int32]  # (N,) the bank's best detector there

    def take(self, index: Any) -> "Candidates":
        return Candidates(self.boxes[index], self.margin[index], self.mode[index])
