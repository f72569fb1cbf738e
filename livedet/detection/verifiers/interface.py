"""What every verifier offers the detector."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from livedet.boxes import Boxes
from livedet.detection.candidates import Candidates
from livedet.features.pyramid import Pyramid


class Verified(NamedTuple):
    """Separate objects, best first."""

    boxes: Boxes
    margin: NDArray[np.float32]  # uncalibrated
    preference: NDArray[np.float32] | None = None  # (N, modes), added to the bank's margins
    masks: NDArray[np.float32] | None = None  # (N, S, S) log odds, stretched over `mask_boxes`
    mask_boxes: Boxes | None = None

    def take(self, index: Any) -> "Verified":
        return Verified(*(None if part is None else part[index] for part in self))  # type: ignore[arg-type]


class Verifier(Protocol):
    @property
    def windows_an_object(self) -> int:
        """The `effort` that each object in a crowd takes, with room to spare."""

    def verify(
        self, pyramid: Pyramid, found: Candidates, expected: Boxes, effort: int, floor: float
    ) -> Verified:
        """Rescore the bank's windows, and the boxes where a tracker `expected` objects.

        `effort` is how many of the bank's windows deserve a look. Objects that will end with a
        margin under `floor` may be dropped early.
        """
