"""Options, messages and exit statuses that several commands share."""

import contextlib
import math
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from livedet.io.urls import is_url, public_name

DONE = 0
FAILED = 1
DAMAGED = 3
ECHO = 1.0  # seconds within which a signal is the same request again
HANG_UP = getattr(signal, "SIGHUP", None)  # the terminal was closed; Windows has none


def say(message: str) -> None:
    """Standard output is kept for results."""
    for argument in sorted(sys.argv[1:], key=len, reverse=True):
        given = argument.split("=", 1)[-1] if re.match(r"[\w-]+=", argument) else argument
        if (public := public_name(given)) != given and not os.path.exists(given):
            for form in (given, repr(given)[1:-1], str(Path(given))):
                message = message.replace(form, public)
    with contextlib.suppress(OSError):  # the terminal may have gone
        click.echo("livedet: " + "".join(c if c.isprintable() else " " for c in message), err=True)


class LocalPath(click.Path):
    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        given = str(value).strip()
        public = public_name(given)
        if is_url(given) or (public != given and not os.path.exists(Path(given).parent)):
            self.fail(f"{public} is a URL; name a file or folder", param, ctx)
        return super().convert(value, param, ctx)


PATH = LocalPath(path_type=Path, readable=False)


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


def ending_signals() -> list[signal.Signals]:
    """SIGTERM, and a closed terminal unless `nohup` has asked for that to be ignored."""
    if HANG_UP is None or signal.getsignal(HANG_UP) == signal.SIG_IGN:
        return [signal.SIGTERM]
    return [signal.SIGTERM, HANG_UP]


@contextlib.contextmanager
def catching_signals(stop: Callable[[], None]) -> Iterator[list[int]]:
    """Turn Ctrl-C and the ending signals into a call of `stop`, and list them.

    A later one kills. An echo does not: `timeout`, and a closing terminal, send theirs twice.
    """
    caught: list[int] = []
    first = math.inf

    def catch(number: int, _: Any) -> None:
        nonlocal first
        first = min(first, time.monotonic())
        if time.monotonic() > first + ECHO and number != HANG_UP:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        caught.append(number)
        stop()

    before = {number: signal.signal(number, catch) for number in (signal.SIGINT, *ending_signals())}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            if number not in caught:  # whose echo may yet come
                signal.signal(number, handler)
