"""Ranking pictures and video frames by one category, and a contact sheet of the best."""

import heapq
from collections.abc import Iterable

import numpy as np

from livedet.categories.index import Categories, Sample
from livedet.drawing.annotate import caption
from livedet.io.frames import Frame
from livedet.io.video.converter import fit

THUMBNAIL = (280, 210)
COLUMNS = 5


def search(
    categories: Categories, name: str, samples: Iterable[Sample], count: int
) -> list[tuple[float, Sample]]:
    """The likeliest samples, best first, each with its probability and only a thumbnail."""
    number = categories.number_of(name)
    scored = (
        (float(chances[number]), sample._replace(picture=fit(sample.picture, THUMBNAIL)))
        for sample, chances in categories.classify(samples)
    )
    return heapq.nlargest(count, scored, key=lambda pair: pair[0])


def contact_sheet(ranked: list[tuple[float, Sample]]) -> Frame:
    tiles = []
    for rank, (chance, sample) in enumerate(ranked, 1):
        when = "" if sample.time is None else f" at {sample.time:.1f} s"
        tile = caption(sample.picture.copy(), f"{rank}. {chance:.0%}{when}")
        tiles.append(np.pad(caption(tile, sample.path.name, bottom=True), ((2, 2), (2, 2), (0, 0))))
    columns = min(COLUMNS, len(tiles))
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack(
        [np.hstack(tiles[first : first + columns]) for first in range(0, len(tiles), columns)]
    )
