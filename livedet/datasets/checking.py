"""Checking an entry against its picture, and bringing its shapes into the upright pixels."""

import os
from pathlib import Path

import cv2
import numpy as np

from livedet.arrays import Bytes
from livedet.boxes import Boxes, clipped, extents, relative
from livedet.datasets.coco import decode_runs
from livedet.datasets.entries import (
    BACKGROUND_LABEL,
    IGNORE_LABEL,
    Entry,
    Problems,
    Shape,
    UnusableError,
    bounding_box,
    clean_label,
)
from livedet.datasets.orientation import Orientation, Size, orientation_of
from livedet.datasets.records import Record
from livedet.datasets.scenes import MASK_SIDE, Instance, cut_mask, stretch
from livedet.io.pictures import Header

THINNEST = 2  # pixels
# A polygon is drawn large and then shrunk, which gives its mask a soft edge.
DRAWN_SIDE = 2 * MASK_SIDE
SHRUNK_SIDE = MASK_SIDE // 2


def check_entry(entry: Entry, path: Path, header: Header, root: Path, problems: Problems) -> Record:
    """The record of the picture at `path`, without the shapes that are unusable."""
    orientation = orientation_of(entry, path, header)
    upright = header.upright_size
    span = (1, 1) if entry.normalised else entry.size or orientation.size(upright)

    shapes = [shape for shape in entry.shapes if shape.label.strip() != BACKGROUND_LABEL]
    instances = []
    for place, shape in enumerate(shapes, 1):
        where = f"{entry.file}, box {place} of {path.name}"
        with problems.skipping(where):
            visible = _visible_box(shape, span, orientation.size(upright))
            with entry.reading_object(where, problems):
                instances.append(_instance(shape, visible, span, orientation, upright))
    # A box without area, such as a stray click, hides no object. Where all are so, one is missing.
    all_refused = bool(shapes) and not instances
    return Record(
        path=path,
        name=Path(os.path.relpath(path, root)).as_posix(),
        size=upright,
        instances=tuple(instances),
        source=entry.source,
        split=entry.split,
        crop=entry.crop,
        complete=entry.complete and not all_refused,
    )


def _visible_box(shape: Shape, span: Size, pixels: Size) -> Boxes:
    """`span` is the picture's size in the shape's units, and `pixels` in pixels."""
    corners = np.array(shape.box, float).reshape(2, 2)
    given = bounding_box(corners)  # a box may be drawn from any corner
    if not np.isfinite(given).all() or (extents(given) <= 0).any():
        raise UnusableError("it has no area")
    visible = clipped(given, *span)
    if (extents(visible) / span * pixels).min() < THINNEST:
        raise UnusableError("it is outside the picture, or too thin")
    return visible


def _instance(
    shape: Shape, visible: Boxes, span: Size, orientation: Orientation, upright: Size
) -> Instance:
    label = clean_label(shape.label)
    ignored = shape.ignored or label == IGNORE_LABEL
    mask = None if ignored else _mask(shape, visible)
    unit_box = orientation.box(visible / (*span, *span))
    return Instance(
        box=unit_box * (*upright, *upright),
        mask=None if mask is None else orientation.mask(mask),
        label=label,
        pose=shape.pose,
        origin=tuple(unit_box),
        ignored=ignored,
    )


def _mask(shape: Shape, box: Boxes) -> Bytes | None:
    """The shape's outline within `box`, or None if it has none there."""
    if shape.runs:
        mask = cut_mask(decode_runs(shape.runs), box)
    elif shape.polygons or shape.bitmaps:
        mask = _draw(shape, box)
    else:
        return None
    return mask if mask.any() else None


def _draw(shape: Shape, box: Boxes) -> Bytes:
    drawn: Bytes = np.zeros((DRAWN_SIDE, DRAWN_SIDE), np.uint8)
    for polygon in shape.polygons:
        in_box = np.nan_to_num((polygon - box[:2]) / extents(box))
        in_box = in_box.clip(-4, 5)  # a stray point must not overflow OpenCV's integers
        points = np.rint(in_box * DRAWN_SIDE - 0.5).astype(np.int32)
        cv2.fillPoly(drawn, [points], 255)
    for bitmap in shape.bitmaps:
        place = relative(bitmap.box, box) * DRAWN_SIDE
        drawn = np.maximum(drawn, stretch(bitmap.mask, place, (DRAWN_SIDE, DRAWN_SIDE)))
    return np.asarray(cv2.resize(drawn, (SHRUNK_SIDE, SHRUNK_SIDE), interpolation=cv2.INTER_AREA))
