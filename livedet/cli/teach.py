"""`livedet teach`."""

import contextlib
import math
from pathlib import Path
from typing import NamedTuple

import click

from livedet.cli.messages import DAMAGED, DONE, say
from livedet.cli.options import Seconds, base_option, model_output

CAMERA_SECONDS = 15.0  # how long to follow on a source that has no end


class Lesson(NamedTuple):
    source: str
    output: Path
    at: float
    seconds: float | None


def _parse_box(_: click.Context, __: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    if not text:
        return None
    with contextlib.suppress(ValueError):
        box = tuple(map(float, text.split(",")))
        if len(box) == 4 and all(map(math.isfinite, box)):
            return box
    raise click.BadParameter("write it as four numbers: X,Y,WIDTH,HEIGHT")


@click.command("teach", short_help="Train from a camera or a clip: an object, or hand shapes.")
@click.argument("source")
@model_output
@base_option
@click.option(
    "--box",
    callback=_parse_box,
    metavar="X,Y,W,H",
    help="The object, in pixels. Without it, draw one.",
)
@click.option("--at", type=Seconds(), default=0, help="When in a clip the box applies.")
@click.option(
    "--seconds",
    type=Seconds(),
    help="How long to follow.  [default: a whole clip; of a camera, 15, or with --base 4 a label]",
)
@click.option(
    "--label",
    "labels",
    multiple=True,
    help="What to call it.  [default: object]  With --base, once for each shape.",
)
def command(
    *,
    source: str,
    output: Path,
    overwrite: bool,
    base: str | None,
    box: tuple[float, ...] | None,
    at: float,
    seconds: float | None,
    labels: tuple[str, ...],
) -> int:
    """Follow the object in a box through SOURCE, and train a detector for it.

    Move it about, nearer and further, and turn it a little. If you drew the box, detection then
    starts in the same window.

    With --base, show each label's shape in turn, when prompted. A clip is cut into equal parts.

    \b
    Examples:
      livedet teach 0 -o mug.npz --label mug
      livedet teach clip.mp4 -o head.npz --box 270,90,170,220
      livedet teach 0 --base hands --label rock --label paper -o game.npz
    """
    from livedet.io.files import check_writable

    if base and (box or not labels or not all(labels)):
        raise click.UsageError("--base needs a --label for each shape, and no --box")
    if len(labels) > 1 and not base:
        raise click.UsageError("several labels need --base hands")
    check_writable(output, overwrite, Path(source))
    lesson = Lesson(source, output, at, seconds)
    if base:
        return _teach_shapes(lesson, base, labels)
    return _teach_object(lesson, box, labels[0] if labels else "object")


def _teach_shapes(lesson: Lesson, base: str, labels: tuple[str, ...]) -> int:
    from livedet.cli.playing import play, warm_up
    from livedet.detection.detector import Detector
    from livedet.io.video.opening import open_source
    from livedet.io.video.window import NoDisplayError, Window
    from livedet.model.model import Model
    from livedet.pipeline.outputs import Outputs
    from livedet.training.shapes.examples import Describer
    from livedet.training.shapes.recording import Recorder
    from livedet.training.shapes.trainer import teach_shapes

    describer = Describer(Model.load(base))
    warm_up(describer.detector)
    with contextlib.ExitStack() as stack:
        window = None
        with open_source(lesson.source, start=lesson.at) as frames:
            if frames.live:
                with contextlib.suppress(NoDisplayError):  # the terminal prompts too
                    window = stack.enter_context(contextlib.closing(Window()))
            samples = list(Recorder(frames, describer, window, say).record(labels, lesson.seconds))
        taught = teach_shapes(describer, samples)
        taught.model.save(lesson.output)
        losses = [f"{frames.name}: {loss}" for loss in frames.losses]
        for line in [*taught.summary(), f"wrote {lesson.output}", *losses]:
            say(line)
        if window:
            play(open_source(lesson.source), Detector(taught.model), Outputs(), window)
    return DAMAGED if losses else DONE


def _teach_object(lesson: Lesson, box: tuple[float, ...] | None, label: str) -> int:
    from livedet.cli.playing import play
    from livedet.detection.detector import Detector
    from livedet.io.video.opening import open_source
    from livedet.io.video.window import NoDisplayError, Window
    from livedet.pipeline.outputs import Outputs
    from livedet.training.settings import Settings
    from livedet.training.teaching.recording import watch

    source, output, at, seconds = lesson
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
