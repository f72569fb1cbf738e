"""The real sets of hands, with their keypoints, and under other conditions."""

import itertools
import json
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from samples import DATA

import livedet
from livedet.datasets.reading import read_dataset
from livedet.datasets.scenes import Instance, Scene
from livedet.evaluation.metrics import LOWEST_SCORE, Evaluation, mark


def _keypoints(note):
    """NaN where one is not labelled."""
    if "landmarks" in note:
        return np.array(note["landmarks"])
    if "keypoints" not in note:
        return None
    points = np.reshape(note["keypoints"], (-1, 3))
    return np.where(points[:, 2:] > 0, points, np.nan)


def load(name, sources=None):
    """Its scenes, and each one's source."""
    folder = DATA / "hands" / name
    coco = json.loads((folder / "annotations.json").read_text())
    paths = {image["id"]: folder / image["file_name"] for image in coco["images"]}
    notes = defaultdict(list)
    for note in coco["annotations"]:
        notes[paths[note["image_id"]].resolve()].append(note)
    records = read_dataset([folder]).records
    records = [record for record in records if not sources or record.source in sources]
    scenes = []
    for record in records:
        scene = record.load()
        pairs = zip(scene.instances, notes[record.path.resolve()], strict=True)
        instances = [replace(one, keypoints=_keypoints(note)) for one, note in pairs]
        scenes.append(replace(scene, instances=instances))
    return scenes, np.array([record.source for record in records])


def _lit(*gains):
    return lambda scene: replace(scene, picture=np.uint8(scene.picture * np.array(gains)))


def _grey(scene):
    grey = cv2.cvtColor(scene.picture, cv2.COLOR_BGR2GRAY)
    return replace(scene, picture=cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))


def _moved(scene, picture, scale, shift):
    instances = []
    for one in scene.instances:
        corners = np.sort(one.box.reshape(2, 2) * scale + shift, 0)
        keypoints = None if one.keypoints is None else one.keypoints * scale + (*shift, 0)
        instances.append(replace(one, box=corners.ravel(), mask=None, keypoints=keypoints))
    return Scene(picture, instances)


def _upside_down(scene):
    return _moved(scene, scene.picture[::-1, ::-1].copy(), -1, scene.picture.shape[1::-1])


def _far(scene):
    """At a third of its size, in the corner of a plain picture."""
    small = cv2.resize(scene.picture, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
    picture = np.full_like(scene.picture, 110)
    picture[: len(small), : small.shape[1]] = small
    return _moved(scene, picture, 1 / 3, (0, 0))


CONDITIONS = {
    "grey": _grey,
    "blue light": _lit(1, 0.55, 0.35),
    "purple light": _lit(1, 0.4, 0.9),
    "upside down": _upside_down,
    "far": _far,
}


def evaluated(scenes, **settings):
    """A detector's marks on the scenes, and its default threshold."""
    detector = livedet.Detector(threshold=LOWEST_SCORE, **settings)
    marks = [mark(scene, detector(scene.picture)) for scene in scenes]
    return Evaluation(marks), detector.calibration.threshold


class Clip(NamedTuple):
    name: str
    frames: list
    rate: float
    notes: dict  # COCO annotations, by the number of a labelled frame


def labelled_clips(name):
    folder = DATA / "clips" / name
    for file, labels in json.loads((folder / "labels.json").read_text()).items():
        notes = {int(number): own for number, own in labels.items()}
        with livedet.open_source(folder / file) as source:
            frames = [shot.picture for shot in itertools.islice(source, max(notes) + 1)]
        yield Clip(file, frames, float(source.rate), notes)


def clip_marks(clips, find):
    """`find` takes a clip's frames and their times, and gives each one's detections."""
    marks = []
    for clip in clips:
        results = find(clip.frames, (np.arange(len(clip.frames)) / clip.rate).tolist())
        for number, notes in clip.notes.items():
            boxes = [np.cumsum(np.reshape(note["bbox"], (2, 2)), 0).ravel() for note in notes]
            pairs = zip(boxes, notes, strict=True)
            instances = [Instance(box, ignored=bool(note["iscrowd"])) for box, note in pairs]
            marks.append(mark(Scene(clip.frames[number], instances), results[number]))
    return Evaluation(marks)


def alphabet_accuracy(model):
    """On the test people. A miss counts as wrong."""
    detector = livedet.Detector(model)
    paths = sorted((DATA / "hands/dev-alphabet/test").glob("*/*"))
    given = (detector(cv2.imread(str(path))).label[:1].tolist() for path in paths)
    return float(
        np.mean([own == [path.parent.name] for own, path in zip(given, paths, strict=True)])
    )
