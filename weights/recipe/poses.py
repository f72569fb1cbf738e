"""Rendered hands in the poses, views and lights that the photos lack."""

from dataclasses import replace

import cv2
import numpy as np

from livedet.synthetic.hand import Look, render_hand
from livedet.synthetic.skeleton import SHAPES, Angles, Pose

from .photos import Hand
from .props import cloth_colour

# pixels; the canvas holds the forearm whichever way it points
LENGTH = 84
CANVAS = 400
DIGITS = ("thumb", "index", "middle", "ring", "little")
THUMBS = [shape.thumb for shape in SHAPES.values()] + [(35, 45, 10, 15), (35, 20, 10, 10)] * 2
# Knuckle, middle and end bends: straight, relaxed, cupped, folded, round, clawed, shut.
CURLS = np.array(
    [[0, 3, 2], [15, 22, 10], [25, 45, 25], [65, 8, 4], [50, 50, 30], [5, 75, 55], [85, 102, 55]]
)
CURL_ODDS = [0.3, 0.22, 0.13, 0.1, 0.09, 0.05, 0.11]
SPREADS = np.array([[-2, 0, 2, 3], [13, 1, -11, -25]])  # together, apart
# Which fingers are out in the shapes that signers and webcam users make.
OUT = ("1111",) * 9 + ("1000",) * 3 + ("0000", "0000", "0001", "0001", "1001", "1100", "0111")


def _shaken(angles: Angles, spread: float | Angles, rng: np.random.Generator) -> Angles:
    return tuple(angles + rng.normal(0, 1, len(angles)) * spread)


def _any_shape(rng: np.random.Generator) -> Pose:
    first, second = CURLS[rng.choice(len(CURLS), 2, p=CURL_ODDS)]
    curl = first + 0.4 * rng.random() * (second - first)
    apart = rng.random() ** 2
    lag = rng.normal(0.06, 0.08) * (curl[0] < 60)  # the little finger's side closes first
    fingers = []
    for finger, out in enumerate(OUT[rng.integers(len(OUT))]):
        bends = curl + lag * finger * (CURLS[-1] - curl) if out == "1" else CURLS[-1]
        spread = np.interp(apart * (1 - bends[0] / 90), (0, 1), SPREADS[:, finger])
        fingers.append((spread, *np.maximum(bends, -8)))
    view = (
        rng.normal(0, 70) if rng.random() < 0.8 else rng.uniform(-180, 180),
        rng.uniform(-180, 180),
        rng.normal(5, 30),
    )
    if rng.random() < 0.13:  # pointing or punching at the camera
        view = (
            rng.normal(0, 50) + 180 * (rng.random() < 0.2),
            rng.normal(0, 25),
            rng.normal(80, 18),
        )
    elif rng.random() < 0.16:  # edge on, upright or level
        view = (
            rng.normal(90 * rng.integers(-1, 2), 18),
            rng.normal(rng.choice((-90, 90)), 14),
            rng.normal(0, 20),
        )
    wrist = (rng.normal(0, 26), rng.normal(0, 14))
    index, middle, ring, little = fingers
    return Pose(THUMBS[rng.integers(len(THUMBS))], index, middle, ring, little, wrist, view)


def _gesture(rng: np.random.Generator) -> Pose:
    """A shape as it is shown to a camera: the labelled ones, and three that resemble them."""
    up = SHAPES["thumb-up"]
    open_hand = SHAPES["open"]
    horns = replace(SHAPES["point"], little=open_hand.little)
    shapes = [*SHAPES.values(), horns, replace(up, little=(-25, 10, 5, 2)), replace(up, view=(95,))]
    pose = shapes[rng.integers(len(shapes))]
    if pose.view[0]:  # thumb up or down, swung about the thumb
        view = (pose.view[0] + rng.normal(8, 14), rng.normal(0, 16), rng.uniform(-20, 160))
    else:
        view = (
            rng.normal(0, 18),
            rng.normal(0, 24) + 180 * (rng.random() < 0.3),
            rng.normal(0, 14),
        )
    return replace(pose, view=view, wrist=(rng.normal(-10, 18), rng.normal(0, 10)))


def render_random(rng: np.random.Generator) -> Hand:
    pose = _gesture(rng) if rng.random() < 0.3 else _any_shape(rng)
    shaken = {digit: _shaken(getattr(pose, digit), (2, 6, 6, 5), rng) for digit in DIGITS[1:]}
    pose = replace(pose, thumb=_shaken(pose.thumb, 7, rng), **shaken)
    look = Look(
        tone=rng.random() ** 1.5,
        build=rng.uniform(0.92, 1.16),
        light=(rng.normal(0, 0.6), rng.normal(0.45, 0.45), rng.uniform(0.15, 1)),
        ambient=rng.uniform(0.12, 0.7),
        softness=rng.uniform(0.2, 1.2),
        gloss=0.16 * rng.random() ** 2,
        sleeve=rng.exponential(3) - 0.5 if rng.random() < 0.55 else None,
        cloth=tuple(cloth_colour(rng)),
        seed=int(rng.integers(2**31)),
    )
    picture, mask, joints = render_hand(pose, look, (CANVAS, CANVAS), (CANVAS / 2,) * 2, LENGTH)
    x, y, width, height = cv2.boundingRect(picture[..., 3])
    part = np.s_[y : y + height, x : x + width]
    joints = joints - (x, y, 0)
    picture = picture[part].copy()
    mask = mask[part].copy()
    arm = np.argwhere(picture[..., 3] > mask)[:, ::-1]
    elbow = joints[0, :2] + 1.55 * (arm.mean(0) - joints[0, :2]) if len(arm) else joints[0, :2]
    skin = np.median(picture[mask >= mask.max() // 2 + mask.max() % 2][:, :3], 0) + 1
    return Hand(
        picture, mask, joints, 1.0, skin, LENGTH, elbow, whole_arm=True, clean=bool(mask.any())
    )
