"""Tiles of HOG cells for a gate network to learn from."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats, Selection
from livedet.boxes import Boxes, best_iou, centred, centres, most_inside, sizes, squares
from livedet.datasets.scenes import Scene
from livedet.features.hog import Cells, describe
from livedet.features.pyramid import Pyramid
from livedet.model.bank import BLOCK, Bank

BLOCKS = 8  # a tile's side
RANDOM_TILES = 2  # from a scene
FALSE_TILES = 2  # round the detector's worst windows in it
OBJECT_TILES = 2  # round each of its objects
LOG_SCALES = np.log(0.7), np.log(1.6)  # of those tiles' windows, over the object's size
WRONG_IOU = 0.25  # the target is 0 for a block whose middle window has this IoU with an object,
RIGHT_MARGIN = 0.4  # and 1 for one with so much more


class GateSamples(NamedTuple):
    """Parallel arrays, one row a tile."""

    inputs: Cells
    target: Floats  # (N, BLOCKS, BLOCKS)
    weight: Floats  # the same; 0 over what the scene ignores

    def take(self, rows: Selection) -> GateSamples:
        return GateSamples._make(part[rows] for part in self)

    @classmethod
    def joined(cls, parts: list[GateSamples]) -> GateSamples:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


def tile_side(bank: Bank) -> int:
    """In cells. The window must be square."""
    return BLOCKS * BLOCK - 1 + bank.window.rows


def _places(scene: Scene, windows: Boxes, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each tile's centre, and the size of the objects that its windows fit."""
    height, width = scene.picture.shape[:2]
    objects = scene.boxes().repeat(OBJECT_TILES, 0)
    false = windows[best_iou(windows, scene.boxes()) < 0.1][:FALSE_TILES]
    size = np.concatenate(
        [
            sizes(objects) * np.exp(rng.uniform(*LOG_SCALES, len(objects))),
            sizes(false) * np.exp(rng.normal(0, 0.1, len(false))),
            height * np.exp(rng.uniform(np.log(0.08), np.log(0.7), RANDOM_TILES)),
        ]
    )
    anywhere = rng.uniform(0.1, 0.9, (RANDOM_TILES, 2)) * (width, height)
    middles = np.concatenate([centres(objects), centres(false), anywhere])
    return middles + rng.uniform(-0.6, 0.6, middles.shape) * size[:, None], size


def cut_gate_samples(
    scene: Scene, pyramid: Pyramid, windows: Boxes, bank: Bank, rng: np.random.Generator
) -> GateSamples:
    """`windows` are the detector's best, right or wrong."""
    middles, size = _places(scene, windows, rng)
    cell = size / bank.window.span
    side = tile_side(bank)
    tiles = centred(middles, (side * cell)[:, None].repeat(2, 1))
    rows, columns = (np.indices((BLOCKS, BLOCKS)) - (BLOCKS - 1) / 2) * BLOCK
    offsets = np.stack([columns, rows], -1) * cell[:, None, None, None]
    extent = np.broadcast_to(size[:, None, None, None], offsets.shape)
    blocks = centred(middles[:, None, None] + offsets, extent).reshape(-1, 4)

    overlap = best_iou(blocks, squares(scene.boxes()))
    target = np.clip((overlap - WRONG_IOU) / RIGHT_MARGIN, 0, 1)
    ignored = scene.boxes(ignored=True)
    doubt = np.maximum(best_iou(blocks, squares(ignored)), most_inside(blocks, ignored) - 0.3)
    weight = doubt < np.maximum(overlap, WRONG_IOU)
    return GateSamples(
        inputs=describe(pyramid, tiles, (side, side), bank.palette),
        target=target.astype(np.float32).reshape(-1, BLOCKS, BLOCKS),
        weight=weight.astype(np.float32).reshape(-1, BLOCKS, BLOCKS),
    )
