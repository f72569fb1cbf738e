"""Many files in one job, which can be killed and run again."""

import contextlib
import functools
import glob
import hashlib
import json
import math
import multiprocessing
import os
import signal
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import cv2

from livedet import __version__
from livedet.detector import Detector
from livedet.errors import LivedetError, describe_error
from livedet.files import PARTIAL, atomic, check_writable, walk
from livedet.model import locate
from livedet.pictures import is_picture
from livedet.running.pipeline import Outputs, process
from livedet.video.opening import is_video, open_source
from livedet.video.writer import FORMATS

RECORDS = ".livedet"  # a folder among the outputs, with a small file for each input


@dataclass(frozen=True)
class Settings:
    """All that decides a file's results."""

    formats: Sequence[str]
    model: str = "hands"
    detector: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, str] = field(default_factory=dict)
    mirrored: bool = False
    start: float = 0
    end: float = math.inf

    def stamp(self) -> str:
        weights = hashlib.sha256(locate(self.model).read_bytes()).hexdigest()
        described = asdict(self) | {"formats": None, "model": weights, "version": __version__}
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()

    def outputs(self, stem: Path, still: bool = False) -> Outputs:
        videos = [name for name in self.formats if f".{name}" in FORMATS]
        if len(videos) > 1:
            raise LivedetError(f"choose one video format, not {' and '.join(videos)}")
        video = Path(f"{stem}.{'jpg' if still else videos[0]}") if videos else None
        exports = [Path(f"{stem}.{name}") for name in self.formats if name not in videos]
        return Outputs(video, exports, self.options, self.mirrored)


@dataclass(frozen=True)
class Job:
    source: Path
    outputs: Outputs
    record: Path
    settings: Settings
    stamp: str
    overwrite: bool

    def read_record(self) -> dict[str, Any]:
        with contextlib.suppress(OSError, ValueError):
            return dict(json.loads(self.record.read_bytes()))
        return {"files": {}}

    def write_record(self, record: dict[str, Any]) -> None:
        self.record.parent.mkdir(parents=True, exist_ok=True)
        with atomic(self.record) as partial:
            partial.write_text(json.dumps(record))


@dataclass(frozen=True)
class Result:
    source: Path
    state: str  # done, kept (from an earlier run), damaged or failed
    message: str = ""
    frames: int = 0


def _find(inputs: Sequence[Path], folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each input file, and its place among the outputs."""
    for given in inputs:
        if given.is_file():
            yield given, Path(given.name)
            continue
        if not given.is_dir():
            raise LivedetError(f"cannot read {given}: there is no such file or folder")
        if given.resolve() == folder.resolve():
            raise LivedetError(f"{folder} is also an input; choose another folder for the results")
        top = Path(given.resolve().name if len(inputs) > 1 else "")
        for path in walk(
            given,
            skip=lambda inner: (inner / RECORDS).is_dir() or inner.resolve() == folder.resolve(),
        ):
            if is_video(path) or is_picture(path):
                yield path, top / path.relative_to(given)


def plan(inputs: Sequence[Path], folder: Path, settings: Settings, overwrite: bool) -> list[Job]:
    """`a/b.mov` gives `a/b.jsonl`; beside an `a/b.mp4` it gives `a/b.mov.jsonl`."""
    settings.outputs(folder).check_formats()
    found, stamp = list(_find(inputs, folder)), settings.stamp()
    if not found:
        raise LivedetError(f"there are no videos or pictures in {', '.join(map(str, inputs))}")
    places = Counter(str(place) for _, place in found)
    if twice := [place for place, count in places.items() if count > 1]:
        raise LivedetError(f"two inputs would both be written as {twice[0]}; run them apart")
    stems = Counter(str(place.with_suffix("")).casefold() for _, place in found)
    jobs, folder = [], folder.absolute()
    for source, place in found:
        stem = place if stems[str(place.with_suffix("")).casefold()] > 1 else place.with_suffix("")
        outputs, record = (
            settings.outputs(folder / stem, is_picture(source)),
            folder / RECORDS / f"{place}.json",
        )
        jobs.append(Job(source.absolute(), outputs, record, settings, stamp, overwrite))
    sources, written = {job.source.resolve() for job in jobs}, set()
    for path in (path.resolve() for job in jobs for path in job.outputs.files):
        if path in sources or path in written:
            raise LivedetError(f"{path} is also an input or another result; choose another folder")
        written.add(path)
    return jobs


@functools.lru_cache(maxsize=1)
def _detector(model: str, options: str, stamp: str) -> Detector:
    return Detector(model, threads=1, **json.loads(options))


def _version(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _redo(job: Job, record: dict[str, Any], made_from: Any) -> dict[str, Any]:
    """Make a job's files. Only those that livedet wrote, and nobody has changed, are replaced."""
    files = record["files"]
    for path in job.outputs.files:
        path.parent.mkdir(parents=True, exist_ok=True)
        entry = files.get(path.name)
        ours = entry is not None and (not entry or not path.exists() or entry[1] == _version(path))
        check_writable(path, job.overwrite or ours, job.source)
        if entry == []:  # left by a run that was killed
            for stale in path.parent.glob(f"{glob.escape(path.stem)}{PARTIAL}*{path.suffix}"):
                stale.unlink(missing_ok=True)
    job.write_record({"files": files | {path.name: [] for path in job.outputs.files}})
    settings = job.settings
    detector = _detector(settings.model, json.dumps(settings.detector), job.stamp)
    try:
        outcome = process(
            open_source(job.source, settings.start, settings.end), detector, job.outputs
        )
    except BaseException:
        job.write_record(record)
        raise
    files |= {path.name: [made_from, _version(path)] for path in job.outputs.files}
    job.write_record(record := {"files": files, "frames": outcome.frames, "losses": outcome.losses})
    return record


def work(job: Job) -> Result:
    """Do one job, unless it has been done. A bad file is a result, never an error."""
    try:
        record, made_from = job.read_record(), [job.stamp, *_version(job.source)]
        entries = [path.exists() and record["files"].get(path.name) for path in job.outputs.files]
        state = "kept"
        if (
            job.overwrite
            or "frames" not in record
            or not all(entry and entry[0] == made_from for entry in entries)
        ):
            record, state = _redo(job, record, made_from), "done"
    except Exception as error:
        return Result(job.source, "failed", describe_error(error))
    losses = "; ".join(record["losses"])
    return Result(job.source, "damaged" if losses else state, losses, record["frames"])


def _become_worker() -> None:
    """Leave the other cores to the other workers, and never outlive the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)

    def follow() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


@contextlib.contextmanager
def local_workers(count: int) -> Iterator[Executor]:
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _become_worker)
    try:
        yield pool
    except BaseException:
        for child in multiprocessing.active_children():
            child.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def run_jobs(jobs: Sequence[Job], workers: Executor) -> Iterator[Result]:
    """Results as they come. The largest files go first, so that none is left for the end."""
    ordered = sorted(jobs, key=lambda job: -job.source.stat().st_size if job.source.exists() else 0)
    futures = {workers.submit(work, job): job for job in ordered}
    for future in as_completed(futures):
        try:
            yield future.result()
        except Exception as error:
            source = futures[future].source
            yield Result(
                source, "failed", f"{source}: a worker died ({type(error).__name__}); run it again"
            )
