"""A labelled picture on disk, checked against the picture itself."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet.boxes import Boxes, clipped, extents
from livedet.datasets.coco import decode_runs
from livedet.datasets.entries import Entry, Problems, Shape
from livedet.datasets.labelme import embedded_picture
from livedet.datasets.scenes import MASK_SIDE, Instance, Scene, cut_mask
from livedet.errors import LivedetError
from livedet.io.frames import Frame
from livedet.io.pictures import picture_sizes, read_picture

THINNEST = 2  # pixels
# For each EXIF orientation: whether to transpose, then whether to flip across and down.
TURNS = {
    2: (0, 1, 0),
    3: (0, 1, 1),
    4: (0, 0, 1),
    5: (1, 0, 0),
    6: (1, 1, 0),
    7: (1, 1, 1),
    8: (1, 0, 1),
}


@dataclass(frozen=True, eq=False)
class Record:
    path: Path
    name: str  # relative to its data set
    size: tuple[int, int]  # width and height, upright
    instances: tuple[Instance, ...] = ()
    source: str = ""  # pictures of one source are too alike to test one on another
    split: str = ""
    crop: bool = False  # the picture is one object

    @property
    def objects(self) -> list[Instance]:
        return [instance for instance in self.instances if not instance.ignored]

    def load(self, longest: int | None = None) -> Scene:
        picture = open_picture(self.path, longest)
        scale = np.tile(np.divide(picture.shape[1::-1], self.size), 2)
        return Scene(
            picture, [replace(one, box=one.box * scale) for one in self.instances], self.name
        )


def open_picture(path: Path, longest: int | None) -> Frame:
    """A picture file, or the picture inside a LabelMe file."""
    return read_picture(path, longest, _contents(path))


def _contents(path: Path) -> Any:
    return embedded_picture(path) if path.suffix.lower() == ".json" else None


def _mask(shape: Shape, box: Boxes) -> NDArray[np.uint8] | None:
    if shape.runs:
        mask = cut_mask(decode_runs(shape.runs), box)
    elif shape.polygons:
        fine = np.zeros((2 * MASK_SIDE,) * 2, np.uint8)
        for polygon in shape.polygons:
            points = np.nan_to_num((polygon - box[:2]) / extents(box)).clip(-4, 5) * len(fine) - 0.5
            cv2.fillPoly(fine, [np.rint(points).astype(np.int32)], 255)
        mask = np.asarray(cv2.resize(fine, (MASK_SIDE // 2,) * 2, interpolation=cv2.INTER_AREA))
    else:
        return None
    return mask if mask.any() else None


def _instance(shape: Shape, size: Any, turn: tuple[int, ...], upright: Any) -> Instance:
    """`size` is what the shape's numbers span, and `turn` makes them upright."""
    given = np.array(shape.box, float)
    if not np.isfinite(given).all() or (extents(given) <= 0).any():
        raise ValueError("it has no area")
    inside = clipped(given, *size)
    box = (inside / np.tile(size, 2)).reshape(2, 2)
    if (extents(box.ravel()) * (upright[::-1] if turn[0] else upright)).min() < THINNEST:
        raise ValueError("it is outside the picture, or too thin")
    mask = None if shape.ignored else _mask(shape, inside)
    if turn[0]:
        box = box[:, ::-1]
        mask = None if mask is None else mask.T
    for axis in np.flatnonzero(turn[1:]).tolist():
        box[:, axis] = 1 - box[::-1, axis]
        mask = None if mask is None else np.flip(mask, 1 - axis)
    mask = None if mask is None else np.ascontiguousarray(mask)
    return Instance(
        (box * upright).ravel(),
        mask,
        shape.label.strip(),
        shape.pose,
        None,
        tuple(box.ravel()),
        shape.ignored,
    )


def _same_shape(first: Any, second: Any) -> bool:
    return bool(abs(np.log(first[0] / first[1] * second[1] / second[0])) < 0.03)


def check_entry(entry: Entry, path: Path, root: Path, problems: Problems) -> Record:
    """Bring an entry's shapes into the pixels of the upright picture."""
    stored, orientation = picture_sizes(path, _contents(path))
    turn = TURNS.get(orientation, (0, 0, 0))
    upright = stored[::-1] if turn[0] else stored
    size = entry.size or (stored if entry.unturned else upright)
    if not _same_shape(size, upright) and not _same_shape(size, stored):
        raise LivedetError(
            f"{path} is {upright[0]}x{upright[1]}, but {entry.file} says {size[0]:g}x{size[1]:g}"
        )
    if _same_shape(size, upright) and not (entry.unturned and _same_shape(size, stored)):
        turn = (0, 0, 0)
    instances = []
    for place, shape in enumerate(entry.shapes, 1):
        with problems.skipping(f"{entry.file}, box {place} of {path.name}"):
            instances.append(_instance(shape, (1, 1) if entry.normalised else size, turn, upright))
    if entry.shapes and not instances:
        raise LivedetError(f"{path}: none of its boxes is usable")
    name = Path(os.path.relpath(path, root)).as_posix()
    return Record(path, name, upright, tuple(instances), entry.source)
