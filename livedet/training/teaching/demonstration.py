"""From the frames in which an object was followed, to a model that knows it in other rooms too."""

import math
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from livedet.arrays import Bytes
from livedet.boxes import Boxes, clipped, sizes
from livedet.datasets.reading import Dataset
from livedet.datasets.records import Record
from livedet.datasets.scenes import Instance, cut_mask
from livedet.io.frames import Frame
from livedet.io.pictures import write_picture
from livedet.model.sizes import Sizes
from livedet.synthetic.clutter import clutter
from livedet.training.settings import Settings
from livedet.training.teaching.segmentation import outline
from livedet.training.trainer import Trained, fit

KEPT_FRAMES = 48  # however long the demonstration, at most twice as many are kept
LONGEST = 640  # pixels; a frame is shrunk to this, to save memory and time
KEPT_OBJECT_SIZE = 64  # pixels; a frame is not shrunk so far that its object is smaller
CLUTTERED_COPIES = 2  # of each frame

NEARER = 3.0  # how much larger than it was shown the object may later be
FURTHER = 2.2  # and how much smaller
SMALLEST_PIXELS = 24  # of an object that the model looks for, in a frame of any size


class Demonstration:
    """An even sample of the frames where the object was found."""

    def __init__(self) -> None:
        self.frames: list[tuple[Frame, Boxes]] = []
        self.seen = 0  # frames,
        self.found = 0  # and those with the object, whether kept or not
        self.first_lost: float | None = None  # seconds into the source
        self._stride = 1

    def add(self, picture: Frame, box: Boxes) -> None:
        if self.found % self._stride == 0:
            self.frames.append(_shrunk(picture, box))
        if len(self.frames) == 2 * KEPT_FRAMES:
            self.frames = self.frames[::2]
            self._stride *= 2
        self.found += 1
        self.seen += 1

    def miss(self, time: float) -> None:
        if self.first_lost is None:
            self.first_lost = time
        self.seen += 1

    def train(self, label: str, settings: Settings) -> Trained:
        rng = np.random.default_rng(settings.seed)
        with tempfile.TemporaryDirectory() as folder:
            dataset = self._write_dataset(Path(folder), label, rng)
            trained = fit(dataset, settings, self._object_sizes(), familiar=True)
        # The pictures are gone, so no mode may name one as its origin.
        modes = trained.model.modes
        model = replace(trained.model, modes=modes.with_origin([""] * len(modes)))
        return replace(trained, model=model)

    def _write_dataset(self, folder: Path, label: str, rng: np.random.Generator) -> Dataset:
        """Each frame as it was, and with its object on clutter."""
        dataset = Dataset()
        for frame, box in self.frames:
            height, width = frame.shape[:2]
            mask = outline(frame, box)
            instance = Instance(box, cut_mask(mask, box), label)
            copies = [_on_clutter(frame, mask, rng) for _ in range(CLUTTERED_COPIES)]
            for picture in (frame, *copies):
                path = folder / f"{len(dataset.records):04}.jpg"
                write_picture(picture, path)
                record = Record(path, path.name, size=(width, height), instances=(instance,))
                dataset.records.append(record)
        return dataset

    def _object_sizes(self) -> Sizes:
        shares = []
        for frame, box in self.frames:
            height, width = frame.shape[:2]
            shares.append(float(sizes(box)) / math.sqrt(width * height))
        return Sizes(
            smallest_share=min(shares) / FURTHER,
            largest_share=max(shares) * NEARER,
            smallest_pixels=SMALLEST_PIXELS,
        )


def _shrunk(picture: Frame, box: Boxes) -> tuple[Frame, Boxes]:
    wanted = max(LONGEST / max(picture.shape), KEPT_OBJECT_SIZE / float(sizes(box)))
    scale = min(wanted, 1)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    height, width = small.shape[:2]
    return small, clipped(box * scale, width, height)


def _on_clutter(picture: Frame, mask: Bytes, rng: np.random.Generator) -> Frame:
    """The object on clutter, so that its own room is no part of what is learnt."""
    height, width = picture.shape[:2]
    object_colours = picture[mask > 127][::16]
    background = clutter((width, height), rng, object_colours)
    opacity = cv2.blur(mask, (3, 3)) / np.float32(255)
    return cv2.blendLinear(picture, background, opacity, 1 - opacity)
