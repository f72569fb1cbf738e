"""Pictures that have moved are found, and a missing one lends its labels to no other."""

import pytest
from labelled_sets import LINE, PNG, coco_of, pictures, read, voc_object, voc_of, yolo_of

OTHER = voc_object([70, 10, 90, 40])


def left_sides(dataset):
    return {one.name: [round(each.box[0]) for each in one.objects] for one in dataset.records}


@pytest.mark.parametrize(
    ("stated", "actual"),
    [
        (["/home/me/1.png", "C:\\new\\2.png"], ["images/1.png", "images/2.png"]),
        (["..\\..\\media\\upload\\4\\ab-1.png"], ["images/ab-1.png"]),
        (["/data/local-files/?d=shots/my%20mug.png"], ["images/my mug.png"]),
        (["old/1.png", "old/2.png"], ["new/1.png", "new/2.png"]),
        (["1.png", "2.png"], ["monday/1.png", "tuesday/2.png"]),
        (["/x/monday/1.png", "/x/tuesday/1.png"], ["copy/monday/1.png", "copy/tuesday/1.png"]),
        (["a/1.png", "A/2.PNG", "a/3.jpg"], ["a/1.png", "a/2.png", "a/3.png"]),
        (["caf\u00e9.png"], ["cafe\u0301.png"]),
        ([f"D:/{day}/1.png" for day in range(12)], [f"raw/{day}/1.png" for day in range(12)]),
    ],
)
def test_moved_pictures_are_found(tmp_path, stated, actual):
    dataset = read(tmp_path, {"c.json": coco_of(*stated), **pictures(*actual)})
    assert left_sides(dataset) == {name: [20 + place] for place, name in enumerate(actual)}
    assert not dataset.problems


@pytest.mark.parametrize("given", ["", "annotations"])
def test_each_subset_finds_its_own_frames(tmp_path, given):
    subsets = ("Train", "Test", "default")
    files = {f"annotations/instances_{name}.json": coco_of("1.png") for name in subsets}
    dataset = read(tmp_path, files | pictures(*(f"images/{one}/1.png" for one in subsets)), given)
    found = {record.path.parent.name: record.split for record in dataset.records}
    assert found == {"Train": "train", "Test": "test", "default": ""}


def test_sidecars_may_hold_paths_from_several_computers(tmp_path):
    files = {"xml/1.xml": voc_of("C:\\shots\\1.png"), "xml/2.xml": voc_of("/home/me/2.png")}
    dataset = read(tmp_path, files | pictures("shots/1.png", "shots/2.png"))
    assert left_sides(dataset) == {"shots/1.png": [20], "shots/2.png": [20]}


LENDERS = {
    "to a labelled picture": (
        {"c.json": coco_of("mon/1.png", "tue/1.png"), **pictures("mon/1.png")},
        {"mon/1.png": [20]},
    ),
    "to an unlabelled picture": (
        {"c.json": coco_of("mon/2.png", "tue/1.png"), **pictures("mon/1.png", "mon/2.png")},
        {"mon/2.png": [20]},
    ),
    "to a folder that nothing names": (
        {"c.json": coco_of("mon/2.png", "tue/1.png"), **pictures("wed/1.png", "mon/2.png")},
        {"mon/2.png": [20]},
    ),
    "to the top folder": (
        {"c.json": coco_of("2.png", "tue/1.png"), **pictures("1.png", "2.png")},
        {"2.png": [20]},
    ),
    "with stale paths": (
        {"c.json": coco_of("C:/x/mon/1.png", "C:/x/tue/1.png"), **pictures("mon/1.png")},
        {"mon/1.png": [20]},
    ),
    "where two could own it": (
        {"c.json": coco_of("/x/2.png", "/x/1.png", "/y/1.png"), **pictures("1.png", "2.png")},
        {"2.png": [20]},
    ),
    "to another ending": (
        {"c.json": coco_of("1.png", "1.jpg"), **pictures("1.png")},
        {"1.png": [20]},
    ),
    "to another split": (
        {"train/c.json": coco_of("2.png", "1.png"), **pictures("train/2.png", "test/1.png")},
        {"train/2.png": [20]},
    ),
    "to another subset": (
        {"annotations/instances_train.json": coco_of("2.png", "1.png")}
        | pictures("images/train/2.png", "images/val/1.png"),
        {"images/train/2.png": [20]},
    ),
    "to another file's folder": (
        {"mon/c.json": coco_of("2.png"), "tue/c.json": coco_of("1.png")}
        | pictures("mon/1.png", "mon/2.png"),
        {"mon/2.png": [20]},
    ),
    "from a sidecar": (
        {"mon/1.xml": voc_of("1.png"), "tue/1.xml": voc_of("1.png", OTHER), "mon/1.png": PNG},
        {"mon/1.png": [20]},
    ),
    "from a copied sidecar": (
        {"1.xml": voc_of("1.png"), "2.xml": voc_of("1.png", OTHER), "1.png": PNG},
        {"1.png": [20]},
    ),
    "to a preview": (
        {"Annotations/1.xml": voc_of("1.png"), "Annotations/2.xml": voc_of("2.png")}
        | pictures("JPEGImages/1.png", "AnnotationsVisualization/2.png"),
        {"JPEGImages/1.png": [20]},
    ),
    "from a table": (
        {"labels.csv": "file\nmon/2.png\ntue/1.png", **pictures("mon/1.png", "mon/2.png")},
        {"mon/2.png": [0]},
    ),
    "from a YOLO label": (
        yolo_of("images/2") | {"labels/1.txt": LINE, "frames/1.png": PNG},
        {"images/2.png": [20]},
    ),
    "from a YOLO list": (
        yolo_of("images/mon/1", "images/mon/2")
        | {"a.txt": "images/mon/2.png\nimages/tue/1.png", "data.yaml": "train: a.txt"},
        {"images/mon/2.png": [20]},
    ),
}


@pytest.mark.parametrize("case", LENDERS)
def test_a_missing_picture_lends_nothing(tmp_path, case):
    files, expected = LENDERS[case]
    dataset = read(tmp_path, files)
    assert left_sides(dataset) == expected
    assert any("cannot find its picture" in problem for problem in dataset.problems)


def test_a_split_that_is_given_alone_takes_nothing_from_its_neighbours(tmp_path):
    files = {"train/c.json": coco_of("1.png"), "test/1.png": PNG}
    with pytest.raises(ValueError, match="cannot find its picture"):
        read(tmp_path, files, "train")


def test_two_files_may_label_one_picture(tmp_path):
    files = {"mugs.json": coco_of("1.png"), "Annotations/1.xml": voc_of("1.png", OTHER)}
    dataset = read(tmp_path, files | pictures("images/1.png"))
    assert left_sides(dataset) == {"images/1.png": [20, 70]}
