"""COCO JSON: boxes, polygons, run-length masks and crowds."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from livedet.arrays import Bytes, Floats
from livedet.datasets.entries import (
    Entry,
    Problems,
    Shape,
    UnusableError,
    bounding_box,
    identifier,
    number,
    stated_size,
)
from livedet.errors import LivedetError
from livedet.io.frames import check_size

# In COCO's text form, each character holds five bits of a count, the lowest first.
VALUE_BITS = 0b011111
SIGN_BIT = 0b010000  # of a count's last character
CONTINUES_BIT = 0b100000
MOST_BITS = 40  # of one count, which is ample for any picture
OTHER_TASKS = {"caption", "segments_info"}  # keys of the files that COCO ships beside its instances


def recognises(document: Any) -> bool:
    match document:
        case {"annotations": [dict(first), *_]} if OTHER_TASKS & first.keys():
            return False
        case {"images": list()}:
            return True
    return False


def _unpack_counts(text: str) -> list[int]:
    """COCO's text form. From the fourth on, each count is relative to the one two before."""
    counts: list[int] = []
    value = shift = 0
    for letter in text:
        bits = ord(letter) - ord("0")
        value |= (bits & VALUE_BITS) << shift
        shift += 5
        if shift > MOST_BITS:
            raise UnusableError("a run is too long")
        if bits & CONTINUES_BIT:
            continue
        if bits & SIGN_BIT:
            value -= 1 << shift
        if len(counts) > 2:
            value += counts[-2]
        counts.append(value)
        value = shift = 0
    return counts


def decode_runs(runs: dict[str, Any]) -> Bytes:
    """Checked here, for pycocotools trusts the counts and writes where they lead."""
    height, width = map(int, runs["size"])
    check_size(height, width)
    stated = runs["counts"]
    if isinstance(stated, str):
        stated = _unpack_counts(stated)
    counts = np.array(stated, np.int64)
    if counts.ndim != 1 or (counts < 0).any() or counts.sum(dtype=float) != height * width:
        raise UnusableError("its mask's runs do not fill the picture")
    # The runs go down the columns, and alternate between background and object.
    values = (np.arange(len(counts)) % 2 * 255).astype(np.uint8)
    columns = values.repeat(counts).reshape(width, height)
    return np.ascontiguousarray(columns.T)


def _polygons(segmentation: Any) -> list[Floats]:
    """Some tools write a single polygon without the list round it."""
    if not segmentation:
        return []
    parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
    return [np.array(part, float).reshape(-1, 2) for part in parts if len(part) >= 6]


def _box(stated: Any, runs: dict[str, Any] | None, polygons: list[Floats]) -> ArrayLike:
    """The stated box, or else the outline's."""
    if stated:
        x, y, width, height = map(number, stated)
        return x, y, x + width, y + height
    if runs:
        rows, columns = decode_runs(runs).nonzero()
        return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    if polygons:
        return bounding_box(np.concatenate(polygons))
    raise KeyError("bbox")


def _label(annotation: dict[str, Any], names: dict[str, str]) -> str:
    if annotation.get("label"):
        return str(annotation["label"])
    if annotation.get("category_id") is None or not names:
        return ""
    key = identifier(annotation["category_id"])
    if key not in names:
        raise UnusableError(f"no category has the id {key}")
    return names[key]


def _flag(stated: Any) -> bool:
    return str(stated).strip().lower() not in ("0", "0.0", "false", "none", "")


def _shape(annotation: dict[str, Any], names: dict[str, str]) -> Shape:
    segmentation = annotation.get("segmentation")
    if isinstance(segmentation, dict):
        runs = segmentation
        polygons = []
    else:
        runs = None
        polygons = _polygons(segmentation)
    box = _box(annotation.get("bbox"), runs, polygons)
    label = _label(annotation, names)

    stated = annotation.get("attributes")
    attributes = stated if isinstance(stated, dict) else {}
    if runs or polygons:
        shape = Shape(box, label, polygons=polygons, runs=runs)
    else:  # CVAT saves a rotated box upright, with its angle
        shape = Shape.rotated(box, number(attributes.get("rotation") or 0), label)

    # CVAT, which gives every shape `occluded`, sets `iscrowd` on all that a brush has painted.
    brushed = runs is not None and "occluded" in attributes
    crowd = attributes.get("is_crowd") if brushed else annotation.get("iscrowd")
    shape.ignored = _flag(crowd) or _flag(annotation.get("ignore"))
    return shape


def _names(document: dict[str, Any], file: Path, problems: Problems) -> dict[str, str]:
    """By the category's id."""
    names = {}
    for category in document.get("categories") or []:
        with problems.skipping(f"{file}, a category"):
            name = category["name"]
            names[identifier(category["id"])] = "" if name is None else str(name)
    return names


def read(document: dict[str, Any], file: Path, problems: Problems) -> list[Entry]:
    if document.get("annotations") is None:  # unlike an empty list, which marks background
        raise LivedetError(f"{file}: it lists pictures, but has no annotations")
    names = _names(document, file, problems)

    entries: dict[str, Entry] = {}
    repeated = set()
    for place, image in enumerate(document["images"], 1):
        with problems.skipping(f"{file}, image {place}"):
            size = stated_size(image.get("width"), image.get("height"))
            key = identifier(image["id"])
            if key in entries:
                repeated.add(key)
            source = str(image.get("source") or "")
            entries[key] = Entry(str(image["file_name"]), file, size=size, source=source)

    has_strays = False
    for place, annotation in enumerate(document["annotations"], 1):
        where = f"{file}, annotation {place}"
        stated = annotation.get("image_id") if isinstance(annotation, dict) else None
        if stated is None:
            problems.append(f"{where}: it has no image_id")
            has_strays = True
        elif entry := entries.get(identifier(stated)):
            with entry.reading_object(where, problems):
                entry.shapes.append(_shape(annotation, names))
        else:
            problems.append(f"{where}: no image has the id {stated}")

    if has_strays:  # which may belong to a picture that now looks empty
        for entry in entries.values():
            entry.complete &= bool(entry.shapes)
    problems += [f"{file}: several images have the id {key}" for key in sorted(repeated)]
    return [entry for key, entry in entries.items() if key not in repeated]
