import contextlib
import shutil
import socket
import subprocess
import sys
import time

import pytest
from samples import command, message, moving_hand, run, write_video

COUNT = 14


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    clip = write_video(folder / "same.mkv", moving_hand()[0] * 4, "mjpeg", "yuvj420p")
    for number in range(COUNT - 3):
        (folder / f"signer {number % 3}").mkdir(exist_ok=True)
        shutil.copy(clip, folder / f"signer {number % 3}" / f"[{number}].MKV")
    (folder / "same.webm").write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    for name in ("empty.mp4", "._same.mkv", "notes.txt"):
        (folder / name).touch()
    return folder


def results(folder):
    files = (
        path for path in folder.rglob("*.*") if path.is_file() and ".livedet" not in path.parts
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def expected(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one-job")
    done = run("run", corpus, "-o", folder, "--jobs", 1, status=1)
    assert f"{COUNT - 2} done, 0 done before, 1 damaged, 1 failed" in done.stderr
    assert "empty.mp4: it is empty" in done.stderr
    return results(folder)


def test_the_layout_is_mirrored(expected):
    assert len(expected) == COUNT - 1
    assert {"same.mkv.jsonl", "same.webm.jsonl", "signer 1/[4].jsonl"} < expected.keys()


def wait_for_results(folder, child):
    while len([name for name in folder.rglob("*.jsonl") if ".partial" not in name.name]) < 2:
        assert child.poll() is None
        time.sleep(0.005)


def test_a_killed_job_resumes_to_the_same_results(corpus, expected, tmp_path):
    with subprocess.Popen(
        command("run", corpus, "-o", tmp_path, "--jobs", 2), stderr=subprocess.PIPE
    ) as child:
        wait_for_results(tmp_path, child)
        child.kill()
        child.communicate()  # until its workers have gone too
    assert " 0 done before" not in run("run", corpus, "-o", tmp_path, "--jobs", 2, status=1).stderr
    assert results(tmp_path) == expected


def test_a_rerun_redoes_only_what_changed_and_spares_the_users_edits(tmp_path, clip):
    (tmp_path / "in").mkdir()
    for name in "ab":
        shutil.copy(clip, tmp_path / "in" / f"{name}.mp4")

    def rerun(*more, status=0):
        return run(
            "run",
            "in",
            "-o",
            "in/out",
            "--formats",
            "jsonl,EAF,mp4",
            "--jobs",
            1,
            *more,
            cwd=tmp_path,
            status=status,
        ).stderr

    assert "2 done, 0 done before" in rerun()
    (tmp_path / "in/out/a.eaf").write_text("a week of annotation")
    (tmp_path / "in/out/b.jsonl").unlink()
    assert "1 done, 1 done before" in rerun()
    assert "1 done, 0 done before, 0 damaged, 1 failed" in rerun("--threshold", 0.9, status=1)
    assert (tmp_path / "in/out/a.eaf").read_text() == "a week of annotation"
    assert "also an input" in message(run("run", "in", "-o", "in", cwd=tmp_path, status=1))


def test_a_cluster_that_loses_a_worker_gives_the_same_results(corpus, expected, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            child = stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-m", "dask", *arguments, *local],
                    cwd=tmp_path,
                    stderr=subprocess.DEVNULL,
                )
            )
            stack.callback(child.kill)
            return child

        start("scheduler", "--port", str(port))
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        job = stack.enter_context(
            subprocess.Popen(command("run", corpus, "-o", tmp_path / "out", "--cluster", address))
        )
        wait_for_results(tmp_path / "out", job)
        workers[0].kill()
        assert job.wait(200) == 1
    assert results(tmp_path / "out") == expected
