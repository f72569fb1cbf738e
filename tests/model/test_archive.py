import io
import json
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ROOT

import livedet
from livedet.categories.index import Categories, Sample
from livedet.cli import train
from livedet.detection.verifiers.registry import VERIFIERS
from livedet.model import schema
from livedet.model.features import FeatureSettings
from livedet.model.migrations import MIGRATIONS
from livedet.model.model import locate
from livedet.model.sizes import Sizes
from livedet.training.verifiers import TRAINERS

FIXTURES = ROOT / "tests/fixtures"
MODELS = ["bank", "box-regressor", "kernel-boost", "network"]
PICTURE = cv2.imread(str(FIXTURES / "sign.png"))
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


def classify(index):
    return next(index.classify([Sample(FIXTURES, None, PICTURE)]))[1]


@pytest.mark.parametrize("kind", MODELS)
def test_version_1_models_still_give_their_result(kind):
    found = livedet.Detector(FIXTURES / f"{kind}-1.npz")(PICTURE)
    expected = EXPECTED[kind]
    assert (found.label.tolist(), found.mode.tolist()) == (expected["label"], expected["mode"])
    np.testing.assert_allclose(found.xyxy, expected["xyxy"], atol=1)
    np.testing.assert_allclose(found.score, expected["score"], atol=0.02)
    np.testing.assert_allclose(found.masks().sum((1, 2)), expected["area"], rtol=0.05)


def test_a_version_1_index_still_gives_its_result():
    np.testing.assert_allclose(
        classify(Categories.load(FIXTURES / "index-1.npz")), EXPECTED["index"], atol=0.02
    )


def resaved(kind, folder):
    """A released file, in the current format."""
    loader = Categories if kind == "index" else livedet.Model
    loader.load(FIXTURES / f"{kind}-1.npz").save(folder / "new.npz")
    return folder / "new.npz"


@pytest.mark.parametrize("kind", [*MODELS, "index"])
def test_a_version_1_file_opens_whole(tmp_path, kind):
    def contents(array):
        return array.dtype.kind, array.shape, array.tobytes()

    with np.load(resaved(kind, tmp_path)) as new, np.load(FIXTURES / f"{kind}-1.npz") as old:
        assert new["version"] == schema.VERSION
        kept = {contents(array) for array in new.values()}
        lost = [name for name, array in old.items() if contents(array) not in kept]
    restated = ("version", ".kind", ".sources", ".strides")
    assert [name for name in lost if not name.endswith(restated)] == []


@pytest.mark.parametrize("kind", MODELS)
def test_a_migrated_model_gives_the_same_detections_once_saved(tmp_path, kind):
    old = livedet.Detector(FIXTURES / f"{kind}-1.npz", threshold=0.01)(PICTURE)
    new = livedet.Detector(resaved(kind, tmp_path), threshold=0.01)(PICTURE)
    for name in ("xyxy", "score", "mode", "soft_masks"):
        np.testing.assert_array_equal(getattr(new, name), getattr(old, name))


def test_every_older_version_has_a_migration():
    assert sorted(MIGRATIONS) == list(range(1, schema.VERSION))


def test_saving_loses_nothing(tmp_path):
    livedet.Model.load("hands").save(tmp_path / "copy")
    with np.load(locate("hands")) as before, np.load(tmp_path / "copy") as after:
        assert before.files == after.files
        for name in before:
            np.testing.assert_array_equal(before[name], after[name])
    assert locate("hands").stat().st_size < 5e6


def test_the_levels_in_a_file_decide_the_scan(tmp_path):
    model = livedet.Model.load(FIXTURES / "bank-1.npz")
    bank = replace(model.bank, features=FeatureSettings(levels_per_octave=6))
    replace(model, bank=bank).save(tmp_path / "fine.npz")
    usual = livedet.Detector(model, threshold=0)(PICTURE)
    fine = livedet.Detector(tmp_path / "fine.npz", threshold=0)(PICTURE)
    assert fine.label[0] == usual.label[0]
    assert fine.score[0] > usual.score[0]  # twice the windows vote for it


def altered(tmp_path, kind, change, current=False):
    with np.load(resaved(kind, tmp_path) if current else FIXTURES / f"{kind}-1.npz") as file:
        arrays = dict(file)
    change(arrays)
    np.savez(tmp_path / "odd.npz", **arrays)
    return tmp_path / "odd.npz"


BAD_IN_ANY_VERSION = [
    ("version", lambda old: old + 9, "newer"),
    ("model.bank.mixing.bias", lambda old: old * np.nan, "non-finite"),
    ("model.bank.mixing.scale", lambda old: old + 1e38, "huge"),
    ("model.bank.components.weights", lambda old: old[:, 1:], "do not fit"),
    ("model.bank.window.rows", lambda old: old + 10**9, "window"),
    ("model.bank.palette", lambda old: old[:2], "palette"),
    ("model.bank.boxes", lambda old: old * 0, "box"),
    ("model.modes.label", lambda old: old.astype(object), "pickled"),
    ("model.modes.masks", lambda old: old.astype(float), "float64"),
    ("model.verifier.kind", lambda old: "os.system", "unknown kind"),
]
BAD_IN_VERSION_1 = [
    ("model.verifier.judge.sources", lambda old: old[::-1], "miswired"),
    ("model.verifier.sifter.side", lambda old: old * 2, "no score"),
]
BAD_NOW = [
    ("model.bank.features.cell", lambda old: old * 2, "8-pixel cells"),
    ("model.verifier.first_stage.layers.1.kind", lambda old: "attention", "unknown kind"),
    ("model.verifier.first_stage.layers.1.sources", lambda old: old + 2, "miswired"),
    ("model.verifier.second_stage.heads.1.channels", lambda old: old + 99, "heads do not fit"),
    ("model.verifier.second_stage.heads.1.layer", lambda old: old * 0, "miswired"),
    ("model.verifier.second_stage.heads.1.name", lambda old: "corners", "no box"),
]


@pytest.mark.parametrize(
    ("current", "name", "change", "cause"),
    [(False, *case) for case in BAD_IN_ANY_VERSION + BAD_IN_VERSION_1]
    + [(True, *case) for case in BAD_IN_ANY_VERSION + BAD_NOW],
)
def test_a_bad_array_is_named(tmp_path, current, name, change, cause):
    def spoil(arrays):
        arrays[name] = change(arrays[name])

    with pytest.raises(livedet.LivedetError, match=f"odd.npz.*{cause}"):
        livedet.Detector(altered(tmp_path, "network", spoil, current))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("skeleton.bones", lambda old: old + 1, "skeleton"),
        ("skeleton.limbs", lambda old: -old, "skeleton"),
        ("skeleton.axis", lambda old: old[:1], "skeleton"),
        ("skeleton.radii", lambda old: old[1:], "skeleton"),
        ("network.heads.0.channels", lambda old: old - 3, "lacks a head"),
        ("network.layers.1.filters.weights", lambda old: old * 0 + 127, "too large"),
        ("network.layers.7.sources", lambda old: old - np.array([0, 1]), "do not fit"),
        ("classifier.1.weights", lambda old: old[1:], "classifier"),
        ("mode_weights", lambda old: old[:, 1:], "classifier"),
    ],
)
def test_a_bad_keypoint_stage_is_named(tmp_path, name, change, cause):
    with np.load(ROOT / "weights/hands.npz") as file:
        arrays = dict(file)
    name = f"model.verifier.keypoint_stage.{name}"
    np.savez(tmp_path / "odd.npz", **arrays | {name: change(arrays[name])})
    with pytest.raises(livedet.LivedetError, match=f"odd.npz.*{cause}"):
        livedet.Detector(tmp_path / "odd.npz")


def test_the_modes_keypoints_are_optional_but_must_fit_the_skeleton(tmp_path):
    with np.load(ROOT / "weights/hands.npz") as file:
        arrays = dict(file)
    keypoints = arrays.pop("model.modes.keypoints")
    np.savez(tmp_path / "bare.npz", **arrays)
    assert livedet.Model.load(tmp_path / "bare.npz").modes.keypoints is None
    np.savez(tmp_path / "odd.npz", **arrays | {"model.modes.keypoints": keypoints[:, 1:]})
    with pytest.raises(livedet.LivedetError, match="do not fit its skeleton"):
        livedet.Model.load(tmp_path / "odd.npz")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("version", np.timedelta64(2, "s"), "not int64"),
        ("model.modes.label", np.full(4, 2**31, np.uint32).view("U1"), "not text"),
        ("model.bank.refitted.bias", np.zeros(4, np.float32), "refitted.bias is unknown"),
    ],
)
def test_a_foreign_array_is_named(tmp_path, name, value, cause):
    with pytest.raises(livedet.LivedetError, match=cause):
        livedet.Detector(altered(tmp_path, "bank", lambda arrays: arrays.update({name: value})))


def test_what_could_not_be_opened_is_not_saved(tmp_path):
    endless = replace(livedet.Model.load("hands"), sizes=Sizes(0.1, np.inf, 24))
    with pytest.raises(livedet.LivedetError, match="non-finite"):
        endless.save(tmp_path / "endless.npz")
    assert list(tmp_path.iterdir()) == []


def test_each_verifier_can_be_trained_saved_and_run():
    (option,) = (option for option in train.command.params if option.name == "verifier")
    assert set(option.type.choices) == set(TRAINERS)
    assert set(TRAINERS) - {"auto", "none"} == set(schema.VERIFIER.records) == set(VERIFIERS)


def test_a_file_that_is_huge_once_unpacked_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w") as packed:
        packed.writestr("version.npy", b"")
        packed.infolist()[0].file_size = 2**31
    with pytest.raises(livedet.LivedetError, match="unpacks"):
        livedet.Detector(tmp_path / "bomb.npz")


def test_a_header_that_claims_a_huge_array_is_refused(tmp_path):
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**14,)}
    )
    with zipfile.ZipFile(tmp_path / "claim.npz", "w") as packed:
        packed.writestr("version.npy", header.getvalue())
    with pytest.raises(livedet.LivedetError, match="cut short"):
        livedet.Detector(tmp_path / "claim.npz")


def test_an_index_is_not_a_model():
    with pytest.raises(livedet.LivedetError, match="another kind"):
        livedet.Detector(FIXTURES / "index-1.npz")


CHANGES = [
    lambda a: a[..., 1:],
    lambda a: a[1:],
    lambda a: a[:0],
    lambda a: a[:1],
    lambda a: a[None],
    lambda a: a.T,
    lambda a: a[::-1],
    lambda a: np.concatenate([a, a]),
    lambda a: a.ravel()[0],
    lambda a: a * 0,
    lambda a: -a,
    lambda a: a * 2,
    lambda a: a + 1,
    lambda a: a - 1,
    lambda a: a * 10**6,
    lambda a: a / 10**6,
    lambda a: a.astype(str),
    lambda a: a.astype(a.dtype.newbyteorder()),
    lambda a: (a + 10**11).astype(a.dtype),
    lambda a: None,
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(
    st.sampled_from([*MODELS, "index"]),
    st.lists(st.tuples(st.integers(0, 999), st.sampled_from(CHANGES)), min_size=1, max_size=2),
    st.booleans(),
)
def test_any_altered_file_is_refused_or_runs(tmp_path, kind, changes, current):
    def change(arrays):
        for number, function in changes:
            name = sorted(arrays)[number % len(arrays)]
            try:
                arrays[name] = function(arrays[name])
            except TypeError, ValueError, IndexError, OverflowError:
                continue
            if arrays[name] is None:
                del arrays[name]

    path = altered(tmp_path, kind, change, current)
    try:
        loaded = (
            Categories.load(path) if kind == "index" else livedet.Detector(path, threshold=0.01)
        )
    except livedet.LivedetError as error:
        assert "\n" not in str(error)
        return
    if kind == "index":
        assert len(classify(loaded)) == len(loaded.names)
    else:
        assert np.isfinite(livedet.Tracker(loaded)(PICTURE).xyxy).all()


@given(st.floats(0, 0.999), st.binary(max_size=8))
def test_a_cut_file_is_refused(tmp_path, share, tail):
    whole = (FIXTURES / "bank-1.npz").read_bytes()
    (tmp_path / "cut.npz").write_bytes(whole[: int(share * len(whole))] + tail)
    with pytest.raises(livedet.LivedetError, match="cut short"):
        livedet.Detector(tmp_path / "cut.npz")
