"""Signers, sides, tidy tiers, and the `.pose` file."""

import csv
from dataclasses import replace

import numpy as np
import pympi
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pose_format import Pose
from pose_format.pose_visualizer import PoseVisualizer
from samples import compose, hand, room, shifted

import livedet
from livedet.io.video.source import Frames
from livedet.pipeline.finding import Method
from livedet.pipeline.process import Outputs, process
from livedet.pipeline.regions import Region
from livedet.plugins.tiers import Span, without_blips
from livedet.synthetic.hand import Look, render_hand
from livedet.synthetic.skeleton import SHAPES

SIZE = (960, 300)
TIERS = [f"{side} hand{kind}" for side in ("Right", "Left") for kind in ("", " shape", " movement")]


def at(x, left=False, shape="open"):
    return hand(shape, (x, 170), 90, SIZE, left=left)


def scene(*hands):
    return compose(room(SIZE), *hands)


def export(frames, detector, path, regions=(), **options):
    outputs = Outputs(exports=[path], options=options)
    process(Frames("clip", frames, len(frames)), detector, outputs, method=Method(regions))
    return path


def hands_in(frames, detector, folder, regions=()):
    """Each track's signer and side, from the picture's left."""
    with export(frames, detector, folder / "out.tracks.csv", regions).open() as table:
        rows = sorted(csv.DictReader(table), key=lambda row: float(row["x"]))
    return list({row["track"]: (row["signer"], row["side"]) for row in rows}.values())


TWO = [scene(at(130), at(270, True), at(690), at(830, True, "victory"))] * 15


@pytest.mark.parametrize(
    ("hands", "expected"),
    [
        ([(400, 0), (540, 1)], "1 right, 1 left"),
        ([(320, 0), (640, 1)], "1 right, 1 left"),
        ([(400, 1), (540, 0)], "1 left, 1 right"),
        ([(130, 0), (270, 1), (690, 0), (830, 1)], "1 right, 1 left, 2 right, 2 left"),
        ([(250, 0), (390, 1), (530, 0), (670, 1)], "1 right, 1 left, 2 right, 2 left"),
        ([(350, 0), (600, 0)], "1 right, 2 right"),
        ([(130, 0), (830, 1)], "1 right, 2 left"),
        ([(130, 1), (480, 0), (830, 0)], "1 left, 2 right, 3 right"),
    ],
)
def test_hands_are_grouped_into_signers(tmp_path, detector, hands, expected):
    frames = [scene(*(at(x, bool(left)) for x, left in hands))] * 15
    assert hands_in(frames, detector, tmp_path) == [
        tuple(one.split()) for one in expected.split(",")
    ]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_sides_hold_in_a_turned_view(tmp_path, detector, turns):
    frame = np.rot90(scene(at(400), at(540, True))[:, 280:680], turns)
    with export([frame] * 10, detector, tmp_path / "out.tracks.csv").open() as table:
        rows = list(csv.DictReader(table))
    axis = "x" if turns == 2 else "y"
    rows.sort(key=lambda row: float(row[axis]), reverse=turns < 3)
    assert [(row["signer"], row["side"]) for row in rows] == [("1", "right")] * 10 + [
        ("1", "left")
    ] * 10


def split(frame, at=480):
    """With a line between two panels."""
    frame = frame.copy()
    frame[:, at - 2 : at + 2] = 255
    return frame


def test_hands_in_two_panels_are_two_signers_however_near(tmp_path, detector):
    frames = [split(scene(at(400), at(560, True)))] * 15
    assert hands_in(frames, detector, tmp_path) == [("1", "right"), ("2", "left")]


def test_an_edge_that_a_hand_crosses_parts_nobody(tmp_path, detector):
    frames = [split(scene(at(400 + 6 * step), at(680, True))) for step in range(25)]
    assert {signer for signer, _ in hands_in(frames, detector, tmp_path)} == {"1"}


@pytest.mark.parametrize(
    ("seam", "sway", "signer"), [(480, 4, "2"), (480, 0, "1"), (300, 4, "1")], ids=str
)
def test_a_listener_keeps_a_number_and_a_side_panel_has_none(
    tmp_path, detector, seam, sway, signer
):
    frames = [split(scene(at(700)), seam) for _ in range(20)]
    for step, frame in enumerate(frames):
        frame[:, : seam - 2] = 140
        frame[60:260, 60 + sway * step : 160 + sway * step] = 20
    assert hands_in(frames, detector, tmp_path) == [(signer, "right")]


def test_each_signer_has_tiers(tmp_path, detector):
    eaf = pympi.Eaf(str(export(TWO, detector, tmp_path / "out.eaf")))
    assert list(eaf.get_tier_names()) == [f"Signer {n} {tier}" for n in (1, 2) for tier in TIERS]
    assert eaf.get_annotation_data_for_tier("Signer 2 Left hand shape") == [(0, 500, "victory")]
    assert eaf.get_parameters_for_tier("Signer 2 Left hand")["PARTICIPANT"] == "Signer 2"


def test_regions_name_the_signers_and_names_stay_text(tmp_path, detector):
    regions = [Region("=B {side}", 480, 0, 480, 300), Region("<Zoë>", 0, 0, 480, 300)]
    signers = [signer for signer, _ in hands_in(TWO, detector, tmp_path, regions)]
    assert signers == ["<Zoë>"] * 2 + ["'=B {side}"] * 2
    path = export(TWO, detector, tmp_path / "out.eaf", regions, shape_tier="HS-{side}@{signer}")
    names = set(pympi.Eaf(str(path)).get_tier_names())
    assert {"<Zoë> Right hand", "HS-Left@=B {side}"} <= names


def spans(frames, detector, folder, tier, **options):
    eaf = pympi.Eaf(str(export(frames, detector, folder / "out.eaf", **options)))
    (folder / "out.eaf").unlink()
    return eaf.get_annotation_data_for_tier(tier)


def test_short_gaps_are_joined_and_blips_dropped_as_the_options_say(tmp_path, detector):
    held = [scene(at(400))]
    frames = held * 12 + [scene(at(400, shape="fist"))] * 3 + held * 13 + [scene()] * 21 + held * 11
    presence, shape, _ = TIERS[:3]
    assert [span[2] for span in spans(frames, detector, tmp_path, shape)] == ["open", "open"]
    fine = spans(frames, detector, tmp_path, shape, min_length="0")
    assert [span[2] for span in fine] == ["open", "fist", "open", "open"]
    assert spans(frames, detector, tmp_path, presence, max_gap="1") == [(0, 2000, "track 1")]
    assert len(spans(frames, detector, tmp_path, presence, min_length="0.5")) == 1
    with pytest.raises(livedet.LivedetError, match="max_gap must be"):
        spans(frames, detector, tmp_path, presence, max_gap="soon")


def test_fingers_that_move_end_a_hold_though_the_hand_stays(tmp_path, detector):
    shares = [0] * 12 + [abs(n % 12 - 6) / -6 + 1 for n in range(24)] + [0] * 12
    poses = [SHAPES["flat"].toward(SHAPES["fist"], share) for share in shares]
    frames = [scene(render_hand(pose, Look(), SIZE, (400, 170), 120)) for pose in poses]
    found = spans(frames, detector, tmp_path, "Right hand movement")
    assert [value for _, _, value in found] == ["hold", "movement", "hold"]
    assert found[1][:2] == pytest.approx((400, 1200), abs=110)


@given(
    st.lists(st.tuples(st.integers(1, 9), st.sampled_from("abc")), min_size=1), st.integers(0, 9)
)
def test_dropping_blips_keeps_the_whole_span_and_every_long_run(parts, shortest):
    runs = []
    for length, value in parts:
        begin = runs[-1].end if runs else 0
        if runs and runs[-1].value == value:
            runs[-1] = runs[-1]._replace(end=begin + length)
        else:
            runs.append(Span(begin, begin + length, value))
    tidy = without_blips(runs, shortest)
    assert [run.begin for run in tidy] + [runs[-1].end] == [0] + [run.end for run in tidy]
    assert len(tidy) == 1 or all(run.end - run.begin >= shortest for run in tidy)
    for run in (run for run in runs if run.end - run.begin >= shortest):
        assert any(
            one.begin <= run.begin < run.end <= one.end and one.value == run.value for one in tidy
        )


def test_pose_formats_reader_and_visualiser_open_the_file(tmp_path, detector):
    left = at(830, True)
    frames = [scene(at(130), at(270, True), shifted(left, 0, -2 * n)) for n in range(15)]
    pose = Pose.read(export([scene()] * 3 + frames, detector, tmp_path / "out.pose").read_bytes())
    header = pose.header
    assert [one.name for one in header.components] == [
        "LEFT_HAND_LANDMARKS",
        "RIGHT_HAND_LANDMARKS",
    ]
    assert header.components[0].points[8] == "INDEX_FINGER_TIP"
    assert (header.dimensions.width, header.dimensions.height, pose.body.fps) == (*SIZE, 30)
    data = pose.body.data.reshape(18, 2, 2, 21, 3)
    assert data.mask[:3].all()
    assert data.mask[3:].any((0, 3, 4)).tolist() == [[False, False], [False, True]]
    assert np.abs(data[3, 1, 0, :, :2] - left.joints[:, :2]).mean() < 4
    pictures = list(PoseVisualizer(pose).draw())
    assert [(picture < 255).any() for picture in pictures] == [False] * 3 + [True] * 15


def test_a_pose_file_needs_keypoints(tmp_path):
    plain = livedet.Model.load("hands")
    plain = replace(plain, verifier=replace(plain.verifier, keypoint_stage=None))
    with pytest.raises(livedet.LivedetError, match="keypoints"):
        export(TWO, livedet.Detector(plain), tmp_path / "out.pose")
    assert not list(tmp_path.iterdir())
