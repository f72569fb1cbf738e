"""A picture built up in layers, which keeps track of how much of each hand still shows."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from livedet.arrays import Floats
from livedet.boxes import Boxes, areas, clipped, sizes
from livedet.datasets.scenes import Instance, cut_mask
from livedet.io.frames import Frame
from livedet.synthetic.hand import joint_box
from livedet.training.augmentation import Affine, motion_blur, move, warp

from .landmarks import describe_hand
from .photos import Hand, Mask

SHOWING = 0.5  # a hand with less of its mask uncovered is ignored
IN_FRAME = 0.7  # and so is one with less of its box in the picture
SMALLEST = 18  # and one of fewer pixels
GONE = 0.08  # with less of its mask uncovered than this, a hand is background


class MotionBlur(NamedTuple):
    length: float  # pixels
    angle: float  # radians


class Shadow(NamedTuple):
    depth: float  # the share of the light that it takes
    x: float  # its offset in pixels
    y: float


NO_BLUR = MotionBlur(0, 0)
NO_SHADOW = Shadow(0, 0, 0)


def moved_box(box: Boxes, matrix: Affine) -> Boxes:
    """The upright box round a transformed one."""
    x0, y0, x1, y1 = box
    corners = move(np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float), matrix)
    return np.concatenate([corners.min(0), corners.max(0)])


def _multiply(picture: Frame, share: Mask) -> Frame:
    """`share` is out of 255."""
    return cv2.multiply(picture, share, scale=1 / 255)


def _light_past(alpha: Mask, shadow: Shadow, softness: int) -> Mask:
    """How much light, out of 255, a layer's shadow leaves at each pixel."""
    shift = np.array([[1, 0, shadow.x], [0, 1, shadow.y]])
    shifted = cv2.warpAffine(alpha, shift, alpha.shape[::-1])
    shade = cv2.blur(shifted, (softness, softness))
    return 255 - cv2.convertScaleAbs(shade, alpha=shadow.depth)


@dataclass
class _Placed:
    """A hand on the canvas."""

    joints: Floats
    handedness: float
    mask: Mask  # what later layers have left of it
    area: float  # the mask's sum before they did
    clean: bool


@dataclass
class Canvas:
    picture: Frame
    hands: list[_Placed] = field(default_factory=list)
    doubtful: list[Boxes] = field(default_factory=list)  # neither hands nor background

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]

    def paste(
        self, layer: Frame, matrix: Affine, blur: MotionBlur = NO_BLUR, shadow: Shadow = NO_SHADOW
    ) -> None:
        """Lay a BGRA picture on top."""
        height, width = layer.shape[:2]
        reach = 3 + blur.length / 2 + 2 * max(abs(shadow.x), abs(shadow.y))
        box = moved_box(np.array([0, 0, width, height]), matrix) + np.repeat((-reach, reach), 2)
        x0, y0, x1, y1 = clipped(box, *self.size).astype(int)
        if x1 - x0 < 2 or y1 - y0 < 2:
            return
        part = np.s_[y0:y1, x0:x1]
        layer = cv2.cvtColor(layer, cv2.COLOR_RGBA2mRGBA)  # premultiply
        layer = warp(layer, matrix - [[0, 0, x0], [0, 0, y0]], (x1 - x0, y1 - y0))
        layer = motion_blur(layer, blur.length, blur.angle)
        alpha = cv2.extractChannel(layer, 3)
        clear = 255 - alpha
        for hand in self.hands:
            hand.mask[part] = _multiply(hand.mask[part], clear)
        if shadow.depth:
            clear = _multiply(clear, _light_past(alpha, shadow, softness=int(reach / 2) | 1))
        under = _multiply(self.picture[part], cv2.merge([clear] * 3))
        self.picture[part] = cv2.add(under, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))

    def annotate(self, hand: Hand, matrix: Affine) -> None:
        """Record a hand that has just been pasted with this transform."""
        determinant = np.linalg.det(matrix[:, :2])  # negative if it mirrors
        depths = hand.joints[:, 2] * abs(determinant) ** 0.5
        mask = warp(hand.mask, matrix, self.size)
        placed = _Placed(
            joints=np.column_stack([move(hand.joints[:, :2], matrix), depths]),
            handedness=hand.handedness * np.sign(determinant),
            mask=mask,
            area=cv2.sumElems(mask)[0] + 1,
            clean=hand.clean,
        )
        self.hands.append(placed)

    def instances(self) -> list[Instance]:
        found = [Instance(box, ignored=True) for box in self.doubtful]
        for hand in self.hands:
            whole = joint_box(hand.joints)
            showing = cv2.sumElems(hand.mask)[0] / hand.area
            box = clipped(whole, *self.size)
            whole_enough = showing > SHOWING and areas(box) > IN_FRAME * areas(whole)
            if whole_enough and sizes(box) > SMALLEST:
                mask = cut_mask(hand.mask, box) if hand.clean else None
                found.append(describe_hand(hand.joints, hand.handedness, box, mask))
            elif showing > GONE:
                found.append(Instance(box, ignored=True))
        return found
