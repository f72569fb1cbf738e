import contextlib
import shutil
import socket
import subprocess
import sys
import time

import psutil
import pytest
from samples import command, message, moving_hand, read_lines, run, wait_for, write_video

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
        arguments = ["in", "-o", "in/out", "--formats", "jsonl,EAF,mp4", "--jobs", 1, *more]
        return run("run", *arguments, cwd=tmp_path, status=status).stderr

    assert "2 done, 0 done before" in rerun()
    (tmp_path / "in/out/a.eaf").write_text("a week of annotation")
    (tmp_path / "in/out/b.jsonl").unlink()
    assert "1 done, 1 done before" in rerun()
    assert "1 done, 0 done before, 0 damaged, 1 failed" in rerun("--threshold", 0.9, status=1)
    assert (tmp_path / "in/out/a.eaf").read_text() == "a week of annotation"
    assert "also an input" in message(run("run", "in", "-o", "in", cwd=tmp_path, status=1))


@pytest.fixture
def long_job(tmp_path):
    """The arguments of a job with one input, which takes long enough to be disturbed."""
    (tmp_path / "in").mkdir()
    write_video(tmp_path / "in/a.mp4", moving_hand()[0] * 50, options={"preset": "ultrafast"})
    return "run", tmp_path / "in", "-o", tmp_path / "out"


def wait_for_a_draft(folder):
    wait_for(lambda: list(folder.glob("*.partial*")))


@pytest.mark.parametrize("edited", ["before the kill", "after the kill", "with no kill"])
def test_an_edit_outlasts_an_interrupted_rerun(tmp_path, long_job, edited):
    run(*long_job, "--end", 1)
    result = tmp_path / "out/a.jsonl"
    with subprocess.Popen(command(*long_job), stderr=subprocess.PIPE) as child:
        wait_for_a_draft(tmp_path / "out")
        if edited != "after the kill":
            result.write_text("a week of annotation")
        if edited != "with no kill":
            child.kill()
        child.communicate()
    if edited == "after the kill":
        result.write_text("a week of annotation")
    assert "a.jsonl exists" in run(*long_job, status=1).stderr
    assert result.read_text() == "a week of annotation"


def test_an_interrupted_rerun_still_knows_its_own_results(tmp_path, long_job):
    run(*long_job, "--end", 1)
    mine = tmp_path / "out/a.partial.jsonl"
    mine.write_text("a recording that was cut off")
    with subprocess.Popen(command(*long_job), stderr=subprocess.PIPE) as child:
        wait_for(lambda: len(list((tmp_path / "out").glob("*.partial*"))) > 1)
        child.kill()
        child.communicate()
    assert "1 done," in run(*long_job, "--end", 2).stderr
    assert len(read_lines(tmp_path / "out/a.jsonl")) == 50
    assert list((tmp_path / "out").glob("*.partial*")) == [mine]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
def test_a_job_that_is_stopped_leaves_no_unfinished_file(tmp_path, long_job):
    with subprocess.Popen(command(*long_job, "--formats", "mp4,eaf")) as child:
        wait_for_a_draft(tmp_path / "out")
        child.terminate()
    assert (child.returncode, results(tmp_path / "out")) == (143, {})


def test_two_runs_into_one_folder_do_each_file_once(tmp_path, long_job):
    children = [
        subprocess.Popen(command(*long_job), stderr=subprocess.PIPE, text=True) for _ in "ab"
    ]
    said = sorted(child.communicate()[1].split("frames: ")[-1][:21] for child in children)
    assert said == ["0 done, 1 done before", "1 done, 0 done before"]
    assert len(read_lines(tmp_path / "out/a.jsonl")) == 1200
    assert not list((tmp_path / "out").glob("*.partial*"))


def workers_of(child):
    with contextlib.suppress(psutil.Error):
        children = psutil.Process(child.pid).children()
        return [one for one in children if "spawn_main" in " ".join(one.cmdline())]
    return []


def test_a_killed_worker_costs_no_result(corpus, expected, tmp_path):
    arguments = command("run", corpus, "-o", tmp_path, "--jobs", 2)
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as child:
        wait_for_results(tmp_path, child)
        workers_of(child)[0].kill()
        assert "1 damaged, 1 failed" in child.communicate()[1]
    assert results(tmp_path) == expected


def test_a_file_that_kills_its_workers_fails_alone(tmp_path, long_job, clip):
    shutil.copy(clip, tmp_path / "in/b.mp4")
    arguments = command(*long_job, "--jobs", 1)
    killed = []
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as child:
        for _ in range(2):
            killed.extend(wait_for(lambda: set(workers_of(child)) - set(killed)))
            killed[-1].kill()
        said = child.communicate()[1]
    assert "a.mp4: a worker died" in said
    assert "1 done, 0 done before, 0 damaged, 1 failed" in said


def test_a_cluster_that_loses_a_worker_gives_the_same_results(corpus, expected, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            dask = [sys.executable, "-m", "dask", *arguments, *local]
            child = subprocess.Popen(dask, cwd=tmp_path, stderr=subprocess.DEVNULL)
            stack.enter_context(child)
            stack.callback(child.kill)
            return child

        start("scheduler", "--port", str(port))
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        arguments = command("run", corpus, "-o", tmp_path / "out", "--cluster", address)
        job = stack.enter_context(subprocess.Popen(arguments))
        wait_for_results(tmp_path / "out", job)
        workers[0].kill()
        assert job.wait(200) == 1
    assert results(tmp_path / "out") == expected
