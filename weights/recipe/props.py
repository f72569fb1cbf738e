"""Walls, cloth, print and limbs: what a scene needs beside its people and hands."""

import string

import cv2
import numpy as np

from livedet.arrays import Floats, Numbers
from livedet.io.frames import Frame

TILE = 128  # pixels a side of every prop
LIT = 200  # the grey at which a prop shows its cover's own colour
LETTERS = list(string.ascii_letters + string.ascii_uppercase + string.digits + "   ")
FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_SCRIPT_COMPLEX)


def cloth_colour(rng: np.random.Generator) -> Floats:
    """BGR: often near black or white, sometimes vivid."""
    value = rng.choice([rng.uniform(10, 50), rng.uniform(50, 200), rng.uniform(180, 250)])
    return value * (1 - rng.random() ** 1.5 * rng.random(3) ** 0.7)


def _smooth_noise(rng: np.random.Generator, rows: int, columns: int) -> Floats:
    """A tile interpolated from so many normal draws."""
    coarse = rng.standard_normal((rows, columns), np.float32)
    return np.asarray(cv2.resize(coarse, (TILE, TILE), interpolation=cv2.INTER_CUBIC))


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


def _pattern(kind: float, rng: np.random.Generator) -> Numbers:
    """How much of a cloth's second colour each pixel has. `kind` is uniform from 0 to 1."""
    rows, columns = np.indices((TILE, TILE)) * rng.uniform(0.25, 1.3)
    if kind < 0.14:  # stripes
        phase = rows if rng.random() < 0.6 else columns
        return np.sin(phase) > rng.uniform(-0.5, 0.7)
    if kind < 0.22:  # checks
        return (np.sin(rows / 2) > 0) / 2 + (np.sin(columns / 2) > 0) / 2
    if kind < 0.32:  # blotches
        count = int(rng.integers(8, 36))
        return _smooth_noise(rng, count, count) > rng.uniform(0, 1)
    return np.zeros((TILE, TILE))


def weave(rng: np.random.Generator, photo: Frame) -> Frame:
    """A tile of creased cloth: plain, patterned, or printed with the photo or with words."""
    kind = rng.random()
    pattern = _pattern(kind, rng)
    first = cloth_colour(rng)
    second = cloth_colour(rng)
    tile = (first + pattern[..., None] * (second - first)).astype(np.uint8)
    if kind > 0.88:
        tile[30:90, 34:94] = cv2.resize(photo, (60, 60), interpolation=cv2.INTER_AREA)
    if 0.7 < kind < 0.92:
        for _ in range(3):
            write(tile, rng, rng.uniform(7, 24))
    noise = _smooth_noise(rng, rows=int(rng.integers(3, 7)), columns=int(rng.integers(5, 16)))
    folds = np.abs(noise) ** 0.6
    shading = 1 + rng.uniform(0.05, 0.4) * (folds - 0.8)
    return np.clip(tile * shading[..., None], 0, 255).astype(np.uint8)


def _solid(width: Floats, light: float, *, fading: bool = False) -> Frame:
    """A grey BGRA body of revolution, `width` of the tile wide at each row.

    The light comes from `light` radians to one side. A fading solid is clear at its top.
    """
    across = np.linspace(-1, 1, TILE) / np.maximum(width, 1e-3)[:, None]
    facing = np.sqrt(np.maximum(1 - across**2, 0))
    diffuse = np.maximum(facing * np.cos(light) + across.clip(-1, 1) * np.sin(light), 0)
    grey = (0.5 + 0.55 * diffuse) * LIT
    alpha = np.clip((1 - np.abs(across)) * width[:, None] * TILE / 3, 0, 1)
    if fading:
        alpha *= np.clip(np.linspace(0, 6, TILE), 0, 1)[:, None]
    return np.dstack([grey, grey, grey, alpha * 255]).astype(np.uint8)


_OPAQUE = np.full((TILE, TILE), LIT, np.uint8)
_DOWN = np.linspace(0, 1, TILE)
# A limb has its wrist at the top and a round elbow below. A torso has round shoulders at the top.
_LIMB_WIDTH = (0.62 + 0.38 * np.sin(_DOWN * 1.9)) * np.sqrt(np.clip((1 - _DOWN) / 0.13, 0, 1))
_TORSO_WIDTH = np.clip(_DOWN / 0.17, 0, 1) ** 0.4 * (1 - 0.1 * _DOWN)
_LIGHTS = np.linspace(-0.9, 0.9, 7)
LIMBS = [_solid(_LIMB_WIDTH, light) for light in _LIGHTS]
FADING_LIMBS = [_solid(_LIMB_WIDTH, light, fading=True) for light in _LIGHTS]
TORSOS = [_solid(_TORSO_WIDTH, light) for light in _LIGHTS]


def _throat_shading(rng: np.random.Generator) -> Floats:
    """Brightness round 1, with a hollow and a highlight along each tendon and collarbone."""
    shade = np.full((TILE, TILE), LIT, np.uint8)
    notch = rng.uniform(0.45, 0.65) * TILE
    tendon = (rng.uniform(0.12, 0.25) * TILE, 0.15 * TILE)
    for side in (-1, 1):
        collarbone = (0.5 * TILE, notch - rng.uniform(0, 14))
        for x, y in (tendon, collarbone):
            ends = np.array([[TILE / 2 + 4 * side, notch], [TILE / 2 + side * x, y]], np.int32)
            cv2.polylines(shade, [ends], False, rng.uniform(110, LIT), int(rng.integers(3, 9)))
            cv2.polylines(shade, [ends + np.array([0, 8])], False, rng.uniform(LIT, 240), 5)
    relief = cv2.GaussianBlur(shade, (0, 0), rng.uniform(2, 5)) / LIT
    chin_shadow = np.interp(_DOWN, (0.15, 0.45), (rng.uniform(0.5, 0.9), 1))
    mottle = 1 + 0.08 * _smooth_noise(rng, 4, 4)
    return relief * chin_shadow[:, None] * mottle


def neckline(skin: Floats, rng: np.random.Generator) -> Frame:
    """A BGRA throat, and the bare V or scoop under it."""
    colour = _throat_shading(rng)[..., None] * skin
    throat = np.interp(_DOWN, (0.25, 0.45), (0.6, 1))
    scoop = 1 - np.clip(2 * _DOWN - 1, 0, 1) ** rng.uniform(1, 3)
    width = throat * scoop
    alpha = (width[:, None] - np.abs(np.linspace(-1, 1, TILE))) * 20
    return np.dstack([colour, 255 * alpha]).clip(0, 255).astype(np.uint8)


def dress(solids: list[Frame], cover: Frame | Floats, rng: np.random.Generator) -> Frame:
    """One of the solids, wearing a tile of cloth or a BGR colour."""
    solid = solids[rng.integers(len(solids))]
    if cover.ndim == 1:
        return cv2.transform(solid, np.diag([*cover / LIT, 1]))
    return cv2.multiply(solid, cv2.merge([cover, _OPAQUE]), scale=1 / LIT)


def gloved(picture: Frame, mask: Frame, cloth: Frame, rng: np.random.Generator) -> Frame:
    """A BGRA picture whose masked hand wears a tile of cloth, with only its broad shading."""
    height, width = mask.shape
    size = max(height, width)
    grey = cv2.cvtColor(picture, cv2.COLOR_BGRA2GRAY).astype(np.float32)
    shading = cv2.GaussianBlur(grey, (0, 0), size / 130) / (cv2.mean(grey, mask)[0] + 1)
    shading = shading ** rng.uniform(0.6, 1.5)
    glove = cv2.resize(cloth, (width, height)) * shading[..., None]
    weight = cv2.dilate(mask, np.ones((3, 3), np.uint8)) / np.float32(255)
    dressed = np.dstack([glove.clip(0, 255).astype(np.uint8), picture[..., 3]])
    return cv2.blendLinear(dressed, np.ascontiguousarray(picture), weight, 1 - weight)
