"""A whole picture as one vector."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet.features.colour import NO_COLOUR
from livedet.features.hog import CELL, CONTRAST, describe
from livedet.features.pyramid import build_pyramid
from livedet.io.frames import Frame

SIDE = 128
POOLED = 12  # HOG cells a side, after pooling
CENTRE = 1.0  # the deviation, in half pictures, of a weight that favours the middle
CONTRAST_WEIGHT = 2.0


def _pooling() -> NDArray[np.float32]:
    """(POOLED, cells): Gaussian pooling along one axis, which forgives small shifts."""
    cells = (np.arange(SIDE // CELL) + 0.5) * CELL / SIDE
    centres = (np.arange(POOLED)[:, None] + 0.5) / POOLED
    weights = np.exp(-2 * ((cells - centres) * POOLED) ** 2)
    weights *= np.exp(-0.5 * ((2 * centres - 1) / CENTRE) ** 2) / weights.sum(1, keepdims=True)
    return weights.astype(np.float32)


POOLING = _pooling()


def _square(picture: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def sobel(picture: Frame) -> NDArray[np.float32]:
    """The paper's: gradient magnitudes at 128 x 128, with zero mean and unit variance."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    gradient = _square(
        cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    )
    return np.asarray((gradient - gradient.mean()) / (gradient.std() + 1e-6)).ravel()


def hog(picture: Frame) -> NDArray[np.float32]:
    """The detector's orientations and contrast, pooled."""
    whole = np.array([[0, 0, SIDE, SIDE]])
    shape = (SIDE // CELL, SIDE // CELL)
    cells = describe(build_pyramid(_square(picture)), whole, shape, NO_COLOUR)[0]
    planes = cells.transpose(2, 0, 1)[: CONTRAST + 1].astype(np.float32)
    planes[CONTRAST] *= CONTRAST_WEIGHT
    return np.asarray(POOLING @ planes @ POOLING.T).ravel()


DESCRIPTORS: dict[str, Callable[[Frame], NDArray[np.float32]]] = {"hog": hog, "sobel": sobel}
LENGTHS = {"hog": (CONTRAST + 1) * POOLED**2, "sobel": SIDE**2}
