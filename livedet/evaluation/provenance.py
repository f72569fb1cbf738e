"""Recognising a model's training pictures, by the names and boxes that it keeps of its medoids."""

import os
from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np

from livedet.boxes import Boxes
from livedet.datasets.records import Record
from livedet.io.files import folded
from livedet.model.modes import Modes

SAME_BOX = 0.004  # of the picture's side; formats round a box differently
NEVER_LEARNT = ("val", "test")


def trained_on(modes: Modes, folder: Path, records: list[Record]) -> list[Record]:
    """The records that hold a medoid of a model which lies in `folder`.

    Only some training pictures hold one, so these are a lower bound.
    """
    by_name = defaultdict(list)
    for origin, box in zip(modes.origin.tolist(), modes.origin_boxes, strict=True):
        unmirrored = np.sort(box.reshape(2, 2), axis=0).ravel()
        by_name[folded(PurePosixPath(origin).name)].append((origin, unmirrored))
    return [
        record
        for record in records
        if any(_holds(record, folder, *medoid) for medoid in by_name[folded(record.path.name)])
    ]


def _holds(record: Record, folder: Path, origin: str, box: Boxes) -> bool:
    """Of a record whose file has the medoid's name. It may have been moved or copied since."""
    if not record.crop:
        return any(np.allclose(one.origin, box, atol=SAME_BOX) for one in record.objects)
    # A crop's box is its whole picture, so only its folders tell it from a namesake.
    if os.path.realpath(folder / origin) == os.path.realpath(record.path):
        return True
    parts = tuple(part for part in PurePosixPath(origin).parts if part != "..")
    return record.split not in NEVER_LEARNT and record.path.parts[-len(parts) :] == parts
