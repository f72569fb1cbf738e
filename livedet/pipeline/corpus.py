"""Many files in one run, which can be killed and run again: a job is planned for each."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, as_completed
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from livedet.errors import LivedetError
from livedet.io.files import folded, owned_partial, walk
from livedet.io.pictures import is_picture, is_still
from livedet.io.video.opening import is_video
from livedet.pipeline.job import Job, Result, Settings, work

RECORDS = ".livedet"  # a folder among the outputs, with a ledger and a lock for each input


class _Input(NamedTuple):
    path: Path
    place: Path  # its name under the output folder, still with its own ending


def _find_inputs(inputs: Sequence[Path], folder: Path) -> Iterator[_Input]:
    def holds_results(inner: Path) -> bool:
        return (inner / RECORDS).is_dir() or inner.resolve() == folder.resolve()

    for given in inputs:
        if given.is_file():
            yield _Input(given, Path(given.name))
            continue
        if not given.is_dir():
            raise LivedetError(f"cannot read {given}: there is no such file or folder")
        if given.resolve() == folder.resolve():
            raise LivedetError(f"{folder} is also an input; choose another folder for the results")
        top = Path(given.resolve().name if len(inputs) > 1 else "")
        for path in walk(given, skip=holds_results):
            if is_video(path) or is_picture(path):
                yield _Input(path, top / path.relative_to(given))


def _output_stems(places: Sequence[Path]) -> list[Path]:
    """Each place without its ending, unless that is all that tells it from another."""
    for name, count in Counter(map(str, places)).items():
        if count > 1:
            raise LivedetError(f"two inputs would both be written as {name}; run them apart")
    stems = [place.with_suffix("") for place in places]
    uses = Counter(folded(str(stem)) for stem in stems)
    return [
        place if uses[folded(str(stem))] > 1 else stem
        for place, stem in zip(places, stems, strict=True)
    ]


def _check_distinct(jobs: Sequence[Job]) -> None:
    taken = {job.source.resolve() for job in jobs}
    for job in jobs:
        for path in map(Path.resolve, job.outputs.files):
            if path in taken:
                raise LivedetError(
                    f"{path} is also an input or another result; choose another folder"
                )
            taken.add(path)


def plan(inputs: Sequence[Path], folder: Path, settings: Settings, overwrite: bool) -> list[Job]:
    """`a/b.mov` gives `a/b.jsonl`; beside an `a/b.mp4` it gives `a/b.mov.jsonl`."""
    settings.outputs(folder).check_formats()
    found = list(_find_inputs(inputs, folder))
    stamp = settings.stamp()
    if not found:
        raise LivedetError(f"there are no videos or pictures in {', '.join(map(str, inputs))}")
    stems = _output_stems([one.place for one in found])
    folder = folder.absolute()
    jobs = [
        Job(
            source=one.path.absolute(),
            outputs=settings.outputs(folder / stem, is_still(one.path)),
            ledger_path=folder / RECORDS / f"{one.place}.json",
            settings=settings,
            stamp=stamp,
            overwrite=overwrite,
        )
        for one, stem in zip(found, stems, strict=True)
    ]
    _check_distinct(jobs)
    return jobs


def _input_bytes(job: Job) -> int:
    return job.source.stat().st_size if job.source.exists() else 0


def run_jobs(jobs: Sequence[Job], workers: Executor) -> Iterator[Result]:
    """Results as they come. The largest files go first, so that none is left for the end."""
    ordered = sorted(jobs, key=_input_bytes, reverse=True)
    futures = {workers.submit(work, job): job for job in ordered}
    for future in as_completed(futures):
        try:
            yield future.result()
        except Exception as error:
            source = futures[future].source
            message = f"{source}: a worker died ({type(error).__name__}); run it again"
            yield Result(source, "failed", message)


def clear_up(jobs: Sequence[Job]) -> None:
    """Remove what killed workers have left, unless another run is at that input."""
    for job in jobs:
        partials = [owned_partial(path, job.owner) for path in job.outputs.files]
        left = [path for path in partials if path.exists()]
        if left:
            with contextlib.suppress(OSError), FileLock(job.lock, timeout=0):
                for path in left:
                    path.unlink()
