import base64
import json
import re

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from labelled_sets import BOX, PICTURE, PNG, TRIANGLE, outline_error, write
from pycocotools import mask as coco_mask
from samples import DATA, needs_data

import livedet
from livedet.datasets.coco import decode_runs
from livedet.datasets.crops import Columns
from livedet.datasets.reading import read_dataset
from livedet.io.pictures import read_picture


def coco(name="a.png", size=(100, 50), **note):
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": name, "width": size[0], "height": size[1]}],
            "annotations": [{"image_id": 1, "category_id": 7, "bbox": [20, 10, 40, 30], **note}],
            "categories": [{"id": 7, "name": "mug"}],
        }
    )


def labelme(points=TRIANGLE, kind="polygon", **more):
    return json.dumps(
        {
            "shapes": [{"label": "mug", "points": points, "shape_type": kind}],
            "imagePath": "..\\old\\a.png",
            **more,
        }
    )


RUNS = coco_mask.encode(np.asfortranarray(PICTURE[..., 0] // 255))
VOC = """<annotation><filename>old.jpg</filename><path>C:\\Users\\me\\old.jpg</path>
<size><width>0</width><height>0</height></size><object><name> mug </name>
<bndbox><xmin>20.0</xmin><ymin>10</ymin><xmax>60</xmax><ymax>40</ymax></bndbox></object></annotation>"""
IMGLAB = """<dataset><images><image file='/gone/A.PNG'>
<box top='10' left='20' width='40' height='30'><label>mug</label></box>
</image></images></dataset>"""
SETS = {
    "coco": {"a.png": PNG, "c.json": coco()},
    "coco polygon": {
        "images/a.png": PNG,
        "annotations/c.json": coco(segmentation=[np.ravel(TRIANGLE).tolist()]),
    },
    "coco mask": {
        "a.png": PNG,
        "c.json": coco(segmentation={**RUNS, "counts": RUNS["counts"].decode()}),
    },
    "coco of a larger copy": {"a.png": PNG, "c.json": coco(size=(200, 100), bbox=[40, 20, 80, 60])},
    "coco with a byte-order mark": {"a.png": PNG, "C.JSON": "\ufeff" + coco("/home/me/data/a.png")},
    "voc, renamed": {"JPEGImages/a.png": PNG, "Annotations/a.xml": VOC},
    "imglab": {"a.png": PNG, "set.xml": IMGLAB},
    "labelme polygon": {"a.png": PNG, "a.json": labelme()},
    "labelme rectangle": {"a.png": PNG, "a.json": labelme([[60, 40], [20, 10]], "rectangle")},
    "labelme embedded polygon": {"a.json": labelme(imageData=base64.b64encode(PNG).decode())},
    "yolo": {
        "images/train/a.png": PNG,
        "labels/train/a.txt": "1 0.4 0.5 0.4 0.6\r\n\r\n",
        "data.yaml": "names: [cup, mug]",
    },
    "yolo with commas": {"a.PNG": PNG, "a.txt": "0\t0,4\t0,5\t0,4\t0,6", "classes.txt": "mug\n"},
    "yolo polygon": {"a.png": PNG, "a.txt": "0 .2 .2 .6 .2 .2 .8", "d.yml": "names: {0: mug}"},
}


@pytest.mark.parametrize("name", SETS)
def test_every_format_gives_the_same_object(tmp_path, name):
    dataset = read_dataset([write(tmp_path / "set", SETS[name])])
    assert not dataset.problems
    (scene,) = (record.load() for record in dataset.records)
    np.testing.assert_array_equal(scene.picture, PICTURE)
    np.testing.assert_allclose(scene.boxes(), [BOX], atol=1e-3)
    assert scene.objects[0].label == "mug"
    if re.search("polygon|mask", name):
        assert outline_error(scene) < 0.02
    else:
        assert scene.objects[0].mask is None


def test_grey_deep_and_transparent_pictures_become_bgr(tmp_path):
    cv2.imwrite(str(tmp_path / "deep.png"), PICTURE[..., 0].astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "clear.png"), np.dstack([PICTURE, PICTURE[..., 0]]))
    np.testing.assert_array_equal(read_picture(tmp_path / "deep.png"), PICTURE)
    np.testing.assert_array_equal(read_picture(tmp_path / "clear.png"), np.maximum(PICTURE, 128))


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40))
def test_run_lengths_decode_as_pycocotools_encodes_them(seed, height, width):
    mask = np.random.default_rng(seed).random((height, width)) < seed / 999
    runs = coco_mask.encode(np.asfortranarray(mask))
    decoded = decode_runs({**runs, "counts": runs["counts"].decode()})
    np.testing.assert_array_equal(decoded > 0, mask)


def test_bad_parts_are_skipped_and_reported(tmp_path):
    document = json.loads(coco())
    document["images"] += [{"id": 2, "file_name": "gone.png"}, {"id": 3, "file_name": "text.png"}]
    boxes = ([5, 5, 0, 9], [900, 5, 9, 9], [1, 2, 3], [1, 2, float("nan"), 4])
    document["annotations"] += [{"image_id": 1, "bbox": box} for box in boxes]
    document["annotations"] += [
        {"image_id": 1, "bbox": [0, 0, 9, 9], "iscrowd": 1},
        {"image_id": 9, "bbox": [0, 0, 9, 9]},
    ]
    files = {"a.png": PNG, "text.png": "hello", "c.json": json.dumps(document)}
    dataset = read_dataset([write(tmp_path, files)])
    assert [one.ignored for one in dataset.records[0].instances] == [False, True]
    assert (len(dataset.records), len(dataset.problems)) == (1, 7)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"notes.md": "hello"}, "is not COCO"),
        ({"a.png": PNG, "c.json": coco()[:-9]}, "cannot be parsed"),
        ({"a.png": PNG, "boxes.csv": "file,x,y\na.png,1,2"}, "boxes.csv is not"),
        ({"c.json": coco()}, "cannot find its picture"),
        ({"x/a.png": PNG, "y/a.png": PNG, "c.json": coco()}, "could be"),
        ({"a.png": PNG, "c.json": coco(size=(100, 100))}, "is 100x50"),
        ({"a.png": PNG, "a.txt": "0 40 25 40 30"}, "not in pixels"),
        ({"a.png": PNG, "c.json": '{"images": [{"id": 1, "file_name": "a.png"}]}'}, "no annotat"),
        ({"a.png": PNG, "_annotations.txt": "a.png 20,10,60,40,0"}, "_annotations.txt is not"),
        ({"x/a.png": PNG, "y/a.txt": "0 .4 .5 .4 .6"}, "put it beside its picture"),
        ({"images/a.png": PNG, "data.yaml": "train: images\nnames: [mug]"}, "has a label file"),
        ({"a.png": PNG, "labels.csv": "name\na.png"}, "columns file"),
    ],
)
def test_an_unusable_set_is_refused_with_the_cause(tmp_path, files, cause):
    with pytest.raises(livedet.LivedetError, match=cause):
        livedet.train(write(tmp_path / "set", files))


@pytest.mark.parametrize(
    "files",
    [
        {"test/a.png": PNG, "test/c.json": coco()},
        {"a.png": PNG, "instances_test2017.json": coco()},
        {"a.png": PNG, "testing.xml": IMGLAB},
        {"a.png": PNG, "a.xml": VOC, "ImageSets/Main/test.txt": "a\n"},
        {"later/a.png": PNG, "later/a.txt": "0 .4 .5 .4 .6", "d.yaml": "test: later\nnames: [mug]"},
        {"Test/mug/a.png": PNG},
    ],
)
def test_a_test_split_is_never_trained_on(tmp_path, files):
    with pytest.raises(livedet.LivedetError, match="test split"):
        livedet.train(write(tmp_path / "set", files))


@pytest.mark.parametrize(
    "table",
    [
        "file,label,turn\na.png,mug,12.5\n",
        "\ufeffMy crops\r\n\r\nFile;Label;Turn\r\nA.PNG; mug ;12,5\r\n;;\r\n",
        'turn\tlabel\tfile\tnote\r12.5\t"mug"\t.\\a.png\tx\r',
    ],
)
def test_a_crop_table_reads_however_it_was_saved(tmp_path, table):
    folder = write(tmp_path, {"a.png": PNG, "background/b.png": PNG, "Labels.csv": table})
    dataset = read_dataset([folder], columns=Columns(angles=["turn"]))
    crop, background = dataset.records
    assert [(one.label, one.pose) for one in crop.objects] == [("mug", (12.5,))]
    assert background.objects == []
    assert not dataset.problems


@pytest.mark.parametrize("values", [("1,200", "3"), ("12,5", "1.200")])
def test_a_number_that_could_be_thousands_is_refused(tmp_path, values):
    table = "file;turn\na.png;{}\nb.png;{}".format(*values)
    write(tmp_path, {"a.png": PNG, "b.png": PNG, "labels.csv": table})
    with pytest.raises(livedet.LivedetError, match=r"1[,.]200 is ambiguous"):
        read_dataset([tmp_path], columns=Columns(pose=["turn"]))


def test_a_bad_row_is_reported_once(tmp_path):
    table = "file,turn\na.png,\N{MINUS SIGN}3\nb.png,n/a"
    write(tmp_path, {"a.png": PNG, "b.png": PNG, "labels.csv": table})
    dataset = read_dataset([tmp_path], columns=Columns(pose=["turn"]))
    assert [record.objects[0].pose for record in dataset.records] == [(-3,)]
    assert dataset.problems == [
        f"{tmp_path / 'labels.csv'}, line 3: it needs a number in place of 'n/a'"
    ]


ODD_NUMBERS = ["-1", "0", "1e999", "NaN", "99999999999"]
ODD_JSON = ["null", "true", '""', '"../"', "[]", "[[]]", "[1]", "{}"]
BROKEN_SYNTAX = ["", "\x00", "<"]
CHANGES = st.tuples(st.floats(0, 1), st.sampled_from(ODD_NUMBERS + ODD_JSON + BROKEN_SYNTAX))


@given(st.sampled_from(sorted(SETS)), st.lists(CHANGES, min_size=1, max_size=3))
def test_any_altered_annotation_is_refused_or_gives_sound_boxes(tmp_path_factory, name, changes):
    """A change replaces the value at some share of the way through a file."""
    files = dict(SETS[name])
    texts = [key for key, value in files.items() if isinstance(value, str)]
    for number, (place, text) in enumerate(changes):
        key = texts[number % len(texts)]
        old = files[key]
        values = list(re.finditer(r'\[[^\[\]]*\]|"[^"]*"|[\w.]+', old))
        if values:
            value = values[int(place * (len(values) - 1))]
            files[key] = old[: value.start()] + text + old[value.end() :]
    try:
        dataset = read_dataset([write(tmp_path_factory.mktemp("fuzz") / "set", files)])
    except livedet.LivedetError:
        return
    for record in dataset.records:
        for x0, y0, x1, y1 in (one.box for one in record.instances):
            assert 0 <= x0 < x1 <= 100 and 0 <= y0 < y1 <= 50


@needs_data
@pytest.mark.parametrize(
    ("name", "pictures", "tested"),
    [
        ("formats/imglab-faces", 9, 5),
        ("formats/labelme", 3, 0),
        ("formats/yolo-roboflow", 16, 0),
        ("objects/raccoons", 133, 26),
        ("objects/uiuc-cars", 1220, 170),
        ("hands/dev-signing", 485, 0),
    ],
)
def test_real_exports_are_read_whole(name, pictures, tested):
    dataset = read_dataset([DATA / name])
    assert len(dataset.records) == pictures
    assert len(dataset.split("test")) == tested
    assert not dataset.problems
