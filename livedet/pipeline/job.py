"""One input of a folder: its results are made, unless an earlier run has made them."""

import functools
import hashlib
import json
import math
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from livedet import __version__
from livedet.detection.detector import Detector
from livedet.errors import LivedetError, describe_error
from livedet.io.files import check_writable, version_of
from livedet.io.video.opening import open_source
from livedet.io.video.writer import FORMATS
from livedet.model.model import locate
from livedet.pipeline.drafts import Drafts
from livedet.pipeline.finding import USUAL, Method
from livedet.pipeline.ledger import Entry, Ledger, Origin
from livedet.pipeline.outputs import Outputs
from livedet.pipeline.process import write_drafts

State = Literal["done", "kept", "damaged", "failed"]  # "kept" is done by an earlier run


@dataclass(frozen=True)
class Settings:
    """All that decides a file's results."""

    formats: Sequence[str]
    model: str = "hands"
    detector: Mapping[str, Any] = field(default_factory=dict)  # keywords for `Detector`
    options: Mapping[str, str] = field(default_factory=dict)  # for the exporters
    method: Method = USUAL
    mirrored: bool = False
    start: float = 0
    end: float = math.inf

    def stamp(self) -> str:
        """A digest that changes when the results would. Asking for more formats leaves it."""
        weights = hashlib.sha256(locate(self.model).read_bytes()).hexdigest()
        described = asdict(self) | {"formats": None, "model": weights, "version": __version__}
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()

    def outputs(self, stem: Path, still: bool = False) -> Outputs:
        videos = [name for name in self.formats if f".{name}" in FORMATS]
        if len(videos) > 1:
            raise LivedetError(f"choose one video format, not {' and '.join(videos)}")
        video = None
        if videos:
            ending = "jpg" if still else videos[0]
            video = Path(f"{stem}.{ending}")
        exports = [Path(f"{stem}.{name}") for name in self.formats if name not in videos]
        return Outputs(video=video, exports=exports, options=self.options, mirrored=self.mirrored)


@dataclass(frozen=True, kw_only=True)
class Job:
    source: Path
    outputs: Outputs
    ledger_path: Path
    settings: Settings
    stamp: str  # of the settings
    overwrite: bool

    @property
    def folder(self) -> Path:
        """Where its results go."""
        return self.outputs.files[0].parent

    @property
    def owner(self) -> str:
        """The mark in its partial files' names. A rerun takes over any that are left."""
        return f"{zlib.crc32(os.fsencode(self.ledger_path.name)):08x}"

    @property
    def lock(self) -> Path:
        return self.ledger_path.with_suffix(".lock")

    def is_done(self, ledger: Ledger, origin: Origin) -> bool:
        current = all(ledger.is_current(path, origin) for path in self.outputs.files)
        return current and not self.overwrite


@dataclass(frozen=True)
class Result:
    source: Path
    state: State
    message: str = ""
    frames: int = 0


@functools.lru_cache(maxsize=1)
def _detector(model: str, options: str, stamp: str) -> Detector:
    """A worker loads it once. `stamp` is only the cache's key, in case the model has changed."""
    return Detector(model, threads=1, **json.loads(options))


def _check_replaceable(job: Job, ledger: Ledger) -> None:
    """Only files that livedet wrote, and nobody has changed, are replaced."""
    for path in job.outputs.files:
        check_writable(path, True, job.source)  # an existing file is judged below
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
            outcome = write_drafts(source, detector, job.outputs, drafts, method=settings.method)
        for path in job.outputs.files:
            ledger.coming[path.name] = Entry(origin, version_of(drafts[path]))
        ledger.frames = outcome.frames
        ledger.losses = outcome.losses
        ledger.save(job.ledger_path)
        drafts.publish()


def _complete(job: Job) -> tuple[Ledger, State]:
    """The job's ledger, and whether it was `done` now or `kept` from before."""
    origin: Origin = [job.stamp, *(version_of(job.source) or ())]
    ledger = Ledger.load(job.ledger_path)
    if job.is_done(ledger, origin) and not ledger.coming:
        return ledger, "kept"
    job.ledger_path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(job.lock):  # another run may be at this input now
        ledger = Ledger.load(job.ledger_path)
        ledger.settle(job.folder)
        state: State = "kept" if job.is_done(ledger, origin) else "done"
        if state == "done":
            _redo(job, ledger, origin)
            ledger.settle(job.folder)
        ledger.save(job.ledger_path)
    return ledger, state


def work(job: Job) -> Result:
    """Do one job, unless it has been done. A bad file is a result, never an error."""
    try:
        ledger, state = _complete(job)
    except Exception as error:
        return Result(job.source, "failed", describe_error(error))
    losses = "; ".join(ledger.losses)
    return Result(job.source, "damaged" if losses else state, losses, ledger.frames)
