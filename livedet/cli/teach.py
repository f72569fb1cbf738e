"""`livedet teach`."""

import contextlib
import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from livedet.cli.messages import DAMAGED, DONE, say
from livedet.cli.options import Seconds, base_option, model_output

if TYPE_CHECKING:  # `--help` should load none of these
    from livedet.io.video.source import Source
    from livedet.io.video.window import Window
    from livedet.model.model import Model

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
@click.option(
    "--effort",
    type=click.FloatRange(0, min_open=True),
    help="Scales the augmentation, and the time to train.  [default: 1]",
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
    effort: float | None,
) -> int:
    """Follow the object in a box through SOURCE, and train a detector for it.

    Move it about, nearer and further, and turn it a little. If you drew the box, detection then
    starts in the same window. A lesson of which too little could be followed is refused.

    With --base, show each label's shape in turn, when prompted. A clip is cut into equal parts.

    \b
    Examples:
      livedet teach 0 -o mug.npz --label mug
      livedet teach clip.mp4 -o head.npz --box 270,90,170,220
      livedet teach 0 --base hands --label rock --label paper -o game.npz
    """
    from livedet.io.files import check_writable

    if base and (box or effort or not labels or not all(labels)):
        raise click.UsageError("--base needs a --label for each shape, and no --box or --effort")
    if len(labels) > 1 and not base:
        raise click.UsageError("several labels need --base hands")
    check_writable(output, overwrite, Path(source))
    lesson = Lesson(source, output, at, seconds)
    if base:
        return _teach_shapes(lesson, base, labels)
    return _teach_object(lesson, box, labels[0] if labels else "object", effort or 1)


def _teach_shapes(lesson: Lesson, base: str, labels: tuple[str, ...]) -> int:
    from livedet.cli.playing import warm_up
    from livedet.io.video.opening import open_source
    from livedet.io.video.window import NoDisplayError, Window
    from livedet.model.model import Model
    from livedet.training.shapes.examples import Describer
    from livedet.training.shapes.recording import Recorder
    from livedet.training.shapes.trainer import teach_shapes
    from livedet.training.teaching.checks import check_samples, check_shapes

    describer = Describer(Model.load(base))
    warm_up(describer.detector)
    with contextlib.ExitStack() as stack:
        window = None
        with open_source(lesson.source, start=lesson.at) as frames:
            if frames.live:
                with contextlib.suppress(NoDisplayError):  # the terminal prompts too
                    window = stack.enter_context(contextlib.closing(Window()))
            samples = list(Recorder(frames, describer, window, say).record(labels, lesson.seconds))
        followed = check_samples(samples)
        taught = teach_shapes(describer, samples)
        check_shapes(taught)
        summary = replace(taught, empty=[]).summary()  # `followed` has counted the empty frames
        return _finish(lesson, taught.model, [*followed, *summary], frames, window)


def _teach_object(lesson: Lesson, box: tuple[float, ...] | None, label: str, effort: float) -> int:
    from livedet.io.video.opening import open_source
    from livedet.io.video.window import NoDisplayError, Window
    from livedet.training.settings import Settings
    from livedet.training.teaching.checks import check_detector, check_following
    from livedet.training.teaching.recording import watch

    settings = Settings(verifier="none", mirror=True, effort=effort)
    try:
        shown = contextlib.nullcontext() if box else contextlib.closing(Window())
    except NoDisplayError:
        message = "there is no display to draw on; give the object with --box"
        raise click.UsageError(message) from None
    with shown as window:
        with open_source(lesson.source, start=lesson.at) as frames:
            seconds = lesson.seconds or (CAMERA_SECONDS if frames.live else math.inf)
            demonstration = watch(frames, box, seconds, window)
        for line in check_following(demonstration):
            say(line)
        trained = demonstration.train(label, settings)
        check_detector(trained)
        summary = [*trained.summary(), "those are frames of this lesson, so expect less elsewhere"]
        return _finish(lesson, trained.model, summary, frames, window)


def _finish(
    lesson: Lesson, model: Model, summary: list[str], frames: Source, window: Window | None
) -> int:
    """Save the model, try it out in the window if there is one, and return the exit status."""
    from livedet.cli.playing import play
    from livedet.detection.detector import Detector
    from livedet.io.video.opening import open_source
    from livedet.pipeline.outputs import Outputs

    model.save(lesson.output)
    losses = [f"{frames.name}: {loss}" for loss in frames.losses]
    for line in [*summary, f"wrote {lesson.output}", *losses]:
        say(line)
    if window:
        status = play(open_source(lesson.source), Detector(model), Outputs(), window)
        if status != DONE:
            return status
    return DAMAGED if losses else DONE
