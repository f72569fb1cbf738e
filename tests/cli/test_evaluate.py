import json
import re
import shutil

import cv2
import pytest
from samples import SIZE, message, room, run, write_signs


def results(*arguments):
    return json.loads(run("evaluate", *arguments, "--json").stdout)


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    """None of which the model has seen."""
    folder = tmp_path_factory.mktemp("splits") / "signs"
    write_signs(folder / "train", 6, first=100)
    write_signs(folder / "val", 4, first=200)
    write_signs(folder / "test", 2, first=300)
    return folder


@pytest.mark.parametrize(
    ("option", "split", "pictures", "training"),
    [
        ([], "test", 2, False),
        (["--split", "val"], "val", 4, False),
        (["--split", "train"], "train", 6, True),
        (["--split", "all"], "all", 12, True),
    ],
)
def test_each_split_can_be_scored(sign_model, splits, option, split, pictures, training):
    found = results(sign_model, splits, *option)
    assert (found["split"], found["pictures"], found["objects"]) == (split, pictures, pictures)
    assert sum(found["other_splits"].values()) == 12 - pictures
    assert found["training_data"] == bool(found["warnings"]) == training
    assert found["ap50"] > 0.9
    assert list(found["labels"]) == ["ring", "triangle"]


def test_a_missing_split_is_explained(sign_model, signs):
    done = run("evaluate", sign_model, signs, "--split", "test", status=1)
    assert "no test split; give --split train or all" in message(done)


def test_training_pictures_are_recognised_even_as_a_test_split(tmp_path, sign_model, signs):
    shutil.copytree(signs, tmp_path / "copy/test")
    done = run("evaluate", sign_model, tmp_path / "copy")
    assert "warning: this is training data" in done.stderr.splitlines()[-1]


def test_the_terminal_gets_words_and_what_was_skipped(tmp_path, sign_model):
    folder = write_signs(tmp_path / "signs", 6, first=100)
    (folder / "100.png").write_bytes(b"no picture")
    done = run("evaluate", sign_model, folder)
    assert "scored 5 pictures of the whole set, with 5 objects" in done.stderr
    assert re.search("skipped .*100.png", done.stderr)
    assert "warning" not in done.stderr
    for said in ("average precision at IoU 0.5", "label accuracy", "triangle", "in use"):
        assert said in done.stdout
    assert "_" not in done.stdout


def test_labels_that_the_model_does_not_know_are_not_scored(splits):
    done = run("evaluate", "hands", splits, "--json")
    assert 'does not know the labels "ring", "triangle", so labels are not scored' in done.stderr
    found = json.loads(done.stdout)
    assert (found["labels"], found["map50"], found["labels_count"]) == ({}, None, False)
    assert "label_accuracy" not in found


def test_a_set_without_objects_has_only_false_detections(tmp_path, sign_model):
    (tmp_path / "set/background").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "set/background/room.png"), room(SIZE))
    found = results(sign_model, tmp_path / "set", "--report", tmp_path / "page.html")
    assert (found["pictures"], found["objects"], found["ap50"]) == (1, 0, None)
    assert "false detections a picture" in (tmp_path / "page.html").read_text("utf-8")
