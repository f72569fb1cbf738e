"""A whole picture as one vector: the input to kernel PCA (the paper's section 3.2)."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from livedet.arrays import Floats, Numbers
from livedet.detection.inference import Runner
from livedet.features.colour import NO_COLOUR
from livedet.features.hog import CELL, CONTRAST, describe
from livedet.features.pyramid import build_pyramid
from livedet.io.frames import Frame
from livedet.model.index import PRETRAINED
from livedet.model.network import Network

SIDE = 128  # pixels, as in section 3.2
CELLS = SIDE // CELL  # HOG cells a side
POOLED = 12  # HOG cells a side, after pooling
CENTRE_SPREAD = 1.0  # the deviation, in half pictures, of a weight that favours the middle
CONTRAST_WEIGHT = 2.0  # so that the one contrast plane is not lost among the orientations


def _pooling() -> Floats:
    """(POOLED, CELLS): Gaussian pooling along one axis, which forgives small shifts."""
    # Both run from 0 to 1 across the picture.
    cell_centres = (np.arange(CELLS) + 0.5) * CELL / SIDE
    pool_centres = (np.arange(POOLED)[:, None] + 0.5) / POOLED
    distances = (cell_centres - pool_centres) * POOLED  # in pooled cells
    weights = np.exp(-2 * distances**2)  # a deviation of half a pooled cell
    from_middle = 2 * pool_centres - 1
    emphasis = np.exp(-0.5 * (from_middle / CENTRE_SPREAD) ** 2)
    weights *= emphasis / weights.sum(1, keepdims=True)
    return weights.astype(np.float32)


POOLING = _pooling()


def _square(picture: Numbers) -> Numbers:
    return cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def sobel(picture: Frame) -> Floats:
    """Section 3.2: Sobel gradient magnitudes at 128 x 128, with zero mean and unit variance."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    across = cv2.Sobel(grey, cv2.CV_32F, 1, 0)
    down = cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    magnitudes = _square(cv2.magnitude(across, down))
    standardised = (magnitudes - magnitudes.mean()) / (magnitudes.std() + 1e-6)
    return np.asarray(standardised).ravel()


def hog(picture: Frame) -> Floats:
    """In place of section 3.2's: the detector's orientations and contrast, pooled."""
    pyramid = build_pyramid(_square(picture))
    whole = np.array([[0, 0, SIDE, SIDE]])
    cells = describe(pyramid, whole, (CELLS, CELLS), NO_COLOUR)[0]
    planes = cells.transpose(2, 0, 1)[: CONTRAST + 1].astype(np.float32)
    planes[CONTRAST] *= CONTRAST_WEIGHT
    return np.asarray(POOLING @ planes @ POOLING.T).ravel()


class Descriptor(NamedTuple):
    """A way to describe pictures, with what an index must keep of it."""

    name: str
    describe: Callable[[Frame], Floats]
    network: Network | None = None


HOG = Descriptor("hog", hog)
SOBEL = Descriptor("sobel", sobel)
BUILT_IN = {descriptor.name: descriptor for descriptor in (HOG, SOBEL)}


def network_descriptor(network: Network) -> Descriptor:
    """The outputs of a network of one head, on the picture stretched over its crop."""
    runner = Runner(network)
    (head,) = network.heads
    size = (network.side, network.side)
    whole = np.array([[0, 0, *size]], np.float32)

    def outputs(picture: Frame) -> Floats:
        shrinks = max(picture.shape[:2]) > network.side
        interpolation = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        pyramid = build_pyramid(cv2.resize(picture, size, interpolation=interpolation))
        return np.asarray(runner.vector(runner(pyramid, whole), head.name)[0])

    return Descriptor(PRETRAINED, outputs, network)
