"""`livedet teach`."""

import contextlib
import math
from pathlib import Path

import click

from livedet.cli.messages import DAMAGED, DONE, say
from livedet.cli.options import Seconds, model_output

CAMERA_SECONDS = 15.0  # how long to follow on a source that has no end


def _parse_box(_: click.Context, __: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    if not text:
        return None
    with contextlib.suppress(ValueError):
        box = tuple(map(float, text.split(",")))
        if len(box) == 4 and all(map(math.isfinite, box)):
            return box
    raise click.BadParameter("write it as four numbers: X,Y,WIDTH,HEIGHT")


@click.command("teach", short_help="Train from one box drawn on a camera or a clip.")
@click.argument("source")
@model_output
@click.option(
    "--box",
    callback=_parse_box,
    metavar="X,Y,W,H",
    help="The object, in pixels. Without it, draw one.",
)
@click.option("--at", type=Seconds(), default=0, help="When in a clip the box applies.")
@click.option(
    "--seconds", type=Seconds(), help="How long to follow.  [default: a whole clip, 15 of a camera]"
)
@click.option("--label", default="object", show_default=True, help="What to call it.")
def command(
    *,
    source: str,
    output: Path,
    overwrite: bool,
    box: tuple[float, ...] | None,
    at: float,
    seconds: float | None,
    label: str,
) -> int:
    """Follow the object in a box through SOURCE, and train a detector for it.

    Move it about, nearer and further, and turn it a little. If you drew the box, detection then
    starts in the same window.

    \b
    Examples:
      livedet teach 0 -o mug.npz --label mug
      livedet teach clip.mp4 -o head.npz --box 270,90,170,220
    """
    from livedet.cli.playing import play
    from livedet.detection.detector import Detector
    from livedet.io.files import check_writable
    from livedet.io.video.opening import open_source
    from livedet.io.video.window import NoDisplayError, Window
    from livedet.pipeline.outputs import Outputs
    from livedet.training.settings import Settings
    from livedet.training.teaching.recording import watch

    check_writable(output, overwrite, Path(source))
    try:
        shown = contextlib.nullcontext() if box else contextlib.closing(Window())
    except NoDisplayError:
        message = "there is no display to draw on; give the object with --box"
        raise click.UsageError(message) from None
    with shown as window:
        with open_source(source, start=at) as frames:
            seconds = seconds or (CAMERA_SECONDS if frames.live else math.inf)
            demonstration, seen = watch(frames, box, seconds, window)
        say(f"followed the object in {demonstration.found} of {seen} frames; training")
        trained = demonstration.train(label, Settings(verifier="none", mirror=True))
        trained.model.save(output)
        for line in trained.summary():
            say(line)
        say(f"wrote {output}")
        for loss in frames.losses:
            say(f"{frames.name}: {loss}")
        if window:
            play(open_source(source), Detector(trained.model), Outputs(), window)
    return DAMAGED if frames.losses else DONE
