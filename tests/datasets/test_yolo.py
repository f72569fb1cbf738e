"""YOLO sets, as Ultralytics, Darknet, Roboflow, CVAT and Label Studio lay them out."""

import pytest
from labelled_sets import BOX, LINE, PNG, boxes, labels, read, splits, voc_of, write, yolo_of

from livedet import LivedetError
from livedet.datasets.reading import read_dataset

THREE = yolo_of("images/one/a", "images/two/b", "images/three/c")
NAMES = "\nnames: [mug]\n"
DIVIDED = {"a": "train", "b": "val", "c": "test"}
FOLDERS = "train: images/one\nval: images/two\ntest: images/three"


@pytest.mark.parametrize(
    ("config", "lists"),
    [
        (FOLDERS, {}),
        ("path: ../datasets/mugs\n" + FOLDERS, {}),
        ("path: /content/drive/set\n" + FOLDERS, {}),
        ("train: ../images/one\nvalid: ./images/two/\ntest: [images/three]", {}),
        ("Train: C:\\me\\images\\one\nValidation: /old/images/two\nTest: Images/Three", {}),
        ("path: images\ntrain: one\nval: two\ntest: three", {}),
        ("train: images\nval: images/two\ntest: images/three", {}),
        (
            "train: 1.txt\nval: lists/2.txt\ntest: 3.txt",
            {
                "1.txt": "./images/one/a.png\r\n\r\n",
                "lists/2.txt": "images\\two\\b.png",
                "3.txt": "data/images/three/c.png",
            },
        ),
    ],
)
@pytest.mark.parametrize("given", ["", "data.yaml"])
def test_the_config_decides_the_splits(tmp_path, config, lists, given):
    dataset = read(tmp_path, THREE | lists | {"data.yaml": config + NAMES}, given)
    assert splits(dataset) == DIVIDED
    assert labels(dataset) == ["mug"] * 3
    assert not dataset.problems


@pytest.mark.parametrize("path", ["../mugs", "mugs", "{top}/mugs"])
def test_the_config_may_lie_apart_from_its_pictures(tmp_path, path):
    write(tmp_path / "mugs", THREE)
    write(tmp_path, {"cfg/m.yaml": f"path: {path.format(top=tmp_path)}\n{FOLDERS}{NAMES}"})
    assert splits(read_dataset([tmp_path / "cfg/m.yaml"])) == DIVIDED


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("train: [images/one, images/two]\ntest: images/three", ["train", "train", "test"]),
        ("train: images\nval: images\ntest:", ["train", "train", "train"]),
        (
            "train: images/one\nval: &v [images/two, images/three]\ntest: *v",
            ["train", "val", "val"],
        ),
        ("train: images\nval: null\ntest: ../test/images", ["train", "train", "train"]),
    ],
)
def test_several_folders_and_stand_ins(tmp_path, config, expected):
    dataset = read(tmp_path, THREE | {"data.yaml": config + NAMES})
    assert splits(dataset) == dict(zip("abc", expected, strict=True))
    assert not dataset.problems


def test_the_config_overrules_folder_names_and_other_formats(tmp_path):
    files = yolo_of("images/test/a", "images/train/b") | {"xml/b.xml": voc_of("b.png")}
    files["data.yaml"] = "train: images/test\ntest: images/train" + NAMES
    assert splits(read(tmp_path, files)) == {"a": "train", "b": "test"}


def test_what_the_config_leaves_out_or_cannot_find_is_reported(tmp_path):
    dataset = read(tmp_path, THREE | {"data.yaml": "train: images/one\ntest: images/3" + NAMES})
    assert splits(dataset) == {"a": "train"}
    assert "cannot find images/3" in dataset.problems[0]
    assert "is in no split of data.yaml" in dataset.problems[1]


def test_where_no_path_holds_the_folders_decide(tmp_path):
    files = yolo_of("train/images/a", "test/images/b") | {"data.yaml": "train: /gone/x" + NAMES}
    dataset = read(tmp_path, files)
    assert splits(dataset) == {"a": "train", "b": "test"}
    assert "cannot find /gone/x" in dataset.problems[0]


def test_a_part_of_a_set_keeps_its_names_and_its_test_split(tmp_path):
    dataset = read(tmp_path, THREE | {"data.yaml": FOLDERS + NAMES}, "images/three")
    assert splits(dataset) == {"c": "test"}
    assert labels(dataset) == ["mug"]


def test_of_two_configs_the_user_chooses(tmp_path):
    files = THREE | {"1.yaml": FOLDERS + NAMES, "2.yml": "train: images\nnames: [cup]"}
    assert labels(read(tmp_path, files, "2.yml")) == ["cup"] * 3
    with pytest.raises(LivedetError, match="give one of them"):
        read(tmp_path, files)


def test_cvats_darknet_export(tmp_path):
    files = yolo_of("obj_Train_data/a", "obj_Test_data/b", "obj_extra_data/c") | {
        "obj.data": "classes = 1\nTrain = data/Train.txt\nTest = data/Test.txt\n"
        "extra = 'data/extra.txt'\nnames = data/obj.names\nbackup = backup/\n",
        "obj.names": "mug\n",
        "Train.txt": "data/obj_Train_data/a.png\n",
        "Test.txt": "data/obj_Test_data/b.png\n",
        "extra.txt": "data/obj_extra_data/c.png\n",
    }
    dataset = read(tmp_path, files)
    assert splits(dataset) == {"a": "train", "b": "test", "c": ""}
    assert labels(dataset) == ["mug"] * 3
    assert not dataset.problems


@pytest.mark.parametrize(
    "files",
    [
        yolo_of("images/a") | {"Classes.TXT": "mug", "notes.json": '{"categories": []}'},
        yolo_of("a") | {"classes.txt": "Classes:\r\n\r\nmug \r\n"},
        {"JPEGImages/a.png": PNG, "labels/a.txt": LINE, "classes.txt": "0 mug\n1 cup"},
        {"train/img/a.png": PNG, "ann/train/a.txt": LINE, "_darknet.labels": "mug"},
        yolo_of("images/train/x/y/a") | {"data.yaml": "nc: 1", "classes.txt": "mug"},
    ],
)
def test_other_layouts(tmp_path, files):
    dataset = read(tmp_path, files)
    assert labels(dataset) == ["mug"]
    assert not dataset.problems


@pytest.mark.parametrize("name", ["yes", "No", "on", "OFF", "true", "null", "1", "007", "1.10"])
@pytest.mark.parametrize("form", ["[{}, b]", "{{1: b, 0: {}}}", "\n  '0': {}"])
def test_names_stay_as_they_are_written(tmp_path, name, form):
    files = yolo_of("a") | {"data.yaml": "names: " + form.format(name)}
    assert labels(read(tmp_path, files)) == [name]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("names:\n\t0: mug", "line 2 is not valid YAML"),
        ("", "names no classes"),
        ("names: mug, cup", "as a list"),
        ("names: {mug: 0}", "a number and a name"),
        ("names: [mug]\nkpt_shape: 17", "kpt_shape should be"),
    ],
)
def test_a_broken_config_is_refused(tmp_path, config, cause):
    with pytest.raises(LivedetError, match=cause):
        read(tmp_path, yolo_of("a") | {"data.yaml": config})


def test_yaml_in_a_set_of_another_format_does_no_harm(tmp_path):
    files = {"a.png": PNG, "a.xml": voc_of("a.png"), "run.yaml": "{{ x", "README.txt": "mugs"}
    assert not read(tmp_path, files).problems


@pytest.mark.parametrize(
    ("line", "config", "has_mask"),
    [
        ("0 .4 .5 .4 .6 .1 .1 .9 .9", "kpt_shape: [2, 2]", False),
        ("0 .4 .5 .4 .6 .1 .1 1 0 0 0", "kpt_shape: [2, 3]", False),
        ("0 .4 .5 .4 .6 .1 .1 2 .9 .9 1", "", False),
        ("0 .4 .5 .4 .6 .1 .1 1", "", False),
        ("0.0 .4 .5 .4 .6 0.93  # sure", "", False),
        ("0;0,4;0,5;0,4;0,6;", "", False),
        ("class x1 y1 w h\n0,.4,.5,.4,.6", "", False),
        ("0 .4 .2 .6 .5 .4 .8 .2 .5", "", True),
    ],
)
def test_each_kind_of_line_gives_its_box(tmp_path, line, config, has_mask):
    dataset = read(tmp_path, {"a.png": PNG, "a.txt": line, "data.yaml": config + NAMES})
    (record,) = dataset.records
    assert boxes(dataset) == [BOX]
    assert record.complete
    assert (record.objects[0].mask is not None) == has_mask
