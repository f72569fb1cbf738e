"""A trained set of categories, its file, and its use on pictures and sampled video frames."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet.boosting.ensemble import Ensemble, probabilities
from livedet.categories.descriptors import DESCRIPTORS, LENGTHS
from livedet.datasets.entries import Problems
from livedet.errors import LivedetError, require
from livedet.io.files import PathLike, folded, walk
from livedet.io.frames import Frame
from livedet.io.pictures import is_picture, is_still, read_picture
from livedet.io.video.opening import is_video, open_source
from livedet.model import archive

LONGEST = 512  # pictures are shrunk to this as they are read
BATCH = 64


class Sample(NamedTuple):
    path: Path
    time: float | None  # seconds into a video
    picture: Frame


@dataclass(frozen=True)
class Categories:
    names: NDArray[np.str_]
    descriptor: str
    ensemble: Ensemble

    def __post_init__(self) -> None:
        require(LENGTHS.get(self.descriptor) == len(self.ensemble.mean), "its features are unknown")
        require(
            self.names.shape == (max(len(self.ensemble.votes), 2),),
            "its names do not fit its learners",
        )

    def save(self, path: PathLike) -> None:
        archive.save(self, "index", path)

    @classmethod
    def load(cls, path: PathLike) -> "Categories":
        return archive.load(cls, "index", path)

    def number_of(self, name: str) -> int:
        names = self.names.tolist()
        alike = (
            [name] if name in names else [known for known in names if folded(known) == folded(name)]
        )
        if len(alike) != 1:
            raise LivedetError(f"there is no category {name!r}; there are {', '.join(names)}")
        return int(names.index(alike[0]))

    def classify(self, samples: Iterable[Sample]) -> Iterator[tuple[Sample, NDArray[np.float64]]]:
        """Each sample, and the probability of each category."""
        samples = iter(samples)
        while batch := list(itertools.islice(samples, BATCH)):
            rows = np.array([DESCRIPTORS[self.descriptor](sample.picture) for sample in batch])
            yield from zip(batch, probabilities(self.ensemble.log_odds(rows)), strict=True)


def _sample_video(path: Path, every: float, problems: Problems) -> Iterator[Sample]:
    with open_source(path) as source:
        due = 0.0
        for shot in source:
            if shot.time >= due - 1e-3:
                due = (int((shot.time + 1e-3) / every) + 1) * every if every else 0
                scale = min(LONGEST / max(shot.picture.shape), 1)
                yield Sample(
                    path,
                    shot.time,
                    cv2.resize(shot.picture, None, None, scale, scale, cv2.INTER_AREA),
                )
        problems += [f"part of {path}: {loss}" for loss in source.losses]


def sample(paths: Sequence[Path], every: float, problems: Problems) -> Iterator[Sample]:
    """Pictures, and a video's frames `every` so many seconds, from files and folders."""
    for given in paths:
        for path in (
            (p for p in walk(given) if is_picture(p) or is_video(p)) if given.is_dir() else [given]
        ):
            with problems.skipping(path):
                if is_still(path):
                    yield Sample(path, None, read_picture(path, LONGEST))
                else:
                    yield from _sample_video(path, every, problems)
