"""Running a detector over the pictures of a data set."""

from dataclasses import replace

from tqdm import tqdm

from livedet.datasets.reading import Dataset
from livedet.datasets.records import Record
from livedet.datasets.scenes import Scene
from livedet.detection.detector import Detector
from livedet.errors import LivedetError
from livedet.evaluation.metrics import Evaluation, mark

SPLITS = ("train", "val", "test")


def split_of(record: Record) -> str:
    """A picture in no split is one that `train` learns from."""
    return record.split or "train"


def choose_split(dataset: Dataset, wanted: str | None) -> tuple[str, list[Record]]:
    """One of `SPLITS` or "all", and its records. By default, the least trained on."""
    present = {split_of(record) for record in dataset.records}
    split = wanted or next((name for name in ("test", "val") if name in present), "all")
    if split == "all":
        return split, dataset.records
    if split not in present:
        choices = " or ".join([*(name for name in SPLITS if name in present), "all"])
        raise LivedetError(f"this data set has no {split} split; give --split {choices}")
    return split, [record for record in dataset.records if split_of(record) == split]


def labels_of(records: list[Record]) -> set[str]:
    return {instance.label for record in records for instance in record.objects} - {""}


def evaluate(
    detector: Detector, dataset: Dataset, records: list[Record]
) -> tuple[Evaluation, list[Record]]:
    """The evaluation, and the records that could be read. The others join `dataset.problems`.

    Labels count only if the model knows some of them.
    """
    labels_count = not labels_of(records).isdisjoint(detector.model.labels)
    matches = []
    readable = []
    for record in tqdm(records, unit=" pictures", leave=False, disable=None):
        scene = None
        with dataset.problems.skipping(record.path):
            scene = record.load()
        if scene is None:
            continue
        if not labels_count:
            scene = _without_labels(scene)
        found = detector(scene.picture)
        if record.crop and detector.model.shapes and len(found):  # a photo with the object in it
            scene = replace(scene, instances=[replace(scene.instances[0], box=found.xyxy[0])])
        matches.append(mark(scene, found))
        readable.append(record)
    if not matches:
        raise LivedetError(f"no picture could be read: {dataset.problems[-1]}")
    return Evaluation(matches), readable


def _without_labels(scene: Scene) -> Scene:
    instances = [replace(instance, label="") for instance in scene.instances]
    return replace(scene, instances=instances)
