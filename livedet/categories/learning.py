"""Learning categories from one folder each: the paper's sections 3.2 and 4, from files."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from livedet.arrays import Floats, Indices
from livedet.boosting.ensemble import probabilities
from livedet.boosting.estimator import KernelBoostClassifier
from livedet.categories.descriptors import Descriptor
from livedet.categories.index import LONGEST, Categories
from livedet.datasets.crops import BACKGROUND
from livedet.datasets.entries import Problems
from livedet.datasets.parallel import in_parallel
from livedet.datasets.splits import split_named, split_of
from livedet.errors import LivedetError
from livedet.io.files import walk
from livedet.io.frames import Frame
from livedet.io.pictures import is_picture, read_picture

FEWEST_PICTURES = 4  # of one category: some to build its subspace, and some to boost on
MOST_PICTURES = 5000  # of one category, since every descriptor is held in memory
MOST_CATEGORIES = 100


class _Example(NamedTuple):
    category: str
    path: Path
    descriptors: Floats  # as `both_ways` gives


@dataclass(frozen=True)
class Learnt:
    """Trained categories, with the training pictures that a report shows."""

    categories: Categories
    paths: list[Path]
    rows: Floats  # the descriptor of each picture
    classes: Indices
    held_out: Floats  # (pictures, categories) probabilities; NaN if there were too few

    def summary(self) -> list[str]:
        if np.isnan(self.held_out).any():
            return ["there are too few pictures to hold any out, so the accuracy is unknown"]
        right = self.held_out.argmax(1) == self.classes
        accuracies = []
        for number, name in enumerate(self.categories.names):
            accuracy = right[self.classes == number].mean()
            accuracies.append(f"{name} {accuracy:.0%}")
        return [f"held-out accuracy: {', '.join(accuracies)}"]


def learn(
    folder: Path, descriptor: Descriptor, mirror: bool, problems: Problems, **settings: Any
) -> Learnt:
    """Train on the subfolders of `folder`. `settings` go to `KernelBoostClassifier`.

    The paper sets one category against the background (section 5); here there may be several.
    """
    examples = _read_examples(folder, descriptor, problems)
    labels = [example.category for example in examples]
    pairs = np.array([example.descriptors for example in examples])
    classifier = fit_pictures(pairs, labels, mirror, random_state=0, **settings)

    held_out_log_odds = classifier.held_out_log_odds_
    if mirror:  # every second row is a mirror image
        held_out_log_odds = held_out_log_odds[::2]
    with np.errstate(invalid="ignore"):
        held_out = probabilities(held_out_log_odds)
    categories = Categories(
        names=classifier.classes_,
        descriptor=descriptor.name,
        ensemble=classifier.ensemble_,
        network=descriptor.network,
    )
    return Learnt(
        categories=categories,
        paths=[example.path for example in examples],
        rows=pairs[:, 0],
        classes=np.searchsorted(classifier.classes_, labels),
        held_out=held_out,
    )


def both_ways(picture: Frame, descriptor: Descriptor) -> Floats:
    """(2, features): the descriptors of a picture and of its mirror image."""
    views = (picture, picture[:, ::-1])
    return np.array([descriptor.describe(np.ascontiguousarray(view)) for view in views])


def fit_pictures(
    pairs: Floats, labels: ArrayLike, mirror: bool = True, **settings: Any
) -> KernelBoostClassifier:
    """Sections 3.2 and 4 on (pictures, 2, features), as `both_ways` gives.

    The paper has no mirror images, and with `mirror` false they are left out.
    """
    copies = 2 if mirror else 1
    rows = pairs[:, :copies].reshape(-1, pairs.shape[2])
    groups = np.arange(len(pairs)).repeat(copies)
    classifier = KernelBoostClassifier(class_weight="balanced", **settings)
    return classifier.fit(rows, np.repeat(labels, copies), groups)


def _read_examples(folder: Path, descriptor: Descriptor, problems: Problems) -> list[_Example]:
    def read(item: tuple[str, Path]) -> _Example | None:
        category, path = item
        with problems.skipping(path):
            picture = read_picture(path, LONGEST)
            return _Example(category, path, both_ways(picture, descriptor))
        return None

    listed = _list_pictures(folder)
    items = [(category, path) for category, paths in listed.items() for path in paths]
    results = in_parallel(read, items, "reading pictures")
    examples = [example for example in results if example is not None]
    counts = Counter(example.category for example in examples)
    for category in listed:
        if counts[category] < FEWEST_PICTURES:
            raise LivedetError(
                f"{folder / category} needs at least {FEWEST_PICTURES} readable pictures"
            )
    return examples


def _list_pictures(folder: Path) -> dict[str, list[Path]]:
    listed: dict[str, list[Path]] = {}
    for path in filter(is_picture, walk(folder)):
        category = _category_of(path.relative_to(folder))
        if category is not None:
            listed.setdefault(category, []).append(path)
    if "background" not in listed or not 2 <= len(listed) <= MOST_CATEGORIES:
        raise LivedetError(
            f"{folder} needs a subfolder named background, "
            f"and one for each of up to {MOST_CATEGORIES - 1} categories"
        )
    for category, paths in listed.items():
        if len(paths) > MOST_PICTURES:
            raise LivedetError(
                f"{folder / category} has over the limit of {MOST_PICTURES} pictures; "
                "fewer will do as well"
            )
    return listed


def _category_of(relative: Path) -> str | None:
    """None for a picture that is in no subfolder, or is test data."""
    folders = relative.parent.parts
    # "train" is a split only above other folders; by itself it is a vehicle.
    if len(folders) > 1 and split_named(folders[0]) in ("train", "val"):
        folders = folders[1:]
    if not folders or split_of(folders) == "test":
        return None
    return "background" if BACKGROUND.fullmatch(folders[0]) else folders[0]
