"""Pasting a cut-out hand, with its arm and sleeve."""

import numpy as np

from livedet.arrays import Floats
from livedet.training.augmentation import (
    Affine,
    move,
)

from . import props
from .canvas import Canvas, Shadow
from .landmarks import MIDDLE_KNUCKLE, WRIST
from .pasting import Person, Rng, centre_of, choose, heading, random_blur, stretched, tinted
from .photos import Hand


def hand_position(canvas: Canvas, spots: Floats, length: float, rng: Rng) -> Floats:
    """Mostly where a hand is hard to see. `spots` are points on bare skin."""
    kind = rng.random()
    anywhere = rng.uniform(0.05, 0.95, 2) * canvas.size
    if kind < 0.3 and canvas.hands:  # beside the last hand
        beside = heading(rng.uniform(0, 2 * np.pi)) * rng.uniform(0.3, 0.9) * length
        return centre_of(canvas.hands[-1].joints) + beside
    if kind < 0.45:  # on skin
        return choose(list(spots), rng) + rng.normal(0, 0.25 * length, 2)
    if kind < 0.8:  # before the chest
        return spots.mean(0) + rng.normal((0, 1.4), 0.7) * length
    return anywhere


def _random_shadow(hand_length: float, rng: Rng) -> Shadow:
    depth = rng.uniform(0.1, 0.55)
    cast = rng.random() < 0.6
    x, y = rng.normal((0, 0.05), 0.06) * hand_length
    return Shadow(depth if cast else 0, x, y)


def _add_upper_arm(canvas: Canvas, elbow: Floats, person: Person, rng: Rng) -> None:
    length = person.hand_length
    shoulder = elbow + 1.5 * length * heading(rng.normal(-np.pi / 2, 1))
    cover = person.cloth if rng.random() < 0.65 else person.skin * 0.9
    limb = stretched(shoulder, elbow + 0.1 * (elbow - shoulder), 0.55 * length)
    canvas.paste(props.dress(props.FADING_LIMBS, cover, rng), limb)


def paste_with_arm(canvas: Canvas, hand: Hand, matrix: Affine, person: Person, rng: Rng) -> None:
    """From the back: upper arm, forearm, hand and sleeve. A whole arm brings its own forearm."""
    length = person.hand_length
    blur = random_blur(length, rng)
    shadow = _random_shadow(length, rng)
    wrist, elbow = move(np.array([hand.joints[WRIST, :2], hand.elbow]), matrix)
    way = (elbow - wrist) / (np.linalg.norm(elbow - wrist) + 1e-6)
    if not hand.whole_arm:
        elbow = wrist + way * length * rng.uniform(0.7, 1.4)
    _add_upper_arm(canvas, elbow, person, rng)
    if not hand.whole_arm:
        forearm = stretched(wrist - 0.04 * length * way, elbow + 0.2 * length * way, 0.44 * length)
        canvas.paste(props.dress(props.LIMBS, person.skin, rng), forearm, blur, shadow)

    contrast = np.exp(rng.normal(0.03, 0.22))
    picture = tinted(hand.picture, hand.skin, person.skin, contrast)
    if person.glove is not None:
        picture = props.gloved(picture, hand.mask, person.glove, rng)
    canvas.paste(picture, matrix, blur, shadow)
    canvas.annotate(hand, matrix)

    if not hand.whole_arm and rng.random() < 0.55:
        cuff = wrist + way * length * (0.03 + rng.exponential(0.13))
        sleeve = stretched(cuff, elbow + 0.3 * length * way, length * rng.uniform(0.52, 0.7))
        canvas.paste(props.dress(props.LIMBS, person.cloth, rng), sleeve, blur)


def turned_away(hand: Hand, rng: Rng) -> Affine:
    """A squash about the hand's centre, most often across its length."""
    x, y = hand.joints[MIDDLE_KNUCKLE, :2] - hand.joints[WRIST, :2]
    angle = np.arctan2(y, x) + (np.pi / 2 if rng.random() < 0.8 else 0)
    way = heading(angle)
    linear = np.eye(2) - rng.uniform(0.25, 0.6) * np.outer(way, way)
    centre = centre_of(hand.joints)
    return np.column_stack([linear, centre - linear @ centre])
