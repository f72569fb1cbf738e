"""A picture built up in layers, which keeps track of how much of each hand still shows."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from livedet.boxes import areas, clipped
from livedet.datasets.scenes import Instance, cut_mask
from livedet.io.frames import Frame
from livedet.synthetic.hand import joint_box
from livedet.synthetic.skeleton import Floats
from livedet.training.augmentation import move, streak, warp

from .landmarks import describe_hand
from .photos import Hand, Mask

# a hand with less of its mask, or of its box, is ignored
SHOWING = 0.45
IN_FRAME = 0.7
GONE = 0.08


def corners(box: Any) -> Floats:
    return np.array(box, float)[[[0, 1], [2, 1], [2, 3], [0, 3]]]


def bounds(points: Floats) -> Floats:
    return np.concatenate([points.min(0), points.max(0)])


@dataclass
class _Placed:
    joints: Floats
    handedness: float
    mask: Mask
    area: float
    clean: bool


@dataclass
class Canvas:
    picture: Frame
    hands: list[_Placed] = field(default_factory=list)
    doubtful: list[Floats] = field(default_factory=list)

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]

    def paste(
        self, layer: Frame, matrix: Floats, blur: Any = (0, 0), shadow: Any = (0, 0, 0)
    ) -> None:
        """Lay a BGRA picture on top. `blur` is (length, angle) and `shadow` (depth, x, y)."""
        reach = 3 + blur[0] / 2 + 2 * max(abs(shadow[1]), abs(shadow[2]))
        box = bounds(move(corners((0, 0, *layer.shape[1::-1])), matrix))
        x0, y0, x1, y1 = clipped(box + np.repeat((-reach, reach), 2), *self.size).astype(int)
        if x1 - x0 < 2 or y1 - y0 < 2:
            return
        part = np.s_[y0:y1, x0:x1]
        size = (x1 - x0, y1 - y0)
        layer = cv2.cvtColor(layer, cv2.COLOR_RGBA2mRGBA)
        layer = streak(warp(layer, matrix - [[0, 0, x0], [0, 0, y0]], size), *blur)
        clear = 255 - cv2.extractChannel(layer, 3)
        for hand in self.hands:
            hand.mask[part] = cv2.multiply(hand.mask[part], clear, scale=1 / 255)
        if shadow[0]:
            shift = np.array([[1, 0, shadow[1]], [0, 1, shadow[2]]])
            soft = int(reach / 2) | 1
            shade = cv2.blur(cv2.warpAffine(255 - clear, shift, size), (soft, soft))
            clear = cv2.multiply(
                clear, 255 - cv2.convertScaleAbs(shade, alpha=shadow[0]), scale=1 / 255
            )
        under = cv2.multiply(self.picture[part], cv2.merge([clear] * 3), scale=1 / 255)
        self.picture[part] = cv2.add(under, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))

    def note(self, hand: Hand, matrix: Floats) -> None:
        """Record a hand that has just been pasted with this placement."""
        turn = np.linalg.det(matrix[:, :2])
        joints = np.column_stack(
            [move(hand.joints[:, :2], matrix), hand.joints[:, 2] * abs(turn) ** 0.5]
        )
        mask = warp(hand.mask, matrix, self.size)
        area = cv2.sumElems(mask)[0] + 1
        self.hands.append(_Placed(joints, hand.handedness * np.sign(turn), mask, area, hand.clean))

    def instances(self) -> list[Instance]:
        found = [Instance(box, ignored=True) for box in self.doubtful]
        for hand in self.hands:
            whole = joint_box(hand.joints)
            showing = cv2.sumElems(hand.mask)[0] / hand.area
            box = clipped(whole, *self.size)
            if showing > SHOWING and areas(box) > IN_FRAME * areas(whole):
                mask = cut_mask(hand.mask, box) if hand.clean else None
                found.append(describe_hand(hand.joints, hand.handedness, box, mask))
            elif showing > GONE:
                found.append(Instance(box, ignored=True))
        return found
