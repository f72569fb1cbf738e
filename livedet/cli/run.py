"""`livedet run`."""

import contextlib
import math
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from livedet.cli.common import (
    DAMAGED,
    DONE,
    FAILED,
    PATH,
    Seconds,
    detector_options,
    overwrite_option,
    say,
)
from livedet.io.urls import is_url, public_name


def _pairs(_: Any, __: Any, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("write it as NAME=VALUE")
    pairs = (value.split("=", 1) for value in values)
    return {name.replace("-", "_"): value for name, value in pairs}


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
    "settings",
    multiple=True,
    callback=_pairs,
    metavar="NAME=VALUE",
    help="An exporter's option.",
)
@click.option("--show", is_flag=True, help="Open a window.")
@click.option("--start", type=Seconds(), default=0, help="Where to begin in a file.")
@click.option("--end", type=Seconds(), help="Where to stop.")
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
def command(
    sources: tuple[str, ...],
    model: str,
    output: Path | None,
    exports: tuple[Path, ...],
    settings: dict[str, str],
    show: bool,
    start: float,
    end: float | None,
    mirrored: bool,
    reconnect: float,
    formats: str | None,
    jobs: int | None,
    cluster: str | None,
    threads: int | None,
    overwrite: bool,
    **tuning: Any,
) -> int:
    """Detect and track objects in a SOURCE, or in every file of some folders.

    A SOURCE is a video, a picture, a camera's number or device, a stream's URL, or - for a pipe.
    With no output it prints JSON Lines.

    \b
    Examples:
      livedet run clip.mp4 -o annotated.mp4 --export results.jsonl
      livedet run 0 --show
      livedet run corpus/ -o results/ --formats jsonl,eaf
    """
    end = math.inf if end is None else end
    if end <= start:
        raise click.UsageError("--end must come after --start")
    folder = output and str(output) != "-" and (output.is_dir() or not output.suffix)
    if len(sources) > 1 or Path(sources[0]).is_dir() or folder or formats or cluster:
        if (
            not output
            or output.is_file()
            or (not folder and output.suffix[1:2].isalpha())
            or str(output) == "-"
        ):
            raise click.UsageError("a folder, several files or --formats need -o FOLDER")
        if exports or show:
            raise click.UsageError(
                "with -o FOLDER, choose files by --formats, not --export or --show"
            )
        from livedet.pipeline.corpus import Settings

        names = dict.fromkeys(name.strip(" .").lower() for name in (formats or "jsonl").split(","))
        model = str(Path(model).absolute()) if model.endswith(".npz") else model
        wanted = Settings(list(names), model, tuning, settings, mirrored, start, end)
        return _run_corpus(sources, output, wanted, jobs, cluster, overwrite)

    from livedet.cli.playing import play, warm_up
    from livedet.detection.detector import Detector
    from livedet.io.video.opening import open_source
    from livedet.io.video.window import Window
    from livedet.pipeline.outputs import STANDARD, Outputs
    from livedet.simd.threadpool import cores

    if output == STANDARD and sys.stdout.isatty():
        raise click.UsageError("-o - writes video; pipe it to a player")
    outputs = Outputs(
        output, exports if exports or output or show else [STANDARD], settings, mirrored
    )
    outputs.check(overwrite, *map(Path, (sources[0], model, *settings.values())))
    threads = threads or (1 if cores() <= 4 else 2)  # the codecs need cores too
    detector = Detector(model, threads=threads, **tuning)
    with contextlib.closing(Window()) if show else contextlib.nullcontext() as window:
        source = open_source(sources[0], start, end, reconnect, lambda: warm_up(detector))
        return play(source, detector, outputs, window)


def _run_corpus(
    sources: tuple[str, ...],
    folder: Path,
    settings: Any,
    jobs: int | None,
    cluster: str | None,
    overwrite: bool,
) -> int:
    from tqdm import tqdm

    from livedet.cli.playing import warm_up
    from livedet.detection.detector import Detector
    from livedet.pipeline.corpus import clear_up, plan, run_jobs
    from livedet.pipeline.workers import local_workers
    from livedet.simd.threadpool import cores

    if remote := [source for source in sources if is_url(source)]:
        raise click.UsageError(f"{public_name(remote[0])} is a stream; run it alone, with -o FILE")
    detector = Detector(settings.model, threads=1, **settings.detector)
    planned = plan([Path(source) for source in sources], folder, settings, overwrite)
    if cluster:
        from livedet.plugins.dask import cluster_workers

        workers = cluster_workers(cluster)
    else:
        warm_up(detector)  # so that the workers do not all compile
        workers = local_workers(min(jobs or cores(), len(planned)))
    try:
        with workers as pool:
            coming = run_jobs(planned, pool)
            results = list(
                tqdm(coming, total=len(planned), unit=" files", leave=False, disable=None)
            )
    except (KeyboardInterrupt, SystemExit):
        clear_up(planned)
        raise
    for result in sorted(results, key=lambda result: result.source):
        if result.message:
            say(
                result.message
                if result.state == "failed"
                else f"{result.source} is damaged: {result.message}"
            )
    states = Counter(result.state for result in results)
    say(
        f"{len(results)} files, {sum(result.frames for result in results)} frames: "
        f"{states['done']} done, {states['kept']} done before, "
        f"{states['damaged']} damaged, {states['failed']} failed; see {folder}"
    )
    return FAILED if states["failed"] else DAMAGED if states["damaged"] else DONE
