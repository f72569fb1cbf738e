"""Choosing the window, the sizes to scan and the amount of training from the labelled boxes."""

import math
from collections.abc import Sequence

import numpy as np

from livedet.boxes import Boxes, extents, sizes
from livedet.datasets.records import Record
from livedet.features.colour import NO_COLOUR, opponent_palette
from livedet.features.hog import CELL
from livedet.model.bank import USUAL_VOTE_OVERLAP, Window
from livedet.model.sizes import Sizes
from livedet.training.settings import Settings
from livedet.training.svm.plan import Plan

CELL_RANGE = (64, 100)  # cells that an object of the usual shape covers
LONGEST = 15.0  # the window's sides differ by no more than this ratio
CROP_SHARES = (0.06, 1.5)  # of a frame, for crops say nothing of their scenes
FEWEST_EXAMPLES = 1500  # augmented ones, however few the objects;
COPIES = 3  # so many more for each object,
MOST_EXAMPLES = 40_000  # up to this
COST = 0.6  # the SVM's C
CROWDED = 0.9  # the quantile of the objects a picture that a model should be ready for
LONE_VOTE_OVERLAP = 0.2


def _boxes(records: list[Record]) -> Boxes:
    return np.array([one.box for record in records for one in record.objects])


def crowd_of(records: list[Record]) -> float:
    """The objects in one of the fuller pictures."""
    counts = [len(record.objects) for record in records if record.objects]
    return float(np.quantile(counts, CROWDED))


def choose_vote_overlap(records: list[Record]) -> float:
    """Windows further off may vote for an object that has no neighbours. Crops do not tell."""
    lone = crowd_of(records) <= 1 and not any(record.crop for record in records)
    return LONE_VOTE_OVERLAP if lone else USUAL_VOTE_OVERLAP


def choose_window(records: list[Record]) -> Window:
    """The median shape, with as many cells as the median object has pixels for.

    Crops get no border, for what lies round them is unknown.
    """
    width, height = extents(_boxes(records)).T
    aspect = np.clip(np.median(width / height), 1 / LONGEST, LONGEST)
    cells = np.clip(np.median(width * height) / (1.3 * CELL) ** 2, *CELL_RANGE)
    rows = round(math.sqrt(cells / aspect))
    columns = round(math.sqrt(cells * aspect))
    border = 0 if any(record.crop for record in records) else 1
    return Window(rows + 2 * border, columns + 2 * border, border)


def choose_sizes(records: list[Record], window: Window) -> Sizes:
    """A little beyond the sizes that were labelled."""
    pixels = sizes(window.around(_boxes(records))) * window.span / max(window.shape)
    window_pixels = window.span * CELL
    smallest = np.clip(0.8 * np.quantile(pixels, 0.03), 0.4 * window.span * CELL, window_pixels)
    if any(record.crop for record in records):
        return Sizes(*CROP_SHARES, float(smallest))
    scales = [math.sqrt(math.prod(record.size)) for record in records for _ in record.objects]
    shares = pixels / scales
    return Sizes(
        smallest_share=0.65 * float(np.quantile(shares, 0.02)),
        largest_share=1.6 * float(shares.max()),
        smallest_pixels=float(smallest),
    )


def make_plan(
    records: list[Record],
    pose: Sequence[tuple[str, bool]],
    settings: Settings,
    object_sizes: Sizes | None,
) -> Plan:
    window = choose_window(records)
    objects = sum(len(record.objects) for record in records)
    pictures = sum(bool(record.instances) or not records[0].crop for record in records)
    examples = min(FEWEST_EXAMPLES + COPIES * objects, MOST_EXAMPLES) * settings.effort
    scenes = min(examples * pictures / objects, MOST_EXAMPLES * settings.effort)
    return Plan(
        window=window,
        palette=NO_COLOUR if settings.colour is False else opponent_palette(),
        sizes=object_sizes or choose_sizes(records, window),
        pose=pose,
        cost=settings.cost or COST,
        example_scenes=int(scenes) + 1,
        mined_scenes=int(min(80 + len(records) / 3, 2000) * settings.effort) + 1,
        mistakes=40,
        rounds=6,
        mining_modes=128,
        context=3 * window.border,
        vote_overlap=choose_vote_overlap(records),
    )
