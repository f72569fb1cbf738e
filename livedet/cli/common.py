"""Options, messages and exit statuses that several commands share."""

import contextlib
import math
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

DONE, FAILED, DAMAGED = 0, 1, 3
PATH = click.Path(path_type=Path, readable=False)


def say(message: str) -> None:
    """Standard output is kept for results."""
    click.echo("livedet: " + "".join(c if c.isprintable() else " " for c in message), err=True)


class Seconds(click.ParamType):
    """90, 1:30 or 0:01:30.0."""

    name = "seconds"

    def convert(self, value: Any, param: Any, ctx: Any) -> float:
        with contextlib.suppress(ValueError):
            parts = [float(part) for part in str(value).split(":")]
            if len(parts) <= 3 and all(0 <= part < math.inf for part in parts):
                return float(sum(part * 60**place for place, part in enumerate(reversed(parts))))
        raise click.BadParameter(f"{value!r} is not a time such as 90 or 1:30", ctx, param)


def options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


overwrite_option = click.option("--overwrite", is_flag=True, help="Replace existing outputs.")
model_output = options(
    click.option(
        "-o", "--output", type=PATH, required=True, help="The model file to write, an .npz."
    ),
    overwrite_option,
)
column_options = options(
    click.option(
        "--label-column", metavar="NAME", help="For crops: the labels' column in labels.csv."
    ),
    click.option("--pose", metavar="NAME", multiple=True, help="For crops: a parameter's column."),
    click.option(
        "--angle", metavar="NAME", multiple=True, help="For crops: a column of degrees, which wrap."
    ),
)
detector_options = options(
    click.option("--threshold", type=click.FloatRange(0, 1), help="The least score to report."),
    click.option("--min-size", type=click.FloatRange(8), help="The smallest object, in pixels."),
    click.option("--max-size", type=click.FloatRange(8), help="The largest object, in pixels."),
    click.option(
        "--max-detections", type=click.IntRange(1), default=100, help="The most objects a frame."
    ),
    click.option("--verifier", default="auto", metavar="NAME", help="'none' runs the bank alone."),
)


@contextlib.contextmanager
def catching_signals(stop: Callable[[], None]) -> Iterator[list[int]]:
    """Turn Ctrl-C and SIGTERM into a call of `stop`, and list them. A second one kills."""
    caught: list[int] = []

    def catch(number: int, _: Any) -> None:
        caught.append(number)
        signal.signal(number, signal.SIG_DFL)
        stop()

    before = {number: signal.signal(number, catch) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
