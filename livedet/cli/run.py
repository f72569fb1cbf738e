"""`livedet run`."""

import contextlib
import math
import re
import sys
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from livedet.cli.messages import DAMAGED, DONE, FAILED, say
from livedet.cli.options import (
    DETECTOR_KEYWORDS,
    PATH,
    Rate,
    Seconds,
    detector_options,
    overwrite_option,
)
from livedet.io.urls import is_url, public_name

if TYPE_CHECKING:
    from livedet.pipeline.finding import Method
    from livedet.pipeline.job import Result, Settings

FEW_CORES = 4  # up to this many, the detector gets one thread, as the codecs need cores too
LEAST_REGION = 16  # pixels a side


@dataclass(frozen=True, kw_only=True)
class Request:
    """The command line, parsed. The options' help says what each field is."""

    sources: tuple[str, ...]
    model: str
    output: Path | None
    exports: tuple[Path, ...]
    exporter_options: dict[str, str]
    show: bool
    start: float
    end: float
    rate: Fraction | None
    regions: dict[str, tuple[int, ...]]
    track: bool
    mirrored: bool
    reconnect: float
    formats: str | None
    jobs: int | None
    cluster: str | None
    threads: int | None
    overwrite: bool
    tuning: dict[str, Any]  # keywords for `Detector`


def _parse_pairs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("write it as NAME=VALUE")
    pairs = (value.split("=", 1) for value in values)
    return {name.replace("-", "_"): value for name, value in pairs}


def _parse_regions(
    _context: click.Context, _option: click.Parameter, values: tuple[str, ...]
) -> dict[str, tuple[int, ...]]:
    regions = {}
    for value in values:
        name, _, numbers = (part.strip() for part in value.rpartition("="))
        if not (name and re.fullmatch(r"\d{1,6}(\s*,\s*\d{1,6}){3}", numbers)):
            raise click.BadParameter(f"write {value!r} as NAME=X,Y,W,H, in whole pixels")
        if name in regions:
            raise click.BadParameter(f"two regions are named {name}")
        regions[name] = tuple(map(int, numbers.split(",")))
        if min(regions[name][2:]) < LEAST_REGION:
            raise click.BadParameter(f"{name} must be at least {LEAST_REGION} pixels a side")
    return regions


@click.command("run", short_help="Detect and track in videos, pictures, cameras or streams.")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("-m", "--model", default="hands", metavar="MODEL", help="A shipped name or a path.")
@click.option("-o", "--output", type=PATH, help="An annotated video, - for a pipe, or a folder.")
@click.option(
    "--export",
    "exports",
    type=PATH,
    multiple=True,
    help="Results, by the file's ending; - for JSON Lines on standard output.",
)
@click.option(
    "--set",
    "exporter_options",
    multiple=True,
    callback=_parse_pairs,
    metavar="NAME=VALUE",
    help="An exporter's option.",
)
@click.option("--show", is_flag=True, help="Open a window.")
@click.option("--start", type=Seconds(), default=0, help="Where to begin in a file.")
@click.option("--end", type=Seconds(), help="Where to stop.")
@click.option(
    "--rate", "--fps", type=Rate(), help="Frames a second of numbered pictures.  [default: 30]"
)
@click.option(
    "--region",
    "regions",
    multiple=True,
    callback=_parse_regions,
    metavar="NAME=X,Y,W,H",
    help="Search only this part, at its own scale. Repeatable.",
)
@click.option("--no-track", "track", flag_value=False, default=True, help="Treat each frame alone.")
@click.option("--mirrored", is_flag=True, help="The footage is a mirror image, as selfies are.")
@click.option(
    "--reconnect",
    type=Seconds(),
    default=10,
    show_default=True,
    help="How long to wait for a broken stream.",
)
@click.option(
    "--formats",
    metavar="LIST",
    help="For a folder: what to write, such as jsonl,eaf,mp4.  [default: jsonl]",
)
@click.option(
    "--jobs", type=click.IntRange(1), help="For a folder: files at once.  [default: the cores]"
)
@click.option("--cluster", metavar="ADDRESS", help="For a folder: a Dask scheduler to work on.")
@detector_options
@click.option("--threads", type=click.IntRange(1), help="Threads that share a frame.")
@overwrite_option
def command(end: float | None, **given: Any) -> int:
    """Detect and track objects in a SOURCE, or in every file of some folders.

    A SOURCE is a video, a picture, numbered pictures such as frames/%04d.jpg, a camera's number or
    device, a stream's URL, or - for a pipe. With no output it prints JSON Lines.

    \b
    Examples:
      livedet run clip.mp4 -o annotated.mp4 --export results.jsonl
      livedet run 0 --show
      livedet run corpus/ -o results/ --formats jsonl,eaf
    """
    tuning = {name: given.pop(name) for name in DETECTOR_KEYWORDS}
    request = Request(end=math.inf if end is None else end, tuning=tuning, **given)
    if request.end <= request.start:
        raise click.UsageError("--end must come after --start")
    if _wants_folder(request):
        return _run_folder(request)
    return _run_one_source(request)


def _names_folder(output: Path | None) -> bool:
    if output is None or str(output) == "-":
        return False
    return output.is_dir() or not output.suffix


def _wants_folder(request: Request) -> bool:
    if _names_folder(request.output) or request.formats or request.cluster:
        return True
    return len(request.sources) > 1 or Path(request.sources[0]).is_dir()


def _method(request: Request) -> Method:
    from livedet.pipeline.finding import Method
    from livedet.pipeline.regions import Region

    regions = [Region(name, *numbers) for name, numbers in request.regions.items()]
    return Method(regions, request.track)


def _run_one_source(request: Request) -> int:
    from livedet.cli.playing import play, warm_up_for_live, warm_up_if_first
    from livedet.detection.detector import Detector
    from livedet.io.video.opening import open_source
    from livedet.io.video.sequence import is_pattern, numbered_files
    from livedet.io.video.window import Window
    from livedet.pipeline.outputs import STDOUT, Outputs
    from livedet.simd.threadpool import cores

    if request.output == STDOUT and sys.stdout.isatty():
        raise click.UsageError("-o - writes video; pipe it to a player")
    has_output = request.exports or request.output or request.show
    outputs = Outputs(
        video=request.output,
        exports=request.exports if has_output else [STDOUT],
        options=request.exporter_options,
        mirrored=request.mirrored,
    )
    (name,) = request.sources
    inputs = [name, request.model, *request.exporter_options.values()]  # an option may name a file
    if is_pattern(name) and not is_url(name):
        inputs += map(str, numbered_files(Path(name)).values())
        if request.rate is None:
            say("taking the pictures for 30 frames a second; --rate gives another")
    outputs.check(request.overwrite, *map(Path, inputs))

    threads = request.threads or (1 if cores() <= FEW_CORES else 2)
    detector = Detector(request.model, threads=threads, **request.tuning)
    with contextlib.closing(Window()) if request.show else contextlib.nullcontext() as window:
        source = open_source(
            name,
            start=request.start,
            end=request.end,
            reconnect=request.reconnect,
            get_ready=lambda: warm_up_for_live(detector),
            rate=request.rate,
        )
        with contextlib.ExitStack() as on_error:
            on_error.push(source)
            if not source.live:  # which has warmed up already
                warm_up_if_first(detector)
            on_error.pop_all()
        return play(source, detector, outputs, window, _method(request))


def _run_folder(request: Request) -> int:
    folder = _output_folder(request.output)
    if request.exports or request.show:
        raise click.UsageError("with -o FOLDER, choose files by --formats, not --export or --show")
    if request.rate:
        raise click.UsageError("--rate is for numbered pictures; run them alone, with -o FILE")
    for source in request.sources:
        if is_url(source):
            raise click.UsageError(f"{public_name(source)} is a stream; run it alone, with -o FILE")
    results = _process_files(request, folder)
    return _report(results, folder)


def _output_folder(output: Path | None) -> Path:
    """A new folder's name may have an ending, as `results-v1.2` has, but not one like a file's."""
    if output and str(output) != "-" and not output.is_file():
        ends_like_a_file = output.suffix[1:2].isalpha()
        if output.is_dir() or not ends_like_a_file:
            return output
    raise click.UsageError("a folder, several files or --formats need -o FOLDER")


def _job_settings(request: Request) -> Settings:
    from livedet.pipeline.job import Settings

    formats = [name.strip(" .").lower() for name in (request.formats or "jsonl").split(",")]
    model = request.model
    if model.endswith(".npz"):
        model = str(Path(model).absolute())  # a cluster's workers run in other folders
    return Settings(
        formats=list(dict.fromkeys(formats)),
        model=model,
        detector=request.tuning,
        options=request.exporter_options,
        method=_method(request),
        mirrored=request.mirrored,
        start=request.start,
        end=request.end,
    )


def _process_files(request: Request, folder: Path) -> list[Result]:
    from tqdm import tqdm

    from livedet.cli.playing import warm_up
    from livedet.detection.detector import Detector
    from livedet.pipeline.corpus import clear_up, plan, run_jobs
    from livedet.pipeline.workers import local_workers
    from livedet.simd.threadpool import cores

    settings = _job_settings(request)
    detector = Detector(settings.model, threads=1, **settings.detector)
    inputs = [Path(source) for source in request.sources]
    jobs = plan(inputs, folder, settings, request.overwrite)
    if request.cluster:
        from livedet.plugins.dask import cluster_workers

        workers = cluster_workers(request.cluster)
    else:
        warm_up(detector)  # so that the workers do not all compile
        workers = local_workers(min(request.jobs or cores(), len(jobs)))
    try:
        with workers as pool:
            results = run_jobs(jobs, pool)
            return list(tqdm(results, total=len(jobs), unit=" files", leave=False, disable=None))
    except KeyboardInterrupt, SystemExit:
        clear_up(jobs)
        raise


def _report(results: list[Result], folder: Path) -> int:
    """Say what went wrong with each file, sum up, and return the exit status."""
    for result in sorted(results, key=lambda result: result.source):
        if not result.message:
            continue
        if result.state == "failed":
            say(result.message)
        else:
            say(f"{result.source} is damaged: {result.message}")
    frames = sum(result.frames for result in results)
    states = Counter(result.state for result in results)
    say(
        f"{len(results)} files, {frames} frames: "
        f"{states['done']} done, {states['kept']} done before, "
        f"{states['damaged']} damaged, {states['failed']} failed; see {folder}"
    )
    if states["failed"]:
        return FAILED
    return DAMAGED if states["damaged"] else DONE
