"""LabelMe JSON: one file a picture, with polygons, rectangles, circles and masks."""

import base64
import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from livedet.arrays import Floats
from livedet.datasets.entries import (
    Bitmap,
    Entry,
    Problems,
    Shape,
    UnusableError,
    bounding_box,
    identifier,
    stated_size,
)
from livedet.datasets.scenes import cut_mask
from livedet.errors import LivedetError
from livedet.io.pictures import read_picture
from livedet.io.tables import read_bytes

AREAS = ("polygon", "rectangle", "oriented_rectangle", "rotation", "circle", "mask")
MARKS = ("point", "points", "line", "linestrip")  # which enclose nothing
CIRCLE_POINTS = 32  # of the polygon that stands for a circle


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def embedded_picture(file: Path) -> io.BytesIO:
    document = json.loads(read_bytes(file))
    return io.BytesIO(base64.b64decode(document["imageData"]))


def _circle(points: Floats) -> Floats:
    """A polygon, from a circle's centre and a point on its rim."""
    radius = np.linalg.norm(points[1] - points[0])
    angles = np.linspace(0, 2 * np.pi, CIRCLE_POINTS)
    return points[0] + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _painted(corners: Floats, encoded: str, label: str) -> Shape:
    """A mask is a PNG of its box, whose corners are its first pixel and its last."""
    contents = io.BytesIO(base64.b64decode(encoded))
    try:
        pixels = read_picture(Path("its mask"), contents=contents)[..., 0]
    except LivedetError as error:
        raise UnusableError(str(error)) from error
    height, width = pixels.shape
    mask = cut_mask((pixels > 0) * np.uint8(255), np.array([0, 0, width, height]))
    box = bounding_box(corners) + np.array([0, 0, 1, 1])
    return Shape(box, label, bitmaps=[Bitmap(box, mask)])


def _shape(annotation: dict[str, Any], kind: str) -> Shape:
    if kind not in AREAS:
        raise UnusableError(f"its shape_type {kind} is unknown")
    label = "" if annotation["label"] is None else str(annotation["label"])
    points: Floats = np.array(annotation["points"], float)
    if not np.isfinite(points).all():
        raise UnusableError("its points are not all numbers")
    if kind == "mask" and annotation.get("mask"):
        return _painted(points, annotation["mask"], label)
    if kind in ("rectangle", "mask"):  # a box and no outline, even if all four corners are listed
        return Shape(bounding_box(points), label)
    return Shape.outlined(_circle(points) if kind == "circle" else points, label)


def _add_part(whole: Shape, part: Shape) -> None:
    corners = np.array([whole.box, part.box], float).reshape(-1, 2)
    whole.box = bounding_box(corners)
    whole.polygons += part.polygons
    whole.bitmaps += part.bitmaps


def read(document: dict[str, Any], file: Path, problems: Problems) -> list[Entry]:
    """Shapes that share a label and a group are the parts of one object."""
    entry = Entry(
        picture=str(document.get("imagePath") or file.stem),
        file=file,
        size=stated_size(document.get("imageWidth"), document.get("imageHeight")),
        embedded=bool(document.get("imageData")),
        sidecar=True,
    )
    if entry.embedded:
        entry.path = file
    objects: dict[object, Shape] = {}
    for place, annotation in enumerate(document["shapes"], 1):
        where = f"{file}, shape {place}"
        with entry.reading_object(where, problems):
            kind = str(annotation.get("shape_type") or "polygon").strip().lower()
            if kind in MARKS:
                problems.append(f"{where}: a {kind} encloses nothing")
                continue
            shape = _shape(annotation, kind)
            group = annotation.get("group_id")
            key = place if group is None else (shape.label, identifier(group))
            if key in objects:
                _add_part(objects[key], shape)
            else:
                objects[key] = shape
    entry.shapes = list(objects.values())
    if document["shapes"] and not objects:
        entry.complete = False
    return [entry]
