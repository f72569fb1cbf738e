import csv

import numpy as np
import pytest
from samples import DATA, run, sign_scene

import livedet
from livedet.boxes import iou
from livedet.datasets.scenes import Instance, Scene
from livedet.features.colour import NO_COLOUR
from livedet.io.pictures import read_picture
from livedet.model.bank import Window
from livedet.pretrained.fetching import FILE
from livedet.training.svm.examples import Examples, cut_examples
from livedet.training.svm.kernels import hog_distance
from livedet.training.svm.pretrained_kernel import pretrained_distance


def cut(pictures, boxes, window):
    rng = np.random.default_rng(0)
    scenes = (Scene(p, [Instance(box)]) for p, box in zip(pictures, boxes, strict=True))
    return Examples.joined([cut_examples(s, window, NO_COLOUR, rng, context=1) for s in scenes])


def neighbours_agree(distance, examples, labels):
    apart = distance(examples, examples)
    np.fill_diagonal(apart, np.inf)
    return np.mean(labels[apart.argmin(1)] == labels)


def test_a_row_does_not_depend_on_its_batch(pretrained):
    pictures, boxes, kinds = zip(*map(sign_scene, range(12)), strict=True)
    examples = cut(pictures, boxes, Window(10, 10, 1))
    distance = pretrained_distance(pretrained)
    apart = distance(examples, examples)
    np.testing.assert_allclose(distance(examples[3:5], examples), apart[3:5], atol=1e-4)
    assert np.isfinite(distance(examples[:1], examples[:1])).all()
    assert neighbours_agree(distance, examples, np.array(kinds)) == 1


def test_it_matches_views_of_cars_better_than_hog(pretrained):
    folder = DATA / "objects/car-views/train"
    if not folder.is_dir():
        pytest.skip("the car views are absent")
    rows = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))[:500]
    pictures = [read_picture(folder / row["file"]) for row in rows]
    boxes = [np.array([0, 0, *picture.shape[1::-1]]) for picture in pictures]
    cars = cut(pictures, boxes, Window(12, 20, 0)), np.array([row["view"] for row in rows])
    by_hog = neighbours_agree(hog_distance, *cars)
    assert neighbours_agree(pretrained_distance(pretrained), *cars) > by_hog + 0.03


def test_the_command_trains_a_detector_with_it(pretrained, signs, tmp_path):
    options = "--kernel", "pretrained", "--pretrained", pretrained, "--verifier", "none"
    run("train", signs, "-o", tmp_path / "m.npz", *options, "--effort", "0.3")
    detector = livedet.Detector(tmp_path / "m.npz")
    for picture, box, kind in map(sign_scene, range(500, 506)):
        found = detector(picture)
        assert found.label[0] == kind
        assert iou(found.xyxy[0], box) > 0.5


def test_without_the_network_it_is_refused_and_not_replaced(signs, tmp_path):
    options = "--kernel", "pretrained", "--pretrained", tmp_path, "--verifier", "none"
    done = run("train", signs, "-o", tmp_path / "m.npz", *options, status=1)
    assert FILE in done.stderr.splitlines()[-1]
    assert not (tmp_path / "m.npz").exists()
