"""Samples from a folder a label, of pictures or clips, or from any labelled data set."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from livedet.datasets.crops import Columns, places
from livedet.datasets.entries import Problems, clean_label
from livedet.datasets.reading import read_dataset
from livedet.datasets.records import Record
from livedet.errors import LivedetError
from livedet.io.files import walk
from livedet.io.pictures import is_picture, is_still
from livedet.io.video.opening import is_video, open_source
from livedet.training.shapes.examples import Describer, Sample

MOST_PICTURES = 400  # of one label; more are sampled evenly
MOST_FRAMES = 40  # of one clip,
FRAME_STEP = 0.1  # which lie at least so many seconds apart
MOST_LABELS = 500
LONGEST_SIDE = 1280  # to which a picture is shrunk


def _thinned[Item](by_label: dict[str, list[Item]], most: int) -> list[Item]:
    kept = []
    for items in by_label.values():
        rows = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
        kept += [items[row] for row in rows]
    return kept


def _clips(folder: Path) -> dict[Path, str]:
    """Those to learn from, with their labels. Background has the label ""."""
    clips = {}
    files = [path for path in walk(folder) if is_video(path) or is_picture(path)]
    for path, (label, split) in places(folder, files).items():
        if is_video(path) and not is_still(path) and split != "test":
            if label == "":
                raise LivedetError(f"{path} has no label; put it in a folder that is named for one")
            clips[path] = clean_label(label or "")
    return clips


def _records(data: Path, columns: Columns, problems: Problems, clips: bool) -> list[Record]:
    if clips and not any(is_picture(path) and not is_video(path) for path in walk(data)):
        return []
    dataset = read_dataset([data], columns=columns)
    problems += dataset.problems
    records = []
    for record in dataset.records:
        if any(not one.label for one in record.objects):
            problems.append(f"{record.path}: it has no label")
        elif record.split != "test" and not (clips and is_video(record.path)):
            records.append(record)
    return records


def _from_record(record: Record, describer: Describer) -> list[Sample]:
    scene = record.load(LONGEST_SIDE)
    name = str(record.path)
    if not scene.objects:  # whatever is found in background is to get no label
        examples = [] if scene.instances else describer.whole(scene.picture)
        return [Sample("", name, record.source, [example]) for example in examples]
    found = [describer.whole(scene.picture)] if record.crop else None
    pairs = zip(scene.objects, found or describer.boxed(scene.picture, scene.boxes()), strict=True)
    return [Sample(one.label, name, record.source, candidates) for one, candidates in pairs]


def _from_clip(path: Path, label: str, describer: Describer, problems: Problems) -> list[Sample]:
    """Frames without an object are no fault of a clip's, unless they all are."""
    samples: list[Sample] = []
    with open_source(path) as source:
        step = max((source.duration or 0) / MOST_FRAMES, FRAME_STEP)
        due = -math.inf
        for shot in source:
            if shot.time >= due and len(samples) < MOST_FRAMES:
                due = shot.time + 0.99 * step
                if candidates := describer.whole(shot.picture):
                    samples.append(
                        Sample(label, f"{path} at {shot.time:.1f} s", str(path), candidates)
                    )
        problems += [f"part of {path}: {loss}" for loss in source.losses]
    return samples or [Sample(label, str(path), str(path), [])] * bool(label)


def read_samples(
    data: Sequence[Path], columns: Columns, describer: Describer, problems: Problems, progress: bool
) -> Iterator[Sample]:
    """A split named test is left out."""
    records = defaultdict(list)
    clips = defaultdict(list)
    for given in data:
        labelled = _clips(given) if given.is_dir() else {}
        for path, label in labelled.items():
            clips[label].append((path, label))
        for record in _records(given, columns, problems, bool(labelled)):
            records[record.objects[0].label if record.objects else ""].append(record)
    if len(records.keys() | clips.keys()) > MOST_LABELS:
        raise LivedetError(f"there are over {MOST_LABELS} labels")
    hidden = None if progress else True
    for record in tqdm(_thinned(records, MOST_PICTURES), "pictures", leave=False, disable=hidden):
        with problems.skipping(record.path):
            yield from _from_record(record, describer)
    for path, label in tqdm(_thinned(clips, MOST_FRAMES), "clips", leave=False, disable=hidden):
        with problems.skipping(path):
            yield from _from_clip(path, label, describer, problems)
