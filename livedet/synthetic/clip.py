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
LOOKS = (
    Look(tone=0.22, sleeve=5, cloth=(110, 70, 45)),
    Look(left=True, tone=0.72, sleeve=6, cloth=(70, 70, 160), seed=1),
)


def room(size: tuple[int, int], seed: int = 0) -> Frame:
    """A lit wall with pictures and shelves of books, a little out of focus."""
    rng = np.random.default_rng(seed)
    width, height = size
    picture = np.full((height, width, 3), rng.uniform((150, 140, 120), (200, 185, 165)), np.uint8)
    for top in rng.uniform((0.2, 0.55), (0.3, 0.7)) * height:
        x = left = rng.uniform(0, 0.6) * width
        while x < left + 0.34 * width:
            across, tall = rng.uniform((0.012, 0.08), (0.035, 0.16)) * size
            picture[int(top - tall) : int(top), int(x) : int(x + across)] = rng.uniform(50, 190, 3)
            x += across + 1
        picture[int(top) : int(top + 0.02 * height), max(int(left) - 8, 0) : int(x) + 8] = (
            60,
            75,
            95,
        )
        x = int((left + 0.5 * width) % (0.85 * width))
        side = int(0.17 * height)
        frame = picture[int(top) - side : int(top), x : x + side]
        frame[:] = (50, 48, 45)
        inner = frame[3:-3, 3:-3]
        inner[:] = cv2.resize(rng.integers(90, 230, (3, 2, 3), np.uint8), inner.shape[1::-1])
    light = cv2.resize(
        np.array([[1.05, 1.0, 0.85], [0.9, 0.85, 0.7]]), size, None, 0, 0, cv2.INTER_CUBIC
    )
    return cv2.GaussianBlur(
        (picture * light[..., None]).clip(0, 255).astype(np.uint8), (0, 0), width / 400
    )


def compose(background: Frame, *hands: Rendering) -> Frame:
    """Lay hands over a picture of their size, each with a soft shadow."""
    picture = background
    height, width = background.shape[:2]
    for hand in hands:
        alpha = hand.picture[..., 3] / np.float32(255)
        shift = np.array([[1, 0, 0.02 * width], [0, 1, 0.02 * height]])
        shadow = cv2.blur(cv2.warpAffine(alpha, shift, (width, height)), (width // 25 | 1,) * 2)
        picture = cv2.blendLinear(picture, np.zeros_like(picture), 1 - 0.25 * shadow, 0.25 * shadow)
        picture = cv2.blendLinear(picture, hand.picture[..., :3].copy(), 1 - alpha, alpha)
    return picture


def _pose(frame: int, first: int, sway: float) -> Pose:
    shapes = list(SHAPES.values())
    shape = first + frame // HOLD
    share = np.clip(3 * (frame % HOLD) / HOLD - 2, 0, 1)
    now = shapes[shape % len(shapes)]
    then = shapes[(shape + 1) % len(shapes)]
    pose = now.toward(then, share * share * (3 - 2 * share))
    return replace(pose, view=tuple(np.add(pose.view, (10 * sway, 14 + 10 * sway, 0))))


def demo_frame(frame: int, background: Frame) -> tuple[Frame, list[Rendering]]:
    height, width = background.shape[:2]
    hands = []
    for side, look in enumerate(LOOKS):
        phase = 2 * np.pi * frame / FRAMES + 2 * side
        centre = (0.29 + 0.42 * side + 0.05 * np.sin(2 * phase), 0.53 + 0.07 * np.cos(phase))
        pose = _pose(frame, 4 * side, np.sin(3 * phase))
        hands.append(
            render_hand(
                pose, look, (width, height), (centre[0] * width, centre[1] * height), 0.42 * height
            )
        )
    return compose(background, *hands), hands


def demo_clip(frames: int = FRAMES, size: tuple[int, int] = SIZE) -> Iterator[Frame]:
    background = room(size)
    return (demo_frame(frame, background)[0] for frame in range(frames))
