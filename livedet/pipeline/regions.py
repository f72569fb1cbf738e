"""Named parts of the picture, each of which is searched as a picture of its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from livedet.detection.detections import Detections
from livedet.errors import LivedetError
from livedet.io.frames import MIN_SIDE, Frame


class Region(NamedTuple):
    """In pixels of the picture as a player shows it."""

    name: str
    x: int
    y: int
    width: int
    height: int

    def check_fits(self, frame_size: tuple[int, int]) -> None:
        """It may overhang the picture's edge."""
        width, height = frame_size
        if min(width - self.x, height - self.y) < MIN_SIDE:
            raise LivedetError(
                f"the region {self.name} lies outside the picture, which is {width}x{height}"
            )

    def cut_from(self, frame: Frame) -> Frame:
        return frame[self.y : self.y + self.height, self.x : self.x + self.width]


def gathered(
    parts: Sequence[Detections], regions: Sequence[Region], frame_size: tuple[int, int]
) -> Detections:
    """Each region's detections as the whole frame's, best first. Regions take ids in turn."""
    placed = []
    for turn, (found, region) in enumerate(zip(parts, regions, strict=True), 1):
        ids = np.where(found.track_id > 0, (found.track_id - 1) * len(regions) + turn, -1)
        named = replace(found, track_id=ids, region=np.full(len(found), region.name))
        placed.append(named.moved(region.x, region.y, frame_size))
    whole = Detections.joined(placed)
    return whole[np.argsort(-whole.score, kind="stable")]
