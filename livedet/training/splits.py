"""A data set's parts, each as a stream of augmented scenes with a seed of its own."""

import numpy as np

from livedet.datasets.reading import Dataset
from livedet.datasets.records import Record
from livedet.errors import LivedetError
from livedet.model.sizes import Sizes
from livedet.training.composer import SceneComposer
from livedet.training.holdout import hold_out
from livedet.training.planning import crowd_of, make_plan
from livedet.training.settings import Settings
from livedet.training.stream import SceneStream
from livedet.training.svm.bank_trainer import gather_examples
from livedet.training.svm.examples import Examples
from livedet.training.validation import Validator

VALIDATED = 60  # the fewest scenes to judge by; few pictures are augmented up to this
MOST_VALIDATED = 400  # beyond which more tell little
PLAIN = 0.65  # of gentle scenes keep their colours
FAMILIAR_CAUTION = 0.85  # one object will look much the same, but its surroundings will not


class Splits:
    def __init__(self, dataset: Dataset, settings: Settings, sizes: Sizes | None) -> None:
        if settings.kernel == "pose" and not dataset.pose:
            raise LivedetError(
                "the pose kernel needs parameters: name their columns with --pose or --angle"
            )
        records = _usable(dataset)
        self.training, self.held = hold_out(records)
        # Those that were held out of the training split, which are learnt from at the end.
        self.borrowed = [record for record in self.held if record.split != "val"]
        self.plan = make_plan(self.training, dataset.pose, settings, sizes)
        self._settings = settings
        self._problems = dataset.problems
        learnt = self.training + self.borrowed
        self.labels = np.unique([one.label for record in learnt for one in record.objects])
        symmetric = len(self.labels) < 2 and not dataset.pose
        self.mirror = symmetric if settings.mirror is None else settings.mirror
        self.has_crops = any(record.crop for record in records)
        self.borrowed_share = len(self.borrowed) / len(self.training)
        self.crowd = crowd_of(records)
        self.scenes = self._stream(self.training, 0)

    def validator(self, familiar: bool) -> Validator:
        stream = self._stream(self.held or self.training, 1)
        scenes = min(max(len(self.held), VALIDATED), MOST_VALIDATED)
        if familiar:
            return Validator(stream, scenes, unseen=0, caution=FAMILIAR_CAUTION)
        return Validator(stream, scenes, unseen=sum(len(one.objects) for one in self.held))

    def borrowed_examples(self) -> list[Examples]:
        scenes = int(self.borrowed_share * self.plan.example_scenes)
        return gather_examples(self._stream(self.borrowed, 2), self.plan, scenes)

    def borrowed_scenes(self) -> SceneStream:
        return self._stream(self.borrowed, 3)

    def gentle_scenes(self, borrowed: bool = False) -> SceneStream:
        """For linear heads, which cannot learn every light without losing some of the usual one."""
        return self._stream(self.borrowed if borrowed else self.training, 4 + borrowed, PLAIN)

    def _stream(self, records: list[Record], number: int, plain: float = 0) -> SceneStream:
        composer = SceneComposer(
            records, self.plan.window, self.plan.sizes, self.mirror, self._problems, plain=plain
        )
        return SceneStream(composer, self._settings.seed + number, self._settings.progress)


def _usable(dataset: Dataset) -> list[Record]:
    records = dataset.split("", "train", "val")
    if not records:
        raise LivedetError(
            "all of this is a test split, which is never trained on; rename it to train on it"
        )
    if not any(record.objects for record in records):
        cause = f": {dataset.problems[0]}" if dataset.problems else ""
        raise LivedetError(f"there is no labelled object to learn from{cause}")
    if len({len(one.pose) for record in records for one in record.objects}) > 1:
        raise LivedetError("only some of these objects have a pose")
    return records
