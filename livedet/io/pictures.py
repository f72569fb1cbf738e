"""Still pictures on disk."""

import contextlib
import functools
import warnings
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from livedet.errors import LivedetError
from livedet.io.bit_depth import decode_deep, is_deep
from livedet.io.files import atomic
from livedet.io.frames import Frame, check_size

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
    ".heic",
    ".heif",
    ".hif",
    ".pgm",
    ".ppm",
}
ANIMATED = {".png", ".webp", ".avif"}  # a JPEG's, TIFF's or HEIC's other pictures are not frames
ORIENTATION = 274  # the EXIF tag
TURNS = {  # that bring a picture upright, by the tag's value
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = (5, 6, 7, 8)  # the values that swap width and height
PHOTOMETRIC = 262  # the TIFF tag that says what the samples mean
WHITE_IS_ZERO = 0  # its value in some scans
MID_GREY = (128, 128, 128, 255)  # RGBA, behind transparent parts
READ_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    SyntaxError,
    RuntimeError,
    Image.DecompressionBombError,
)


class Header(NamedTuple):
    size: tuple[int, int]  # width and height, as stored
    orientation: int  # EXIF's, from 1 to 8

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.orientation in SIDEWAYS else self.size


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def is_still(path: Path) -> bool:
    """Whether it is a picture and no animation. One that cannot be read counts as a picture."""
    if path.suffix.lower() in ANIMATED:
        with contextlib.suppress(*READ_ERRORS), _open(path) as picture:
            return picture.format in ("MPO", "HEIF") or not getattr(picture, "is_animated", False)
    return is_picture(path)


@functools.cache
def _add_heic_to_pillow() -> None:
    import pillow_heif  # slow to import, and video needs none of it

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _open(file: Path | BinaryIO) -> Image.Image:
    _add_heic_to_pillow()
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            picture: Image.Image = Image.open(file)
    except Image.UnidentifiedImageError:
        if not (isinstance(file, Path) and file.suffix.lower() in (".tif", ".tiff")):
            raise
        picture = decode_deep(file)  # Pillow has no mode for colours in floats
    check_size(picture.height, picture.width)
    return picture


def _unreadable(path: Path, error: Exception) -> LivedetError:
    cause = getattr(error, "strerror", None) or str(error)
    if isinstance(error, Image.UnidentifiedImageError):
        cause = "it is not a picture"
    return LivedetError(f"cannot read {path}: {cause}")


def _orientation(picture: Image.Image) -> int:
    """From the header. A PNG's own `getexif` would decode it, to look behind the pixels too."""
    stated = Image.Image.getexif(picture).get(ORIENTATION)
    return int(stated) if stated in TURNS else 1


def read_header(path: Path, contents: BinaryIO | None = None) -> Header:
    try:
        with _open(contents or path) as picture:
            header = Header(picture.size, _orientation(picture))
            if picture.format == "TIFF":  # whose size Pillow has turned already
                return header._replace(size=header.upright_size)
            return header
    except READ_ERRORS as error:
        raise _unreadable(path, error) from error


def _read_deep(file: Path | BinaryIO, header: Image.Image) -> Image.Image:
    """OpenCV's samples, with the tags that Pillow has read from the header."""
    picture = decode_deep(file)
    tiff_tags = getattr(header, "tag_v2", {})
    if tiff_tags.get(PHOTOMETRIC) == WHITE_IS_ZERO:
        picture = ImageOps.invert(picture)
    return picture


def read_picture(path: Path, longest: int | None = None, contents: BinaryIO | None = None) -> Frame:
    """BGR as a viewer shows it: turned by its EXIF tag, with transparent parts on mid grey.

    With `longest`, a larger picture is shrunk until its sides are within that. `contents`
    stands in for the file.
    """
    try:
        with _open(contents or path) as opened:
            picture: Image.Image = opened
            # Both decoders turn a TIFF themselves.
            turn = None if opened.format == "TIFF" else TURNS.get(_orientation(opened))
            if is_deep(opened):
                picture = _read_deep(contents or path, opened)
            if longest:
                picture.thumbnail((longest, longest), Image.Resampling.BILINEAR, reducing_gap=1.0)
            if turn is not None:
                picture = picture.transpose(turn)
            if picture.has_transparency_data:
                grey = Image.new("RGBA", picture.size, MID_GREY)
                picture = Image.alpha_composite(grey, picture.convert("RGBA"))
            return cv2.cvtColor(np.asarray(picture.convert("RGB")), cv2.COLOR_RGB2BGR)
    except READ_ERRORS as error:
        raise _unreadable(path, error) from error


def check_picture_name(path: Path) -> None:
    if not cv2.haveImageWriter(f"picture{path.suffix}"):
        raise LivedetError(f"cannot write the picture {path}; name it .png or .jpg")


def encode_picture(picture: Frame, suffix: str) -> bytes:
    _, encoded = cv2.imencode(suffix, picture)
    return encoded.tobytes()


def write_picture(picture: Frame, path: Path) -> None:
    check_picture_name(path)
    with atomic(path) as partial:
        partial.write_bytes(encode_picture(picture, path.suffix))
