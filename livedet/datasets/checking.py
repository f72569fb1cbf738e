"""Checking an entry against its picture, and bringing its shapes into the upright pixels."""

import os
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from livedet.arrays import Bytes, Floats
from livedet.boxes import Boxes, clipped, extents
from livedet.datasets.coco import decode_runs
from livedet.datasets.entries import Entry, Problems, Shape
from livedet.datasets.records import Record, embedded_contents
from livedet.datasets.scenes import MASK_SIDE, Instance, cut_mask
from livedet.errors import LivedetError
from livedet.io.pictures import picture_sizes

THINNEST = 2  # pixels
ASPECT_TOLERANCE = 0.03  # relative; it allows for the rounded sides of a resized copy
# A polygon is drawn large and then shrunk, which gives its mask a soft edge.
DRAWN_SIDE = 2 * MASK_SIDE
SHRUNK_SIDE = MASK_SIDE // 2

Size = tuple[float, float]  # width and height


class Orientation(NamedTuple):
    """The steps that turn a stored picture upright, in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False


UPRIGHT = Orientation()
EXIF_ORIENTATIONS = {
    2: Orientation(flip_x=True),
    3: Orientation(flip_x=True, flip_y=True),
    4: Orientation(flip_y=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, flip_x=True),
    7: Orientation(transpose=True, flip_x=True, flip_y=True),
    8: Orientation(transpose=True, flip_y=True),
}


def check_entry(entry: Entry, path: Path, root: Path, problems: Problems) -> Record:
    """The record of the picture at `path`. Unusable shapes are skipped, unless all are."""
    stored, exif_code = picture_sizes(path, embedded_contents(path))
    orientation = EXIF_ORIENTATIONS.get(exif_code, UPRIGHT)
    upright = stored[::-1] if orientation.transpose else stored
    size = entry.size or (stored if entry.ignores_exif else upright)

    # The size that the annotations assume shows whether they were drawn on the upright picture.
    fits_upright = _same_aspect(size, upright)
    fits_stored = _same_aspect(size, stored)
    if not fits_upright and not fits_stored:
        raise LivedetError(
            f"{path} is {upright[0]}x{upright[1]}, but {entry.file} says {size[0]:g}x{size[1]:g}"
        )
    if fits_upright and not (entry.ignores_exif and fits_stored):
        orientation = UPRIGHT

    span = (1, 1) if entry.normalised else size
    instances = []
    for place, shape in enumerate(entry.shapes, 1):
        with problems.skipping(f"{entry.file}, box {place} of {path.name}"):
            instances.append(_instance(shape, span, orientation, upright))
    if entry.shapes and not instances:
        raise LivedetError(f"{path}: none of its boxes is usable")
    name = Path(os.path.relpath(path, root)).as_posix()
    return Record(path, name, size=upright, instances=tuple(instances), source=entry.source)


def _same_aspect(first: Size, second: Size) -> bool:
    ratio = first[0] / first[1] * second[1] / second[0]
    return bool(abs(np.log(ratio)) < ASPECT_TOLERANCE)


def _instance(shape: Shape, span: Size, orientation: Orientation, upright: Size) -> Instance:
    """`span` is the picture's size in the shape's units, and `upright` in upright pixels."""
    given = np.array(shape.box, float)
    if not np.isfinite(given).all() or (extents(given) <= 0).any():
        raise ValueError("it has no area")
    visible = clipped(given, *span)
    unit_box = visible / np.tile(span, 2)
    pixels = upright[::-1] if orientation.transpose else upright
    if (extents(unit_box) * pixels).min() < THINNEST:
        raise ValueError("it is outside the picture, or too thin")

    mask = None if shape.ignored else _mask(shape, visible)
    if mask is not None:
        mask = _upright_mask(mask, orientation)
    unit_box = _upright_box(unit_box, orientation)
    return Instance(
        box=unit_box * np.tile(upright, 2),
        mask=mask,
        label=shape.label.strip(),
        pose=shape.pose,
        origin=tuple(unit_box),
        ignored=shape.ignored,
    )


def _upright_box(unit_box: Boxes, orientation: Orientation) -> Boxes:
    """The box runs from 0 to 1."""
    x0, y0, x1, y1 = unit_box
    if orientation.transpose:
        y0, x0, y1, x1 = unit_box
    if orientation.flip_x:
        x0, x1 = 1 - x1, 1 - x0
    if orientation.flip_y:
        y0, y1 = 1 - y1, 1 - y0
    return np.array([x0, y0, x1, y1])


def _upright_mask(mask: Bytes, orientation: Orientation) -> Bytes:
    if orientation.transpose:
        mask = mask.T
    if orientation.flip_x:
        mask = mask[:, ::-1]
    if orientation.flip_y:
        mask = mask[::-1]
    return np.ascontiguousarray(mask)


def _mask(shape: Shape, box: Boxes) -> Bytes | None:
    """The shape's outline within `box`, or None if it has none there."""
    if shape.runs:
        mask = cut_mask(decode_runs(shape.runs), box)
    elif shape.polygons:
        mask = _fill_polygons(shape.polygons, box)
    else:
        return None
    return mask if mask.any() else None


def _fill_polygons(polygons: list[Floats], box: Boxes) -> Bytes:
    drawn = np.zeros((DRAWN_SIDE, DRAWN_SIDE), np.uint8)
    for polygon in polygons:
        in_box = np.nan_to_num((polygon - box[:2]) / extents(box))
        in_box = in_box.clip(-4, 5)  # a stray point must not overflow OpenCV's integers
        points = np.rint(in_box * DRAWN_SIDE - 0.5).astype(np.int32)
        cv2.fillPoly(drawn, [points], 255)
    return np.asarray(cv2.resize(drawn, (SHRUNK_SIDE, SHRUNK_SIDE), interpolation=cv2.INTER_AREA))
