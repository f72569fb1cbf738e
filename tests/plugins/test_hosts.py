import os
import sys
from concurrent.futures import ThreadPoolExecutor

import av
import cv2
import numpy as np
import pytest
import supervision as sv
from samples import moving_hand, run

import livedet
from livedet.boxes import iou
from livedet.plugins.opencv import Stage
from livedet.plugins.pyav import annotate
from livedet.plugins.supervision import to_keypoints, to_supervision
from livedet.plugins.virtualcam import broadcast

FRAMES, BOXES = moving_hand()


def test_a_stage_drops_into_a_capture_loop(clip):
    capture = cv2.VideoCapture(str(clip))
    stage = Stage()
    assert len(stage.detections) == 0
    for box in BOXES:
        frame = capture.read()[1]
        before = frame.copy()
        assert stage(frame) is frame
        assert (frame != before).any()
        assert iou(stage.detections.xyxy[0], box) > 0.7


def test_a_region_limits_the_search_and_keeps_the_frames_coordinates(detector):
    frame = np.hstack([FRAMES[0], FRAMES[12]])
    stage = Stage(detector, draw=False, roi=(330, 10, 900, 900))
    np.testing.assert_array_equal(stage(frame.copy()), frame)
    assert iou(stage.detections.xyxy, BOXES[12] + (320, 0, 320, 0)) > [0.7]
    assert stage.detections.masks()[0].nonzero()[1].min() > 400
    whole = detector(FRAMES[12]).keypoints + np.array([320, 0, 0])
    assert np.abs(stage.detections.keypoints - whole).mean() < 3


def test_stages_in_threads_do_not_disturb_each_other(detector):
    def follow(step):
        stage = Stage(detector)
        return [
            (stage(frame.copy()).sum(), stage.detections.track_id.tolist())
            for frame in FRAMES[::step]
        ]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(follow, [1, -1, 2, -2])) == list(map(follow, [1, -1, 2, -2]))


def test_pyav_frames_keep_their_timestamps(clip):
    with av.open(str(clip)) as container:
        frames = list(container.decode(video=0))
    annotated = list(annotate(frames))
    assert [(new.pts, new.time_base) for new, _ in annotated] == [
        (old.pts, old.time_base) for old in frames
    ]
    assert all(found.track_id.tolist() == [1] for _, found in annotated)
    assert np.abs(annotated[0][0].to_ndarray() - FRAMES[0].astype(int)).mean() > 2


def test_supervisions_annotators_and_zones_work(detector):
    stage = Stage(detector, draw=False)
    zone = sv.PolygonZone(np.array([[160, 0], [320, 0], [320, 240], [160, 240]]))
    trace = sv.TraceAnnotator()
    inside = []
    for frame in (np.zeros_like(FRAMES[0]), *FRAMES):
        stage(frame)
        converted = to_supervision(stage.detections)
        scene = frame.copy()
        for annotator in (sv.MaskAnnotator(), sv.BoxAnnotator(), sv.LabelAnnotator(), trace):
            scene = annotator.annotate(scene, converted)
        inside += zone.trigger(converted).tolist()
    assert (inside[0], inside[-1]) == (False, True)
    assert (scene != frame).any(2)[converted.mask[0]].mean() > 0.9
    assert stage.detections.labels[converted.class_id[0]] == converted["class_name"][0] == "open"
    assert to_supervision(detector(frame)).tracker_id is None


def test_supervision_draws_and_filters_keypoints(detector):
    found = detector(FRAMES[0])
    converted = to_supervision(found)
    np.testing.assert_array_equal(converted[converted.area > 0]["keypoints"], found.keypoints)
    edges = sv.EdgeAnnotator(edges=[(start + 1, end + 1) for start, end in found.bones])
    scene = edges.annotate(np.zeros_like(FRAMES[0]), to_keypoints(found))
    x, y = found.keypoints[0, :, :2].astype(int).T
    assert scene[y, x].any(1).all()
    assert to_keypoints(found[:0]).is_empty()


def test_the_virtual_camera_is_sent_annotated_frames(clip, sent):
    assert broadcast(str(clip), backend="recording") == len(sent) == len(FRAMES)
    assert 2 < np.abs(sent[3].reshape(240, 320, 3) - FRAMES[3].astype(int)).mean() < 12


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "supervision", None)
    with pytest.raises(livedet.LivedetError, match=r'pip install "\.\[supervision\]"'):
        to_supervision(livedet.Detections.empty())


def test_another_package_can_add_an_exporter(tmp_path, clip):
    (tmp_path / "counter-1.dist-info").mkdir()
    (tmp_path / "counter-1.dist-info/METADATA").write_text("Name: counter\nVersion: 1\n")
    (tmp_path / "counter-1.dist-info/entry_points.txt").write_text(
        "[livedet.exporters]\ncount = counter:Counter\n"
    )
    (tmp_path / "counter.py").write_text("""
class Counter:
    def __init__(self, path, footage, unit="things"):
        self.path, self.unit, self.count = path, unit, 0
    def write(self, shot, found):
        self.count += len(found)
    def close(self):
        self.path.write_text(f"{self.count} {self.unit}")
""")
    found = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    run("run", clip, "--export", "out.count", "--set", "unit=hands", cwd=tmp_path, env=found)
    assert (tmp_path / "out.count").read_text() == f"{len(FRAMES)} hands"
