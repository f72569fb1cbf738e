"""Keypoints, and the bones between them."""

from collections.abc import Sequence

import cv2
import numpy as np

from livedet.arrays import Floats
from livedet.io.frames import Frame

FRACTION = 4  # bits of a pixel that OpenCV draws to
FARTHEST = 2**20  # pixels; OpenCV takes 32-bit integers
BONE = (255, 255, 255, 255)
RIM = (40, 34, 30, 255)  # under the bones and dots, so that they show on any background


def draw_skeleton(
    canvas: Frame,
    keypoints: Floats,
    bones: Sequence[tuple[int, int]],
    colour: tuple[int, int, int],
    line: int,
) -> None:
    """White bones `line` pixels thick, and a dot of the colour on each of (K, 3) keypoints.

    At 0, for an object that they would hide, there are only hairlines.
    """
    centres = keypoints[:, :2].clip(-FARTHEST, FARTHEST) - 0.5  # as OpenCV counts them
    points = np.rint(centres * 2**FRACTION).astype(np.int32)
    segments = list(points[np.array(bones, int).reshape(-1, 2)])
    dots = list(points[:, None].repeat(2, 1))
    strokes = (
        (segments, RIM, line + 1),
        (segments, BONE, line),
        (dots, RIM, 2 * line + 3),
        (dots, (*colour, 255), 2 * line + 1),
    )
    for lines, paint, thickness in strokes if line else [(segments, BONE, 1)]:
        cv2.polylines(canvas, lines, False, paint, thickness, cv2.LINE_AA, FRACTION)
