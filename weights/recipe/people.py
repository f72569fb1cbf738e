"""Pasting a person: a whole photo, a cut-out, or a portrait on a made-up torso."""

from typing import NamedTuple

import cv2
import numpy as np

from livedet.arrays import Floats
from livedet.io.frames import Frame
from livedet.training.augmentation import (
    Affine,
    move,
    placement,
)

from . import props
from .canvas import Canvas, moved_box
from .pasting import Person, Rng, centre_of, choose, stretched, tinted
from .photos import BUSTS, Photo


class _Pasting(NamedTuple):
    """Where a photo goes on the canvas."""

    matrix: Affine
    scale: float  # of its height


def _place_photo(canvas: Canvas, photo: Photo, person: Person, rng: Rng) -> _Pasting:
    """Bring one of its hands, or some of its skin, near the middle of the canvas."""
    bust = photo.source in BUSTS
    focus = choose(list(photo.spots), rng)
    if photo.hands and rng.random() < 0.85:
        hand = choose(photo.hands, rng)
        focus = centre_of(hand.joints) + hand.origin
    scale = person.hand_length / photo.hand_length * rng.uniform(0.8, 1.2)
    lowest = 0.55 if bust else 0.8
    matrix = placement(
        source=focus,
        target=rng.uniform((0.25, 0.2), (0.75, lowest)) * canvas.size,
        scale=scale,
        degrees=person.degrees,
        mirror=rng.random() < 0.5,
        squash=rng.uniform(0.85, 1.18),
    )
    return _Pasting(matrix, scale)


def _retoned(photo: Photo, skin: Floats) -> Frame:
    """The photo with its bare skin in another colour."""
    bare = photo.bare / np.float32(255)
    toned = tinted(photo.picture, photo.skin, skin)
    return cv2.blendLinear(toned, photo.picture, bare, 1 - bare)


def _add_hanging_arm(
    canvas: Canvas, spine: tuple[Floats, Floats], side: int, person: Person, rng: Rng
) -> None:
    """A sleeve, and under it a bare arm that fades out before any hand."""
    assert person.sleeves is not None
    top, bottom = spine
    down = bottom - top
    outward = side * np.array([down[1], -down[0]])
    shoulder = top + 0.08 * down + 0.26 * outward
    wrist = shoulder + rng.uniform(0.7, 1) * down + rng.uniform(-0.05, 0.3) * outward
    cuff = shoulder + rng.uniform(0.3, 0.9) * (wrist - shoulder)
    width = float(np.linalg.norm(down)) * rng.uniform(0.12, 0.17)
    arm = props.dress(props.FADING_LIMBS, person.skin * 0.9, rng)
    canvas.paste(arm, stretched(wrist, shoulder, width))
    sleeve = props.dress(props.LIMBS, person.sleeves, rng)
    canvas.paste(sleeve, stretched(cuff, shoulder - 0.05 * down, 1.4 * width))


def _add_torso(canvas: Canvas, bust: Frame, pasting: _Pasting, person: Person, rng: Rng) -> None:
    """Paste a body for a BGRA portrait to lie on, and fade the portrait's foot into it."""
    height, width = bust.shape[:2]
    spine = np.array([[width / 2, 0.72 * height], [width / 2, 2.6 * height]])
    top, bottom = move(spine, pasting.matrix)
    torso = stretched(top, bottom, 1.1 * height * pasting.scale)
    canvas.paste(props.dress(props.TORSOS, person.cloth, rng), torso)
    if person.sleeves is not None:
        for side in (-1, 1):
            _add_hanging_arm(canvas, (top, bottom), side, person, rng)
    cut = rng.choice((1, 0.82))  # at the chin, a neckline takes the collar's place
    if cut < 1:
        down = bottom - top
        neck_end = top + down * rng.uniform(0.16, 0.32)
        neck_width = rng.uniform(0.35, 0.6) * height * pasting.scale
        neck = stretched(top - 0.04 * down, neck_end, neck_width)
        canvas.paste(props.neckline(person.skin, rng), neck)
    fade = np.clip(10 * (cut - np.linspace(0, 1, height)), 0, 1)
    bust[..., 3] = bust[..., 3] * fade[:, None]


def add_person(canvas: Canvas, photo: Photo, person: Person, rng: Rng) -> Floats:
    """Paste the photo, whole or cut out. Returns points on its bare skin."""
    bust = photo.source in BUSTS
    pasting = _place_photo(canvas, photo, person, rng)
    picture = photo.picture if person.skin is photo.skin else _retoned(photo, person.skin)
    layer = cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
    if person.glove is not None:
        for hand in photo.hands:
            x, y = hand.origin
            part = layer[y:, x:][: hand.mask.shape[0], : hand.mask.shape[1]]
            part[:] = props.gloved(part, hand.mask, person.glove, rng) if hand.clean else part
    if photo.person is not None and (photo.crowded or bust or rng.random() < 0.4):
        layer[..., 3] = photo.person
    if bust:
        _add_torso(canvas, layer, pasting, person, rng)
    matrix = pasting.matrix
    canvas.paste(layer, matrix)
    for hand in photo.hands:
        canvas.annotate(hand, np.column_stack([matrix[:, :2], move(hand.origin, matrix)]))
    canvas.doubtful += [moved_box(box, matrix) for box in photo.doubtful]
    return move(photo.spots, matrix)
