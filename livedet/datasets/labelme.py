"""LabelMe JSON: one file a picture, with polygons, rectangles and circles."""

import base64
import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from livedet.arrays import Floats
from livedet.datasets.entries import Entry, Problems, Shape, bounding_box, stated_size
from livedet.io.tables import read_bytes

IGNORED = "__ignore__"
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


def _shape(annotation: dict[str, Any]) -> Shape:
    kind = annotation.get("shape_type") or "polygon"
    points: Floats = np.array(annotation["points"], float)
    if kind == "circle":
        points = _circle(points)
    elif kind not in ("polygon", "rectangle", "oriented_rectangle", "rotation", "mask"):
        raise ValueError(f"a {kind} encloses nothing")
    shape = Shape.outlined(points, str(annotation["label"]))
    shape.ignored = shape.label == IGNORED
    if kind == "rectangle":  # a box and no outline, even if all four corners are listed
        shape.polygons = []
    return shape


def _add_part(whole: Shape, part: Shape) -> None:
    corners = np.array([whole.box, part.box], float).reshape(-1, 2)
    whole.box = bounding_box(corners)
    whole.polygons += part.polygons


def read(document: dict[str, Any], file: Path, problems: Problems) -> list[Entry]:
    """Shapes that share a label and a group are the parts of one object."""
    objects: dict[object, Shape] = {}
    for place, annotation in enumerate(document["shapes"], 1):
        with problems.skipping(f"{file}, shape {place}"):
            shape = _shape(annotation)
            group = annotation.get("group_id")
            key = place if group is None else (shape.label, group)
            if key in objects:
                _add_part(objects[key], shape)
            else:
                objects[key] = shape
    entry = Entry(
        picture=str(document.get("imagePath") or file.stem),
        file=file,
        shapes=list(objects.values()),
        size=stated_size(document.get("imageWidth"), document.get("imageHeight")),
        embedded=bool(document.get("imageData")),
        sidecar=True,
    )
    return [entry]
