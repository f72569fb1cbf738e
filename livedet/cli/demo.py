"""`livedet demo`."""

import contextlib
import itertools
from pathlib import Path
from typing import TYPE_CHECKING

import click

from livedet.cli.messages import say
from livedet.cli.options import PATH, overwrite_option
from livedet.errors import LivedetError

if TYPE_CHECKING:
    from livedet.io.video.source import Source

CLIP_NAME = "the rendered clip"


@click.command("demo", short_help="Find hands on the webcam, or in a rendered clip.")
@click.option("--rendered", is_flag=True, help="Play the rendered clip even if there is a camera.")
@click.option(
    "-o", "--output", type=PATH, help="Write the annotated rendered clip, with no window."
)
@overwrite_option
def command(rendered: bool, output: Path | None, overwrite: bool) -> int:
    """Open the webcam in a window, and find hands in it.

    With no camera it plays a rendered clip. With no display it writes that clip to a file.

    \b
    Example:
      livedet demo
    """
    from livedet.cli.playing import play, warm_up_for_live
    from livedet.detection.detector import Detector
    from livedet.drawing.annotate import caption
    from livedet.io.video.source import Frames
    from livedet.io.video.window import NoDisplayError, Window
    from livedet.pipeline.outputs import Outputs
    from livedet.synthetic.clip import FRAMES, demo_clip

    Outputs(output).check(overwrite)
    detector = Detector()
    warm_up_for_live(detector)
    clip = (caption(picture, "rendered hands", bottom=True) for picture in demo_clip())
    if not output:
        with contextlib.suppress(NoDisplayError), contextlib.closing(Window()) as window:
            camera = None if rendered else _open_webcam()
            if camera:
                return play(camera, detector, Outputs(), window)
            reason = "" if rendered else "no camera, so "
            say(f"{reason}these hands are rendered; press q to quit")
            looped = (picture.copy() for picture in itertools.cycle(clip))
            return play(Frames(CLIP_NAME, looped, count=0), detector, Outputs(), window)
        output = _unused_name()
        say("there is no display, so the demo goes to a file; its hands are rendered")
    return play(Frames(CLIP_NAME, clip, count=FRAMES), detector, Outputs(output))


def _open_webcam() -> Source | None:
    from livedet.io.video.opening import open_source

    try:
        return open_source("0")
    except LivedetError:
        return None


def _unused_name() -> Path:
    path = Path("livedet-demo.mp4").absolute()
    number = 1
    while path.exists():
        number += 1
        path = path.with_name(f"livedet-demo-{number}.mp4")
    return path
