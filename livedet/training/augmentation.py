"""What cameras and codecs do to a picture. Objects and background always get the same."""

import cv2
import numpy as np

from livedet.arrays import Floats, Numbers
from livedet.io.frames import Frame

Affine = Floats  # (2, 3), on coordinates that run from pixel corners
LUMA = np.array([0.114, 0.587, 0.299])  # of blue, green and red
NOISE_SIDE = 256  # one tile of noise is repeated, as fresh noise is slow to draw
ALIASING_AREA = 0.35  # a warp that scales areas by less than this halves the picture first


def recolour(picture: Frame, rng: np.random.Generator, strength: float, grey: float) -> Frame:
    """Another exposure, white balance and saturation; grey with probability `grey`."""
    saturation = 0 if rng.random() < grey else np.exp(rng.normal(0, 0.28 * strength))
    balance = np.exp(rng.normal(0, 0.07 * strength) * np.array([1, 0, -1]))
    balance *= np.exp(rng.normal(0, 0.03 * strength, 3))
    mixing = (saturation * np.eye(3) + (1 - saturation) * LUMA) * balance
    gamma, gain = np.exp(rng.normal(0, 0.25 * strength, 2))
    fog = rng.normal(0, 0.04 * strength)
    curve = fog + (1 - fog) * gain * np.linspace(0, 1, 256) ** gamma
    table = np.clip(255 * curve + 0.5, 0, 255).astype(np.uint8)
    return cv2.LUT(cv2.transform(picture, mixing), table)


def coloured_light(picture: Frame, rng: np.random.Generator) -> Frame:
    """As under a lamp of any hue, which the camera has not balanced."""
    log_gains = rng.uniform(-1.3, 0, 3)
    return cv2.transform(picture, np.diag(np.exp(log_gains - log_gains.max())))


def motion_blur(picture: Frame, length: float, angle: float) -> Frame:
    """Blur over `length` pixels, in the direction `angle` radians."""
    height, width = picture.shape[:2]
    while length > 1.5:  # averaging two copies doubles the taps
        x = round(length / 4 * np.cos(angle))
        y = round(length / 4 * np.sin(angle))
        pad = max(abs(x), abs(y))
        padded = cv2.copyMakeBorder(picture, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
        ahead = padded[pad + y :, pad + x :][:height, :width]
        behind = padded[pad - y :, pad - x :][:height, :width]
        picture = cv2.addWeighted(ahead, 0.5, behind, 0.5, 0)
        length = length / 2
    return picture


def _noise_tile() -> Numbers:
    """Signed bytes with a deviation of about 33, more of it in brightness than in colour."""
    noise = np.random.default_rng(0).standard_normal((NOISE_SIDE, NOISE_SIDE, 3), np.float32) * 16
    return (noise + noise[..., :1] * 1.5).clip(-127, 127).astype(np.int8)


_NOISE = _noise_tile()


def _add_noise(picture: Frame, rng: np.random.Generator) -> Frame:
    height, width = picture.shape[:2]
    y, x = rng.integers(0, NOISE_SIDE, 2)
    tiled = np.tile(_NOISE, (height // NOISE_SIDE + 2, width // NOISE_SIDE + 2, 1))
    noise = tiled[y : y + height, x : x + width]
    return cv2.addWeighted(picture, 1, noise, rng.uniform(0.03, 0.2), 0, dtype=cv2.CV_8U)


def _compress(picture: Frame, quality: int) -> Frame:
    _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def degrade(picture: Frame, rng: np.random.Generator, strength: float) -> Frame:
    """Soft focus or sharpening, sensor noise and compression, each some of the time."""
    focus = rng.random()
    if focus < 0.4 * strength:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.2))
    elif focus > 1 - 0.2 * strength:
        amount = rng.uniform(0.3, 1)
        picture = cv2.addWeighted(picture, 1 + amount, cv2.blur(picture, (3, 3)), -amount, 0)
    if rng.random() < 0.35 * strength:
        picture = _add_noise(picture, rng)
    if rng.random() < 0.6 * strength:
        picture = _compress(picture, quality=int(rng.integers(30, 92)))
    return picture


def placement(
    source: Numbers,
    target: Numbers,
    scale: float,
    degrees: float,
    *,
    mirror: bool = False,
    squash: float = 1,
) -> Affine:
    """Turn clockwise about the point `source` and move it to `target`. `squash` scales x alone."""
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    x_scale = -squash if mirror else squash
    linear = scale * np.array([[cos, -sin], [sin, cos]]) * (x_scale, 1)
    return np.column_stack([linear, target - linear @ source])


def move(points: Numbers, matrix: Affine) -> Numbers:
    """Transform (..., 2) points."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def warp(
    picture: Frame, matrix: Affine, size: tuple[int, int], border: int = cv2.BORDER_CONSTANT
) -> Frame:
    """Transform a picture, without aliasing, into one of (width, height) `size`."""
    matrix = matrix.copy()
    while abs(np.linalg.det(matrix[:, :2])) < ALIASING_AREA and min(picture.shape[:2]) > 3:
        height = picture.shape[0] // 2
        width = picture.shape[1] // 2
        even = picture[: 2 * height, : 2 * width]
        picture = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
        matrix[:, :2] *= 2
    matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5  # OpenCV counts from pixel centres
    return cv2.warpAffine(picture, matrix, (int(size[0]), int(size[1])), borderMode=border)
