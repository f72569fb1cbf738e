"""Endless augmented scenes from a user's records, read from disk as they are needed."""

import functools
import math
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from livedet import boxes as geometry
from livedet.datasets.entries import Problems
from livedet.datasets.records import Record
from livedet.datasets.scenes import Instance, Scene, stretch
from livedet.features.hog import CELL
from livedet.io.frames import Frame
from livedet.model.bank import Window
from livedet.model.sizes import Sizes
from livedet.training.augmentation import degrade, move, placement, recolour, warp

Rng = np.random.Generator
CACHED = 256  # pictures
SHARPNESS = 1.5  # the smallest object keeps this many times the window's pixels
LONGEST = 2048
GREY = 0.35  # of scenes, so that a model learns shape and does not lean on colour
TURN = 5.0  # degrees, as a deviation
IN_FRAME = 0.75  # an object with less of its box in the picture is ignored
MOSAIC = 4  # a crop's canvas is this many windows a side


def _moved(instance: Instance, matrix: Any, size: tuple[int, int]) -> Instance:
    """A turned box is refitted to its outline, or else to the ellipse that it holds."""
    middle = move(geometry.centres(instance.box), matrix)
    extent = geometry.extents(instance.box)
    box = geometry.centred(middle, np.linalg.norm(matrix[:, :2] * extent, axis=1))
    mask = None
    inside = geometry.clipped(box, *size)
    if instance.ignored or geometry.areas(inside) < IN_FRAME * geometry.areas(box):
        return Instance(box, ignored=True)
    if instance.mask is not None:
        scale = extent / instance.mask.shape[::-1]
        onto = np.column_stack([matrix[:, :2] * scale, move(instance.box[:2], matrix) - inside[:2]])
        mask = warp(instance.mask, onto * (48 / geometry.extents(inside))[:, None], (48, 48))
    x0, y0, x1, y1 = instance.origin
    origin = (x1, y0, x0, y1) if matrix[0, 0] < 0 else instance.origin
    return replace(instance, box=inside, mask=mask, origin=origin)


class SceneComposer:
    """A scene source. It goes through its records in a shuffled order, again and again."""

    def __init__(
        self,
        records: list[Record],
        window: Window,
        sizes: Sizes,
        mirror: bool,
        problems: Problems,
        turn: float = TURN,
    ) -> None:
        self._window = window
        self._sizes = sizes
        self._problems = problems
        self._mirror = mirror
        self._turn = turn
        self._load = functools.lru_cache(CACHED)(self._read)
        self._crops = [record for record in records if record.crop]
        self._empty = [record for record in records if not record.instances]
        self._records = [r for r in records if r.instances or not self._crops]
        self._order = np.random.default_rng(0).permutation(len(self._records))

    def __len__(self) -> int:
        return len(self._records)

    def __call__(self, number: int, rng: Rng) -> Scene:
        scene = self.plain(number, rng)
        height, width = scene.picture.shape[:2]
        turned = not any(one.pose for one in scene.instances)
        matrix = placement(
            np.array([width, height]) / 2,
            np.array([width, height]) * rng.uniform(0.47, 0.53, 2),
            np.exp(rng.normal(-0.02, 0.05)),
            rng.normal(0, self._turn) * turned,
            self._mirror and rng.random() < 0.5,
            np.exp(rng.normal(0, 0.05)),
        )
        picture = warp(scene.picture, matrix, (width, height), cv2.BORDER_REPLICATE)
        instances = [_moved(instance, matrix, (width, height)) for instance in scene.instances]
        return Scene(degrade(recolour(picture, rng, 0.6, GREY), rng, 0.4), instances, scene.name)

    def plain(self, number: int, rng: Rng) -> Scene:
        """The record as it is, or a crop on a canvas of background."""
        record = self._records[self._order[number % len(self)]]
        return self._mount(self._load(record), rng) if record.crop else self._load(record)

    def _read(self, record: Record) -> Scene:
        smallest = self._sizes.within(*record.size)[0]
        if record.crop or self._crops:
            smallest = max(record.size) / (1 if record.crop else MOSAIC)
        longest = max(record.size) * SHARPNESS * self._window.span * CELL / smallest
        with self._problems.skipping(record.path):
            return record.load(min(math.ceil(longest), LONGEST))
        return Scene(np.zeros((32, 32, 3), np.uint8))

    def _filler(self, rng: Rng) -> Frame:
        """A background picture; without any, a turned fragment of a crop, which is no object."""
        if self._empty:
            picture = self._load(self._empty[rng.integers(len(self._empty))]).picture
            return picture[:, :: rng.choice((1, -1))]
        picture = self._load(self._crops[rng.integers(len(self._crops))]).picture
        height, width = (side // 2 + 1 for side in picture.shape[:2])
        y, x = rng.integers(0, (height, width))
        return np.rot90(
            picture[max(y - 1, 0) :, max(x - 1, 0) :][:height, :width], int(rng.integers(4))
        )

    def _mount(self, scene: Scene, rng: Rng) -> Scene:
        """The crop's edge is mirrored outward and faded, so that no seam marks it."""
        cell = SHARPNESS * CELL
        height, width = (round(MOSAIC * cell * cells) for cells in self._window.shape)
        canvas = np.zeros((height, width, 3), np.uint8)
        y = 0
        while y < height:
            x = 0
            lowest = height
            while x < width:
                tile = self._filler(rng)[: height - y, : width - x]
                canvas[y : y + tile.shape[0], x : x + tile.shape[1]] = tile
                x = x + tile.shape[1]
                lowest = min(lowest, y + tile.shape[0])
            y = lowest
        if not scene.instances:
            return Scene(canvas)
        box = scene.instances[0].box
        scale = cell * self._window.columns / geometry.extents(self._window.around(box))[0]
        matrix = placement(
            geometry.centres(box), rng.uniform(0.25, 0.75, 2) * (width, height), scale, 0
        )
        box = move(box.reshape(2, 2), matrix).ravel()
        reach = np.repeat((-1.5 * cell, 1.5 * cell), 2)
        weight = cv2.blur(
            stretch(np.ones((16, 16), np.float32), box + reach, (height, width)), (int(cell),) * 2
        )
        laid = warp(scene.picture, matrix, (width, height), cv2.BORDER_REFLECT)
        picture = cv2.blendLinear(laid, canvas, weight, 1 - weight)
        return Scene(picture, [replace(scene.instances[0], box=box)], scene.name)
