"""Which sizes a search covers in a frame, and so which patches and how fine a pyramid."""

from typing import NamedTuple

import numpy as np

from livedet.boxes import Boxes, sizes
from livedet.detection.observations import Search
from livedet.detection.patches import CELL_SIDE, Patches, cover_area, cover_frame, cover_objects
from livedet.model.bank import Bank
from livedet.model.model import Model

SMALL_SHARE = 0.4  # of the usual smallest size: that of a search for small objects
SMALL_SPAN = 1.4  # from that, the ratio up to which such a search has levels
OUTGROWS = 1.5  # an object that is so many times as large as an area is not sought there
FOUND_ANYWAY = 0.75  # the usual scan finds objects down to this share of its smallest size


class Coverage(NamedTuple):
    """Sizes are objects' longer sides, in pixels."""

    bank: Bank
    frame_size: tuple[int, int]
    smallest: float  # in the usual scan
    largest: float
    small: float | None  # in a search for small objects, if one is allowed and could find more

    @classmethod
    def of(
        cls, model: Model, frame_size: tuple[int, int], limits: tuple[float | None, float | None]
    ) -> Coverage:
        """`limits` are the user's least and greatest sizes."""
        min_size, max_size = limits
        smallest, largest = model.sizes.within(*frame_size, min_size, max_size)
        small = max(SMALL_SHARE * smallest, model.sizes.smallest_pixels)
        allowed = small < FOUND_ANYWAY * smallest and not min_size
        return cls(model.bank, frame_size, smallest, largest, small if allowed else None)

    def finest(self, search: Search) -> float:
        """Frame pixels to a sample, in the finest octave that a search needs."""
        size = self.smallest
        if self.small and (len(search.small_areas) or self._has_small(search.expected)):
            size = self.small
        return size / (self.bank.window.span * self.bank.features.cell)

    def patches(self, search: Search, near: Boxes) -> Patches:
        """`near` stands in for the search's own. The finest patches come first."""
        window = self.bank.window
        levels = self.bank.features.levels_per_octave
        everywhere = self._levels(levels, self.smallest, self.largest)
        parts = []
        if self.small and len(search.small_areas):  # it is dear, and can try again
            sparse = self._levels(max(levels - 1, 1), self.small, SMALL_SPAN * self.small)
            parts.append(cover_area(window, sparse, search.small_areas))
        if self.small and self._has_small(near):
            below = self._levels(levels, self.small, FOUND_ANYWAY * self.smallest)
            parts.append(cover_objects(window, below, near))
        if search.everywhere:
            parts.append(everywhere)
        else:
            largest = OUTGROWS * sizes(search.areas).max(initial=0)
            size = everywhere[:, CELL_SIDE] * window.span
            fits = (size >= search.least_size) & (size <= max(largest, self.smallest + 1))
            fitting = everywhere[fits]
            parts.append(cover_area(window, fitting, search.areas))
            parts.append(cover_objects(window, everywhere, near))
        return np.concatenate(parts)

    def _has_small(self, boxes: Boxes) -> bool:
        return bool(len(boxes) and sizes(boxes).min() < FOUND_ANYWAY * self.smallest)

    def _levels(self, per_octave: int, smallest: float, largest: float) -> Patches:
        return cover_frame(self.bank.window, per_octave, self.frame_size, (smallest, largest))
