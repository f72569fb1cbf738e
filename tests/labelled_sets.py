"""Small data sets, written as labelling tools write them."""

import json

import cv2
import numpy as np

from livedet.datasets.reading import read_dataset
from livedet.datasets.scenes import stretch

BOX = [20, 10, 60, 40]
TRIANGLE = [[20, 10], [60, 10], [20, 40]]
PICTURE = cv2.fillPoly(np.zeros((50, 100, 3), np.uint8), [np.array(TRIANGLE)], (255, 255, 255))
PNG = cv2.imencode(".png", PICTURE)[1].tobytes()
LINE = "0 .4 .5 .4 .6\n"  # BOX, as YOLO has it


def write(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return folder


def read(tmp_path, files, given=""):
    return read_dataset([write(tmp_path / "set", files) / given])


def pictures(*names):
    return dict.fromkeys(names, PNG)


def coco_of(*names, **note):
    """Each picture has one mug, whose box starts at x = 20 in the first, 21 in the next..."""
    notes = [
        {"image_id": number, "category_id": 7, "bbox": [20 + number, 10, 40, 30], **note}
        for number in range(len(names))
    ]
    images = [{"id": number, "file_name": name} for number, name in enumerate(names)]
    categories = [{"id": 7, "name": "mug"}]
    return json.dumps({"images": images, "annotations": notes, "categories": categories})


def voc_object(box=BOX, name="mug", more=""):
    sides = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    corners = "".join(f"<{side}>{value}</{side}>" for side, value in sides)
    return f"<object><name>{name}</name><bndbox>{corners}</bndbox>{more}</object>"


def voc_of(picture, objects=None):
    objects = voc_object() if objects is None else objects
    return f"<annotation><filename>{picture}</filename>{objects}</annotation>"


def yolo_of(*stems):
    """Pictures and their labels, for stems such as `images/train/a`."""
    files = {f"{stem}.png": PNG for stem in stems}
    return files | {f"{stem.replace('images', 'labels')}.txt": LINE for stem in stems}


def splits(dataset):
    return {record.path.stem: record.split for record in dataset.records}


def labels(dataset):
    return [one.label for record in dataset.records for one in record.objects]


def boxes(dataset):
    return [one.box.round(2).tolist() for record in dataset.records for one in record.objects]


def outline_error(scene):
    (one,) = scene.objects
    outlined = stretch(one.mask, one.box, scene.picture.shape[:2]) > 127
    drawn = scene.picture[..., 0] > 127
    return np.mean(outlined != drawn)
