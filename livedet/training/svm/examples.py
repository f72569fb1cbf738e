"""The foreground: each labelled object as a window of cells, with its mask."""

from dataclasses import dataclass, fields
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet import boxes as geometry
from livedet.datasets.scenes import Instance, Scene, stretch
from livedet.detection.patches import LEVELS_PER_OCTAVE
from livedet.features.colour import Palette
from livedet.features.hog import CELL, describe
from livedet.features.pyramid import build_pyramid, crop
from livedet.model.bank import Window
from livedet.model.modes import MODE_MASK


@dataclass(frozen=True)
class Examples:
    """Parallel arrays, one row an object. A within-class distance receives two of these."""

    cells: NDArray[np.uint8]  # (N, rows, columns, 16)
    pictures: NDArray[np.uint8]  # (N, 4 x rows, 4 x columns) grey windows
    cell_masks: NDArray[np.bool_]  # (N, rows, columns): the cells that training may use
    masks: NDArray[np.uint8]  # (N, MODE_MASK, MODE_MASK), stretched over the box
    outlined: NDArray[np.bool_]  # (N,) False where the mask is just the box
    boxes: NDArray[np.float32]  # (N, 4) in a window that runs 0 to 1
    label: NDArray[np.str_]
    pose: NDArray[np.float32]  # (N, P)
    traits: NDArray[np.float32]  # (N, T)
    origin: NDArray[np.str_]  # the picture's name
    origin_boxes: NDArray[np.float32]  # (N, 4) in that picture, which runs 0 to 1

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, index: Any) -> "Examples":
        return Examples(*(getattr(self, field.name)[index] for field in fields(self)))

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def jitter(windows: Any, window: Window, rng: np.random.Generator, amount: float) -> Any:
    """Windows as the scanner would meet them: between its positions and its scales."""
    extent = geometry.extents(windows)
    shift = rng.uniform(-0.5, 0.5, extent.shape) * amount * extent / (window.columns, window.rows)
    zoom = 2 ** (rng.uniform(-0.5, 0.5, (len(extent), 1)) * amount / LEVELS_PER_OCTAVE)
    return geometry.centred(geometry.centres(windows) + shift, extent * zoom)


def _small_mask(instance: Instance) -> NDArray[Any]:
    if instance.mask is None:
        return np.full((MODE_MASK, MODE_MASK), 255, np.uint8)
    return cv2.resize(instance.mask, (MODE_MASK, MODE_MASK), interpolation=cv2.INTER_AREA)


def _cell_mask(mask: NDArray[Any], box: Any, window: Window, context: int) -> NDArray[np.bool_]:
    """The cells that the object touches, and `context` cells round it, which show where it ends."""
    shape = (window.rows * CELL, window.columns * CELL)
    fine = stretch(mask, box * np.tile(shape[::-1], 2), shape)
    fine = cv2.dilate(
        fine, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (1 + 2 * context * CELL,) * 2)
    )
    return cv2.resize(fine, window.shape[::-1], interpolation=cv2.INTER_AREA) > 25


def cut_examples(
    scene: Scene,
    window: Window,
    palette: Palette,
    rng: np.random.Generator,
    context: int,
    shake: float = 1,
) -> Examples:
    """The examples in a scene that has at least one object."""
    objects = scene.objects
    boxes = scene.boxes()
    pyramid = build_pyramid(scene.picture)
    windows = jitter(window.around(boxes), window, rng, shake)
    placed = geometry.relative(boxes, windows)
    masks = [_small_mask(instance) for instance in objects]
    pictures = crop(pyramid, windows, window.rows * CELL, window.columns * CELL)
    return Examples(
        describe(pyramid, windows, window.shape, palette),
        np.array([cv2.cvtColor(picture, cv2.COLOR_BGRA2GRAY) for picture in pictures]),
        np.array(
            [
                _cell_mask(mask, box, window, context)
                for mask, box in zip(masks, placed, strict=True)
            ]
        ),
        np.array(masks),
        np.array([instance.mask is not None for instance in objects]),
        placed,
        np.array([instance.label for instance in objects]),
        np.array([instance.pose for instance in objects], np.float32),
        np.array([() if o.traits is None else o.traits for o in objects], np.float32),
        np.array([scene.name] * len(objects)),
        np.array([instance.origin for instance in objects], np.float32),
    )
