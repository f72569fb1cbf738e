"""Objects as CVAT and LabelMe save them, and what becomes of those that cannot be read."""

import base64
import io
import json

import numpy as np
import pytest
from labelled_sets import (
    BOX,
    LINE,
    PICTURE,
    PNG,
    boxes,
    coco_of,
    labels,
    outline_error,
    read,
    voc_object,
    voc_of,
)
from PIL import Image
from pycocotools import mask as coco_mask

from livedet.errors import LivedetError
from livedet.training.svm.mining import is_background

INSIDE = PICTURE[..., 0] > 0
ENCODED = coco_mask.encode(np.asfortranarray(INSIDE))
RUNS = {**ENCODED, "counts": ENCODED["counts"].decode()}


def png(pixels, palette=False):
    picture = Image.fromarray(pixels)
    if palette:
        picture.putpalette(np.random.default_rng(0).bytes(768))
    file = io.BytesIO()
    picture.save(file, "png")
    return file.getvalue()


def labelme(*shapes):
    return json.dumps({"shapes": [{"label": "mug", **shape} for shape in shapes]})


@pytest.mark.parametrize(
    ("more", "is_object"),
    [
        ({"attributes": {"occluded": False}}, True),
        ({"attributes": {"occluded": False, "is_crowd": True}}, False),
        ({}, False),
    ],
)
def test_a_brushed_mask_is_one_object_and_a_crowd_is_not(tmp_path, more, is_object):
    document = coco_of("a.png", segmentation=RUNS, iscrowd=1, **more)
    (record,) = read(tmp_path, {"a.png": PNG, "c.json": document}).records
    assert [one.ignored for one in record.instances] == [not is_object]
    if is_object:
        assert outline_error(record.load()) < 0.02


@pytest.mark.parametrize("tool", ["coco", "voc"])
@pytest.mark.parametrize(
    ("degrees", "expected"),
    [(0, [30, 20, 70, 30]), (90, [45, 5, 55, 45]), (30, [30.18, 10.67, 69.82, 39.33])],
)
def test_a_rotated_box_is_turned_clockwise(tmp_path, tool, degrees, expected):
    if tool == "coco":
        note = {"bbox": [30, 20, 40, 10], "segmentation": [], "attributes": {"rotation": degrees}}
        files = {"c.json": coco_of("a.png", **note)}
    else:
        angle = f"<attribute><name>rotation</name><value>{degrees}</value></attribute>"
        one = voc_object([30, 20, 70, 30], more=f"<attributes>{angle}</attributes>")
        files = {"a.xml": voc_of("a.png", one)}
    dataset = read(tmp_path, files | {"a.png": PNG})
    assert boxes(dataset) == [expected]
    if degrees == 30:
        mask = dataset.records[0].objects[0].mask
        assert mask[10, 10] and not mask[-10, 10]


@pytest.mark.parametrize("note", [{"category_id": 7.0}, {"category_id": "7"}, {"image_id": "0.0"}])
def test_ids_may_have_been_through_a_spreadsheet(tmp_path, note):
    assert labels(read(tmp_path, {"a.png": PNG, "c.json": coco_of("a.png", **note)})) == ["mug"]


def test_captions_beside_the_instances_are_left_alone(tmp_path):
    captions = coco_of("a.png", bbox=None, caption="a mug")
    files = {"a.png": PNG, "instances.json": coco_of("a.png"), "captions.json": captions}
    assert not read(tmp_path, files).problems


def test_a_box_may_be_drawn_from_any_corner(tmp_path):
    files = {"a.png": PNG, "a.xml": voc_of("a.png", voc_object([60, 10, 20, 40]))}
    assert boxes(read(tmp_path, files)) == [BOX]


def test_labels_that_look_the_same_are_one(tmp_path):
    names = ["caf\u00e9 mug", " cafe\u0301\u00a0mug"]
    objects = "".join(voc_object(name=name) for name in names)
    files = {"a.png": PNG, "a.xml": voc_of("a.png", objects)}
    assert labels(read(tmp_path, files)) == [names[0]] * 2


def painted(x0, y0, x1, y1, white=1):
    pixels = INSIDE[y0 : y1 + 1, x0 : x1 + 1] * np.uint8(white)
    mask = base64.b64encode(png(pixels)).decode()
    return {"shape_type": "mask", "points": [[x0, y0], [x1, y1]], "mask": mask, "group_id": 1}


@pytest.mark.parametrize(
    "shapes",
    [
        [painted(*BOX)],
        [painted(*BOX, white=255)],
        [painted(20, 10, 29, 40), painted(30, 10, 60, 40)],
    ],
)
def test_labelme_masks(tmp_path, shapes):
    dataset = read(tmp_path, {"a.png": PNG, "a.json": labelme(*shapes)})
    assert boxes(dataset) == [[20, 10, 61, 41]]
    assert outline_error(dataset.records[0].load()) < 0.01


def test_labelmes_reserved_labels_are_no_classes(tmp_path):
    objects = "".join(voc_object(name=name) for name in ("_background_", "__ignore__", "mug"))
    files = {"JPEGImages/a.png": PNG, "Annotations/a.xml": voc_of("a.png", objects)}
    files |= {"AnnotationsVisualization/a.png": PNG, "class_names.txt": "_background_\nmug"}
    dataset = read(tmp_path, files)
    assert labels(dataset) == ["mug"]
    assert [one.ignored for one in dataset.records[0].instances] == [True, False]
    assert not dataset.problems


def test_labelmes_voc_export_of_masks(tmp_path):
    classes = INSIDE * np.uint8(2)
    classes[:10, 80:] = 255
    files = {
        "JPEGImages/a.png": PNG,
        "SegmentationClass/a.png": png(classes, palette=True),
        "SegmentationClassVisualization/a.png": PNG,
        "class_names.txt": "_background_\ncup\nmug",
    }
    dataset = read(tmp_path, files)
    scene = dataset.records[0].load()
    assert labels(dataset) == ["mug"]
    assert outline_error(scene) < 0.01
    assert scene.boxes(ignored=True).tolist() == [[80, 0, 100, 10]]
    assert not dataset.problems

    instances = INSIDE * np.where(np.arange(100) < 30, 1, 2).astype(np.uint8)
    dataset = read(tmp_path, files | {"SegmentationObject/a.png": png(instances, palette=True)})
    assert [box[0] for box in boxes(dataset)] == [20, 30]


def test_cvats_voc_export_keeps_its_outlines_in_masks(tmp_path):
    files = {
        "JPEGImages/a.png": PNG,
        "Annotations/a.xml": voc_of("a.png", ""),
        "SegmentationClass/a.png": png(INSIDE[..., None] * np.uint8([250, 50, 83])),
        "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\nmug:250,50,83::\n",
    }
    dataset = read(tmp_path, files)
    assert labels(dataset) == ["mug"]
    assert outline_error(dataset.records[0].load()) < 0.01


def test_a_colour_that_the_label_map_lacks_is_named(tmp_path):
    files = {
        "JPEGImages/a.png": PNG,
        "SegmentationClass/a.png": png(INSIDE[..., None] * np.uint8([250, 50, 83])),
        "labelmap.txt": "background:0,0,0::\n",
    }
    with pytest.raises(LivedetError, match=r"labelmap\.txt has no line such as NAME:250,50,83::"):
        read(tmp_path, files)


GOOD = {"b.png": PNG, "b.txt": LINE, "c.png": PNG, "c.txt": "", "classes.txt": "mug"}
IMGLAB = "<dataset><image file='a.png'><box top='1'/></image></dataset>"


@pytest.mark.parametrize(
    "refused",
    [
        {"a.txt": "0 40 25 40 30"},
        {"a.txt": "0 .4 .5"},
        {"a.txt": "1 .4 .5 .4 .6"},
        {"a.txt": "mug .4 .5 .4 .6"},
        {"a.txt": "0 .4 .5 0 0"},
        {"a.txt": "see the other file"},
        {"a.txt": LINE.encode("utf-16")},
        {"a.json": coco_of("a.png", bbox=[1, 2, "n/a", 4])},
        {"a.json": coco_of("a.png", category_id=8)},
        {"a.json": coco_of("a.png", image_id=None)},
        {"a.json": labelme({"shape_type": "point", "points": [[5, 5]]})},
        {"a.json": labelme({**painted(*BOX), "mask": "AAAA"})},
        {"a.xml": voc_of("a.png", "<object><name>mug</name></object>")},
        {"a.xml": IMGLAB},
        {"a.xml": voc_of("a.png", ""), "SegmentationClass/a.png": PNG},
    ],
)
def test_a_picture_whose_objects_are_refused_is_no_background(tmp_path, refused):
    dataset = read(tmp_path, GOOD | refused | {"a.png": PNG})
    assert {one.name: len(one.objects) for one in dataset.records} == {"b.png": 1, "c.png": 0}
    assert "a.png: none of its objects could be read" in dataset.problems[-1]


@pytest.mark.parametrize(("line", "has_background"), [("0 .9 .5", False), ("0 .9 .5 0 0", True)])
def test_a_refused_object_is_not_mined_as_background(tmp_path, line, has_background):
    """A box without area is a stray click, and hides nothing."""
    dataset = read(tmp_path, {"a.png": PNG, "a.txt": LINE + line})
    assert boxes(dataset) == [BOX]
    scene = dataset.records[0].load()
    assert is_background(scene, np.array([[80, 10, 99, 40.0]])).tolist() == [has_background]
