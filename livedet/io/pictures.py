"""Still pictures on disk."""

import contextlib
import functools
import warnings
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from livedet.errors import LivedetError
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
# a TIFF tag, and its value in some scans
PHOTOMETRIC = 262
WHITE_IS_ZERO = 0
WHITES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)  # of the depths that cameras have
OUTLIERS = 0.1  # percent of the samples at each end, such as hot pixels, that set no range
UNIT_WHITE = 16  # floats that stay under this run from 0 to about 1
READ_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    SyntaxError,
    RuntimeError,
    Image.DecompressionBombError,
)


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
        picture = _decode_deep(file)  # Pillow has no mode for colours in floats
    check_size(picture.height, picture.width)
    return picture


def _is_deep(picture: Image.Image) -> bool:
    """Whether it has over 8 bits a sample. Of 16-bit colour, Pillow would keep the high bytes."""
    return picture.mode[0] in "IF" or ";16" in str(getattr(picture, "tile", ""))


def _decode_deep(file: Path | BinaryIO) -> Image.Image:
    if not isinstance(file, Path):
        file.seek(0)
    data = np.frombuffer(file.read_bytes() if isinstance(file, Path) else file.read(), np.uint8)
    samples = cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if data.size else None
    if samples is None:
        raise Image.UnidentifiedImageError
    if samples.ndim == 2:
        return Image.fromarray(_to_bytes(samples))
    planes = [_to_bytes(samples[..., 2::-1]), _to_bytes(samples[..., 3:])]
    return Image.fromarray(np.dstack(planes))


def _to_bytes(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale by the range in use: 12-bit data come in 16-bit files, and floats have any range."""
    values = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = np.percentile(values, (OUTLIERS, 100 - OUTLIERS)) if values.size else (0, 0)
    values -= min(low, 0)
    peak = float(high - min(low, 0))
    if samples.dtype.kind == "f" and peak < UNIT_WHITE:
        white = 1 if 0.25 < peak < 1 else peak
    else:
        white = next((white for white in WHITES if white >= peak), peak)
    return np.rint(values * (255 / (white or 1))).clip(0, 255).astype(np.uint8)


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
    except READ_ERRORS as error:
        raise _unreadable(path, error) from error


def read_picture(path: Path, longest: int | None = None, contents: BinaryIO | None = None) -> Frame:
    """BGR as a viewer shows it: turned by its EXIF tag, with transparent parts on mid grey.

    With `longest`, a larger picture is shrunk until its sides are within that. `contents`
    stands in for the file.
    """
    try:
        with _open(contents or path) as opened:
            picture: Image.Image = opened
            if _is_deep(opened):
                picture = _decode_deep(contents or path)
                if getattr(opened, "tag_v2", {}).get(PHOTOMETRIC) == WHITE_IS_ZERO:
                    picture = ImageOps.invert(picture)
                picture.info["exif"] = opened.info.get("exif", b"")  # OpenCV turns a TIFF itself
            if longest:
                picture.thumbnail((longest, longest), Image.Resampling.BILINEAR, 1.0)
            picture = ImageOps.exif_transpose(picture)
            if picture.has_transparency_data:
                grey = Image.new("RGBA", picture.size, (128, 128, 128, 255))
                picture = Image.alpha_composite(grey, picture.convert("RGBA"))
            return cv2.cvtColor(np.asarray(picture.convert("RGB")), cv2.COLOR_RGB2BGR)
    except READ_ERRORS as error:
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
