"""Options, and types of value, that several commands share."""

import contextlib
import math
import os
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

from livedet.io.urls import is_url, public_name

Decorator = Callable[[Any], Any]  # one of click's


class LocalPath(click.Path):
    """A path that is no URL, not even a mistyped one."""

    def convert(
        self,
        value: str | os.PathLike[str],
        param: click.Parameter | None,
        ctx: click.Context | None,
    ) -> str | bytes | os.PathLike[str]:
        given = str(value).strip()
        public = public_name(given)
        looks_like_url = public != given
        if is_url(given) or (looks_like_url and not os.path.exists(Path(given).parent)):
            self.fail(f"{public} is a URL; name a file or folder", param, ctx)
        return super().convert(value, param, ctx)


PATH = LocalPath(path_type=Path, readable=False)


class Seconds(click.ParamType):
    """90, 1:30 or 0:01:30.0."""

    name = "seconds"

    def convert(
        self, value: str | float, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        with contextlib.suppress(ValueError):
            parts = [float(part) for part in str(value).split(":")]
            if len(parts) <= 3 and all(0 <= part < math.inf for part in parts):
                return float(sum(part * 60**place for place, part in enumerate(reversed(parts))))
        raise click.BadParameter(f"{value!r} is not a time such as 90 or 1:30", ctx, param)


class Rate(click.ParamType):
    """25, 29.97 or 30000/1001."""

    name = "rate"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> Fraction:
        with contextlib.suppress(ValueError, ZeroDivisionError):
            numerator, _, denominator = value.partition("/")
            rate = float(numerator) / float(denominator or 1)
            if 0 < rate < math.inf:
                return Fraction(rate)
        raise click.BadParameter(f"{value!r} is not a rate such as 25 or 30000/1001", ctx, param)


def options(*decorators: Decorator) -> Decorator:
    """Several decorators as one."""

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
base_option = click.option(
    "--base", metavar="MODEL", help="Keep this model, such as hands, and learn only your labels."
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
# The keywords by which `detector_options` reach a command, which are also those of `Detector`.
DETECTOR_KEYWORDS = ("threshold", "min_size", "max_size", "max_detections", "verifier")
detector_options = options(
    click.option("--threshold", type=click.FloatRange(0, 1), help="The least score to report."),
    click.option("--min-size", type=click.FloatRange(8), help="The smallest object, in pixels."),
    click.option("--max-size", type=click.FloatRange(8), help="The largest object, in pixels."),
    click.option(
        "--max-detections", type=click.IntRange(1), default=100, help="The most objects a frame."
    ),
    click.option("--verifier", default="auto", metavar="NAME", help="'none' runs the bank alone."),
)
