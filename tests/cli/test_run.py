import csv
import json
import signal
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from samples import command, message, moving_hand, read_lines, read_video, run, write_video

import livedet
from livedet.boxes import iou
from livedet.cli.main import livedet as commands

FRAMES, BOXES = moving_hand()
posix = pytest.mark.skipif(sys.platform == "win32", reason="it uses POSIX signals and limits")


def test_every_export_tells_the_same_story(tmp_path, clip):
    labels = dict.fromkeys(range(8000), '=1+1, "手"')
    livedet.Model.load("hands").relabelled(labels).save(tmp_path / "m.npz")
    exports = [f"--export=out.{name}" for name in ("jsonl", "CSV", "json", "txt")]
    assert not run("run", clip, "-m", "m.npz", "-o", "out.mp4", *exports, cwd=tmp_path).stdout
    lines = read_lines(tmp_path / "out.jsonl")
    timing = [(line["frame"], line["time"]) for line in lines]
    assert timing == [(n, n / 25) for n in range(len(FRAMES))]
    found = [line["detections"][0] for line in lines]
    boxes = np.array([one["box"] for one in found])
    assert iou(boxes, BOXES).min() > 0.7
    assert " ".join(found[0]) == "box score mode label track pose outline keypoints"
    keypoints = np.array([one["keypoints"] for one in found])
    assert keypoints.shape == (len(FRAMES), 21, 3)
    np.testing.assert_allclose(keypoints[..., :2].min(1), BOXES[:, :2], atol=20)
    outline_area = cv2.contourArea(np.float32(found[0]["outline"]))
    assert 0.2 < outline_area / np.prod(boxes[0, 2:] - boxes[0, :2]) < 0.8

    rows = list(csv.DictReader((tmp_path / "out.CSV").open(encoding="utf-8")))
    csv_boxes = [[float(row[side]) for side in ("x0", "y0", "x1", "y1")] for row in rows]
    assert csv_boxes == boxes.tolist()
    assert (found[0]["label"], rows[0]["label"]) == ('=1+1, "手"', '\'=1+1, "手"')
    sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    coco = json.loads((tmp_path / "out.json").read_text())
    np.testing.assert_allclose([one["bbox"] for one in coco], sized, atol=0.11)
    keypoints[..., 2] = 1
    assert [one["keypoints"] for one in coco] == keypoints.reshape(len(FRAMES), -1).tolist()
    mot = np.loadtxt(tmp_path / "out.txt", delimiter=",")
    np.testing.assert_allclose(mot[:, 2:6] - (1, 1, 0, 0), sized, atol=0.11)
    assert mot[:, :2].tolist() == [[n + 1, 1] for n in range(len(FRAMES))]
    assert np.abs(read_video(tmp_path / "out.mp4")[0][5] - FRAMES[5].astype(int)).max(2).mean() > 4


def test_a_picture_gives_a_picture(tmp_path):
    cv2.imwrite(str(tmp_path / "in.PNG"), FRAMES[0])
    line = json.loads(run("run", "in.PNG", "-o", "out.png", "--export", "-", cwd=tmp_path).stdout)
    assert iou(np.array(line["detections"][0]["box"]), BOXES[0]) > 0.7
    assert (cv2.imread(str(tmp_path / "out.png")) != FRAMES[0]).any(2).mean() > 0.05


def test_a_pipe_carries_only_video(tmp_path):
    piped = write_video(tmp_path / "in.nut", audio="pcm_s16le").read_bytes()
    (tmp_path / "out.mkv").write_bytes(run("run", "-", "-o", "-", input=piped, text=False).stdout)
    assert read_video(tmp_path / "out.mkv")[1] == pytest.approx(np.arange(len(FRAMES)) / 25)


def test_a_span_of_the_video_has_that_span_of_the_sound(tmp_path, clip):
    run("run", clip, "-o", tmp_path / "out.mp4", "--start", "0:00.4", "--end", 0.8)
    with av.open(str(tmp_path / "out.mp4")) as output:
        durations = [float(stream.duration * stream.time_base) for stream in output.streams]
    assert durations == pytest.approx([0.4, 0.4], abs=0.06)


def test_a_damaged_file_exits_3_with_its_results(tmp_path):
    whole = write_video(tmp_path / "whole.mkv", FRAMES * 2, "mjpeg", "yuvj420p").read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    done = run("run", "cut.mkv", "-o", "out.mp4", "--export", "out.jsonl", cwd=tmp_path, status=3)
    assert "damaged" in done.stderr
    assert len(read_video(tmp_path / "out.mp4")[0]) == len(read_lines(tmp_path / "out.jsonl")) > 15


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("missing.mp4 -o out.mp4", 1, "no such file"),
        ("empty.mp4 -o out.mp4", 1, "empty"),
        ("headless.mp4 --export out.jsonl", 1, "not a video"),
        ("notes.txt -o out.mp4", 1, "no video"),
        ("in.mp4 -o in.mp4 --overwrite", 1, "also an input"),
        ("in.mp4 -o empty.mp4", 1, "--overwrite"),
        ("in.mp4 -o out.avi", 1, ".mp4"),
        ("in.mp4 -o no/out.mp4", 1, "no folder"),
        ("in.mp4 --export out.xyz", 1, "jsonl"),
        ("in.mp4 --export out.csv --set colour=red", 1, "colour"),
        ("in.mp4 -o out.mp4 --start 99", 1, "no frames from"),
        ("in.mp4 -m notes.txt", 1, "not a usable"),
        ("in.mp4 --start 2 --end 1", 2, "--end"),
        ("in.mp4 in.mp4 -o out.mp4", 2, "FOLDER"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(tmp_path, clip, arguments, status, cause):
    files = {
        "in.mp4": clip.read_bytes(),
        "headless.mp4": clip.read_bytes()[:5000],
        "empty.mp4": b"",
        "notes.txt": b"hello\n" * 999,
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    assert cause in message(run("run", *arguments.split(), cwd=tmp_path, status=status))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_leaves_only_partial_files(tmp_path, name):
    write_video(tmp_path / "in.mp4", FRAMES * 30, options={"preset": "ultrafast"})
    (tmp_path / "out.json").write_text("earlier")
    arguments = "run in.mp4 -o out.mp4 --export out.json --export - --overwrite"
    with subprocess.Popen(
        command(*arguments.split()), cwd=tmp_path, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        child.send_signal(getattr(signal, name))
        child.communicate()
    left = sorted(path.name for path in tmp_path.glob("out*"))
    assert left == ["out.json", "out.partial.json", "out.partial.mp4"]
    assert (tmp_path / "out.json").read_text() == "earlier"
    if name != "SIGKILL":
        assert child.returncode == 128 + getattr(signal, name)
        results = json.loads((tmp_path / "out.partial.json").read_text())
        assert len(read_video(tmp_path / "out.partial.mp4")[0]) == len(results)


@posix
@pytest.mark.parametrize("output", ["-o out.mp4", "--export out.jsonl"])
def test_a_full_disk_leaves_nothing(tmp_path, clip, output):
    import resource

    run("run", clip)  # so that no cache has to be written under the limit
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))}
    assert "out." in message(run("run", clip, *output.split(), cwd=tmp_path, status=1, **limit))
    assert not list(tmp_path.iterdir())


def test_help_has_an_example_and_loads_no_heavy_library():
    categories = commands.commands["categories"]
    for one in (commands, *commands.commands.values(), *categories.commands.values()):
        assert "Example" in one.help
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *command("run", "--help")[1:]],
        capture_output=True,
        text=True,
    )
    assert "--export" in done.stdout
    assert "numpy" not in done.stderr


def test_the_first_run_compiles_all_that_the_demo_needs(cli, clip, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    assert "compiling" in cli("run", clip).err
    demo = cli("demo", "-o", "demo.mp4")
    assert demo.status == 0
    assert "compiling" not in demo.err
