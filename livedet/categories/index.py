"""Classifying pictures and sampled video frames with a trained set of categories."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from livedet.arrays import Floats
from livedet.boosting.ensemble import probabilities
from livedet.categories.descriptors import BUILT_IN, network_descriptor
from livedet.datasets.entries import Problems
from livedet.errors import LivedetError
from livedet.io.files import folded, walk
from livedet.io.frames import Frame
from livedet.io.pictures import is_picture, is_still, read_picture
from livedet.io.video.opening import is_video, open_source
from livedet.model.index import CategoryIndex

LONGEST = 512  # pictures are shrunk to this as they are read
BATCH = 64
SLACK = 1e-3  # seconds, for timestamps that were rounded


class Sample(NamedTuple):
    path: Path
    time: float | None  # seconds into a video
    picture: Frame


class Categories(CategoryIndex):
    """An index, put to use."""

    def number_of(self, name: str) -> int:
        names: list[str] = self.names.tolist()
        if name in names:
            return names.index(name)
        alike = [known for known in names if folded(known) == folded(name)]
        if len(alike) != 1:
            raise LivedetError(f"there is no category {name!r}; there are {', '.join(names)}")
        return names.index(alike[0])

    def classify(self, samples: Iterable[Sample]) -> Iterator[tuple[Sample, Floats]]:
        """Each sample, and the probability of each category."""
        descriptor = network_descriptor(self.network) if self.network else BUILT_IN[self.descriptor]
        samples = iter(samples)
        while batch := list(itertools.islice(samples, BATCH)):
            rows = np.array([descriptor.describe(sample.picture) for sample in batch])
            yield from zip(batch, probabilities(self.ensemble.log_odds(rows)), strict=True)


def _sample_video(path: Path, every: float, problems: Problems) -> Iterator[Sample]:
    with open_source(path) as source:
        due = 0.0
        for shot in source:
            time = shot.time + SLACK
            if time >= due:
                due = (int(time / every) + 1) * every if every else 0
                scale = min(LONGEST / max(shot.picture.shape), 1)
                small = cv2.resize(shot.picture, None, None, scale, scale, cv2.INTER_AREA)
                yield Sample(path, shot.time, small)
        problems += [f"part of {path}: {loss}" for loss in source.losses]


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for given in paths:
        if given.is_dir():
            yield from (path for path in walk(given) if is_picture(path) or is_video(path))
        else:
            yield given


def sample(paths: Sequence[Path], every: float, problems: Problems) -> Iterator[Sample]:
    """Pictures, and a video's frames `every` so many seconds, from files and folders."""
    for path in _files(paths):
        with problems.skipping(path):
            if is_still(path):
                yield Sample(path, None, read_picture(path, LONGEST))
            else:
                yield from _sample_video(path, every, problems)
