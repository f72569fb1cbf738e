"""Self-contained HTML pages: the templates, and pictures and plots to embed in them."""

import base64
import io
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np
from numpy.typing import NDArray

from livedet.errors import import_extra
from livedet.features.hog import ORIENTATIONS
from livedet.io.files import atomic
from livedet.io.pictures import encode_picture

GLYPH = 11  # pixels a cell


def embedded(picture: NDArray[Any], kind: str = "jpeg") -> str:
    return (
        f"data:image/{kind};base64,{base64.b64encode(encode_picture(picture, f'.{kind}')).decode()}"
    )


def new_figure(width: float, height: float) -> Any:
    return import_extra("matplotlib.figure", "reports").Figure(
        (width, height), layout="constrained"
    )


def embedded_figure(figure: Any) -> str:
    figure.savefig(png := io.BytesIO(), format="png", dpi=110)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def glyphs(orientations: NDArray[Any]) -> NDArray[np.uint8]:
    """HOG as it is usually drawn: in each cell, a stroke along each edge, as bright as it is."""
    strokes = np.zeros((ORIENTATIONS, GLYPH, GLYPH), np.uint8)
    for stroke, angle in zip(
        strokes, np.arange(ORIENTATIONS) * 2 * np.pi / ORIENTATIONS, strict=True
    ):
        reach = np.array([-np.sin(angle), np.cos(angle)]) * 16 * (GLYPH // 2)
        start, end = ((16 * (GLYPH // 2) + way * reach).astype(int).tolist() for way in (1, -1))
        cv2.line(stroke, start, end, 255, 1, cv2.LINE_AA, 4)
    drawn = (np.maximum(orientations[..., :ORIENTATIONS, None, None], 0) * strokes).max(2)
    drawn = drawn.swapaxes(1, 2).reshape(len(drawn) * GLYPH, -1)
    return np.clip(drawn * (255 / (np.quantile(drawn, 0.995) + 1e-12)), 0, 255).astype(np.uint8)


def write_page(path: Path, template: str, **values: Any) -> None:
    """Every value is escaped."""
    loader = jinja2.PackageLoader("livedet.reports")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    with atomic(path) as partial:
        partial.write_text(environment.get_template(template).render(values), "utf-8", "replace")
