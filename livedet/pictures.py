"""Still pictures on disk."""

import warnings
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageOps

from livedet.errors import LivedetError
from livedet.features.frames import Frame, check_size
from livedet.files import atomic

SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".bmp",
    ".tif",
    ".tiff",
    ".webp",
    ".avif",
    ".pgm",
    ".ppm",
}
ORIENTATION = 274  # the EXIF tag


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _open(path: Path | BinaryIO) -> Image.Image:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        picture = Image.open(path)
    check_size(picture.height, picture.width)
    return picture


def _unreadable(path: Path, error: Exception) -> LivedetError:
    cause = getattr(error, "strerror", None) or str(error)
    if isinstance(error, Image.UnidentifiedImageError):
        cause = "it is not a picture"
    return LivedetError(f"cannot read {path}: {cause}")


def picture_sizes(path: Path, contents: BinaryIO | None = None) -> tuple[tuple[int, int], int]:
    """The width and height as stored, and the EXIF orientation, from the header alone."""
    try:
        with _open(contents or path) as picture:
            turned = picture.getexif().get(ORIENTATION, 1) if "exif" in picture.info else 1
            return picture.size, turned
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise _unreadable(path, error) from error


def read_picture(path: Path, longest: int | None = None, contents: BinaryIO | None = None) -> Frame:
    """BGR as a viewer shows it: turned by its EXIF tag, with transparent parts on mid grey.

    With `longest`, a larger picture is shrunk until its sides are within that. `contents`
    stands in for the file.
    """
    try:
        with _open(contents or path) as opened:
            picture: Image.Image = opened
            if picture.mode.startswith("I"):  # 16 bits
                picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
            if longest:
                picture.thumbnail((longest, longest), Image.Resampling.BILINEAR, 1.0)
            picture = ImageOps.exif_transpose(picture)
            if picture.has_transparency_data:
                grey = Image.new("RGBA", picture.size, (128, 128, 128, 255))
                picture = Image.alpha_composite(grey, picture.convert("RGBA"))
            return cv2.cvtColor(np.asarray(picture.convert("RGB")), cv2.COLOR_RGB2BGR)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise _unreadable(path, error) from error


def check_picture_name(path: Path) -> None:
    if not cv2.haveImageWriter(f"picture{path.suffix}"):
        raise LivedetError(f"cannot write the picture {path}; name it .png or .jpg")


def encode_picture(picture: Frame, suffix: str) -> bytes:
    return cv2.imencode(suffix, picture)[1].tobytes()


def write_picture(picture: Frame, path: Path) -> None:
    check_picture_name(path)
    with atomic(path) as partial:
        partial.write_bytes(encode_picture(picture, path.suffix))
