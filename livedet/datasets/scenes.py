"""Labelled pictures in memory: what training and evaluation work on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from livedet.arrays import Bytes, Numbers
from livedet.boxes import Boxes, extents
from livedet.io.frames import Frame

MASK_SIDE = 96  # the most pixels a side that an instance's mask keeps


@dataclass(frozen=True, eq=False)
class Instance:
    """One object in a picture."""

    box: Boxes  # x0, y0, x1, y1 in pixels
    mask: Bytes | None = None  # 0 to 255, stretched over the box
    label: str = ""
    pose: tuple[float, ...] = ()
    traits: Numbers | None = None  # anything else that a within-class distance should see
    origin: tuple[float, ...] = (0, 0, 1, 1)  # its box in its file, 0 to 1; x0 > x1 if mirrored
    ignored: bool = False  # a crowd or a doubtful object: neither example nor background
    keypoints: Numbers | None = None  # (K, 3): x, y and depth in pixels


@dataclass(frozen=True, eq=False)
class Scene:
    picture: Frame  # (height, width, 3) BGR
    instances: Sequence[Instance] = ()
    name: str = ""

    @property
    def objects(self) -> list[Instance]:
        return [instance for instance in self.instances if not instance.ignored]

    def boxes(self, ignored: bool = False) -> Boxes:
        chosen = [instance.box for instance in self.instances if instance.ignored == ignored]
        return np.array(chosen, np.float32).reshape(-1, 4)


# Makes the scene of a given number, from that number's own random generator.
SceneSource = Callable[[int, np.random.Generator], Scene]


def stretch(
    mask: Numbers, box: Boxes, shape: tuple[int, int], border: int = cv2.BORDER_CONSTANT
) -> Numbers:
    """A (rows, columns) picture with `mask` stretched over the pixels `box`."""
    scale = extents(box) / mask.shape[::-1]
    shift = box[:2] + scale / 2 - 0.5  # OpenCV measures from the centres of pixels
    matrix = np.array([[scale[0], 0, shift[0]], [0, scale[1], shift[1]]])
    return cv2.warpAffine(mask, matrix, shape[::-1], borderMode=border)


def cut_mask(mask: Bytes, box: Boxes) -> Bytes:
    """The part of a whole picture's mask that lies in a box: at least one pixel."""
    x0, y0, x1, y1 = np.maximum(np.rint(box), 0).astype(int)
    top = min(y0, mask.shape[0] - 1)
    left = min(x0, mask.shape[1] - 1)
    height = max(y1 - y0, 1)
    width = max(x1 - x0, 1)
    part = mask[top:, left:][:height, :width]
    size = np.minimum(part.shape[::-1], MASK_SIDE).tolist()
    return np.asarray(cv2.resize(part, size, interpolation=cv2.INTER_AREA))
