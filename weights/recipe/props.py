"""Walls, cloth, print and limbs: what a scene needs beside its people and hands."""

import string
from typing import Any

import cv2
import numpy as np

from livedet.io.frames import Frame
from livedet.synthetic.skeleton import Floats

TILE = 128
LETTERS = list(string.ascii_letters + string.ascii_uppercase + string.digits + "   ")
FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_SCRIPT_COMPLEX)


def cloth_colour(rng: np.random.Generator) -> Floats:
    """BGR: often near black or white, sometimes vivid."""
    value = rng.choice([rng.uniform(10, 50), rng.uniform(50, 200), rng.uniform(180, 250)])
    return value * (1 - rng.random() ** 1.5 * rng.random(3) ** 0.7)


def _smooth_noise(rng: np.random.Generator, grid: tuple[Any, Any], size: tuple[int, int]) -> Floats:
    return np.asarray(
        cv2.resize(rng.standard_normal(grid, np.float32), size, None, 0, 0, cv2.INTER_CUBIC)
    )


def wall(rng: np.random.Generator, size: tuple[int, int]) -> Frame:
    """An unevenly lit plain colour."""
    light = 1 + rng.uniform(0, 0.18) * rng.standard_normal((3, 3, 1))
    corners = np.clip(light * (cloth_colour(rng) + 20), 0, 255).astype(np.uint8)
    return cv2.resize(corners, size, interpolation=cv2.INTER_CUBIC)


def write(picture: Frame, rng: np.random.Generator, height: float) -> None:
    """A caption, or the print on a shirt."""
    text = "".join(rng.choice(LETTERS, rng.integers(3, 14)))
    place = (rng.random(2) * picture.shape[1::-1] * (0.7, 1)).astype(int).tolist()
    colour = [*cloth_colour(rng).tolist(), 255]
    font = FONTS[rng.integers(len(FONTS))]
    thickness = max(int(height * rng.uniform(0.05, 0.2)), 1)
    cv2.putText(picture, text, place, font, height / 22, colour, thickness, cv2.LINE_AA)


def weave(rng: np.random.Generator, photo: Frame) -> Frame:
    """A tile of creased cloth: plain, striped, checked, blotched, or printed with the photo."""
    size = (TILE, TILE)
    kind = rng.random()
    rows, columns = np.indices(size) * rng.uniform(0.25, 1.3)
    pattern: Floats = np.zeros(size)
    if kind < 0.14:
        pattern = np.sin(rows if rng.random() < 0.6 else columns) > rng.uniform(-0.5, 0.7)
    elif kind < 0.22:
        pattern = (np.sin(rows / 2) > 0) / 2 + (np.sin(columns / 2) > 0) / 2
    elif kind < 0.32:
        pattern = _smooth_noise(rng, (rng.integers(8, 36),) * 2, size) > rng.uniform(0, 1)
    first = cloth_colour(rng)
    second = cloth_colour(rng)
    tile = (first + pattern[..., None] * (second - first)).astype(np.uint8)
    if kind > 0.88:
        tile[30:90, 34:94] = cv2.resize(photo, (60, 60), interpolation=cv2.INTER_AREA)
    for _ in range(3 * (0.7 < kind < 0.92)):
        write(tile, rng, rng.uniform(7, 24))
    folds = np.abs(_smooth_noise(rng, (rng.integers(3, 7), rng.integers(5, 16)), size)) ** 0.6
    shading = 1 + rng.uniform(0.05, 0.4) * (folds - 0.8)
    return np.clip(tile * shading[..., None], 0, 255).astype(np.uint8)


def _solid(width: Floats, light: float, fading: bool) -> Frame:
    """A grey BGRA body of revolution, `width` of the tile wide at each row, lit from one side."""
    across = np.linspace(-1, 1, TILE) / np.maximum(width, 1e-3)[:, None]
    facing = np.sqrt(np.maximum(1 - across**2, 0))
    shade = 0.5 + 0.55 * np.maximum(facing * np.cos(light) + across.clip(-1, 1) * np.sin(light), 0)
    alpha = np.clip((1 - np.abs(across)) * width[:, None] * TILE / 3, 0, 1)
    if fading:
        alpha *= np.clip(np.linspace(0, 6, TILE), 0, 1)[:, None]
    return np.dstack([shade * 200] * 3 + [alpha * 255]).astype(np.uint8)


_OPAQUE = np.full((TILE, TILE), 200, np.uint8)
_DOWN = np.linspace(0, 1, TILE)
_TAPER = (0.62 + 0.38 * np.sin(_DOWN * 1.9)) * np.sqrt(np.clip((1 - _DOWN) / 0.13, 0, 1))
_LIGHTS = np.linspace(-0.9, 0.9, 7)
LIMBS = [_solid(_TAPER, light, False) for light in _LIGHTS]  # wrist at the top, round elbow below
FADING_LIMBS = [_solid(_TAPER, light, True) for light in _LIGHTS]
TORSOS = [
    _solid(np.clip(_DOWN / 0.17, 0, 1) ** 0.4 * (1 - 0.1 * _DOWN), way, False) for way in _LIGHTS
]


def neckline(skin: Floats, rng: np.random.Generator) -> Frame:
    """A BGRA throat and the bare V or scoop under it, with hollows, tendons and collarbones."""
    shade = np.full((TILE, TILE), 200, np.uint8)
    notch = rng.uniform(0.45, 0.65) * TILE
    reach = rng.uniform(0.12, 0.25) * TILE
    for side in (-1, 1):
        for x, y in ((reach, 0.15 * TILE), (0.5 * TILE, notch - rng.uniform(0, 14))):
            ends = np.array([[TILE / 2 + 4 * side, notch], [TILE / 2 + side * x, y]], np.int32)
            cv2.polylines(shade, [ends], False, rng.uniform(110, 200), int(rng.integers(3, 9)))
            cv2.polylines(shade, [ends + np.array([0, 8])], False, rng.uniform(200, 240), 5)
    lit = (
        cv2.GaussianBlur(shade, (0, 0), rng.uniform(2, 5))
        / 200
        * np.interp(_DOWN, (0.15, 0.45), (rng.uniform(0.5, 0.9), 1))[:, None]
    )
    lit *= 1 + 0.08 * _smooth_noise(rng, (4, 4), (TILE, TILE))
    width = np.interp(_DOWN, (0.25, 0.45), (0.6, 1)) * (
        1 - np.clip(2 * _DOWN - 1, 0, 1) ** rng.uniform(1, 3)
    )
    alpha = (width[:, None] - np.abs(np.linspace(-1, 1, TILE))) * 20
    return np.dstack([lit[..., None] * skin, 255 * alpha]).clip(0, 255).astype(np.uint8)


def dress(solids: list[Frame], cover: Frame | Floats, rng: np.random.Generator) -> Frame:
    """One of the solids, wearing a tile of cloth or a BGR colour."""
    solid = solids[rng.integers(len(solids))]
    if cover.ndim == 1:
        return cv2.transform(solid, np.diag([*cover / 200, 1]))
    return cv2.multiply(solid, cv2.merge([cover, _OPAQUE]), scale=1 / 200)
