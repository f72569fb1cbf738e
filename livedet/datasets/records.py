"""A labelled picture on disk, whose pixels are read only when they are needed."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from livedet.datasets.labelme import embedded_picture
from livedet.datasets.scenes import Instance, Scene
from livedet.io.frames import Frame
from livedet.io.pictures import read_picture


@dataclass(frozen=True, eq=False)
class Record:
    path: Path
    name: str  # relative to its data set
    size: tuple[int, int]  # width and height, upright
    instances: tuple[Instance, ...] = ()
    source: str = ""  # pictures of one source are too alike to test one on another
    split: str = ""
    crop: bool = False  # the picture is one object
    complete: bool = True  # every object in it could be read, so the rest is background

    @property
    def objects(self) -> list[Instance]:
        return [instance for instance in self.instances if not instance.ignored]

    def load(self, longest: int | None = None) -> Scene:
        """With `longest`, a larger picture and its boxes are shrunk to that many pixels a side."""
        picture = open_picture(self.path, longest)
        height, width = picture.shape[:2]
        scale = np.tile(np.divide((width, height), self.size), 2)
        instances = [replace(one, box=one.box * scale) for one in self.instances]
        if not self.complete:
            instances.append(Instance(np.array([0, 0, width, height], float), ignored=True))
        return Scene(picture, instances, self.name)


def open_picture(path: Path, longest: int | None) -> Frame:
    """A picture file, or the picture inside a LabelMe file."""
    return read_picture(path, longest, embedded_contents(path))


def embedded_contents(path: Path) -> BinaryIO | None:
    """The encoded picture inside a LabelMe file, or None for a picture file."""
    return embedded_picture(path) if path.suffix.lower() == ".json" else None
