"""`livedet demo`."""

import contextlib
import itertools
from pathlib import Path

import click

from livedet.cli.common import PATH, overwrite_option, say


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
    from livedet.cli.playing import play, warm_up
    from livedet.detection.detector import Detector
    from livedet.drawing.annotate import caption
    from livedet.errors import LivedetError
    from livedet.io.video.opening import open_source
    from livedet.io.video.source import Frames
    from livedet.io.video.window import NoDisplayError, Window
    from livedet.pipeline.outputs import Outputs
    from livedet.synthetic.clip import FRAMES, demo_clip

    Outputs(output).check(overwrite)
    detector = Detector()
    warm_up(detector)
    clip = (caption(picture, "rendered hands", bottom=True) for picture in demo_clip())
    if not output:
        with contextlib.suppress(NoDisplayError), contextlib.closing(Window()) as window:
            camera = None
            with contextlib.suppress(LivedetError):
                camera = None if rendered else open_source("0")
            if camera:
                return play(camera, detector, Outputs(), window)
            say("no camera, so " * (not rendered) + "these hands are rendered; press q to quit")
            looped = (picture.copy() for picture in itertools.cycle(clip))
            return play(Frames("the rendered clip", looped, 0), detector, Outputs(), window)
        names = (
            Path(f"livedet-demo{f'-{n}' * (n > 1)}.mp4").absolute() for n in itertools.count(1)
        )
        output = next(name for name in names if not name.exists())
        say("there is no display, so the demo goes to a file; its hands are rendered")
    return play(Frames("the rendered clip", clip, FRAMES), detector, Outputs(output))
