"""The panels of a split screen, in which corpora and interviews show each person."""

import itertools
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

ROWS = 48  # that are sampled from a frame
PERIOD = 0.2  # seconds between samples
REACH = 2  # pixels on each side of a seam, over which scaling and compression smear it
STEP = 5.0  # the least difference across a seam, in levels of any colour,
SHARPER = 2.0  # and how many times the difference just beside it,
WHOLE = 0.8  # in this share of the rows
NARROWEST = 0.15  # of the picture's width; anything narrower is a border
MOVING = 12.0  # a pixel's standard deviation over time,
LIVELY = 0.03  # and the share of a panel that moves so, if somebody is in it


class Panel(NamedTuple):
    left: int
    right: int
    lively: bool

    @property
    def width(self) -> int:
        return self.right - self.left


class SplitScreen:
    """Finds seams: sharp, upright edges that run the picture's whole height, and stay."""

    def __init__(self) -> None:
        self._count = 0
        self._due = -np.inf
        self._sums = np.zeros((2, ROWS, 0, 3))  # of the samples, and of their squares

    def add(self, picture: NDArray[np.uint8], time: float) -> None:
        if time < self._due:
            return
        self._due = time + PERIOD
        rows = picture[np.linspace(0, len(picture) - 1, ROWS).astype(int)]
        rows = np.atleast_3d(rows)[..., :3].astype(float)
        if rows.shape != self._sums.shape[1:]:
            self._sums = np.zeros((2, *rows.shape))
            self._count = 0
        self._sums += rows, rows**2
        self._count += 1

    def panels(self) -> list[Panel]:
        """From the left. A picture without a seam is one panel."""
        width = self._sums.shape[2]
        if not self._count:
            return []
        mean, square = self._sums / self._count
        moving = (square - mean**2).max(2) > MOVING**2
        edges = [0, *_seams(mean), width]
        return [
            Panel(left, right, bool(moving[:, left:right].mean() > LIVELY))
            for left, right in itertools.pairwise(edges)
            if right - left >= NARROWEST * width
        ]


def _seams(rows: NDArray[np.float64]) -> list[int]:
    """Their columns."""
    span = 2 * REACH
    padded = np.pad(rows, ((0, 0), (REACH + span, REACH + span), (0, 0)), "edge")
    steps = np.abs(padded[:, span:] - padded[:, :-span]).max(2)
    across = steps[:, span:-span]
    beside = np.minimum(steps[:, : -2 * span], steps[:, 2 * span :])
    shares = (across > np.maximum(STEP, SHARPER * beside)).mean(0)
    _, _, _, centres = cv2.connectedComponentsWithStats((shares >= WHOLE).astype(np.uint8)[None])
    return [round(x) for x in centres[1:, 0].tolist()]
