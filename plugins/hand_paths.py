"""One track over a whole video."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LEFT = "left"
RIGHT = "right"
UNSURE = "unsure"
SPEED_SPAN = 0.12  # seconds over which speed is measured


@dataclass(kw_only=True, eq=False)
class HandPath:
    """The arrays have a row for each frame that it was seen in."""

    track: int
    frames: NDArray[np.intp]  # places in `Paths.times`
    centres: NDArray[np.float64]  # (N, 2) pixels
    sizes: NDArray[np.float64]  # the box's longer side
    speeds: NDArray[np.float64]  # of the centre, in pixels a second
    motion: NDArray[np.float64]  # of its fastest keypoints, in its lengths a second
    length: float  # pixels, were it open
    keypoints: NDArray[np.float32]
    scores: NDArray[np.float64]
    handedness: NDArray[np.float64]  # 1 where it looks like a right hand, and -1 a left
    labels: list[str]
    side: str = UNSURE


def speeds_of(times: NDArray[np.float64], points: NDArray[np.floating]) -> NDArray[np.float64]:
    """(N, P) pixels a second, from (N, P, 2) points."""
    before = np.clip(times - SPEED_SPAN / 2, times[0], times[-1])
    after = np.clip(times + SPEED_SPAN / 2, times[0], times[-1])
    tracks = (points[..., 0] + 1j * points[..., 1]).T
    steps = [np.interp(after, times, track) - np.interp(before, times, track) for track in tracks]
    seconds = np.maximum(after - before, 1e-6)  # a track of one frame spans no time
    return np.asarray(np.abs(steps).T / seconds[:, None])
