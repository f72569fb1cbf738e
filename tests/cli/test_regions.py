"""`--region`, `--no-track` and numbered pictures."""

import csv
import json

import cv2
import numpy as np
import pytest
from samples import moving_hand, read_lines, read_video, room, write_video

import livedet
from livedet.boxes import iou


@pytest.fixture
def two_insets(cli):
    """Small hands in two corners, and a large one between them."""
    frames = []
    for picture in moving_hand()[0][:8]:
        frame = room((1280, 720))
        frame[:72, :96] = frame[-72:, -96:] = cv2.resize(picture, (96, 72), None, 0, 0, 3)
        frame[240:480, 480:800] = picture
        frames.append(frame)
    return write_video("insets.mp4", frames)


REGIONS = ("--region", "top left=0,0,96,72", "--region", "=Ana,B=1184, 648, 200, 200")


@pytest.mark.parametrize("tracking", [(), ("--no-track",)])
def test_only_regions_are_searched_and_their_names_reach_the_exports(cli, two_insets, tracking):
    exports = [f"--export=out.{ending}" for ending in ("jsonl", "csv", "json")]
    assert cli("run", two_insets, *REGIONS, *tracking, *exports, "-o", "out.mp4").status == 0
    corners = {"top left": (0, 0), "=Ana,B": (1184, 648)}
    for line, box in zip(read_lines("out.jsonl"), moving_hand()[1], strict=False):
        found = {one["region"]: one for one in line["detections"]}
        assert found.keys() == corners.keys()
        for name, one in found.items():
            assert iou(np.array(one["box"]), 0.3 * box + np.tile(corners[name], 2)) > 0.6
        assert sorted(one["track"] for one in found.values()) == ([-1, -1] if tracking else [1, 2])
    with open("out.csv", newline="") as table:
        assert {row["region"] for row in csv.DictReader(table)} == {"top left", "'=Ana,B"}
    with open("out.json") as results:
        assert {one["region"] for one in json.load(results)} == corners.keys()


def test_a_folder_is_done_again_for_other_regions(cli, two_insets):
    assert cli("run", two_insets, "-o", "results", *REGIONS[:2]).status == 0
    assert cli("run", two_insets, "-o", "results", *REGIONS[2:]).status == 0
    assert read_lines("results/insets.jsonl")[0]["detections"][0]["region"] == "=Ana,B"


@pytest.mark.parametrize(
    ("regions", "status", "cause"),
    [
        (["0,0,50,50"], 2, "NAME=X,Y,W,H"),
        (["a=0,0,50"], 2, "NAME=X,Y,W,H"),
        (["a=0,0,0.5,0.5"], 2, "whole pixels"),
        (["a=0,0,50,5"], 2, "at least 16"),
        (["a=0,0,50,50", "a=50,0,50,50"], 2, "two regions"),
        (["a=400,0,50,50"], 1, "outside the picture, which is 320x240"),
    ],
)
def test_a_bad_region_is_refused(cli, tmp_path, regions, status, cause):
    options = [f"--region={region}" for region in regions]
    result = cli("run", write_video("in.mp4"), *options, "--export", "out.csv")
    assert result.status == status
    assert cause in result.err
    assert not list(tmp_path.glob("out*"))


def test_without_tracking_each_frame_gives_what_a_detector_does(cli, detector):
    assert cli("run", write_video("in.mp4"), "--no-track", "--export", "out.jsonl").status == 0
    with livedet.open_source("in.mp4") as source:
        for shot, line in zip(source, read_lines("out.jsonl"), strict=True):
            boxes = [one["box"] for one in line["detections"]]
            np.testing.assert_allclose(boxes, detector(shot.picture).xyxy, atol=0.06)


def write_frames(folder, numbers, name="{:04}.jpg"):
    folder.mkdir()
    for number, frame in zip(numbers, moving_hand()[0], strict=False):
        cv2.imwrite(str(folder / name.format(number)), frame)


@pytest.mark.parametrize(
    ("numbers", "name"),
    [(range(12), "{:04}.jpg"), (range(95, 107), "{}.JPG"), (range(10, 130, 10), "{:06}.jpg")],
)
def test_numbered_pictures_are_one_video(cli, tmp_path, numbers, name):
    write_frames(tmp_path / "frames", numbers, name)
    result = cli("run", "frames/%04d.jpg", "--rate", "25", "--export", "out.jsonl", "-o", "out.mp4")
    assert result.status == 0
    lines = read_lines("out.jsonl")
    assert [(line["frame"], line["time"]) for line in lines] == [(n, n / 25) for n in range(12)]
    assert [[one["track"] for one in line["detections"]] for line in lines] == [[1]] * 12
    assert read_video("out.mp4")[1] == pytest.approx([n / 25 for n in range(12)])


def test_missing_and_broken_pictures_are_reported_and_the_rest_keep_their_times(cli, tmp_path):
    write_frames(tmp_path / "frames", [1, 2, 3, 5, 6, 7])
    (tmp_path / "frames/0006.jpg").write_bytes(b"nothing")
    result = cli("run", "frames/%d.jpg", "--export", "out.jsonl", "--start", "0.03")
    assert result.status == 3
    assert "30 frames a second" in result.err
    assert "0006.jpg" in result.err
    assert [line["frame"] for line in read_lines("out.jsonl")] == [1, 2, 4, 6]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["frames/%04d.png"], "no file has such a name"),
        (["frames/0001.jpg", "--rate", "25"], "only for numbered pictures"),
        (["frames/%04d.jpg", "--rate", "0"], "not a rate"),
        (["frames/%04d.jpg", "--rate", "1e9"], "a rate must be"),
        (["frames/%04d.jpg", "-o", "frames/0001.jpg", "--overwrite"], "input"),
    ],
)
def test_bad_numbered_pictures_are_refused(cli, tmp_path, arguments, cause):
    write_frames(tmp_path / "frames", [1, 2])
    result = cli("run", *arguments)
    assert result.status in (1, 2)
    assert cause in result.err
