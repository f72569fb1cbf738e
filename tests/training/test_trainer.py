import itertools
import shutil
import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from samples import DATA, ROOT, hand, needs_data, run, sign_scene, write_numbered_signs, write_signs

import livedet
from livedet.boxes import iou
from livedet.datasets.reading import read_dataset
from livedet.datasets.scenes import Instance, Scene
from livedet.detection.box_regression import regress_boxes
from livedet.evaluation.metrics import Evaluation
from livedet.features.colour import NO_COLOUR
from livedet.features.pyramid import build_pyramid
from livedet.model.bank import Window
from livedet.synthetic.clutter import clutter
from livedet.training.box_regression import train_box_regressor
from livedet.training.composer import SceneComposer
from livedet.training.stream import SceneStream
from livedet.training.svm.examples import Examples, cut_examples
from livedet.training.svm.kernels import chamfer_distance, squared_distances


def success(model, labelled=True):
    """The share of new scenes in which just the sign is found, and rightly named."""
    detector = livedet.Detector(model)
    right = []
    for picture, box, kind in map(sign_scene, range(500, 540)):
        found = detector(picture)
        right.append(
            len(found) == 1
            and iou(found.xyxy[0], box) > 0.5
            and (found.label[0] == kind or not labelled)
        )
    return np.mean(right)


def test_the_defaults_find_name_and_outline_a_new_object(sign_model):
    assert success(sign_model) >= 0.95
    detector = livedet.Detector(sign_model)
    shares = [
        detector(sign_scene(600, kind)[0]).soft_masks[0].mean() / 255
        for kind in ("ring", "triangle")
    ]
    assert shares == pytest.approx([np.pi / 4, 0.5], abs=0.12)


def test_training_repeats_exactly(signs, sign_model, tmp_path):
    livedet.train(signs).save(tmp_path / "again.npz")
    assert (tmp_path / "again.npz").read_bytes() == sign_model.read_bytes()


def by_outline(first, second):
    return squared_distances(*(some.masks.reshape(len(some), -1) / 255 for some in (first, second)))


@pytest.mark.parametrize(
    "settings",
    [
        {"kernel": "chamfer"},
        {"kernel": by_outline, "colour": False},
        {"kernel": "chamfer", "prototypes": 12},
        {"verifier": "kernel-boost"},
    ],
    ids=["chamfer", "own distance", "prototypes", "kernel-boost"],
)
def test_other_kernels_and_verifiers_work(signs, settings):
    model = livedet.train(signs, modes=8, effort=0.5, **settings)
    assert len(model.modes) == 8
    assert success(model) >= 0.9
    assert model.verifier or "verifier" not in settings


def test_by_default_a_model_keeps_no_descriptors_even_where_they_would_help(signs, monkeypatch):
    gains = itertools.count()
    monkeypatch.setattr(Evaluation, "average_precision", lambda *_, **__: next(gains) / 50)
    assert livedet.train(signs, modes=8, effort=0.3).verifier is None


def test_a_verifier_that_keeps_descriptors_says_so(signs, caplog):
    livedet.train(signs, modes=8, effort=0.3, verifier="kernel-boost")
    assert "outlines can be recovered" in caplog.text


def test_narrow_background_pictures_do_no_harm(tmp_path, signs):
    (tmp_path / "thin").mkdir()
    for width, height in ((1, 1), (3, 200), (15, 900), (200, 2)):
        cv2.imwrite(str(tmp_path / f"thin/{width}.png"), np.full((height, width, 3), 99, np.uint8))
    run("train", signs, "--background", "thin", "--modes", 8, "-o", "m.npz", cwd=tmp_path)
    assert success(tmp_path / "m.npz") >= 0.9


@pytest.mark.parametrize("mirror", [True, False])
def test_the_network_verifier_trains_for_any_object_and_mirrors_only_if_asked(
    signs, mirror, monkeypatch
):
    pytest.importorskip("torch", reason="the network extra is not installed")
    from livedet.training.network import loss

    spy = Mock(wraps=loss._mirror)
    monkeypatch.setattr(loss, "_mirror", spy)
    model = livedet.train(signs, verifier="network", effort=0.1, mirror=mirror)
    assert model.verifier.name == "network"
    assert success(model) >= 0.9
    assert any(len(call.args[0].inputs) for call in spy.call_args_list) == mirror
    assert model.verifier.mirrors == mirror


def test_chamfer_distance_sees_shape_and_not_tone():
    def example(shape, tone):
        one = hand(shape, tone=tone)
        picture = np.where(one.picture[..., 3:] > 127, one.picture[..., :3], 255).astype(np.uint8)
        return cut_examples(
            Scene(picture, [Instance(one.box)]),
            Window(10, 10, 1),
            NO_COLOUR,
            np.random.default_rng(0),
            context=2,
            jitter=0,
        )

    examples = Examples.joined([example("open", 0.3), example("open", 0.9), example("fist", 0.3)])
    apart = chamfer_distance(examples, examples)
    np.testing.assert_allclose(apart, apart.T, atol=1e-5)
    assert apart[0, 0] == 0 < 2 * apart[0, 1] < apart[0, 2]


def arrow(degrees, rng):
    picture = clutter((64, 64), rng)
    way = 26 * np.array([np.sin(np.radians(degrees)), -np.cos(np.radians(degrees))])
    cv2.circle(picture, (32, 32), 31, (240, 240, 240), -1)
    return cv2.arrowedLine(
        picture, (32 - way).astype(int), (32 + way).astype(int), (20, 20, 20), 6, tipLength=0.4
    )


def test_crops_with_an_angle_give_a_pose_that_wraps(tmp_path):
    rng = np.random.default_rng(0)
    angles = np.arange(0, 360, 5)
    (tmp_path / "set/background").mkdir(parents=True)
    for angle in angles:
        cv2.imwrite(str(tmp_path / f"set/{angle}.png"), arrow(angle, rng))
        cv2.imwrite(str(tmp_path / f"set/background/{angle}.png"), clutter((128, 128), rng))
    (tmp_path / "set/labels.csv").write_text(
        "file,heading\n" + "".join(f"{a}.png,{a}\n" for a in rng.permutation(angles))
    )
    run("train", "set", "-o", "arrows.npz", "--angle", "heading", cwd=tmp_path)
    detector = livedet.Detector(tmp_path / "arrows.npz")
    for angle in (358, 2, 93, 181, 267):
        picture = clutter((200, 160), rng)
        picture[50:114, 70:134] = arrow(angle, rng)
        found = detector(picture)
        assert found.pose_names == ("heading",)
        assert abs((found.pose[0, 0] - angle + 180) % 360 - 180) < 20


def test_a_tiny_set_says_that_it_holds_nothing_out(tmp_path):
    assert (
        "too small"
        in run("train", write_signs(tmp_path / "set", 4), "-o", tmp_path / "tiny.npz").stderr
    )


def test_boxes_that_mark_nothing_get_a_warning(tmp_path, signs):
    folder = shutil.copytree(signs, tmp_path / "set")
    rng = np.random.default_rng(0)
    for path in folder.glob("*.png"):
        cv2.imwrite(str(path), clutter((200, 150), rng))
    (folder / "3.png").write_bytes((folder / "3.png").read_bytes()[:900])
    report = run("train", folder, "-o", tmp_path / "bad.npz", "--effort", 0.3).stderr
    assert "useless" in report
    assert "skipped cannot read" in report


@needs_data
def test_a_trial_of_the_recipe_runs_and_replaces_no_weights(tmp_path):
    pytest.importorskip("tflite", reason="the recipe extra is not installed")
    shipped = shutil.copytree(ROOT / "weights", tmp_path / "weights") / "hands.npz"
    recipe = [sys.executable, "-m", "weights.recipe", DATA, "--work=work", "--effort=0.002"]
    subprocess.run(recipe, cwd=tmp_path, check=True)
    trial = livedet.Model.load(tmp_path / "hands-effort-0.002.npz")
    assert trial.modes.parameters == livedet.Model.load("hands").modes.parameters
    assert len(trial.verifier.keypoint_stage.skeleton) == 21
    again = subprocess.run([*recipe, "-o", shipped], cwd=tmp_path, capture_output=True, text=True)
    assert (again.returncode, "--overwrite" in again.stderr) == (1, True)
    assert shipped.read_bytes() == (ROOT / "weights/hands.npz").read_bytes()


def test_a_regressor_moves_loose_boxes_onto_their_objects(signs, sign_model):
    model = livedet.Model.load(sign_model)
    dataset = read_dataset([signs])
    composer = SceneComposer(
        dataset.records, model.bank.window, model.sizes, False, dataset.problems
    )
    bank = replace(
        model.bank, box_regressor=train_box_regressor(SceneStream(composer), model.bank, 0.5)
    )
    gains = []
    for picture, box, _ in map(sign_scene, range(500, 520)):
        loose = (box + np.array([6, -5, 9, -2]))[None].astype(np.float32)
        gains.append(iou(regress_boxes(bank, build_pyramid(picture), loose), box) - iou(loose, box))
    assert np.mean(gains) > 0.05


def test_long_thin_objects_are_found(tmp_path):
    def bar(seed):
        rng = np.random.default_rng(seed)
        picture = clutter((400, 200), rng)
        x, y = rng.integers(10, (140, 180)).tolist()
        picture[y : y + 8, x : x + 240] = (0, 230, 255)
        picture[y : y + 8, x : x + 240 : 20] = 0
        return picture, np.array([x, y, x + 240, y + 8])

    for seed in range(12):
        picture, (x0, y0, x1, y1) = bar(seed)
        cv2.imwrite(str(tmp_path / f"{seed}.png"), picture)
        box = f"<xmin>{x0}</xmin><ymin>{y0}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax>"
        note = f"<object><name>bar</name><bndbox>{box}</bndbox></object>"
        (tmp_path / f"{seed}.xml").write_text(f"<annotation>{note}</annotation>")
    detector = livedet.Detector(livedet.train(tmp_path, effort=0.3, progress=False))
    fresh = map(bar, range(100, 120))
    best = [iou(detector(picture).xyxy, box).max(initial=0) for picture, box in fresh]
    assert np.mean(np.array(best) > 0.3) >= 0.85


def test_a_class_that_only_the_validation_split_has_gets_a_warning(tmp_path, caplog):
    write_numbered_signs(tmp_path / "train", 1, 12)
    write_numbered_signs(tmp_path / "val", 2, 2, 100)
    model = livedet.train(tmp_path, effort=0.2, progress=False)
    assert "only the val split has the class '11'" in caplog.text
    assert model.labels == ("10",)
