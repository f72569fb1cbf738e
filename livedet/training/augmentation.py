"""What cameras and codecs do to a picture. Objects and background always get the same."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet.io.frames import Frame

LUMA = np.array([0.114, 0.587, 0.299])


def recolour(picture: Frame, rng: np.random.Generator, strength: float, grey: float) -> Frame:
    """Another exposure, white balance and saturation; grey with probability `grey`."""
    saturation = 0 if rng.random() < grey else np.exp(rng.normal(0, 0.28 * strength))
    balance = np.exp(rng.normal(0, 0.07 * strength) * np.array([1, 0, -1]))
    balance *= np.exp(rng.normal(0, 0.03 * strength, 3))
    mixing = (saturation * np.eye(3) + (1 - saturation) * LUMA) * balance
    gamma, gain = np.exp(rng.normal(0, 0.25 * strength, 2))
    fog = rng.normal(0, 0.04 * strength)
    curve = fog + (1 - fog) * gain * np.linspace(0, 1, 256) ** gamma
    return cv2.LUT(
        cv2.transform(picture, mixing), np.clip(255 * curve + 0.5, 0, 255).astype(np.uint8)
    )


def streak(picture: NDArray[Any], length: float, angle: float) -> NDArray[Any]:
    """Motion blur over `length` pixels, in the direction `angle` radians."""
    height, width = picture.shape[:2]
    while length > 1.5:  # averaging two copies doubles the taps
        x, y = (round(length / 4 * way) for way in (np.cos(angle), np.sin(angle)))
        pad = max(abs(x), abs(y))
        length = length / 2
        wide = cv2.copyMakeBorder(picture, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
        ahead, behind = (wide[pad + k * y :, pad + k * x :][:height, :width] for k in (1, -1))
        picture = cv2.addWeighted(ahead, 0.5, behind, 0.5, 0)
    return picture


_NOISE = np.random.default_rng(0).standard_normal((256, 256, 3), np.float32) * 16
_NOISE = (_NOISE + _NOISE[..., :1] * 1.5).clip(-127, 127).astype(np.int8)  # deviation about 33


def degrade(picture: Frame, rng: np.random.Generator, strength: float) -> Frame:
    """Soft focus or sharpening, sensor noise and compression, each some of the time."""
    focus = rng.random()
    if focus < 0.4 * strength:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.2))
    elif focus > 1 - 0.2 * strength:
        amount = rng.uniform(0.3, 1)
        picture = cv2.addWeighted(picture, 1 + amount, cv2.blur(picture, (3, 3)), -amount, 0)
    if rng.random() < 0.35 * strength:
        height, width = picture.shape[:2]
        y, x = rng.integers(0, 256, 2)
        noise = np.tile(_NOISE, (height // 256 + 2, width // 256 + 2, 1))[y:, x:][:height, :width]
        picture = cv2.addWeighted(picture, 1, noise, rng.uniform(0.03, 0.2), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.6 * strength:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 92))]
        picture = np.asarray(cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], 1))
    return picture


def placement(
    source: Any, target: Any, scale: float, degrees: float, mirror: bool = False, squash: float = 1
) -> NDArray[np.float64]:
    """The (2, 3) map that turns clockwise about the point `source` and moves it to `target`."""
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    linear = scale * np.array([[cos, -sin], [sin, cos]]) * (-squash if mirror else squash, 1)
    return np.column_stack([linear, target - linear @ source])


def move(points: NDArray[Any], matrix: NDArray[Any]) -> NDArray[Any]:
    return points @ matrix[:, :2].T + matrix[:, 2]


def warp(picture: NDArray[Any], matrix: NDArray[Any], size: Any, border: int = 0) -> NDArray[Any]:
    """Apply a placement, whose coordinates run from pixel corners, without aliasing."""
    matrix = matrix.copy()
    while abs(np.linalg.det(matrix[:, :2])) < 0.35 and min(picture.shape[:2]) > 3:
        height = picture.shape[0] // 2
        width = picture.shape[1] // 2
        even = picture[: 2 * height, : 2 * width]
        picture = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
        matrix[:, :2] *= 2
    matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5
    return cv2.warpAffine(picture, matrix, (int(size[0]), int(size[1])), borderMode=border)
