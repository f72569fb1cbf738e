"""`livedet train`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from livedet.cli.messages import say
from livedet.cli.options import PATH, base_option, column_options, model_output


@click.command("train", short_help="Train a detector on your own labelled pictures.")
@click.argument("data", type=PATH, nargs=-1, required=True)
@model_output
@base_option
@click.option(
    "--background", type=PATH, multiple=True, help="A folder of pictures without the object."
)
@click.option(
    "--kernel",
    type=click.Choice(["auto", "hog", "chamfer", "pretrained", "pose"]),
    help="What makes two objects alike.",
)
@click.option(
    "--modes",
    type=click.IntRange(1),
    help="How many; by default the fewest that hold the accuracy.",
)
@click.option(
    "--verifier",
    type=click.Choice(["auto", "none", "pretrained", "kernel-boost", "network"]),
    help="A second stage. auto is pretrained, unless held-out pictures show that it adds nothing.",
)
@click.option(
    "--pretrained",
    type=PATH,
    metavar="FOLDER",
    help="Take the pretrained network from here, and not from the model hub.",
)
@column_options
@click.option(
    "--mirror/--no-mirror",
    default=None,
    help="Learn mirror images too.  [default: unless labels or poses differ]",
)
@click.option(
    "--colour/--no-colour", default=None, help="Use colour as well as shape.  [default: colour]"
)
@click.option(
    "--effort",
    type=click.FloatRange(0, min_open=True),
    help="Scales the augmentation, and the time.  [default: 1]",
)
@click.option("--seed", type=click.IntRange(0), help="[default: 0]")
def command(
    *,
    data: tuple[Path, ...],
    output: Path,
    overwrite: bool,
    base: str | None,
    background: tuple[Path, ...],
    label_column: str | None,
    pose: tuple[str, ...],
    angle: tuple[str, ...],
    **chosen: Any,
) -> None:
    """Train on DATA: folders or annotation files.

    COCO, Pascal VOC, YOLO, LabelMe, imglab and folders of crops are recognised as they are. A split
    named test is never trained on. With --base, DATA may be a folder for each label, of
    pictures or clips.

    \b
    Examples:
      livedet train raccoons/ -o raccoon.npz
      livedet train letters/ --base hands -o letters.npz
    """
    from livedet.datasets.crops import Columns
    from livedet.datasets.reading import read_dataset
    from livedet.io.files import check_writable
    from livedet.training.settings import Settings
    from livedet.training.shapes.trainer import train_shapes
    from livedet.training.trainer import fit

    check_writable(output, overwrite, *data)
    chosen = {name: value for name, value in chosen.items() if value is not None}
    columns = Columns(label_column, pose, angle)
    if base:
        if background:
            chosen["background"] = background
        model, lines = train_shapes(data, base, columns, **chosen)
        model.save(output)
        for line in [*lines, f"wrote {output}"]:
            say(line)
        return
    settings = Settings(**chosen)
    dataset = read_dataset(data, background, columns)
    trained = fit(dataset, settings, say=say)
    model = trained.model
    paths = {record.name: record.path for record in dataset.records}
    origin = model.modes.origin.tolist()
    origin = [_path_from(output, paths[name]) or name for name in origin]
    replace(model, modes=model.modes.with_origin(origin)).save(output)
    for line in trained.summary():
        say(line)
    verifier = model.verifier.name if model.verifier else "none"
    say(f"wrote {output}: {len(model.modes)} modes, verifier {verifier}")


def _path_from(model: Path, picture: Path) -> str:
    """A picture's path from the model's folder, unless that would spell out the user's folders."""
    folder = model.resolve().parent
    picture = picture.resolve()
    for top in (folder, folder.parent):
        is_specific = len(top.parts) > 2  # unlike / or /home
        if is_specific and picture.is_relative_to(top):
            return Path(os.path.relpath(picture, folder)).as_posix()
    return ""
