"""Running a detector over the pictures of a data set."""

from dataclasses import replace

from tqdm import tqdm

from livedet.datasets.reading import Dataset
from livedet.datasets.records import Record
from livedet.datasets.scenes import Scene
from livedet.detection.detector import Detector
from livedet.errors import LivedetError
from livedet.evaluation.metrics import Evaluation, mark


def evaluate(
    detector: Detector, dataset: Dataset, records: list[Record]
) -> tuple[Evaluation, list[Record]]:
    """The evaluation, and the records that could be read. The others join `dataset.problems`.

    Labels count only if the model knows some of them.
    """
    labels = {instance.label for record in records for instance in record.objects}
    labels_count = not labels.isdisjoint(detector.model.labels)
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
