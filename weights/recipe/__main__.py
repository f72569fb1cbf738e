"""Build `hands.npz` from the training folders."""

import os
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # its idle threads would spin

import click

from .stages import build


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=Path, default=Path(__file__).parents[1] / "hands.npz")
@click.option("--effort", default=1.0, help="Scales every stage; 0.01 checks that the recipe runs.")
def main(data: Path, output: Path, effort: float) -> None:
    """DATA is the folder that holds hands/train, hands/train-people and hands/no-hands."""
    began = time.monotonic()
    build(data, effort).save(output)
    click.echo(f"wrote {output} in {(time.monotonic() - began) / 60:.0f} minutes")


main()
