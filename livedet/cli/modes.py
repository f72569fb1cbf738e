"""`livedet modes`."""

from pathlib import Path

import click

from livedet.cli.messages import say
from livedet.cli.options import PATH, overwrite_option
from livedet.errors import LivedetError


@click.command("modes", short_help="See a model's modes on a page, and label them.")
@click.argument("name", metavar="MODEL")
@click.option(
    "-o", "--output", type=PATH, required=True, help="The page, or with --labels the new model."
)
@click.option(
    "--labels", type=PATH, help="A CSV with the columns mode and label, as the page gives."
)
@click.option(
    "--data", type=PATH, help="The folder of training pictures, to show each mode's medoid."
)
@overwrite_option
def command(
    name: str, output: Path, labels: Path | None, data: Path | None, overwrite: bool
) -> None:
    """Write a page on which to label MODEL's modes, or apply the labels that it gave.

    A model that was taught shapes shows those, to rename or to merge.

    \b
    Examples:
      livedet modes cars.npz -o cars.html --data cars/
      livedet modes cars.npz --labels mode-labels.csv -o labelled.npz
    """
    if labels:
        _apply_labels(name, labels, output, overwrite)
    elif output.suffix.lower() == ".npz":
        raise click.UsageError("without --labels the output is a page; name it .html")
    else:
        _write_page(name, data, output, overwrite)


def _apply_labels(name: str, table: Path, output: Path, overwrite: bool) -> None:
    from livedet.datasets.mode_labels import read_mode_labels
    from livedet.io.files import check_writable
    from livedet.model.model import Model
    from livedet.training.teaching.relabelling import carriers_of, relabelled

    model = Model.load(name)
    check_writable(output, overwrite, table)
    noun, current, fingerprint = carriers_of(model)
    labels, checked = read_mode_labels(table, current, fingerprint)
    relabelled(model, labels).save(output)
    if not checked:
        say(f"{table} does not name its model, so see that it was made for this one")
    changed = sum(label != current[number] for number, label in labels.items())
    say(f"wrote {output}, with new labels for {changed} of its {len(current)} {noun}s")


def _write_page(name: str, data: Path | None, output: Path, overwrite: bool) -> None:
    from livedet.io.files import check_writable
    from livedet.model.model import Model, locate
    from livedet.reports.modes import write_mode_page

    model = Model.load(name)
    check_writable(output, overwrite, locate(name))
    if data and not data.is_dir():
        raise LivedetError(f"{data} is not a folder; give --data the training pictures' folder")
    found = write_mode_page(model, output, Path(name).name, locate(name).parent, data)
    if found or not any(model.modes.origin):
        say(f"wrote {output}")
    elif data:
        say(f"wrote {output}, without medoids: none of their pictures is in {data}")
    else:
        say(f"wrote {output}; to see the medoids, give the training pictures with --data")
