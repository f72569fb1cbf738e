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
    """Pictures that must stay together: a source's, or one picture's augmented copies."""
    sources = defaultdict(list)
    copies = defaultdict(list)
    for record in records:
        sources[record.source].append(record)
        copies[str(PurePosixPath(record.name)).split(".rf.")[0]].append(record)
    if len(sources) >= 3:
        return sorted(sources.values(), key=len)
    families = list(copies.values())
    length = math.ceil(len(copies) / RUNS)
    runs = [families[first : first + length] for first in range(0, len(families), length)]
    step = round(1 / SHARE)
    order = sorted(range(len(runs)), key=lambda run: (run - step // 2) % step)
    return [[record for family in runs[run] for record in family] for run in order]


def _spare(records: list[Record]) -> list[Record]:
    held: list[Record] = []
    for group in _groups(records)[:-1] if len(records) >= FEWEST else ():
        if held and len(held) + len(group) / 2 > SHARE * len(records):
            break
        held += group
    return held[:: math.ceil(len(held) / MOST) or 1] if not any(r.source for r in held) else held


def hold_out(records: list[Record]) -> tuple[list[Record], list[Record]]:
    """The pictures to train on, and those to judge by: the validation split if there is one."""
    held = [record for record in records if record.split == "val"]
    if not any(r.objects for r in held) or not any(r.objects for r in records if r.split != "val"):
        by_label = defaultdict(list)  # crops come sorted by class, and each class must be learnt
        for record in filter(lambda record: record.objects, records):
            by_label[record.objects[0].label if record.crop else ""].append(record)
        held = [record for alike in by_label.values() for record in _spare(alike)]
        sources = {record.source for record in held} - {""}
        empty = [record for record in records if not record.objects]
        held += (
            [r for r in empty if r.source in sources] + _spare([r for r in empty if not r.source])
            if held
            else []
        )
    aside = set(held)
    return [record for record in records if record not in aside], held
