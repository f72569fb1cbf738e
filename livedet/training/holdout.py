"""Setting pictures aside, so that a model is judged on what it has not seen."""

import math
from collections import Counter, defaultdict
from pathlib import PurePosixPath

from livedet.datasets.records import Record

SHARE = 0.2
FEWEST = 10  # pictures with objects, below which none can be spared
FEWEST_A_LABEL = 4  # and the same for one label among others
FEWEST_SOURCES = 3
RUNS = 20  # pictures of no known source are split in runs, as neighbours are often alike


def _labels(record: Record) -> set[str]:
    return {one.label for one in record.objects}


def _pictures_by_label(records: list[Record]) -> Counter[str]:
    return Counter(label for record in records for label in _labels(record))


def _has_sources(records: list[Record]) -> bool:
    return len({record.source for record in records}) >= FEWEST_SOURCES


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
    if _has_sources(records):
        return sorted(sources.values(), key=len)
    families = list(copies.values())
    length = math.ceil(len(families) / RUNS)
    runs = [families[first : first + length] for first in range(0, len(families), length)]
    step = round(1 / SHARE)
    evenly = sorted(range(len(runs)), key=lambda run: (run - step // 2) % step)
    return [[record for family in runs[run] for record in family] for run in evenly]


def _spare(records: list[Record], fewest: int, spared: Counter[str]) -> list[Record]:
    """Whole groups. `spared` has how many pictures each label can still lose, and is updated."""
    if len(records) < fewest:
        return []
    held: list[Record] = []
    for group in _groups(records)[:-1]:
        if held and len(held) + len(group) / 2 > SHARE * len(records):
            break
        lost = _pictures_by_label(group)
        if lost <= spared:
            spared -= lost
            held += group
    return held


def _by_rarest_label(records: list[Record]) -> list[list[Record]]:
    """Pictures often come sorted by label, and each label should be judged."""
    counts = _pictures_by_label(records)
    alike = defaultdict(list)
    for record in records:
        alike[min(sorted(_labels(record)), key=counts.__getitem__)].append(record)
    return list(alike.values())


def _choose_held(records: list[Record]) -> list[Record]:
    """Each label keeps at least half of its pictures for training."""
    labelled = [record for record in records if record.objects]
    if len(labelled) < FEWEST:
        return []
    spared = Counter({label: count // 2 for label, count in _pictures_by_label(labelled).items()})
    strata = [labelled] if _has_sources(labelled) else _by_rarest_label(labelled)
    held = [record for alike in strata for record in _spare(alike, FEWEST_A_LABEL, spared)]
    if not held:
        return []
    sources = {record.source for record in held} - {""}
    empty = [record for record in records if not record.objects]
    held += [record for record in empty if record.source in sources]
    return held + _spare([record for record in empty if not record.source], FEWEST, spared)


def hold_out(records: list[Record]) -> tuple[list[Record], list[Record]]:
    """The pictures to train on, and those to judge by: the validation split if there is one."""
    splits_with_objects = {record.split for record in records if record.objects}
    if splits_with_objects > {"val"}:
        held = [record for record in records if record.split == "val"]
    else:
        held = _choose_held(records)
    aside = set(held)
    return [record for record in records if record not in aside], held
