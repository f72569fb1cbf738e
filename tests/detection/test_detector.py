import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ROOT, SIZE, compose, crowd, hand, hand_frame, room, sign_scene

import livedet
from livedet.boxes import iou
from livedet.synthetic.skeleton import SHAPES


def assert_same(first, second):
    for name in ("xyxy", "score", "mode", "soft_masks"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


@pytest.mark.parametrize("tone", [0.1, 0.9])
@pytest.mark.parametrize("shape", SHAPES)
def test_it_finds_outlines_and_names_a_rendered_hand(detector, shape, tone):
    frame, truth = hand_frame(shape, tone=tone)
    found = detector(frame)
    assert found.label.tolist() == [shape]
    assert iou(found.xyxy[0], truth.box) > 0.7
    mask = found.masks()[0]
    wanted = truth.mask > 127
    assert (mask & wanted).sum() / (mask | wanted).sum() > 0.75


@pytest.mark.parametrize("quarters", range(4))
def test_pose_gives_the_direction(detector, quarters):
    found = detector(np.rot90(hand_frame()[0], -quarters))
    direction = found.pose[0, found.pose_names.index("direction")]
    assert abs((direction - 90 * quarters + 180) % 360 - 180) < 30


def test_an_empty_room_gives_an_empty_result(detector):
    found = detector(room(SIZE))
    assert (len(found), list(found), found.outlines()) == (0, [], [])
    assert (found.xyxy.shape, found.masks().shape) == ((0, 4), (0, 240, 320))


def test_layout_and_threads_change_nothing(detector):
    frame = hand_frame()[0]
    expected = detector(frame)
    frozen = frame.copy()
    frozen.flags.writeable = False
    flipped_view = frame[::-1, ::-1].copy()[::-1, ::-1]
    for same in (
        frozen,
        flipped_view,
        np.asfortranarray(frame),
        cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA),
    ):
        assert_same(detector(same), expected)
    for threads in (1, 3):
        assert_same(livedet.Detector(threads=threads)(frame), expected)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(detector, [frame] * 40):
            assert_same(found, expected)


@pytest.mark.parametrize("scale", [0.4, 3, 12, 24])
def test_any_resolution_gives_the_same_box(detector, scale):
    frame, truth = hand_frame()
    found = detector(cv2.resize(frame, None, fx=scale, fy=scale))
    assert iou(found.xyxy[0] / scale, truth.box) > 0.7


def test_grey_frames_work(detector):
    frame, truth = hand_frame()
    assert iou(detector(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)).xyxy[0], truth.box) > 0.7


@given(
    st.integers(0, 70), st.integers(0, 3000), st.sampled_from([(), (1,), (3,), (4,)]), st.booleans()
)
def test_odd_shapes_never_crash(detector, short, long, channels, tall):
    shape = (long, short) if tall else (short, long)
    frame = np.random.default_rng(short).integers(0, 256, (*shape, *channels), np.uint8)
    found = livedet.Tracker(detector)(frame)
    assert found.masks().shape[1:] == shape
    assert livedet.draw(frame, found) is frame


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (None, "could not read"),
        (np.zeros((50, 50, 3), np.float32), "uint8"),
        (np.zeros((3, 50, 50), np.uint8), "height, width"),
        (np.zeros(50, np.uint8), "height, width"),
        (np.broadcast_to(np.uint8(0), (9000, 9000, 3)), "over the limit"),
    ],
)
def test_bad_frames_are_named(detector, frame, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        detector(frame)


@pytest.mark.parametrize(
    "setting",
    [
        {"threshold": 2},
        {"threshold": np.nan},
        {"min_size": 1},
        {"min_size": 99, "max_size": 50},
        {"threads": 0},
        {"verifier": "x"},
        {"model": "feet"},
    ],
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(livedet.LivedetError):
        livedet.Detector(**setting)


def test_settings_limit_what_is_reported():
    size = (640, 480)
    small = hand(centre=(120, 300), length=90, size=size)
    large = hand(centre=(430, 260), length=270, size=size)
    frame = compose(room(size), small, large)
    assert len(livedet.Detector()(frame)) == 2
    assert len(livedet.Detector(max_detections=1)(frame)) == 1
    for setting, wanted in (({"min_size": 200}, large), ({"max_size": 140}, small)):
        (found,) = livedet.Detector(**setting)(frame)
        assert iou(found.xyxy, wanted.box) > 0.7
    assert (
        iou(
            livedet.Detector(verifier="none")(frame).xyxy[0], np.array([small.box, large.box])
        ).max()
        > 0.5
    )


@pytest.mark.parametrize(("columns", "rows", "min_size"), [(4, 3, None), (6, 5, None), (10, 8, 60)])
def test_a_crowd_is_found(columns, rows, min_size):
    frame, boxes = crowd(columns, rows)
    found = livedet.Detector(min_size=min_size)(frame)
    assert np.mean(iou(boxes[:, None], found.xyxy).max(1) > 0.5) >= 0.9
    assert len(found) <= 1.1 * len(boxes)


def test_max_detections_alone_limits_a_crowd():
    assert len(livedet.Detector(max_detections=20)(crowd(6, 5)[0])) == 20


def test_a_trained_model_finds_a_crowd_too(sign_model):
    picture, (x0, y0, x1, y1), _ = sign_scene(700)
    tile = cv2.resize(picture[y0 - 4 : y1 + 4, x0 - 4 : x1 + 4], (64, 64))
    boxes = np.array([np.tile(corner, 2) * 64 + (4, 4, 60, 60) for corner in np.ndindex(10, 9)])
    found = livedet.Detector(sign_model, min_size=48, max_size=70)(np.tile(tile, (9, 10, 1)))
    assert np.mean(iou(boxes[:, None], found.xyxy).max(1) > 0.5) >= 0.9


def test_detections_index_like_arrays():
    found = livedet.Detector(threshold=0, verifier="none")(hand_frame(size=(640, 480))[0])
    assert len(found) > 3
    assert (np.diff(found.score) <= 0).all()
    assert (found.track_id == -1).all()
    for index in (slice(1, 3), [2, 0], found.score > found.score[2], -1):
        np.testing.assert_array_equal(found[index].xyxy, found.xyxy[index].reshape(-1, 4))
        assert len(found[index].masks()) == len(found[index].pose) == len(found[index])
    assert [one.mode for one in found] == found.mode.tolist()
    assert np.mean(found.mirrored().masks()[:, :, ::-1] != found.masks()) < 1e-3


def run_python(code):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=200
    )


def test_detecting_imports_nothing_heavy_and_changes_no_setting():
    done = run_python("""
import logging, os, sys, cv2, numba, numpy
def settings():
    logs = logging.root.level, logging.root.handlers[:]
    return cv2.getNumThreads(), dict(os.environ), logs, numba.config.THREADING_LAYER
before = settings()
from livedet.plugins.opencv import Stage
Stage()(numpy.zeros((240, 320, 3), "uint8"))
assert settings() == before
print(*sorted({"av", "sklearn", "torch", "matplotlib"} & set(sys.modules)))
""")
    assert (done.returncode, done.stdout.strip()) == (0, ""), done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_forked_child_can_go_on_detecting():
    done = run_python("""
import multiprocessing, warnings, samples, livedet
warnings.filterwarnings("ignore", "This process .* is multi-threaded")  # which is what is tested
frame, detector = samples.hand_frame()[0], livedet.Detector(threads=2)
def boxes(_):
    return detector(frame).xyxy.tolist()
expected = [boxes(0) for _ in range(4)]
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(boxes, range(4)) == expected and expected[0]
""")
    assert done.returncode == 0, done.stderr


def test_a_missing_libgl_is_explained():
    done = run_python("""
import sys
class Broken:
    def find_spec(self, name, *_):
        if name == "cv2":
            raise ImportError("libGL.so.1: cannot open shared object file")
sys.meta_path.insert(0, Broken())
sys.argv = ["livedet", "demo"]
from livedet.cli.main import main
main()
""")
    assert done.returncode == 1
    assert "apt install libgl1" in done.stderr
