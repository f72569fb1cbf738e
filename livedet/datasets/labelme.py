"""LabelMe JSON: one file a picture, with polygons, rectangles and circles."""

import base64
import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from livedet.datasets.entries import Entry, Problems, Shape, stated_size
from livedet.io.tables import read_bytes

IGNORED = "__ignore__"


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def embedded_picture(file: Path) -> io.BytesIO:
    return io.BytesIO(base64.b64decode(json.loads(read_bytes(file))["imageData"]))


def _shape(note: dict[str, Any]) -> Shape:
    kind = note.get("shape_type") or "polygon"
    points = np.array(note["points"], float)
    if kind == "circle":
        turn = np.linspace(0, 2 * np.pi, 32)
        radius = np.linalg.norm(points[1] - points[0])
        points = points[0] + radius * np.column_stack([np.cos(turn), np.sin(turn)])
    elif kind not in ("polygon", "rectangle", "oriented_rectangle", "rotation", "mask"):
        raise ValueError(f"a {kind} encloses nothing")
    shape = Shape.outlined(points, str(note["label"]))
    shape.ignored = shape.label == IGNORED
    shape.polygons *= kind != "rectangle"
    return shape


def read(document: dict[str, Any], file: Path, problems: Problems) -> list[Entry]:
    """Shapes that share a label and a group are the parts of one object."""
    objects: dict[Any, Shape] = {}
    for place, note in enumerate(document["shapes"], 1):
        with problems.skipping(f"{file}, shape {place}"):
            shape = _shape(note)
            group = note.get("group_id")
            whole = objects.setdefault(place if group is None else (shape.label, group), shape)
            if whole is not shape:
                whole.box = Shape.outlined([whole.box, shape.box], "").box
                whole.polygons += shape.polygons
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    picture = str(document.get("imagePath") or file.stem)
    embedded = bool(document.get("imageData"))
    return [Entry(picture, file, list(objects.values()), size, embedded=embedded)]
