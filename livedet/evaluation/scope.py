"""What an evaluation covered, what it left out, and why its figures may flatter."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from livedet.datasets.reading import Dataset
from livedet.datasets.records import Record
from livedet.evaluation.dataset import SPLITS, labels_of, split_of
from livedet.evaluation.provenance import trained_on
from livedet.model.model import Model

MOST_NAMED = 5  # labels in a sentence


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


@dataclass(frozen=True, kw_only=True)
class Scope:
    split: str  # or "all"
    pictures: int
    objects: int
    ignored: int  # boxes round crowds and doubtful objects
    other_splits: dict[str, int]  # their pictures
    skipped: list[str]  # what could not be read, and why
    unknown_labels: list[str]  # those of the data that the model cannot give
    labels_count: bool
    boxes_count: bool  # False where the best detection in a photo is taken to be its object
    training_data: bool
    warnings: list[str]

    @classmethod
    def of(
        cls, model: Model, folder: Path, dataset: Dataset, split: str, scored: list[Record]
    ) -> Scope:
        """The model lies in `folder`."""
        splits = Counter(map(split_of, dataset.records))
        others = [] if split == "all" else [name for name in SPLITS if name != split]
        labels = labels_of(scored)
        instances = [one for record in scored for one in record.instances]
        learnt = trained_on(model.modes, folder, dataset.records)
        training = _training_warning(scored, learnt, split)
        warning = training or _lesser_warning(model, scored, learnt)
        return cls(
            split=split,
            pictures=len(scored),
            objects=sum(not one.ignored for one in instances),
            ignored=sum(one.ignored for one in instances),
            other_splits={name: splits[name] for name in others if splits[name]},
            skipped=list(dict.fromkeys(dataset.problems)),
            unknown_labels=sorted(labels.difference(model.labels)),
            labels_count=not labels.isdisjoint(model.labels),
            boxes_count=not (model.shapes and any(record.crop for record in scored)),
            training_data=bool(training),
            warnings=[warning] if warning else [],
        )

    def sentences(self) -> list[str]:
        """All but what was skipped, and the warnings."""
        pictures = counted(self.pictures, "picture")
        part = "the whole set" if self.split == "all" else f"the {self.split} split"
        lines = [f"scored {pictures} of {part}, with {counted(self.objects, 'object')}"]
        for split, count in self.other_splits.items():
            lines.append(f"left out {counted(count, 'picture')} of the {split} split")
        if self.ignored:
            lines.append(f"ignored {counted(self.ignored, 'region')} marked as crowd or difficult")
        if self.unknown_labels:
            effect = "such objects count as wrong" if self.labels_count else "labels are not scored"
            lines.append(f"the model does not know {_named(self.unknown_labels)}, so {effect}")
        if not self.boxes_count:
            lines.append("these photos have no boxes, so each one's best detection is its object")
        return lines


def _named(labels: list[str]) -> str:
    names = ", ".join(f'"{label}"' for label in labels[:MOST_NAMED])
    if len(labels) > MOST_NAMED:
        names += f" and {len(labels) - MOST_NAMED} more"
    return f"the label {names}" if len(labels) == 1 else f"the labels {names}"


def _training_warning(scored: list[Record], learnt: list[Record], split: str) -> str:
    """Empty unless the model, or the data set, says that these are training pictures."""
    recognised = len(set(scored).intersection(learnt))
    if recognised:
        return (
            f"this is training data: the model learnt from at least {recognised} of these "
            "pictures, so expect less on new ones"
        )
    named = len(scored) if split == "train" else sum(one.split == "train" for one in scored)
    if named:
        return (
            f"this is training data: the train split holds {named} of these pictures; "
            "if the model learnt from it, expect less on new ones"
        )
    return ""


def _lesser_warning(model: Model, scored: list[Record], learnt: list[Record]) -> str:
    splits = {record.split for record in scored}
    if learnt and "val" in splits:
        return "the val split chose this model's threshold, so the figures flatter it a little"
    if model.shapes and "" in splits:  # such a model keeps no names of pictures
        return "these pictures are in no test split; if they were taught, expect less on new ones"
    return ""
