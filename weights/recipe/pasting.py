"""What the parts of a composed scene share: the person, and how things are laid on."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from livedet.arrays import Floats
from livedet.boxes import centres
from livedet.io.frames import Frame
from livedet.synthetic.hand import joint_box
from livedet.training.augmentation import (
    Affine,
)

from . import props
from .canvas import MotionBlur

Rng = np.random.Generator


class Person(NamedTuple):
    """What a scene's body, arms and hands have in common."""

    hand_length: float  # pixels
    skin: Floats  # BGR
    cloth: Frame  # a tile
    degrees: float = 0  # by which the body is turned
    sleeves: Frame | None = None  # a tile, if a portrait gets arms
    glove: Frame | None = None  # a tile

    def scaled(self, factor: float) -> Person:
        return self._replace(hand_length=self.hand_length * factor)


def choose[Item](items: Sequence[Item], rng: Rng, cumulative: Floats | None = None) -> Item:
    if cumulative is None:
        return items[int(rng.integers(len(items)))]
    return items[int(np.searchsorted(cumulative[:-1], rng.random()))]


def heading(angle: float) -> Floats:
    return np.array([np.cos(angle), np.sin(angle)])


def centre_of(joints: Floats) -> Floats:
    return centres(joint_box(joints))


def tinted(picture: Frame, skin: Floats, target: Floats, contrast: float = 1) -> Frame:
    """Move the colour `skin` to `target`, leaving any alpha as it is."""
    table = np.repeat(np.arange(256.0)[:, None], picture.shape[2], 1)
    table[:, :3] = np.minimum(target * (table[:, :3] / skin) ** contrast, 255)
    return cv2.LUT(picture, table.astype(np.uint8)[None])


def stretched(start: Floats, end: Floats, width: float) -> Affine:
    """The transform that runs a prop's tile from one point to another."""
    along = end - start + 1e-3
    across = np.array([along[1], -along[0]]) / np.linalg.norm(along) * width
    return np.column_stack([across / props.TILE, along / props.TILE, start - across / 2])


def random_blur(hand_length: float, rng: Rng) -> MotionBlur:
    length = min(rng.exponential(0.09) * hand_length, 0.35 * hand_length)
    moving = rng.random() < 0.4
    return MotionBlur(length if moving else 0, angle=rng.uniform(0, np.pi))
