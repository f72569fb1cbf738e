"""A linear classifier that names an object from the HOG cells of its box."""

from dataclasses import dataclass

from livedet.arrays import Floats, Integers
from livedet.errors import require
from livedet.features.hog import CHANNELS
from livedet.model.bank import MOST_CELLS


@dataclass(frozen=True, kw_only=True)
class Classifier:
    """Its scores are near 1 for the right class, and near 0 for the others."""

    weights: Floats  # (classes, rows, columns, CHANNELS)
    bias: Floats
    mode_classes: Integers  # (modes,)

    def __post_init__(self) -> None:
        classes, rows, columns, channels = self.weights.shape
        fitting = channels == CHANNELS and self.bias.shape == (classes,)
        require(
            fitting and 0 < min(rows, columns) <= max(rows, columns) <= MOST_CELLS,
            "its classifier is malformed",
        )
        known = (self.mode_classes >= 0) & (self.mode_classes < classes)
        require(known.all(), "its classifier does not fit its modes")
