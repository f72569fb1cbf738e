"""COCO JSON: boxes, polygons, run-length masks and crowds."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livedet.datasets.entries import Entry, Problems, Shape, number, stated_size
from livedet.io.frames import check_size


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("images"), list)


def _unpack_counts(text: str) -> list[int]:
    """COCO's text form: signed five-bit groups, each count relative to the one two before."""
    counts: list[int] = []
    value = shift = 0
    for group in (ord(letter) - 48 for letter in text):
        value = value | (group & 31) << shift
        shift = shift + 5
        if shift > 40:
            raise ValueError("a run is too long")
        if not group & 32:
            value -= bool(group & 16) << shift
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def decode_runs(runs: dict[str, Any]) -> NDArray[np.uint8]:
    """Checked here, for pycocotools trusts the counts and writes where they lead."""
    height, width = map(int, runs["size"])
    check_size(height, width)
    counts = runs["counts"]
    counts = np.array(_unpack_counts(counts) if isinstance(counts, str) else counts, np.int64)
    if counts.ndim != 1 or (counts < 0).any() or counts.sum(dtype=float) != height * width:
        raise ValueError("its mask's runs do not fill the picture")
    values = (np.arange(len(counts)) % 2 * 255).astype(np.uint8)
    return np.ascontiguousarray(values.repeat(counts).reshape(width, height).T)


def _shape(note: dict[str, Any], names: dict[str, str]) -> Shape:
    label = note.get("label") or names.get(str(note.get("category_id")), "")
    crowd = any(number(note.get(key) or 0) for key in ("iscrowd", "ignore"))
    shape = Shape(None, str(label), ignored=crowd)
    outline = note.get("segmentation") or []
    if isinstance(outline, dict):
        shape.runs = outline
    else:
        parts = outline if not outline or isinstance(outline[0], list) else [outline]
        shape.polygons = [np.array(part, float).reshape(-1, 2) for part in parts if len(part) >= 6]
    if note.get("bbox"):
        x, y, width, height = map(number, note["bbox"])
        shape.box = (x, y, x + width, y + height)
    elif shape.runs:
        rows, columns = decode_runs(shape.runs).nonzero()
        shape.box = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    elif shape.polygons:
        shape.box = Shape.outlined(np.concatenate(shape.polygons), "").box
    else:
        raise KeyError("bbox")
    return shape


def read(document: dict[str, Any], file: Path, problems: Problems) -> list[Entry]:
    names = {}
    entries = dict[str, Entry]()
    repeated = set()
    for category in document.get("categories") or []:
        with problems.skipping(f"{file}, a category"):
            names[str(category["id"])] = str(category["name"] or "")
    for place, image in enumerate(document["images"], 1):
        with problems.skipping(f"{file}, image {place}"):
            size = stated_size(image.get("width"), image.get("height"))
            key = str(image["id"])
            repeated |= {key} & entries.keys()
            entries[key] = Entry(
                str(image["file_name"]), file, size=size, source=str(image.get("source") or "")
            )
    for place, note in enumerate(document.get("annotations") or [], 1):
        with problems.skipping(f"{file}, annotation {place}"):
            if (key := str(note["image_id"])) not in entries:
                raise KeyError(f"image of id {key}")
            entries[key].shapes.append(_shape(note, names))
    problems += [f"{file}: several images have the id {key}" for key in sorted(repeated)]
    return [entry for key, entry in entries.items() if key not in repeated]
