"""A name is a split only where the layout says so."""

import pytest
from labelled_sets import PNG, coco_of, labels, pictures, read, splits, voc_of, write, yolo_of

from livedet.datasets.reading import read_dataset


@pytest.mark.parametrize(
    "expected",
    [
        {"field-test": "", "garden": ""},
        {"night_train": "", "crash test": "", "contest": "", "test tube": ""},
        {"train2017": "train", "Validation": "val", "test-dev": "test"},
        {"cars_train": "train", "cars_test": "test"},
        {"train": "train", "test_at_night": "test"},
        {"cars": "", "cars-test": "test"},
        {"test": "test", "garden": ""},
        {"training_data/train": "train", "training_data/test": "test"},
        {"test/train": "train", "test/val": "val"},
        {"train/field-test": "train", "train/garden": "train"},
    ],
)
def test_folders_of_scenes(tmp_path, expected):
    names = [f"{folder}/{number}.png" for number, folder in enumerate(expected)]
    dataset = read(tmp_path, {"c.json": coco_of(*names), **pictures(*names)})
    assert [record.split for record in dataset.records] == list(expected.values())


@pytest.mark.parametrize(
    "expected",
    [
        {"field-test": ""},
        {"instances_field-test": "", "instances_default": ""},
        {"instances_Train": "train", "instances_Validation": "val", "instances_Test": "test"},
        {"training_with_landmarks": "train", "testing_with_landmarks": "test"},
    ],
)
def test_names_of_annotation_files(tmp_path, expected):
    files = {f"{stem}.json": coco_of(f"{stem}.png") for stem in expected}
    files |= {f"{stem}.png": PNG for stem in expected}
    assert splits(read(tmp_path, files)) == expected
    for stem, split in expected.items():
        assert splits(read(tmp_path, files, f"{stem}.json")) == {stem: split}


def test_an_annotation_files_name_counts_for_more_than_its_pictures_folder(tmp_path):
    files = {
        "annotations/train.json": coco_of("a.png"),
        "annotations/val.json": coco_of("b.png"),
        **pictures("val2014/a.png", "val2014/b.png"),
    }
    assert splits(read(tmp_path, files)) == {"a": "train", "b": "val"}


@pytest.mark.parametrize(
    "expected",
    [
        {"rapid test": ("", "rapid test"), "thermometer": ("", "thermometer")},
        {"covid test": ("", "covid test"), "toy train": ("", "toy train")},
        {"bus": ("", "bus"), "train": ("", "train")},
        {"bus/monday": ("", "bus"), "train/monday": ("", "train")},
        {"invalid": ("", "invalid"), "valid": ("", "valid")},
        {"control": ("", "control"), "test": ("", "test")},
        {"train/bus": ("train", "bus"), "train/train": ("train", "train")}
        | {"test/train": ("test", "train")},
        {"train/rapid test": ("train", "rapid test"), "val/rapid test": ("val", "rapid test")},
        {"train": ("train", ""), "test": ("test", "")},
        {"mug": ("", "mug"), "val/mug": ("val", "mug")},
        {"mug/train": ("train", "mug"), "mug/test": ("test", "mug"), "cup/test": ("test", "cup")},
        {"seg_train/mug": ("train", "mug"), "seg_test/mug": ("test", "mug")},
        {"archive/train/mug": ("train", "mug"), "archive/test/mug": ("test", "mug")},
        {"images/mug": ("", "mug"), "images/cup": ("", "cup")},
    ],
)
def test_folders_of_crops(tmp_path, expected):
    dataset = read(tmp_path, pictures(*(f"{folder}/a.png" for folder in expected)))
    found = {
        record.name.removesuffix("/a.png"): (record.split, record.objects[0].label)
        for record in dataset.records
    }
    assert found == expected


def test_a_table_of_crops_may_have_a_column_of_splits(tmp_path):
    table = "file,label,split\na.png,mug,Train\nb.png,mug,test\n"
    dataset = read(tmp_path, {"labels.csv": table, **pictures("a.png", "b.png", "c.png")})
    assert splits(dataset) == {"a": "train", "b": "test"}
    assert "c.png: it has no row in labels.csv" in dataset.problems[0]


def test_an_unknown_word_in_the_column_of_splits_is_not_trained_on(tmp_path):
    table = "file,split\na.png,Test.\nb.png,holdout\nc.png,\n"
    dataset = read(tmp_path, {"labels.csv": table, **pictures("a.png", "b.png", "c.png")})
    assert splits(dataset) == {"a": "test", "c": ""}
    [problem] = dataset.problems
    assert "line 3: its split should be train, val or test, not 'holdout'" in problem


def voc_set(lists, top=""):
    files = {f"ImageSets/{name}": text for name, text in lists.items()}
    for stem in ("a", "b 2", "day/a"):
        files[f"JPEGImages/{stem}.png"] = PNG
        files[f"Annotations/{stem}.xml"] = voc_of(f"{stem}.png")
    return {top + name: contents for name, contents in files.items()}


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        (
            {"Main/Train.txt": "a", "Main/Validation.txt": "b 2", "Main/Test.TXT": "day/a"},
            ["train", "val", "test"],
        ),
        (
            {"Main/trainval.txt": "a\r\nb 2\r\n", "Main/val.txt": "b 2", "Main/test.txt": ""},
            ["train", "val", ""],
        ),
        ({"Main/train.txt": "a", "Main/train_test.txt": "a -1"}, ["train", "", ""]),
        ({"Main/mug_train.txt": "a  1", "Main/mug_test.txt": "b 2 -1"}, ["train", "test", ""]),
        ({"Main/default.txt": "a", "Main/field-test.txt": "b 2"}, ["", "", ""]),
        ({"Segmentation/test.txt": "\ufeffa.png\n\nday\\a.png"}, ["test", "", "test"]),
    ],
)
@pytest.mark.parametrize(
    ("top", "given"), [("", ""), ("VOCdevkit/VOC2007/", ""), ("", "Annotations")]
)
def test_image_sets(tmp_path, lists, expected, top, given):
    dataset = read(tmp_path, voc_set(lists, top), given)
    assert [record.split for record in dataset.records] == expected
    assert not dataset.problems


def test_a_listed_name_without_a_picture_is_reported(tmp_path):
    dataset = read(tmp_path, voc_set({"Main/test.txt": "Test pictures\na\nnight/b 2"}))
    assert [record.split for record in dataset.records] == ["test", "", ""]
    assert len(dataset.problems) == 2


def test_plain_lists_give_splits_without_a_config(tmp_path):
    lists = {"train.txt": "/old/images/a.png", "test.txt": "data/images/b.png"}
    dataset = read(tmp_path, yolo_of("images/a", "images/b") | lists)
    assert splits(dataset) == {"a": "train", "b": "test"}


@pytest.mark.parametrize(
    ("name", "split"), [("test", "test"), ("test2017", "test"), ("my-test", ""), ("test-rig", "")]
)
def test_the_name_of_the_given_folder(tmp_path, name, split):
    folder = write(tmp_path / name, {"images/a.png": PNG, "annotations/a.xml": voc_of("a.png")})
    assert splits(read_dataset([folder])) == {"a": split}
    assert splits(read_dataset([folder / "annotations"])) == {"a": split}


def test_folders_that_are_given_together_are_neighbours(tmp_path):
    write(tmp_path, yolo_of("train/images/a", "valid/images/b"))
    dataset = read_dataset([tmp_path / "train", tmp_path / "valid"])
    assert splits(dataset) == {"a": "train", "b": "val"}


def test_a_task_exported_into_a_test_folder_is_test_data(tmp_path):
    task = yolo_of("images/train/b") | {"data.yaml": "train: images/train\nnames: [mug]"}
    files = {f"test/{name}": contents for name, contents in task.items()}
    files |= {"train/instances_train.json": coco_of("a.png"), "train/a.png": PNG}
    assert splits(read(tmp_path, files)) == {"a": "train", "b": "test"}


SCENES = {"test/c.json": coco_of("a.png"), "test/a.png": PNG}


def test_crops_to_train_on_are_read_beside_scenes_to_test_on(tmp_path):
    dataset = read(tmp_path, SCENES | pictures("train/mug/b.png", "train/background/c.png"))
    assert splits(dataset) == {"a": "test", "b": "train", "c": "train"}
    assert [record.name for record in dataset.records if record.crop] == ["train/mug/b.png"]
    assert labels(dataset) == ["mug", "mug"]
    assert not dataset.problems


def test_unlabelled_scenes_are_reported_and_do_not_become_crops(tmp_path):
    dataset = read(tmp_path, SCENES | pictures("train/monday/b.png"))
    assert splits(dataset) == {"a": "test"}
    assert "b.png: no annotation names it" in dataset.problems[0]


def test_a_background_folder_inside_the_set_is_not_reported(tmp_path):
    folder = write(tmp_path, {"c.json": coco_of("a.png"), **pictures("a.png", "empty/b.png")})
    assert not read_dataset([folder], [folder / "empty"]).problems
