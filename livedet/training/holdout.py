"""Setting pictures aside, so that a model is judged on what it has not seen."""

import math
from collections import defaultdict
from pathlib import PurePosixPath

from livedet.datasets.records import Record

SHARE = 0.2
FEWEST = 10  # pictures with objects, below which none can be spared
MOST = 400  # pictures, beyond which holding out more tells little
RUNS = 20  # pictures of no known source are split in runs, as neighbours are often alike


def _groups(records: list[Record]) -> list[list[Record]]:
    """Pictures that must stay together, in the order in which to set them aside.

    A group is a source, or else a run of pictures with their augmented copies.
    """
    sources = defaultdict(list)
    copies = defaultdict(list)
    for record in records:
        sources[record.source].append(record)
        original = str(PurePosixPath(record.name)).split(".rf.")[0]  # as Roboflow names copies
        copies[original].append(record)
    if len(sources) >= 3:
        return sorted(sources.values(), key=len)
    families = list(copies.values())
    length = math.ceil(len(families) / RUNS)
    runs = [families[first : first + length] for first in range(0, len(families), length)]
    step = round(1 / SHARE)
    evenly = sorted(range(len(runs)), key=lambda run: (run - step // 2) % step)
    return [[record for family in runs[run] for record in family] for run in evenly]


def _spare(records: list[Record]) -> list[Record]:
    if len(records) < FEWEST:
        return []
    held: list[Record] = []
    for group in _groups(records)[:-1]:
        if held and len(held) + len(group) / 2 > SHARE * len(records):
            break
        held += group
    if len(held) > MOST and not any(record.source for record in held):
        return held[:: math.ceil(len(held) / MOST)]
    return held


def _choose_held(records: list[Record]) -> list[Record]:
    by_label = defaultdict(list)  # crops come sorted by class, and each class must be learnt
    for record in records:
        if record.objects:
            by_label[record.objects[0].label if record.crop else ""].append(record)
    held = [record for alike in by_label.values() for record in _spare(alike)]
    if not held:
        return []
    sources = {record.source for record in held} - {""}
    empty = [record for record in records if not record.objects]
    held += [record for record in empty if record.source in sources]
    return held + _spare([record for record in empty if not record.source])


def hold_out(records: list[Record]) -> tuple[list[Record], list[Record]]:
    """The pictures to train on, and those to judge by: the validation split if there is one."""
    splits_with_objects = {record.split for record in records if record.objects}
    if splits_with_objects > {"val"}:
        held = [record for record in records if record.split == "val"]
    else:
        held = _choose_held(records)
    aside = set(held)
    return [record for record in records if record not in aside], held
