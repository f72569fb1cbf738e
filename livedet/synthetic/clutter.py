"""Backgrounds by the dead leaves model: overlapping shapes of all sizes, with a room's edges."""

import cv2
import numpy as np

from livedet.arrays import Bytes
from livedet.io.frames import Frame

FEWEST_LEAVES = 5
MOST_LEAVES = 700
SMALLEST_LEAF = 0.025  # of the picture's longer side
SIZE_RATIO = 25  # of the largest leaf to the smallest
ELONGATION = 0.9  # the deviation of the logarithm of each side of a leaf
ELLIPSE_SHARE = 0.3  # the other leaves are rectangles, as most things indoors are
BORROWED_SHARE = 0.3  # of the leaves, which take one of the given colours


def clutter(size: tuple[int, int], rng: np.random.Generator, colours: Bytes | None = None) -> Frame:
    """A BGR picture of that width and height.

    Some leaves take one of the (N, 3) `colours`, so that an object's own do not give it away.
    """
    width, height = size
    picture = np.full((height, width, 3), rng.uniform(20, 235), np.uint8)
    saturation = rng.uniform(5, 50)
    most_tilt = rng.choice([0, 90])  # degrees; half of the pictures are all upright
    count = rng.integers(FEWEST_LEAVES, MOST_LEAVES)
    # Small leaves are the commonest, and are drawn last so that they show.
    leaf_sizes = max(size) * SMALLEST_LEAF / rng.uniform(1 / SIZE_RATIO, 1, count)
    for leaf_size in np.sort(leaf_sizes)[::-1]:
        centre = rng.random(2) * size
        sides = leaf_size * np.exp(rng.normal(0, ELONGATION, 2))
        tilt = most_tilt * rng.random()
        rectangle = (tuple(centre), tuple(sides), tilt)
        colour = _leaf_colour(rng, saturation, colours)
        if rng.random() < ELLIPSE_SHARE:
            cv2.ellipse(picture, rectangle, colour, cv2.FILLED, cv2.LINE_AA)
        else:
            corners = cv2.boxPoints(rectangle).astype(np.int32)
            cv2.fillConvexPoly(picture, corners, colour, cv2.LINE_AA)
    blur = rng.uniform(0.5, 2)
    return cv2.GaussianBlur(picture, (0, 0), blur)


def _leaf_colour(rng: np.random.Generator, saturation: float, colours: Bytes | None) -> list[float]:
    grey = rng.uniform(10, 245)
    colour = grey + rng.normal(0, saturation, 3)
    if colours is not None and len(colours) and rng.random() < BORROWED_SHARE:
        borrowed = colours[rng.integers(len(colours))]
        colour = borrowed * rng.uniform(0.7, 1.2)
    return colour.tolist()
