"""Choosing the window and the sizes to scan from the labelled boxes."""

import math

import numpy as np

from livedet import boxes as geometry
from livedet.datasets.records import Record
from livedet.features.hog import CELL
from livedet.model.bank import Window
from livedet.model.sizes import Sizes

# that an object of the usual shape covers
FEWEST_CELLS = 64
MOST_CELLS = 100
LONGEST = 5.0  # the window's sides differ by no more than this ratio
CROP_SHARES = (0.06, 1.5)  # crops say nothing of their scenes


def _boxes(records: list[Record]) -> geometry.Boxes:
    return np.array([one.box for record in records for one in record.objects])


def choose_window(records: list[Record]) -> Window:
    """The median shape, with as many cells as the median object has pixels for.

    Crops get no margin, for what lies round them is unknown.
    """
    extents = geometry.extents(_boxes(records))
    aspect = np.clip(np.median(extents[:, 0] / extents[:, 1]), 1 / LONGEST, LONGEST)
    cells = np.clip(np.median(extents.prod(1)) / (1.3 * CELL) ** 2, FEWEST_CELLS, MOST_CELLS)
    margin = int(not any(record.crop for record in records))
    rows = round(math.sqrt(cells / aspect))
    columns = round(math.sqrt(cells * aspect))
    return Window(rows + 2 * margin, columns + 2 * margin, margin)


def choose_sizes(records: list[Record], window: Window) -> Sizes:
    """A little beyond the sizes that were labelled."""
    pixels = geometry.sizes(window.around(_boxes(records))) * window.span / max(window.shape)
    smallest = float(
        np.clip(0.8 * np.quantile(pixels, 0.03), 0.4 * window.span * CELL, window.span * CELL)
    )
    if any(record.crop for record in records):
        return Sizes(*CROP_SHARES, smallest)
    shares = pixels / [math.sqrt(math.prod(r.size)) for r in records for _ in r.objects]
    return Sizes(0.65 * float(np.quantile(shares, 0.02)), 1.6 * float(shares.max()), smallest)
