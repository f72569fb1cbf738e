"""Pascal VOC's segmentation pictures, as LabelMe's `labelme2voc.py` and CVAT write them."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from livedet.arrays import Flags, Integers
from livedet.datasets.entries import (
    IGNORE_LABEL,
    Bitmap,
    Entry,
    Problems,
    Shape,
    UnusableError,
)
from livedet.datasets.folders import Listings
from livedet.datasets.scenes import cut_mask
from livedet.errors import LivedetError
from livedet.io.pictures import read_header
from livedet.io.tables import read_lines

CLASS_FOLDER = re.compile(r"SegmentationClass(PNG)?", re.IGNORECASE)
VOID = 255  # the index of what is to be ignored
TOUCHING = np.ones((3, 3))  # pixels that share a corner are one object


class Legend(NamedTuple):
    names: dict[int, str]  # by a pixel's value; "" is background
    by_colour: bool  # the value is 0xRRGGBB, and not an index

    def lack_of(self, value: int) -> str:
        if not self.by_colour:
            return f"class_names.txt has no name for its value {value}"
        colour = ",".join(map(str, value.to_bytes(3)))
        return f"labelmap.txt has no line such as NAME:{colour}:: for one of its colours"


def _legend(folder: Path, listings: Listings) -> Legend | None:
    """From LabelMe's `class_names.txt`, or from CVAT's `labelmap.txt`."""
    if file := listings.find(folder, ["class_names.txt"]):
        names = dict(enumerate(line for _, line in read_lines(file)))
        return Legend({VOID: IGNORE_LABEL} | names | {0: ""}, by_colour=False)
    if file := listings.find(folder, ["labelmap.txt"]):
        names = {0: ""}
        for _, line in read_lines(file):
            if found := re.match(r"([^#].*?):\s*(\d+),\s*(\d+),\s*(\d+)\s*(:|$)", line):
                red, green, blue = map(int, found.groups()[1:4])
                names[red << 16 | green << 8 | blue] = "" if found[1] == "background" else found[1]
        return Legend(names, by_colour=True)
    return None


def _values(file: Path, by_colour: bool) -> Integers:
    """(height, width) indices or colours."""
    read_header(file)  # which refuses what is no picture, or too large
    with Image.open(file) as picture:
        if not by_colour and len(picture.getbands()) == 1:
            return np.asarray(picture, np.int32)
        rgb = np.asarray(picture.convert("RGB"), np.int32)
    return rgb[..., 0] << 16 | rgb[..., 1] << 8 | rgb[..., 2]


def _objects(region: Flags, instances: Integers | None, label: str) -> list[Shape]:
    """Without a picture of the instances, each connected part of a class's region is one."""
    if instances is None:
        numbered, _ = ndimage.label(region, TOUCHING)
    else:
        numbered = np.zeros(region.shape, np.int32)
        numbered[region] = np.unique_inverse(instances[region]).inverse_indices + 1
    shapes = []
    for place, (rows, columns) in enumerate(ndimage.find_objects(numbered), 1):
        box = np.array([columns.start, rows.start, columns.stop, rows.stop], float)
        inside = (numbered[rows, columns] == place) * np.uint8(255)
        mask = cut_mask(inside, box - box[[0, 1, 0, 1]])
        shapes.append(Shape(box, label, bitmaps=[Bitmap(box, mask)]))
    return shapes


def _entry(file: Path, instance_file: Path | None, legend: Legend) -> Entry:
    classes = _values(file, legend.by_colour)
    instances = _values(instance_file, by_colour=False) if instance_file else None
    if instances is not None and instances.shape != classes.shape:
        raise UnusableError(f"its size is not that of {instance_file}")
    shapes = []
    for value in np.unique(classes).tolist():
        if value not in legend.names:
            raise UnusableError(legend.lack_of(value))
        if label := legend.names[value]:
            shapes += _objects(
                classes == value, None if label == IGNORE_LABEL else instances, label
            )
    height, width = classes.shape
    return Entry(file.stem, file, shapes, size=(width, height), sidecar=True)


def read(files: list[Path], boxed: set[str], problems: Problems) -> list[Entry]:
    """The entries of the masks among `files`, but for the stems that are `boxed` already."""
    listings = Listings()
    legends: dict[Path, Legend | None] = {}
    entries = []
    for file in files:
        folder = next((one for one in file.parents if CLASS_FOLDER.fullmatch(one.name)), None)
        if folder is None or file.suffix.lower() != ".png" or file.stem in boxed:
            continue
        if folder not in legends:
            legends[folder] = _legend(folder.parent, listings)
        legend = legends[folder]
        twin = folder.name.lower().replace("class", "object")
        inner = file.relative_to(folder)
        instance_file = listings.find(folder.parent, [twin, *inner.parts])
        entry = Entry(file.stem, file, sidecar=True, complete=False)
        with problems.skipping(file):
            if legend is None:
                raise LivedetError(f"{folder}: it has no class_names.txt or labelmap.txt beside it")
            entry = _entry(file, instance_file, legend)
        entries.append(entry)
    return entries
