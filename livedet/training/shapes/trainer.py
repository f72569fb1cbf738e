"""From samples to a model with the user's labels, and a report on how well it tells them apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from livedet.arrays import Indices, Strings
from livedet.datasets.crops import Columns
from livedet.datasets.entries import Problems
from livedet.detection.shapes import ShapeClassifier, squared_distances
from livedet.errors import LivedetError
from livedet.io.files import PathLike
from livedet.model.model import Model
from livedet.model.skeleton import Skeleton
from livedet.model.verifiers import CascadeWeights
from livedet.training.shapes.examples import Describer, Example, Sample
from livedet.training.shapes.fitting import fit_shapes
from livedet.training.shapes.reading import read_samples

FOLDS = 5
MOST_LISTED = 10  # pictures, or pairs of labels
MOST_COMPARED = 3000  # objects with which one in a crowded picture is compared
NONE = "no label"


@dataclass(frozen=True)
class TaughtShapes:
    model: Model
    learnt: int  # samples
    empty: list[str]  # the names of those in which nothing was found
    tested: Counter[tuple[str, str]]  # held-out samples, by their true and their given label
    grouped: bool  # whole sources or clips were held out

    def summary(self) -> list[str]:
        labels = [label for label in self.model.labels if label]
        lines = [f"learnt {len(labels)} labels from {self.learnt} pictures"]
        lines += [f"found nothing in {name}" for name in self.empty[:MOST_LISTED]]
        if len(self.empty) > MOST_LISTED:
            lines.append(f"found nothing in {len(self.empty) - MOST_LISTED} more")
        if not self.tested:
            return [*lines, "there are too few pictures to hold any out"]
        right = sum(count for (true, given), count in self.tested.items() if true == given)
        total = self.tested.total()
        caveat = "" if self.grouped else "; expect less on other people and places"
        lines.append(f"held-out accuracy {right / total:.2f}, on {total} pictures{caveat}")
        wrong = [(pair, count) for pair, count in self.tested.most_common() if pair[0] != pair[1]]
        for (true, given), count in wrong[:MOST_LISTED]:
            lines.append(f"confused {true or NONE} with {given or NONE}: {count}")
        return lines


def _meant(samples: list[Sample]) -> list[Example]:
    """Of several objects in a picture, the one most like its label's others and unlike the rest.

    A hand at rest turns up under every label, and so loses.
    """
    pool = [(number, one) for number, sample in enumerate(samples) for one in sample.candidates]
    pool = pool[:: len(pool) // MOST_COMPARED + 1]
    owners = np.array([number for number, _ in pool])
    labels = np.array([samples[number].label for number in owners])
    others = np.array([one.descriptors[0] for _, one in pool])
    lengths = np.square(others).sum(1)
    meant = []
    for number, sample in enumerate(samples):
        best = 0
        same = (labels == sample.label) & (owners != number)
        different = labels != sample.label
        if len(sample.candidates) > 1 and same.any() and different.any():
            own = np.array([one.descriptors[0] for one in sample.candidates])
            apart = np.sqrt(squared_distances(own, others, lengths))
            best = int((apart[:, different].min(1) - apart[:, same].min(1)).argmax())
        meant.append(sample.candidates[best])
    return meant


def _folds(samples: list[Sample]) -> tuple[Indices, bool]:
    """Each sample's fold, and whether they go by groups. Otherwise neighbours stay together."""
    by_label = defaultdict(list)
    for number, sample in enumerate(samples):
        by_label[sample.label].append(number)
    folds = np.zeros(len(samples), np.intp)
    groups = list(dict.fromkeys(sample.group for sample in samples))
    by_group = np.unique(groups).searchsorted([sample.group for sample in samples]) % FOLDS
    if all(len(set(by_group[rows])) > 1 for rows in by_label.values()):
        return by_group, True
    for rows in by_label.values():
        folds[rows] = np.arange(len(rows)) * min(FOLDS, len(rows)) // len(rows)
    return folds, False


def _cross_validate(
    examples: list[Example], labels: Strings, folds: Indices, skeleton: Skeleton
) -> Counter[tuple[str, str]]:
    tested: Counter[tuple[str, str]] = Counter()
    for fold in np.unique(folds):
        taught = np.flatnonzero(folds != fold)
        held = np.flatnonzero((folds == fold) & np.isin(labels, labels[taught]))
        if len(held):
            shapes = fit_shapes([examples[row] for row in taught], labels[taught], skeleton)
            scores = ShapeClassifier(shapes)(
                np.array([examples[row].descriptors[0] for row in held])
            )
            given = np.append(shapes.labels, "")[scores.argmax(1)]
            tested.update(zip(labels[held].tolist(), given.tolist(), strict=True))
    return tested


def teach_shapes(describer: Describer, given: Iterable[Sample]) -> TaughtShapes:
    everything = list(given)
    samples = [sample for sample in everything if sample.candidates]
    found = {sample.label for sample in samples}
    unseen = sorted({sample.label for sample in everything} - found)
    if unseen:
        raise LivedetError(f"the base model finds nothing in any picture of {', '.join(unseen)}")
    if not any(found):
        raise LivedetError("there is nothing labelled to learn from; give a folder for each label")
    skeleton = describer.stage.skeleton
    examples = _meant(samples)
    labels = np.array([sample.label for sample in samples])
    folds, grouped = _folds(samples)
    stage = replace(describer.stage, shapes=fit_shapes(examples, labels, skeleton))
    base = describer.base
    assert isinstance(base.verifier, CascadeWeights)
    return TaughtShapes(
        model=replace(
            base,
            modes=replace(base.modes, label=np.zeros(len(base.modes), str)),
            verifier=replace(base.verifier, keypoint_stage=stage),
        ),
        learnt=len(samples),
        empty=[sample.name for sample in everything if not sample.candidates],
        tested=_cross_validate(examples, labels, folds, skeleton),
        grouped=grouped,
    )


def train_shapes(
    data: Sequence[PathLike],
    base: PathLike | Model,
    columns: Columns,
    *,
    seed: int = 0,
    progress: bool = True,
    **others: object,
) -> tuple[Model, list[str]]:
    """The model, and what to tell the user."""
    unused = [*others, *(name for name, _ in columns.parameters)]
    if unused:
        raise LivedetError(f"with a base model only labels are learnt, so leave out {unused[0]}")
    describer = Describer(base if isinstance(base, Model) else Model.load(base), seed)
    problems = Problems()
    samples = list(read_samples(list(map(Path, data)), columns, describer, problems, progress))
    if problems and not samples:
        raise LivedetError(f"there is nothing to learn from: {problems[0]}")
    taught = teach_shapes(describer, samples)
    return taught.model, problems.summary() + taught.summary()
