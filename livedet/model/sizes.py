"""How large the objects are that a scan looks for."""

import math
from dataclasses import dataclass

from livedet.errors import LivedetError, require

SMALLEST_PIXELS = 8
SMALLEST_SHARE = 1 / 400  # it bounds a scan at about 30 million windows
LARGEST_OVERHANG = 1.3  # of the frame's longer side: a larger object is mostly outside it


@dataclass(frozen=True)
class Sizes:
    """Objects are measured by their longer side. Shares are of the root of the frame's area."""

    smallest_share: float
    largest_share: float
    smallest_pixels: float

    def __post_init__(self) -> None:
        sound = 0 <= self.smallest_share <= self.largest_share and self.smallest_pixels >= 1
        require(sound, "its object sizes are out of range")

    def within(
        self, width: int, height: int, min_size: float | None = None, max_size: float | None = None
    ) -> tuple[float, float]:
        """The smallest and largest size in a frame, unless the user has chosen them."""
        scale = math.sqrt(width * height)
        longer_side = max(width, height)
        least = max(SMALLEST_SHARE * scale, SMALLEST_PIXELS)
        if min_size and min_size < least:
            raise LivedetError(f"min_size must be at least {math.ceil(least)} at {width}x{height}")
        usual = max(self.smallest_share * scale, self.smallest_pixels)
        usual = min(usual, (max_size or math.inf) / 2, longer_side)
        smallest = min_size or max(usual, least)
        largest = max_size or max(self.largest_share * scale, 2 * smallest)
        return smallest, min(largest, LARGEST_OVERHANG * longer_side)
