"""The real sets of hands, with their keypoints, and under other conditions."""

import json
from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np
from samples import DATA

import livedet
from livedet.datasets.reading import read_dataset
from livedet.datasets.scenes import Scene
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
