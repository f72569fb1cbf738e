"""Pictures with over 8 bits a sample, as cameras and instruments save them, brought down to 8."""

from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image

from livedet.arrays import Bytes, Numbers

WHITES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)  # of the depths that cameras have
OUTLIERS = 0.1  # percent of the samples at each end, such as hot pixels, that set no range
UNIT_WHITE = 16  # floats that stay under this run from 0 to about 1
DIM = 0.25  # floats that stay under this are stretched, or they would be nearly black


def is_deep(picture: Image.Image) -> bool:
    """Whether it has over 8 bits a sample. Of 16-bit colour, Pillow would keep the high bytes."""
    return picture.mode[0] in "IF" or ";16" in str(getattr(picture, "tile", ""))


def decode_deep(file: Path | BinaryIO) -> Image.Image:
    """Decode with OpenCV, which keeps every bit, and scale to 8 bits."""
    if isinstance(file, Path):
        data = file.read_bytes()
    else:
        file.seek(0)
        data = file.read()
    samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED) if data else None
    if samples is None:
        raise Image.UnidentifiedImageError
    if samples.ndim == 2:
        return Image.fromarray(_to_bytes(samples))
    rgb = _to_bytes(samples[..., 2::-1])
    alpha = _to_bytes(samples[..., 3:])  # perhaps of no channels
    return Image.fromarray(np.dstack([rgb, alpha]))


def _to_bytes(samples: Numbers) -> Bytes:
    """Scale by the range in use: 12-bit data come in 16-bit files, and floats have any range."""
    values = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = np.percentile(values, (OUTLIERS, 100 - OUTLIERS)) if values.size else (0, 0)
    black = min(low, 0)
    values -= black
    peak = float(high - black)
    if samples.dtype.kind == "f" and peak < UNIT_WHITE:
        white = 1 if DIM < peak < 1 else peak
    else:
        white = next((white for white in WHITES if white >= peak), peak)
    return np.rint(values * (255 / (white or 1))).clip(0, 255).astype(np.uint8)
