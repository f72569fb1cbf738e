"""Learning categories from one folder each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livedet.boosting.ensemble import probabilities
from livedet.boosting.estimator import KernelBoostClassifier
from livedet.categories.descriptors import DESCRIPTORS
from livedet.categories.index import LONGEST, Categories
from livedet.datasets.crops import BACKGROUND
from livedet.datasets.entries import Problems
from livedet.datasets.parallel import in_parallel
from livedet.datasets.splits import split_named, split_of
from livedet.errors import LivedetError
from livedet.io.files import walk
from livedet.io.frames import Frame
from livedet.io.pictures import is_picture, read_picture

# pictures of one category
FEWEST = 4
MOST = 5000
MOST_CATEGORIES = 100


@dataclass(frozen=True)
class Learnt:
    categories: Categories
    paths: list[Path]
    rows: NDArray[np.float32]  # the descriptor of each picture
    classes: NDArray[np.intp]
    held_out: NDArray[np.float64]  # (pictures, categories) probabilities; NaN if there were too few

    def summary(self) -> list[str]:
        if np.isnan(self.held_out).any():
            return ["there are too few pictures to hold any out, so the accuracy is unknown"]
        right = self.held_out.argmax(1) == self.classes
        shares = (
            f"{name} {right[self.classes == c].mean():.0%}"
            for c, name in enumerate(self.categories.names)
        )
        return [f"held-out accuracy: {', '.join(shares)}"]


def both_ways(picture: Frame, descriptor: str) -> NDArray[np.float32]:
    """The descriptors of a picture and of its mirror image."""
    return np.array(
        [
            DESCRIPTORS[descriptor](np.ascontiguousarray(side))
            for side in (picture, picture[:, ::-1])
        ]
    )


def fit_pictures(
    pairs: NDArray[np.float32], labels: Any, mirror: bool = True, **settings: Any
) -> KernelBoostClassifier:
    """`pairs` is (pictures, 2, features), as `both_ways` gives."""
    copies = 1 + mirror
    rows = pairs[:, :copies].reshape(-1, pairs.shape[2])
    groups = np.arange(len(pairs)).repeat(copies)
    return KernelBoostClassifier(class_weight="balanced", **settings).fit(
        rows, np.repeat(labels, copies), groups
    )


def _list_pictures(folder: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in filter(is_picture, walk(folder)):
        parts = path.parent.relative_to(folder).parts
        # "train" is a split only above other folders; by itself it is a vehicle
        parts = parts[1:] if len(parts) > 1 and split_named(parts[0]) in ("train", "val") else parts
        if parts and split_of(parts) != "test":
            found.setdefault(
                "background" if BACKGROUND.fullmatch(parts[0]) else parts[0], []
            ).append(path)
    if "background" not in found or not 2 <= len(found) <= MOST_CATEGORIES:
        raise LivedetError(
            f"{folder} needs a subfolder named background, "
            f"and one for each of up to {MOST_CATEGORIES - 1} categories"
        )
    for name, paths in found.items():
        if len(paths) > MOST:
            raise LivedetError(
                f"{folder / name} has over the limit of {MOST} pictures; fewer will do as well"
            )
    return found


def learn(
    folder: Path, descriptor: str, mirror: bool, problems: Problems, **settings: Any
) -> Learnt:
    listed = _list_pictures(folder)

    def read(item: tuple[str, Path]) -> Any:
        with problems.skipping(item[1]):
            return (*item, both_ways(read_picture(item[1], LONGEST), descriptor))

    items = [(name, path) for name, paths in listed.items() for path in paths]
    found = list(filter(None, in_parallel(read, items, "reading pictures")))
    for name in listed:
        if sum(label == name for label, _, _ in found) < FEWEST:
            raise LivedetError(f"{folder / name} needs at least {FEWEST} readable pictures")
    labels, paths, pairs = zip(*found, strict=True)
    stacked = np.array(pairs)
    classifier = fit_pictures(stacked, labels, mirror, random_state=0, **settings)
    categories = Categories(classifier.classes_, descriptor, classifier.ensemble_)
    odds = classifier.held_out_log_odds_
    with np.errstate(invalid="ignore"):
        held_out = probabilities(odds[:: 1 + mirror])
    return Learnt(
        categories, list(paths), stacked[:, 0], np.searchsorted(categories.names, labels), held_out
    )
