"""Build `hands.npz` from the training folders."""

import logging
import os
import time
import warnings
from pathlib import Path

os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # its idle threads would spin

import click

from livedet.errors import LivedetError
from livedet.io.files import check_writable

from .build import build

SHIPPED = Path(__file__).parents[1] / "hands.npz"


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    type=Path,
    help="[default: the shipped weights at full effort, else hands-effort-EFFORT.npz]",
)
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for each stage's results. Run again with it to resume.",
)
@click.option("--effort", default=1.0, help="Scales every stage; 0.01 checks that the recipe runs.")
@click.option("--overwrite", is_flag=True, help="Replace an existing output.")
def main(data: Path, output: Path | None, work: Path, effort: float, overwrite: bool) -> None:
    """DATA is the folder that holds the training folders, under hands/."""
    rebuilding = output is None and effort == 1
    output = output or (SHIPPED if rebuilding else Path(f"hands-effort-{effort:g}.npz"))
    try:
        check_writable(output, overwrite or rebuilding)
    except LivedetError as error:
        raise click.ClickException(str(error)) from error
    # Scenes are made in forked workers, which use none of the other threads: tqdm's and PyTorch's.
    warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
    began = time.monotonic()
    work = work / f"effort-{effort:g}"
    work.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(level=logging.INFO, filename=work / "log.txt")
    build(data, work, effort).save(output)
    click.echo(f"wrote {output} in {(time.monotonic() - began) / 60:.0f} minutes")


main()
