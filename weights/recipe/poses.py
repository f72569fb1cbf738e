"""Rendered hands in the poses, views and lights that the photos lack."""

from dataclasses import replace

import cv2
import numpy as np

from livedet.synthetic.hand import Look, Rendering, render_hand
from livedet.synthetic.skeleton import SHAPES, Angles, Pose

from .landmarks import WRIST
from .photos import Hand
from .props import cloth_colour

LENGTH = 84  # of a hand, in pixels
CANVAS = 400  # pixels a side, which hold the forearm whichever way it points
LEAST_AREA = 0.12 * LENGTH**2
FINGERS = ("index", "middle", "ring", "little")
THUMBS = [shape.thumb for shape in SHAPES.values()] + [(35, 45, 10, 15), (35, 20, 10, 10)] * 2
# Knuckle, middle and end bends: straight, relaxed, cupped, folded, round, clawed, shut.
CURLS = np.array(
    [[0, 3, 2], [15, 22, 10], [25, 45, 25], [65, 8, 4], [50, 50, 30], [5, 75, 55], [85, 102, 55]]
)
SHUT = CURLS[-1]
CURL_PROBABILITIES = [0.3, 0.22, 0.13, 0.1, 0.09, 0.05, 0.11]
SPREADS = np.array([[-2, 0, 2, 3], [13, 1, -11, -25]])  # together, apart
# Which fingers are out in the shapes that signers and webcam users make.
OUT = ("1111",) * 9 + ("1000",) * 3 + ("0000", "0000", "0001", "0001", "1001", "1100", "0111")


def _jitter(angles: Angles, deviation: float | Angles, rng: np.random.Generator) -> Angles:
    return tuple(angles + rng.normal(0, 1, len(angles)) * deviation)


def _any_fingers(rng: np.random.Generator) -> dict[str, Angles]:
    """Some fingers are shut, and the others share a curl and a spread."""
    first, second = CURLS[rng.choice(len(CURLS), 2, p=CURL_PROBABILITIES)]
    curl = first + 0.4 * rng.random() * (second - first)
    apart = rng.random() ** 2
    lag = rng.normal(0.06, 0.08)  # the little finger's side closes first
    if curl[0] >= 60:  # unless the knuckles are folded already
        lag = 0
    out = OUT[rng.integers(len(OUT))]
    fingers = {}
    for i, name in enumerate(FINGERS):
        bends = curl + lag * i * (SHUT - curl) if out[i] == "1" else SHUT
        spread = np.interp(apart * (1 - bends[0] / 90), (0, 1), SPREADS[:, i])
        fingers[name] = (spread, *np.maximum(bends, -8))
    return fingers


def _sometimes_reversed(angle: float, probability: float, rng: np.random.Generator) -> float:
    return angle + 180 if rng.random() < probability else angle


def _any_view(rng: np.random.Generator) -> Angles:
    roll = rng.normal(0, 70) if rng.random() < 0.8 else rng.uniform(-180, 180)
    yaw = rng.uniform(-180, 180)
    pitch = rng.normal(5, 30)
    if rng.random() < 0.13:  # pointing or punching at the camera
        roll = _sometimes_reversed(rng.normal(0, 50), 0.2, rng)
        yaw = rng.normal(0, 25)
        pitch = rng.normal(80, 18)
    elif rng.random() < 0.16:  # edge on, upright or level
        roll = rng.normal(90 * rng.integers(-1, 2), 18)
        yaw = rng.normal(rng.choice((-90, 90)), 14)
        pitch = rng.normal(0, 20)
    return roll, yaw, pitch


def _any_shape(rng: np.random.Generator) -> Pose:
    fingers = _any_fingers(rng)
    view = _any_view(rng)
    wrist = (rng.normal(0, 26), rng.normal(0, 14))
    thumb = THUMBS[rng.integers(len(THUMBS))]
    return Pose(thumb=thumb, **fingers, wrist=wrist, view=view)


def _gesture(rng: np.random.Generator) -> Pose:
    """A shape as it is shown to a camera: the labelled ones, and three that resemble them."""
    horns = replace(SHAPES["point"], little=SHAPES["open"].little)
    call_me = replace(SHAPES["thumb-up"], little=(-25, 10, 5, 2))
    thumb_down = replace(SHAPES["thumb-up"], view=(95, 0, 0))
    shapes = [*SHAPES.values(), horns, call_me, thumb_down]
    pose = shapes[rng.integers(len(shapes))]
    roll, _, _ = pose.view
    if roll:  # thumb up or down, swung about the thumb
        roll += rng.normal(8, 14)
        yaw = rng.normal(0, 16)
        pitch = rng.uniform(-20, 160)
    else:
        roll = rng.normal(0, 18)
        yaw = _sometimes_reversed(rng.normal(0, 24), 0.3, rng)
        pitch = rng.normal(0, 14)
    wrist = (rng.normal(-10, 18), rng.normal(0, 10))
    return replace(pose, view=(roll, yaw, pitch), wrist=wrist)


def _any_look(rng: np.random.Generator) -> Look:
    return Look(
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


def _cut_out(rendering: Rendering) -> Hand:
    x, y, width, height = cv2.boundingRect(rendering.picture[..., 3])
    part = np.s_[y : y + height, x : x + width]
    picture = rendering.picture[part].copy()
    mask = rendering.mask[part].copy()
    joints = rendering.joints - (x, y, 0)
    wrist = joints[WRIST, :2]
    arm = np.argwhere(picture[..., 3] > mask)[:, ::-1]
    solid = mask >= mask.max() / 2
    return Hand(
        picture=picture,
        mask=mask,
        joints=joints,
        handedness=1.0,
        skin=np.median(picture[solid][:, :3], 0) + 1,
        length=LENGTH,
        elbow=wrist + 1.55 * (arm.mean(0) - wrist) if len(arm) else wrist,
        whole_arm=True,
        clean=bool(mask.any()),
    )


def _awkward(rng: np.random.Generator) -> Pose:
    """A shape whose outline shows few fingers: flat and edge on, hanging at rest, or a fist."""
    kind = rng.choice(["flat", "at rest", "fist"], p=[0.5, 0.3, 0.2])
    side = rng.choice((-90, 90))
    if kind == "flat":
        curl = CURLS[0] + (rng.exponential(12), rng.exponential(4), 0)
        view = (rng.uniform(-180, 180), rng.normal(side, 12), rng.normal(0, 20))
    elif kind == "at rest":
        curl = CURLS[1] * rng.uniform(0.4, 1.9)
        view = (rng.normal(180, 30), rng.normal(1.3 * side, 35), rng.normal(0, 15))
    else:
        curl = SHUT * rng.uniform(0.7, 1)
        view = (rng.uniform(-180, 180), rng.uniform(-180, 180), rng.normal(40, 35))
    spreads = SPREADS[0] + 0.3 * rng.random() * (SPREADS[1] - SPREADS[0])
    fingers = {name: (spread, *curl) for name, spread in zip(FINGERS, spreads, strict=True)}
    thumb = THUMBS[rng.integers(len(THUMBS))] if kind == "fist" else _resting_thumb(rng)
    wrist = (rng.normal(0, 16), rng.normal(0, 9))
    return Pose(thumb=thumb, **fingers, wrist=wrist, view=view)


def _resting_thumb(rng: np.random.Generator) -> Angles:
    return SHAPES["flat" if rng.random() < 0.7 else "open"].thumb


def _rendered(pose: Pose, rng: np.random.Generator) -> Hand:
    """A right hand; scenes mirror half of them."""
    fingers = {name: _jitter(getattr(pose, name), (2, 6, 6, 5), rng) for name in FINGERS}
    pose = replace(pose, thumb=_jitter(pose.thumb, 7, rng), **fingers)
    middle = (CANVAS / 2, CANVAS / 2)
    return _cut_out(render_hand(pose, _any_look(rng), (CANVAS, CANVAS), middle, LENGTH))


def render_random(rng: np.random.Generator) -> Hand:
    return _rendered(_gesture(rng) if rng.random() < 0.3 else _any_shape(rng), rng)


def render_awkward(rng: np.random.Generator) -> Hand:
    while True:
        hand = _rendered(_awkward(rng), rng)
        if cv2.countNonZero(hand.mask) > LEAST_AREA:  # its own arm may hide it
            return hand
