"""Endless augmented scenes from a user's records, read from disk as they are needed."""

import functools
import math
from dataclasses import replace

import cv2
import numpy as np

from livedet.arrays import Floats
from livedet.boxes import areas, centred, centres, clipped, extents
from livedet.datasets.entries import Problems
from livedet.datasets.records import Record
from livedet.datasets.scenes import Instance, Scene, SceneSource, stretch
from livedet.features.hog import CELL
from livedet.io.frames import Frame
from livedet.model.bank import Window
from livedet.model.sizes import Sizes
from livedet.training.augmentation import degrade, move, placement, recolour, warp

CACHED = 256  # pictures
SHARPNESS = 1.5  # the smallest object keeps this many times the window's pixels
LONGEST = 2048  # pixels
GREY = 0.35  # of scenes, so that a model learns shape and does not lean on colour
TURN = 5.0  # degrees, as a deviation
THIN = 3.0  # a longer box is turned less, or it would grow much thicker than its object
IN_FRAME = 0.75  # an object with less of its box in the picture is ignored
MOSAIC = 4  # a crop's canvas is this many windows a side
MASK_SIDE = 48  # pixels
WIDEST_PAIRED = 4  # times a scene's width: a wider one is not put beside it


def _moved(instance: Instance, matrix: Floats, size: tuple[int, int]) -> Instance:
    """A turned box is refitted to the ellipse that it holds."""
    extent = extents(instance.box)
    middle = move(centres(instance.box), matrix)
    box = centred(middle, np.linalg.norm(matrix[:, :2] * extent, axis=1))
    visible = clipped(box, *size)
    if instance.ignored or areas(visible) < IN_FRAME * areas(box):
        return Instance(box, ignored=True)
    mask = None
    if instance.mask is not None:
        linear = matrix[:, :2] * (extent / instance.mask.shape[::-1])
        onto_box = np.column_stack([linear, move(instance.box[:2], matrix) - visible[:2]])
        onto_mask = onto_box * (MASK_SIDE / extents(visible))[:, None]
        mask = warp(instance.mask, onto_mask, (MASK_SIDE, MASK_SIDE))
    x0, y0, x1, y1 = instance.origin
    origin = (x1, y0, x0, y1) if matrix[0, 0] < 0 else instance.origin
    return replace(instance, box=visible, mask=mask, origin=origin)


class SceneComposer:
    """A scene source. It goes through its records in a shuffled order, again and again."""

    def __init__(
        self,
        records: list[Record],
        window: Window,
        sizes: Sizes,
        mirror: bool,
        problems: Problems,
        *,
        plain: float = 0,
    ) -> None:
        """A `plain` share of the scenes are only moved, and keep their colours and sharpness."""
        self._plain = plain
        self._window = window
        self._sizes = sizes
        self._mirror = mirror
        self._problems = problems
        self._load = functools.lru_cache(CACHED)(self._read)
        self._crops = [record for record in records if record.crop]
        self._empty = [record for record in records if not record.instances]
        self._records = [record for record in records if record.instances or not self._crops]
        self._order = np.random.default_rng(0).permutation(len(self._records))

    def __call__(self, number: int, rng: np.random.Generator) -> Scene:
        record = self._records[self._order[number % len(self._records)]]
        scene = self._load(record)
        if record.crop:
            scene = self._mount(scene, rng)
        height, width = scene.picture.shape[:2]
        matrix = self._random_placement(scene, rng)
        instances = [_moved(instance, matrix, (width, height)) for instance in scene.instances]
        picture = warp(scene.picture, matrix, (width, height), cv2.BORDER_REPLICATE)
        if not self._plain or rng.random() >= self._plain:
            picture = degrade(recolour(picture, rng, 0.6, GREY), rng, 0.4)
        return Scene(picture, instances, scene.name)

    def _random_placement(self, scene: Scene, rng: np.random.Generator) -> Floats:
        size = np.array(scene.picture.shape[1::-1])
        target = size * rng.uniform(0.47, 0.53, 2)
        scale = np.exp(rng.normal(-0.02, 0.05))
        sides = extents(scene.boxes())
        thinnest = (sides.max(1) / sides.min(1)).max(initial=THIN)
        degrees = rng.normal(0, TURN) * THIN / thinnest
        if any(one.pose for one in scene.instances):
            degrees = 0  # a turn would change the pose
        mirror = self._mirror and rng.random() < 0.5
        squash = np.exp(rng.normal(0, 0.05))
        return placement(size / 2, target, scale, degrees, mirror=mirror, squash=squash)

    def _read(self, record: Record) -> Scene:
        """No larger than the smallest object in it needs."""
        if record.crop:
            smallest: float = max(record.size)
        elif self._crops:
            smallest = max(record.size) / MOSAIC
        else:
            smallest, _ = self._sizes.within(*record.size)
        longest = max(record.size) * SHARPNESS * self._window.span * CELL / smallest
        with self._problems.skipping(record.path):
            return record.load(min(math.ceil(longest), LONGEST))
        return Scene(np.zeros((32, 32, 3), np.uint8))

    def _filler(self, rng: np.random.Generator) -> Frame:
        """A background picture; without any, a turned fragment of a crop, which is no object."""
        if self._empty:
            picture = self._load(self._empty[rng.integers(len(self._empty))]).picture
            return picture[:, :: rng.choice((1, -1))]
        picture = self._load(self._crops[rng.integers(len(self._crops))]).picture
        height, width = (side // 2 + 1 for side in picture.shape[:2])
        y, x = np.maximum(rng.integers(0, (height, width)) - 1, 0)
        return np.rot90(picture[y : y + height, x : x + width], int(rng.integers(4)))

    def _mosaic(self, width: int, height: int, rng: np.random.Generator) -> Frame:
        canvas = np.zeros((height, width, 3), np.uint8)
        y = 0
        while y < height:
            x = 0
            next_y = height
            while x < width:
                tile = self._filler(rng)[: height - y, : width - x]
                canvas[y : y + tile.shape[0], x : x + tile.shape[1]] = tile
                x += tile.shape[1]
                next_y = min(next_y, y + tile.shape[0])
            y = next_y
        return canvas

    def _mount(self, crop: Scene, rng: np.random.Generator) -> Scene:
        """On a mosaic. The crop's edge is mirrored outward and faded, so that no seam marks it."""
        cell = SHARPNESS * CELL
        height, width = (round(MOSAIC * cell * cells) for cells in self._window.shape)
        canvas = self._mosaic(width, height, rng)
        if not crop.instances:
            return Scene(canvas)
        box = crop.instances[0].box
        scale = cell * self._window.columns / extents(self._window.around(box))[0]
        matrix = placement(centres(box), rng.uniform(0.25, 0.75, 2) * (width, height), scale, 0)
        box = move(box.reshape(2, 2), matrix).ravel()
        grown = box + np.repeat((-1.5 * cell, 1.5 * cell), 2)
        covered = stretch(np.ones((16, 16), np.float32), grown, (height, width))
        weight = cv2.blur(covered, (int(cell),) * 2)
        laid = warp(crop.picture, matrix, (width, height), cv2.BORDER_REFLECT)
        picture = cv2.blendLinear(laid, canvas, weight, 1 - weight)
        return Scene(picture, [replace(crop.instances[0], box=box)], crop.name)


def side_by_side(source: SceneSource, share: float) -> SceneSource:
    """A `share` of the scenes get a random other one on their right, at the same height."""

    def paired(number: int, rng: np.random.Generator) -> Scene:
        left = source(number, rng)
        if rng.random() >= share:
            return left
        right = source(int(rng.integers(2**31)), rng)
        height, width = left.picture.shape[:2]
        scale = height / right.picture.shape[0]
        added = round(scale * right.picture.shape[1])
        if not 0 < added <= WIDEST_PAIRED * width:
            return left
        picture = np.hstack([left.picture, cv2.resize(right.picture, (added, height))])
        shift = np.array([width, 0, width, 0])
        moved = [replace(one, box=scale * one.box + shift) for one in right.instances]
        return Scene(picture, [*left.instances, *moved], left.name)

    return paired
