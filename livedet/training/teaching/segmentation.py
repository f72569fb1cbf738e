"""Separating an object from its surroundings, given only its box."""

import cv2
import numpy as np

from livedet.arrays import Bytes
from livedet.boxes import Boxes, centres, sizes
from livedet.io.frames import Frame
from livedet.training.augmentation import move, placement, warp

SIDE = 96  # pixels of the patch on which GrabCut runs, which keeps it quick
CONTEXT = 1.5  # the patch's side over the box's; the margin is GrabCut's sample of background
ITERATIONS = 2
THINNEST = 3  # pixels of the box in the patch, so that GrabCut has some foreground to model
LEAST_KEPT = 0.25  # of the box; with less, GrabCut has lost the object


def outline(picture: Frame, box: Boxes) -> Bytes:
    """The object's mask over the whole picture: GrabCut's, or else the ellipse in its box."""
    middle = (SIDE / 2, SIDE / 2)
    to_patch = placement(centres(box), np.array(middle), float(SIDE / CONTEXT / sizes(box)), 0)
    patch = warp(picture, to_patch, (SIDE, SIDE), cv2.BORDER_REPLICATE)
    corners = move(box.reshape(2, 2), to_patch)
    x0, y0, x1, y1 = np.rint(corners).astype(int).ravel().tolist()
    width = x1 - x0
    height = y1 - y0

    mask = _grab_cut(patch, (x0, y0, max(width, THINNEST), max(height, THINNEST)))
    if mask.sum() < LEAST_KEPT * width * height:
        cv2.ellipse(mask, (middle, (width, height), 0), 1, cv2.FILLED)
    to_picture = np.asarray(cv2.invertAffineTransform(to_patch), float)
    return warp(255 * mask, to_picture, picture.shape[1::-1])


def _grab_cut(patch: Frame, rectangle: tuple[int, int, int, int]) -> Bytes:
    """1 on the object and 0 elsewhere. `rectangle` is x, y, width and height."""
    labels = np.zeros(patch.shape[:2], np.uint8)
    background, foreground = np.zeros((2, 1, 65))  # OpenCV's room for its two colour models
    cv2.setRNGSeed(0)  # GrabCut starts from k-means
    cv2.grabCut(patch, labels, rectangle, background, foreground, ITERATIONS, cv2.GC_INIT_WITH_RECT)
    return np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD)).astype(np.uint8)
