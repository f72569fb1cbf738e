"""Rendered footage: hands that move through their shapes in a made-up room."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from livedet.io.frames import Frame
from livedet.synthetic.hand import Look, Rendering, render_hand
from livedet.synthetic.skeleton import SHAPES, Pose

SIZE = (640, 480)
FRAMES = 160
HOLD = 20  # frames for each shape, of which the last third lead into the next
# The left hand is on the left, as in a mirror, so a forearm that lies flat points out of the frame.
LOOKS = (
    Look(left=True, tone=0.22, sleeve=5, cloth=(110, 70, 45)),
    Look(tone=0.72, sleeve=6, cloth=(70, 70, 160), seed=1),
)
SHELF = (60, 75, 95)  # BGR
PICTURE_FRAME = (50, 48, 45)
WALL_LIGHT = np.array([[1.05, 1.0, 0.85], [0.9, 0.85, 0.7]])  # brightest at the top left


def _add_shelf(wall: Frame, left: float, top: float, rng: np.random.Generator) -> None:
    height, width = wall.shape[:2]
    x = left
    while x < left + 0.34 * width:
        thick, tall = rng.uniform((0.012, 0.08), (0.035, 0.16)) * (width, height)
        wall[int(top - tall) : int(top), int(x) : int(x + thick)] = rng.uniform(50, 190, 3)
        x += thick + 1
    wall[int(top) : int(top + 0.02 * height), max(int(left) - 8, 0) : int(x) + 8] = SHELF


def _add_painting(wall: Frame, left: int, bottom: int, rng: np.random.Generator) -> None:
    side = int(0.17 * len(wall))
    framed = wall[bottom - side : bottom, left : left + side]
    framed[:] = PICTURE_FRAME
    painting = framed[3:-3, 3:-3]
    painting[:] = cv2.resize(rng.integers(90, 230, (3, 2, 3), np.uint8), painting.shape[1::-1])


def room(size: tuple[int, int], seed: int = 0) -> Frame:
    """A lit wall with pictures and shelves of books, a little out of focus."""
    rng = np.random.default_rng(seed)
    width, height = size
    wall = np.full((height, width, 3), rng.uniform((150, 140, 120), (200, 185, 165)), np.uint8)
    for top in rng.uniform((0.2, 0.55), (0.3, 0.7)) * height:
        left = rng.uniform(0, 0.6) * width
        _add_shelf(wall, left, top, rng)
        beside = (left + 0.5 * width) % (0.85 * width)
        _add_painting(wall, int(beside), int(top), rng)
    light = cv2.resize(WALL_LIGHT, size, interpolation=cv2.INTER_CUBIC)
    lit = (wall * light[..., None]).clip(0, 255).astype(np.uint8)
    return cv2.GaussianBlur(lit, (0, 0), width / 400)


def compose(background: Frame, *hands: Rendering) -> Frame:
    """Lay hands over a picture of their size, each with a soft shadow."""
    height, width = background.shape[:2]
    shift = np.array([[1, 0, 0.02 * width], [0, 1, 0.02 * height]])
    softness = width // 25 | 1
    picture = background
    for hand in hands:
        alpha = hand.picture[..., 3] / np.float32(255)
        shifted = cv2.warpAffine(alpha, shift, (width, height))
        shadow = 0.25 * cv2.blur(shifted, (softness, softness))
        picture = cv2.blendLinear(picture, np.zeros_like(picture), 1 - shadow, shadow)
        picture = cv2.blendLinear(picture, hand.picture[..., :3].copy(), 1 - alpha, alpha)
    return picture


def _pose(frame: int, first_shape: int, sway: float) -> Pose:
    shapes = list(SHAPES.values())
    shape = first_shape + frame // HOLD
    current = shapes[shape % len(shapes)]
    following = shapes[(shape + 1) % len(shapes)]
    share = np.clip(3 * (frame % HOLD) / HOLD - 2, 0, 1)
    smoothstep = share * share * (3 - 2 * share)
    pose = current.toward(following, smoothstep)
    return replace(pose, view=tuple(np.add(pose.view, (10 * sway, 14 + 10 * sway, 0))))


def demo_frame(frame: int, background: Frame) -> tuple[Frame, list[Rendering]]:
    """The clip's frame of that number, and the two hands in it."""
    height, width = background.shape[:2]
    hands = []
    for side, look in enumerate(LOOKS):
        phase = 2 * np.pi * frame / FRAMES + 2 * side
        x = (0.29 + 0.42 * side + 0.05 * np.sin(2 * phase)) * width
        y = (0.53 + 0.07 * np.cos(phase)) * height
        pose = _pose(frame, first_shape=4 * side, sway=np.sin(3 * phase))
        hands.append(render_hand(pose, look, (width, height), (x, y), length=0.42 * height))
    return compose(background, *hands), hands


def demo_clip(frames: int = FRAMES, size: tuple[int, int] = SIZE) -> Iterator[Frame]:
    background = room(size)
    return (demo_frame(frame, background)[0] for frame in range(frames))
