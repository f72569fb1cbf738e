"""The features that weights were trained on, which travel with them."""

from dataclasses import dataclass

from livedet.errors import require
from livedet.features.hog import CELL, CHANNELS, ORIENTATIONS

MOST_LEVELS = 12


@dataclass(frozen=True)
class FeatureSettings:
    """The HOG kernel is compiled for one kind of cell, so a file with another is refused."""

    cell: int = CELL  # pixels a side
    orientations: int = ORIENTATIONS
    channels: int = CHANNELS  # bytes a cell
    levels_per_octave: int = 3  # scales that a scan tries for each doubling of the size

    def __post_init__(self) -> None:
        require(
            (self.cell, self.orientations, self.channels) == (CELL, ORIENTATIONS, CHANNELS),
            f"its features ({self.cell}-pixel cells, {self.orientations} orientations, "
            f"{self.channels} channels) are not those of this livedet",
        )
        require(1 <= self.levels_per_octave <= MOST_LEVELS, "its levels are out of range")
