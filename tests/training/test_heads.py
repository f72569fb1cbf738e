"""The pretrained verifier, from training to tracking."""

import shutil

import cv2
import numpy as np
import pytest
from samples import message, run, sign_scene

import livedet
from livedet.boxes import iou
from livedet.pretrained.fetching import FILE


@pytest.fixture(scope="module")
def model(signs, pretrained, tmp_path_factory):
    """Trained with a copy of the network that is then deleted."""
    folder = tmp_path_factory.mktemp("heads")
    copy = shutil.copytree(pretrained, folder / "network")
    options = ("--verifier", "pretrained", "--pretrained", copy, "--effort", 0.4)
    run("train", signs, *options, "-o", folder / "model.npz")
    shutil.rmtree(copy)
    return folder / "model.npz"


def test_a_saved_model_finds_places_and_names_objects_with_nothing_else(model):
    detector = livedet.Detector(model)
    assert detector.model.verifier.name == "pretrained"
    right = []
    for picture, box, kind in map(sign_scene, range(500, 540)):
        found = detector(picture)
        right.append(list(found.label) == [kind] and iou(found.xyxy[0], box) > 0.7)
    assert np.mean(right) >= 0.9


def test_threads_change_nothing(model):
    picture, *_ = sign_scene(500)
    one, three = (livedet.Detector(model, threshold=0.01, threads=n)(picture) for n in (1, 3))
    np.testing.assert_array_equal(one.xyxy, three.xyxy)
    np.testing.assert_array_equal(one.score, three.score)


def test_a_crowd_is_found_though_training_saw_one_at_a_time(model):
    pictures = np.array([sign_scene(seed)[0] for seed in range(500, 536)])
    crowd = np.vstack([np.hstack(row) for row in pictures.reshape(6, 6, *pictures.shape[1:])])
    assert 31 <= len(livedet.Detector(model, min_size=30)(crowd)) <= 38


def test_a_moving_object_keeps_its_track(model):
    picture, box, kind = sign_scene(501)
    tracker = livedet.Tracker(livedet.Detector(model))
    step = 1 if box[0] < 80 else -1
    results = [tracker(np.roll(picture, step * frame, 1), frame / 30) for frame in range(40)]
    assert {(*found.track_id, *found.label) for found in results[3:]} == {(1, kind)}


def test_an_empty_frame_gives_nothing(model):
    assert len(livedet.Detector(model)(np.full((150, 200, 3), 128, np.uint8))) == 0


def test_offline_it_says_so_once_and_says_what_it_read_before_it_trains(signs, tmp_path):
    lines = run("train", signs, "--effort", 0.2, "-o", tmp_path / "m.npz").stderr.splitlines()
    (offline,) = (line for line in lines if "huggingface" in line)
    assert "--pretrained" in offline
    read = lines.index("livedet: read 30 pictures with 30 objects")
    assert "2 classes: ring (15), triangle (15)" in lines[read + 2]
    assert any("held-out" in line for line in lines[read:])
    assert livedet.Model.load(tmp_path / "m.npz").verifier is None


def test_crops_are_trained_without_it_as_their_surroundings_are_unknown(pretrained, tmp_path):
    (tmp_path / "signs").mkdir()
    for seed in range(12):
        picture, (x0, y0, x1, y1), _ = sign_scene(seed, "ring")
        cv2.imwrite(str(tmp_path / f"signs/{seed}.png"), picture[y0:y1, x0:x1])
    settings = {"pretrained": pretrained, "effort": 0.2, "progress": False}
    assert livedet.train(tmp_path, **settings).verifier is None
    with pytest.raises(livedet.LivedetError, match="whole pictures"):
        livedet.train(tmp_path, verifier="pretrained", **settings)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--verifier", "pretrained"), "cannot fetch"),
        (("--pretrained", "."), FILE),
        (("--pretrained", __file__), "does not hold the weights"),
    ],
)
def test_a_network_that_was_asked_for_is_never_left_out(signs, tmp_path, options, cause):
    assert cause in message(run("train", signs, *options, "-o", "m.npz", cwd=tmp_path, status=1))
    assert not (tmp_path / "m.npz").exists()
