"""A live recording cannot be made again, so it outlasts whatever goes wrong."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import time
import zipfile

import av
import cv2
import numpy as np
import pytest
from samples import command, message, moving_hand, read_lines, read_video, wait_for, write_video
from streams import serve

import livedet
from livedet.pipeline.process import Outputs, process

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it uses POSIX signals and limits")
FRAMES = moving_hand()[0]
SUFFIXES = ["mp4", "m4v", "mov", "mkv"]
containers = pytest.mark.parametrize("suffix", SUFFIXES)
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def camera():
    with serve(FRAMES * 60, rate=50, connections=1) as url:
        yield url


@contextlib.contextmanager
def started(*arguments, **options):
    with subprocess.Popen(command("run", *arguments), **options) as child:
        try:
            yield child
        finally:
            child.kill()


def take(child, count):
    """Wait for so many frames' lines."""
    return [json.loads(child.stdout.readline()) for _ in range(count)]


def frames_in(path):
    """Every one must decode."""
    return len(read_video(path)[0])


@pytest.mark.parametrize(
    ("name", "suffix"), [*(("SIGHUP", suffix) for suffix in SUFFIXES), ("SIGTERM", "mp4")]
)
def test_a_signal_that_comes_twice_ends_a_recording_as_ctrl_c_does(tmp_path, camera, name, suffix):
    out = tmp_path / f"out.{suffix}"
    with started(camera, "-o", out, "--export", "-", **PIPES) as child:
        take(child, 20)
        child.stderr.close()
        for _ in range(2):  # as from a closing terminal and its shell, or from `timeout`
            child.send_signal(getattr(signal, name))
            time.sleep(0.005)
        taken = 20 + len(child.stdout.readlines())
        child.wait(60)
    assert list(tmp_path.iterdir()) == [out]
    assert frames_in(out) == taken
    with av.open(str(out)) as finished:
        assert finished.duration / av.time_base > read_video(out)[1][-1]


def test_under_nohup_a_closed_terminal_changes_nothing(tmp_path, camera):
    deaf = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    with started(camera, **PIPES, **deaf) as child:
        take(child, 5)
        child.send_signal(signal.SIGHUP)
        assert len(take(child, 50)) == 50


@containers
def test_a_closed_pipe_keeps_the_recording_and_gets_the_blame(tmp_path, camera, suffix):
    exports = "--export", "out.jsonl", "--export", "out.json", "--export", "-"
    with started(camera, "-o", f"out.{suffix}", *exports, cwd=tmp_path, **PIPES) as child:
        take(child, 20)
        child.stdout.close()
        assert child.wait(60) == 1
        said = child.stderr.read()
    kept = tmp_path / f"out.partial.{suffix}"
    assert "cannot write standard output" in said
    assert str(kept) in said
    assert frames_in(kept) == len(read_lines(tmp_path / "out.partial.jsonl")) >= 20
    assert json.loads((tmp_path / "out.partial.json").read_text())


@containers
def test_a_killed_recording_plays_up_to_its_last_frames(tmp_path, camera, suffix):
    with started(camera, "-o", tmp_path / f"out.{suffix}", "--export", "-", **PIPES) as child:
        take(child, 40)
        child.kill()
        taken = 40 + len(child.stdout.readlines())
    assert taken - 5 <= frames_in(tmp_path / f"out.partial.{suffix}") <= taken


def on_a_small_disk(folder, kilobytes, arguments):
    """Run in a file system of that size, whose files then appear in `folder`."""
    (folder / "disk").mkdir()
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size={kilobytes}k tmpfs disk"
    if sys.platform != "linux" or subprocess.run([*private, mount], cwd=folder).returncode:
        pytest.skip("this user cannot mount a file system")
    script = (
        f"{mount} && cd disk && {shlex.join(arguments)}; status=$?; cp * {folder}; exit $status"
    )
    return subprocess.run([*private, script], cwd=folder, timeout=240, **PIPES)


@containers
def test_a_full_disk_keeps_every_frame(tmp_path, camera, suffix):
    arguments = command("run", camera, "-o", f"out.{suffix}", "--export", "-")
    done = on_a_small_disk(tmp_path, 200, arguments)
    assert done.returncode == 1
    assert f"cannot write out.{suffix}: No space left" in message(done)
    assert f"out.partial.{suffix}" in message(done)
    assert frames_in(tmp_path / f"out.partial.{suffix}") == len(done.stdout.splitlines()) > 20


def test_a_full_disk_leaves_room_to_finish_the_exports(tmp_path, camera):
    names = ("jsonl", "json", "tracks.csv", "eaf")
    exports = [f"--export=out.{name}" for name in names]
    done = on_a_small_disk(tmp_path, 300, command("run", camera, "-o", "out.mp4", *exports))
    assert done.returncode == 1
    lines = read_lines(tmp_path / "out.partial.jsonl")
    assert frames_in(tmp_path / "out.partial.mp4") == len(lines) > 20
    assert json.loads((tmp_path / "out.partial.json").read_text())
    assert len((tmp_path / "out.tracks.partial.csv").read_text().splitlines()) > 20
    assert "track 1" in (tmp_path / "out.partial.eaf").read_text()


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.jsonl"])
def test_a_file_that_cannot_grow_ends_with_a_whole_frame(tmp_path, camera, name):
    import resource

    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))}
    is_export = "json" in name
    option = "--export" if is_export else "-o"
    arguments = command("run", camera, option, name, "--export", "-")
    done = subprocess.run(arguments, cwd=tmp_path, timeout=240, **PIPES, **limit)
    assert done.returncode == 1
    assert f"cannot write {name}" in message(done)
    (kept,) = tmp_path.iterdir()
    frames = len(read_lines(kept)) if is_export else frames_in(kept)
    assert frames >= len(done.stdout.splitlines()) - 5 > 5


@pytest.mark.parametrize("obstacle", ["a folder", "another recording"])
def test_a_recording_that_cannot_have_its_name_is_kept(tmp_path, camera, obstacle):
    out = tmp_path / "out.mp4"
    with started(camera, "-o", out, "--export", "-", **PIPES) as child:
        take(child, 10)
        if obstacle == "a folder":
            out.mkdir()
        else:
            out.write_text(obstacle)
        child.send_signal(signal.SIGINT)
        taken = 10 + len(child.stdout.readlines())
        assert child.wait(60) == 1
        assert f"kept in {tmp_path / 'out.partial.mp4'}" in child.stderr.read()
    assert frames_in(tmp_path / "out.partial.mp4") == taken
    assert out.is_dir() or out.read_text() == obstacle


def test_a_fault_of_any_kind_keeps_the_recording(tmp_path, camera, detector):
    def fail(shot):
        done.append(shot)
        assert len(done) < 10

    done = []
    outputs = Outputs(tmp_path / "out.mp4", [tmp_path / "out.crops.zip"])
    with pytest.raises(AssertionError, match=r"out\.partial\.mp4"):
        process(livedet.open_source(camera), detector, outputs, advance=fail)
    assert frames_in(tmp_path / "out.partial.mp4") == 10
    with zipfile.ZipFile(tmp_path / "out.crops.partial.zip") as crops:
        assert crops.namelist()


def test_a_growing_recording_is_sent_to_the_disk(tmp_path, camera, detector, monkeypatch):
    """A power cut loses what the system still holds in memory."""
    sizes = set()

    def sync(descriptor):
        if os.path.samestat(os.fstat(descriptor), (tmp_path / "out.partial.mp4").stat()):
            sizes.add(os.fstat(descriptor).st_size)

    def stop_once_synced(shot):
        if len(sizes) >= 3 or shot.number > 500:
            source.stop.set()

    monkeypatch.setattr(os, "fsync", sync)
    source = livedet.open_source(camera)
    process(source, detector, Outputs(tmp_path / "out.mp4"), advance=stop_once_synced)
    assert len(sizes) > 3
    assert max(sizes) == (tmp_path / "out.mp4").stat().st_size


@pytest.fixture(scope="module")
def piped(tmp_path_factory):
    """Six seconds with sound, as a capture program would send them."""
    path = tmp_path_factory.mktemp("piped") / "in.nut"
    return write_video(path, FRAMES * 6, "mjpeg", "yuvj420p", audio="pcm_s16le").read_bytes()


def wait_for_a_stall(results, lines=1):
    """Until a file has at least so many lines, and has stopped growing."""
    counts = []

    def has_stalled():
        counts.append(results.read_text().count("\n") if results.exists() else 0)
        return counts[-1] >= lines and counts[-10:] == counts[-1:] * 10

    wait_for(has_stalled)


def feed(child, data, results):
    """Send most of a video, and wait until the program is waiting for the rest."""
    child.stdin.write(data[: len(data) * 95 // 100])
    child.stdin.flush()
    wait_for_a_stall(results, 130)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_stalled_pipe_can_be_stopped_and_its_recording_plays(tmp_path, piped, name):
    arguments = "-", "-o", "out.mp4", "--export", "out.jsonl"
    with started(*arguments, cwd=tmp_path, stdin=subprocess.PIPE) as child:
        feed(child, piped, tmp_path / "out.partial.jsonl")
        number = getattr(signal, name)
        child.send_signal(number)
        assert child.wait(30) == (-number if name == "SIGKILL" else 128 + number)
    taken = len(read_lines(tmp_path / "out.partial.jsonl"))
    may_lose = 25 if name == "SIGKILL" else 0
    assert taken - may_lose <= frames_in(tmp_path / "out.partial.mp4") <= taken
    with av.open(str(tmp_path / "out.partial.mp4")) as recording:
        assert sum(frame.samples for frame in recording.decode(audio=0)) > 4 * 48000


def test_ctrl_c_ends_the_wait_for_a_pipe_to_begin(tmp_path):
    code = "import livedet; livedet.open_source; print(flush=True); livedet.open_source('-')"
    default = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, **PIPES, **default
    ) as child:
        child.stdout.readline()
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == -signal.SIGINT


def test_ctrl_c_ends_the_wait_for_a_named_pipe(tmp_path):
    fifo = tmp_path / "in.mkv"
    os.mkfifo(fifo)
    data = write_video(tmp_path / "whole.mkv", FRAMES * 6, "mjpeg", "yuvj420p").read_bytes()
    with started(fifo, "--export", tmp_path / "out.jsonl") as child, fifo.open("wb") as child.stdin:
        feed(child, data, tmp_path / "out.partial.jsonl")
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == 128 + signal.SIGINT


def test_ctrl_c_ends_a_recording_whose_camera_has_stalled(tmp_path):
    with (
        serve(FRAMES, connections=1, stall=True) as url,
        started(url, "-o", tmp_path / "out.mp4", "--export", "-", **PIPES) as child,
    ):
        lines = take(child, 1)
        while lines[-1]["frame"] < len(FRAMES) - 2:
            lines += take(child, 1)
        child.send_signal(signal.SIGINT)
        lines += child.stdout.readlines()
        assert child.wait(30) == 0
    assert frames_in(tmp_path / "out.mp4") == len(lines)


@pytest.mark.parametrize("output", ["-o - --export out.jsonl", "--export out.jsonl --export -"])
def test_ctrl_c_ends_a_run_whose_reader_has_stalled(tmp_path, output):
    noisy = [
        cv2.add(frame, np.random.default_rng(0).integers(0, 9, frame.shape, np.uint8))
        for frame in FRAMES
    ]
    write_video(tmp_path / "in.mp4", noisy * 40, options={"preset": "ultrafast"})
    results = tmp_path / "out.partial.jsonl"
    with started("in.mp4", *output.split(), cwd=tmp_path, stdout=subprocess.PIPE) as child:
        wait_for_a_stall(results)
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == 128 + signal.SIGINT
    assert read_lines(results)


def test_ctrl_c_ends_a_recording_whose_named_pipe_has_no_reader(tmp_path, camera):
    os.mkfifo(tmp_path / "pipe.jsonl")
    exports = "--export", "-", "--export", "pipe.jsonl", "--overwrite"
    with started(camera, "-o", "out.mp4", *exports, cwd=tmp_path, **PIPES) as child:
        take(child, 1)
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == 0
    assert frames_in(tmp_path / "out.mp4") == 1
