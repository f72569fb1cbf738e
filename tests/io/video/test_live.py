import signal
import subprocess
import sys
import threading

import cv2
import numpy as np
import pytest
from samples import command, moving_hand, read_lines, read_video, run, wait_for, write_video
from streams import serve

import livedet
from livedet.io.video.live import Camera, Live
from livedet.io.video.source import Shot, Source
from livedet.pipeline.process import Outputs, process

FRAMES = moving_hand()[0]


def test_a_slow_reader_gets_the_newest_frame_and_a_count_of_the_rest():
    sent = threading.Event()

    class Burst(Source):
        def __iter__(self):
            yield from (Shot(n, n / 25, frame) for n, frame in enumerate(FRAMES))
            sent.set()
            self.stop.wait()

    with Live(Burst("burst"), lambda: Burst("burst"), 1) as live:
        assert sent.wait(30)
        assert (next(iter(live)).number, live.dropped) == (len(FRAMES) - 1, len(FRAMES) - 1)


def test_a_stream_reconnects_then_gives_up_and_never_shows_its_password(tmp_path):
    with serve(FRAMES * 2) as url:
        exports = [f"--export={tmp_path}/out.{name}" for name in ("jsonl", "eaf", "csv")]
        done = run("run", url, "--reconnect", 1.5, "-o", tmp_path / "out.mp4", *exports, status=3)
        refused = run("run", url, status=1)
    lines = read_lines(tmp_path / "out.jsonl")
    assert lines[-1]["frame"] == 4 * len(FRAMES) - 1
    assert (np.diff([line["time"] for line in lines]) > 0).all()
    assert len(read_video(tmp_path / "out.mp4")[0]) == len(lines)
    assert "did not come back" in done.stderr
    assert "secret" not in done.stderr + refused.stderr
    assert not any(b"secret" in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_ctrl_c_is_the_normal_end_of_a_live_recording(tmp_path):
    with serve(FRAMES * 200) as url:
        child = subprocess.Popen(
            command("run", url, "-o", tmp_path / "out.mp4", "--export", "-"), stdout=subprocess.PIPE
        )
        for _ in range(10):
            child.stdout.readline()
        child.send_signal(signal.SIGINT)
        child.communicate(timeout=60)
    assert child.returncode == 0
    assert len(read_video(tmp_path / "out.mp4")[0]) >= 10


class Screen:
    """Stands in for the window, and presses keys."""

    def __init__(self, keys):
        self.keys = list(keys)
        self.shown = []

    def show(self, picture, wait=0):
        self.shown.append(picture)
        return self.keys.pop(0).strip(".")


def test_a_webcam_is_mirrored_on_screen_but_not_in_exports(tmp_path, detector):
    still = write_video(tmp_path / "still.mp4", [FRAMES[0]] * 5)
    screen = Screen("..q")
    source = Live(Camera(str(still)), lambda: Camera(str(still)), 30)
    process(source, detector, Outputs(exports=[tmp_path / "out.jsonl"]), screen)
    x0, y0, x1, y1 = read_lines(tmp_path / "out.jsonl")[-1]["detections"][0]["box"]
    assert x1 < 180
    drawn = np.abs(screen.shown[-1] - FRAMES[0][:, ::-1].astype(int)).max(2) > 25
    middle = int((y0 + y1) / 2) + 20
    assert drawn[middle, 320 - int((x0 + x1) / 2)]
    assert not drawn[middle, int((x0 + x1) / 2)]


def test_keys_pause_toggle_and_move_the_threshold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    detector = livedet.Detector(threshold=0.5)
    screen = Screen(" .m.l.s++-q")
    outcome = process(livedet.open_source(write_video("in.mp4")), detector, Outputs(), screen)
    assert (outcome.frames, outcome.whole) == (1, False)
    assert detector.threshold == pytest.approx(0.55)
    full, unmasked, bare = (screen.shown[i][30:200] for i in (2, 4, 6))
    assert (full != unmasked).any() and (unmasked != bare).any()
    np.testing.assert_array_equal(cv2.imread("livedet-snapshot-1.png")[30:200], bare)


def press(*keys):
    """In the window, if it is open."""
    search = ["xdotool", "search", "--onlyvisible", "--name", "^livedet$"]
    for window in subprocess.run(search, capture_output=True, text=True).stdout.split():
        typing = ["xdotool", "windowfocus", window, "key", "--delay", "150", *keys]
        subprocess.run(typing, capture_output=True)


@pytest.mark.parametrize("imports", ["av, cv2", "cv2, av"])
def test_a_real_window_works_while_a_file_is_decoded(tmp_path, display, imports):
    write_video(tmp_path / "long.mp4", FRAMES * 60, options={"preset": "ultrafast"})
    code = f"import {imports}; from livedet.cli.main import main; main()"
    with subprocess.Popen(
        [sys.executable, "-c", code, "run", "long.mp4", "--show"], cwd=tmp_path
    ) as child:
        wait_for(lambda: press("s") or (tmp_path / "livedet-snapshot-1.png").exists())
        wait_for(lambda: child.poll() is not None or press("q"))
    assert child.returncode == 0
    assert cv2.imread(str(tmp_path / "livedet-snapshot-1.png")).shape == FRAMES[0].shape


def test_the_demo_plays_the_rendered_clip_in_a_window(tmp_path, display):
    with subprocess.Popen(
        command("demo", "--rendered"), cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as child:
        wait_for(lambda: child.poll() is not None or press("q"))
        assert "rendered" in child.stderr.read()
    assert (child.returncode, list(tmp_path.iterdir())) == (0, [])


def test_with_no_display_the_demo_writes_a_file_and_show_says_so(tmp_path, clip, no_display):
    (tmp_path / "livedet-demo.mp4").write_text("mine")
    assert str(tmp_path / "livedet-demo-2.mp4") in run("demo", cwd=tmp_path).stderr
    assert len(read_video(tmp_path / "livedet-demo-2.mp4")[0]) > 100
    assert (tmp_path / "livedet-demo.mp4").read_text() == "mine"
    assert "no display" in run("run", clip, "--show", status=1).stderr
