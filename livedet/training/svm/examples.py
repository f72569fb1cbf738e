"""The foreground: each labelled object as a window of cells, with its mask (section 3.2)."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

from livedet.arrays import Bytes, Flags, Floats, Selection, Strings
from livedet.boxes import Boxes, extents, jittered, relative
from livedet.datasets.scenes import Instance, Scene, stretch
from livedet.features.colour import Palette
from livedet.features.hog import CELL, Cells, describe
from livedet.features.pyramid import build_pyramid, crop
from livedet.model.bank import Window
from livedet.model.features import FeatureSettings
from livedet.model.modes import MODE_MASK

TOUCHED = 25  # of 255: a cell with more of a mask on it is used


@dataclass(frozen=True, kw_only=True)
class Examples:
    """Parallel arrays, one row an object. A within-class distance receives two of these."""

    cells: Cells  # (N, rows, columns, 16)
    pictures: Bytes  # (N, 4 x rows, 4 x columns) grey windows
    cell_masks: Flags  # (N, rows, columns): the cells that training may use
    masks: Bytes  # (N, MODE_MASK, MODE_MASK), stretched over the box
    outlined: Flags  # (N,) False where the mask is just the box
    boxes: Boxes  # (N, 4) in a window that runs 0 to 1
    label: Strings
    pose: Floats  # (N, P)
    traits: Floats  # (N, T)
    origin: Strings  # the picture's name
    origin_boxes: Boxes  # (N, 4) in that picture, which runs 0 to 1

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Selection) -> Examples:
        return Examples(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    @classmethod
    def joined(cls, parts: list[Examples]) -> Examples:
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})


def _as_scanned(windows: Boxes, window: Window, rng: np.random.Generator, amount: float) -> Boxes:
    """Windows as the scanner would meet them: between its positions and its scales."""
    cells = rng.uniform(-0.5, 0.5, (len(windows), 2)) * amount
    levels = rng.uniform(-0.5, 0.5, (len(windows), 1)) * amount
    zoom = 2 ** (levels / FeatureSettings.levels_per_octave)
    return jittered(windows, extents(windows), cells / (window.columns, window.rows), zoom)


def _small_mask(instance: Instance) -> Bytes:
    if instance.mask is None:
        return np.full((MODE_MASK, MODE_MASK), 255, np.uint8)
    small = cv2.resize(instance.mask, (MODE_MASK, MODE_MASK), interpolation=cv2.INTER_AREA)
    return np.asarray(small)


def _cell_mask(mask: Bytes, box: Boxes, window: Window, context: int) -> Flags:
    """The cells that the object touches, and `context` cells round it, which show where it ends."""
    shape = (window.rows * CELL, window.columns * CELL)
    fine = stretch(mask, box * np.tile(shape[::-1], 2), shape)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (1 + 2 * context * CELL,) * 2)
    grown = cv2.dilate(fine, disc)
    return cv2.resize(grown, window.shape[::-1], interpolation=cv2.INTER_AREA) > TOUCHED


def cut_examples(
    scene: Scene,
    window: Window,
    palette: Palette,
    rng: np.random.Generator,
    *,
    context: int,
    jitter: float = 1,
) -> Examples:
    """The examples in a scene that has at least one object."""
    objects = scene.objects
    pyramid = build_pyramid(scene.picture)
    windows = _as_scanned(window.around(scene.boxes()), window, rng, jitter)
    boxes = relative(scene.boxes(), windows)
    pictures = crop(pyramid, windows, window.rows * CELL, window.columns * CELL)
    masks = [_small_mask(one) for one in objects]
    cell_masks = [_cell_mask(*pair, window, context) for pair in zip(masks, boxes, strict=True)]
    return Examples(
        cells=describe(pyramid, windows, window.shape, palette),
        pictures=np.array([cv2.cvtColor(picture, cv2.COLOR_BGRA2GRAY) for picture in pictures]),
        cell_masks=np.array(cell_masks),
        masks=np.array(masks),
        outlined=np.array([one.mask is not None for one in objects]),
        boxes=boxes,
        label=np.array([one.label for one in objects]),
        pose=np.array([one.pose for one in objects], np.float32),
        traits=np.array([() if one.traits is None else one.traits for one in objects], np.float32),
        origin=np.array([scene.name] * len(objects)),
        origin_boxes=np.array([one.origin for one in objects], np.float32),
    )
