"""Many files in one job, which can be killed and run again."""

import contextlib
import functools
import hashlib
import json
import math
import os
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from livedet import __version__
from livedet.detection.detector import Detector
from livedet.errors import LivedetError, describe_error
from livedet.io.files import check_writable, folded, partial_name, version_of, walk
from livedet.io.pictures import is_picture, is_still
from livedet.io.video.opening import is_video, open_source
from livedet.io.video.writer import FORMATS
from livedet.model.model import locate
from livedet.pipeline.drafts import Drafts
from livedet.pipeline.ledger import Ledger, Origin
from livedet.pipeline.outputs import Outputs
from livedet.pipeline.process import write_drafts

RECORDS = ".livedet"  # a folder among the outputs, with a ledger and a lock for each input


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

    @property
    def folder(self) -> Path:
        """Where its results go."""
        return self.outputs.files[0].parent

    @property
    def owner(self) -> str:
        """The mark in its partial files' names. A rerun takes over any that are left."""
        return f"{zlib.crc32(os.fsencode(self.record.name)):08x}"

    @property
    def lock(self) -> Path:
        return self.record.with_suffix(".lock")

    def is_done(self, ledger: Ledger, origin: Origin) -> bool:
        current = all(ledger.is_current(path, origin) for path in self.outputs.files)
        return current and not self.overwrite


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
    found = list(_find(inputs, folder))
    stamp = settings.stamp()
    if not found:
        raise LivedetError(f"there are no videos or pictures in {', '.join(map(str, inputs))}")
    places = Counter(str(place) for _, place in found)
    if twice := [place for place, count in places.items() if count > 1]:
        raise LivedetError(f"two inputs would both be written as {twice[0]}; run them apart")
    stems = Counter(folded(str(place.with_suffix(""))) for _, place in found)
    jobs = []
    folder = folder.absolute()
    for source, place in found:
        stem = place if stems[folded(str(place.with_suffix("")))] > 1 else place.with_suffix("")
        outputs = settings.outputs(folder / stem, is_still(source))
        record = folder / RECORDS / f"{place}.json"
        jobs.append(Job(source.absolute(), outputs, record, settings, stamp, overwrite))
    sources = {job.source.resolve() for job in jobs}
    written = set()
    for path in (path.resolve() for job in jobs for path in job.outputs.files):
        if path in sources or path in written:
            raise LivedetError(f"{path} is also an input or another result; choose another folder")
        written.add(path)
    return jobs


@functools.lru_cache(maxsize=1)
def _detector(model: str, options: str, stamp: str) -> Detector:
    return Detector(model, threads=1, **json.loads(options))


def _check_replaceable(job: Job, ledger: Ledger) -> None:
    """Only files that livedet wrote, and nobody has changed, are replaced."""
    for path in job.outputs.files:
        check_writable(path, True, job.source)
        if path.exists() and not (job.overwrite or ledger.is_untouched(path)):
            raise LivedetError(
                f"{path} exists, and is not as livedet left it; move it or pass --overwrite"
            )


def _redo(job: Job, ledger: Ledger, origin: Origin) -> None:
    job.folder.mkdir(parents=True, exist_ok=True)
    _check_replaceable(job, ledger)
    settings = job.settings
    detector = _detector(settings.model, json.dumps(settings.detector), job.stamp)
    with Drafts(job.outputs.files, job.owner) as drafts:
        with open_source(job.source, settings.start, settings.end) as source:
            outcome = write_drafts(source, detector, job.outputs, drafts)
        for path in job.outputs.files:
            ledger.coming[path.name] = [origin, version_of(drafts[path])]
        ledger.frames = outcome.frames
        ledger.losses = outcome.losses
        ledger.save(job.record)
        drafts.publish()


def _complete(job: Job) -> tuple[Ledger, str]:
    """The job's ledger, and whether it was `done` now or `kept` from before."""
    origin = [job.stamp, *(version_of(job.source) or ())]
    ledger = Ledger.load(job.record)
    if job.is_done(ledger, origin) and not ledger.coming:
        return ledger, "kept"
    job.record.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(job.lock):  # another run may be at this input now
        ledger = Ledger.load(job.record)
        ledger.settle(job.folder)
        state = "kept" if job.is_done(ledger, origin) else "done"
        if state == "done":
            _redo(job, ledger, origin)
            ledger.settle(job.folder)
        ledger.save(job.record)
    return ledger, state


def work(job: Job) -> Result:
    """Do one job, unless it has been done. A bad file is a result, never an error."""
    try:
        ledger, state = _complete(job)
    except Exception as error:
        return Result(job.source, "failed", describe_error(error))
    losses = "; ".join(ledger.losses)
    return Result(job.source, "damaged" if losses else state, losses, ledger.frames)


def clear_up(jobs: Sequence[Job]) -> None:
    """Remove what killed workers have left, unless another run is at that input."""
    for job in jobs:
        drafts = [partial_name(path.resolve(), f"-{job.owner}") for path in job.outputs.files]
        if left := [path for path in drafts if path.exists()]:
            with contextlib.suppress(OSError), FileLock(job.lock, timeout=0):
                for path in left:
                    path.unlink()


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
