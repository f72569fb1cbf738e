"""Self-contained HTML pages: the templates, and pictures and plots to embed in them."""

import base64
import io
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from livedet.arrays import Bytes, Numbers
from livedet.errors import import_extra
from livedet.features.hog import ORIENTATIONS
from livedet.io.files import atomic
from livedet.io.frames import Frame
from livedet.io.pictures import encode_picture

GLYPH = 11  # pixels a cell
SUBPIXEL_BITS = 4  # of the fixed-point coordinates in which OpenCV draws
WHITE_QUANTILE = 0.995  # so that a few strong edges do not dim all the others


def _data_url(encoded: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(encoded).decode()}"


def embedded(picture: Frame, kind: str = "jpeg") -> str:
    """The picture as a URL that holds it."""
    return _data_url(encode_picture(picture, f".{kind}"), kind)


def new_figure(width: float, height: float) -> Any:
    """A matplotlib figure, with its size in inches."""
    figures = import_extra("matplotlib.figure", "reports")
    return figures.Figure((width, height), layout="constrained")


def embedded_figure(figure: Any) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return _data_url(png.getvalue(), "png")


def _strokes() -> Bytes:
    """(ORIENTATIONS, GLYPH, GLYPH): a line through the middle, across each gradient direction."""
    strokes = np.zeros((ORIENTATIONS, GLYPH, GLYPH), np.uint8)
    angles = np.arange(ORIENTATIONS) * 2 * np.pi / ORIENTATIONS
    middle = (GLYPH // 2) << SUBPIXEL_BITS
    for stroke, angle in zip(strokes, angles, strict=True):
        reach = middle * np.array([-np.sin(angle), np.cos(angle)])
        start = (middle + reach).astype(int).tolist()
        end = (middle - reach).astype(int).tolist()
        cv2.line(stroke, start, end, 255, thickness=1, lineType=cv2.LINE_AA, shift=SUBPIXEL_BITS)
    return strokes


def glyphs(cells: Numbers) -> Bytes:
    """HOG as it is usually drawn: in each cell, a stroke along each edge, as bright as it is."""
    strengths = np.maximum(cells[..., :ORIENTATIONS, None, None], 0)
    tiles = (strengths * _strokes()).max(2)  # (rows, columns, GLYPH, GLYPH)
    picture = tiles.swapaxes(1, 2).reshape(len(tiles) * GLYPH, -1)
    white = np.quantile(picture, WHITE_QUANTILE) + 1e-12
    return np.clip(picture * (255 / white), 0, 255).astype(np.uint8)


def write_page(path: Path, template: str, **values: object) -> None:
    """Every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("livedet.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template(template).render(values)
    with atomic(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")
