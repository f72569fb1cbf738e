"""From the frames in which an object was followed, to a model that knows it in other rooms too."""

import math
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from livedet import boxes as geometry
from livedet.boxes import Boxes
from livedet.datasets.reading import Dataset
from livedet.datasets.records import Record
from livedet.datasets.scenes import Instance, cut_mask
from livedet.errors import LivedetError
from livedet.io.frames import Frame
from livedet.io.pictures import write_picture
from livedet.model.sizes import Sizes
from livedet.training.augmentation import move, placement, warp
from livedet.training.settings import Settings
from livedet.training.trainer import Trained, fit

KEPT = 48  # between this many frames and twice as many are kept, however long the lesson
LONGEST = 640  # pixels
FEWEST = 5
MOST_LEAVES = 700
# how much larger or smaller than it was shown the object may later be
NEARER = 3.0
FURTHER = 2.2


class Demonstration:
    """An even sample of the frames where the object was found."""

    def __init__(self) -> None:
        self.frames: list[tuple[Frame, Boxes]] = []
        self.found = 0
        self._stride = 1

    def add(self, picture: Frame, box: Boxes) -> None:
        if self.found % self._stride == 0:
            scale = min(max(LONGEST / max(picture.shape), 64 / float(geometry.sizes(box))), 1)
            small = cv2.resize(picture, None, None, scale, scale, cv2.INTER_AREA)
            self.frames.append((small, geometry.clipped(box * scale, *small.shape[1::-1])))
        if len(self.frames) == 2 * KEPT:
            self.frames = self.frames[::2]
            self._stride = 2 * self._stride
        self.found += 1

    def train(self, label: str, settings: Settings) -> Trained:
        if self.found < FEWEST:
            raise LivedetError(
                f"the object was followed in only {self.found} frames; "
                "move it more slowly, in better light"
            )
        rng = np.random.default_rng(settings.seed)
        dataset = Dataset()
        shares = [
            float(geometry.sizes(box)) / math.sqrt(math.prod(p.shape[:2])) for p, box in self.frames
        ]
        with tempfile.TemporaryDirectory() as folder:
            for picture, box in self.frames:
                mask = outline(picture, box)
                whole = Instance(box, cut_mask(mask, box), label)
                for scene, instance in (
                    (picture, whole),
                    *(_elsewhere(picture, mask, whole, rng) for _ in range(2)),
                ):
                    path = Path(folder, f"{len(dataset.records):04}.jpg")
                    write_picture(scene, path)
                    dataset.records.append(Record(path, path.name, scene.shape[1::-1], (instance,)))
            trained = fit(
                dataset,
                settings,
                Sizes(min(shares) / FURTHER, max(shares) * NEARER, 24),
                familiar=True,
            )
        modes = trained.model.modes.with_origin([""] * len(trained.model.modes))
        return replace(trained, model=replace(trained.model, modes=modes))


def outline(picture: Frame, box: Boxes) -> Any:
    """The object's mask by GrabCut; where that keeps too little, the ellipse in its box."""
    side = 96
    height, width = picture.shape[:2]
    matrix = placement(
        geometry.centres(box), np.array([side / 2] * 2), side / 1.5 / geometry.sizes(box), 0
    )
    x0, y0, x1, y1 = np.rint(move(box.reshape(2, 2), matrix)).astype(int).ravel().tolist()
    marks = np.zeros((side, side), np.uint8)
    models = np.zeros((2, 1, 65))
    cv2.setRNGSeed(0)
    small = warp(picture, matrix, (side, side), cv2.BORDER_REPLICATE)
    cv2.grabCut(
        small,
        marks,
        (x0, y0, max(x1 - x0, 3), max(y1 - y0, 3)),
        models[0],
        models[1],
        2,
        cv2.GC_INIT_WITH_RECT,
    )
    marks &= 1
    if marks.sum() < 0.25 * (x1 - x0) * (y1 - y0):
        cv2.ellipse(marks, ((side / 2, side / 2), (x1 - x0, y1 - y0), 0), 1, -1)
    return warp(255 * marks, np.asarray(cv2.invertAffineTransform(matrix)), (width, height))


def clutter(size: tuple[int, int], rng: np.random.Generator, colours: Any = ()) -> Frame:
    """Dead leaves: overlapping shapes of all sizes, which have the edges of real rooms.

    Some take one of `colours`, so that an object's colours alone do not give it away.
    """
    picture = np.full((*size[::-1], 3), rng.uniform(20, 235), np.uint8)
    vivid = rng.uniform(5, 50)
    tilt = rng.choice([0, 90])
    for reach in np.sort(max(size) * 0.025 / rng.uniform(0.04, 1, rng.integers(5, MOST_LEAVES)))[
        ::-1
    ]:
        shape = (
            tuple(rng.random(2) * size),
            tuple(reach * np.exp(rng.normal(0, 0.9, 2))),
            tilt * rng.random(),
        )
        colour = (rng.uniform(10, 245) + rng.normal(0, vivid, 3)).tolist()
        if len(colours) and rng.random() < 0.3:
            colour = (colours[rng.integers(len(colours))] * rng.uniform(0.7, 1.2)).tolist()
        if rng.random() < 0.3:
            cv2.ellipse(picture, shape, colour, -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(shape).astype(np.int32), colour, cv2.LINE_AA)
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 2))


def _elsewhere(
    picture: Frame, mask: Any, instance: Instance, rng: np.random.Generator
) -> tuple[Frame, Instance]:
    """The object on clutter, so that its own room is no part of what is learnt."""
    weight = cv2.blur(mask, (3, 3)) / np.float32(255)
    room = clutter(picture.shape[1::-1], rng, picture[mask > 127][::16])
    return cv2.blendLinear(picture, room, weight, 1 - weight), instance
