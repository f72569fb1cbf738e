"""`livedet modes`."""

from pathlib import Path

import click

from livedet.cli.messages import say
from livedet.cli.options import PATH, overwrite_option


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

    \b
    Examples:
      livedet modes cars.npz -o cars.html --data cars/
      livedet modes cars.npz --labels mode-labels.csv -o labelled.npz
    """
    from livedet.datasets.mode_labels import read_mode_labels
    from livedet.io.files import check_writable
    from livedet.model.model import Model, locate
    from livedet.reports.modes import write_mode_page

    model = Model.load(name)
    if labels:
        check_writable(output, overwrite, labels)
        given = read_mode_labels(labels, len(model.modes))
        model.relabelled(given).save(output)
        say(f"wrote {output}, with labels for {len(given)} of its {len(model.modes)} modes")
        return
    if output.suffix.lower() == ".npz":
        raise click.UsageError("without --labels the output is a page; name it .html")
    check_writable(output, overwrite, locate(name))
    found = write_mode_page(model, output, Path(name).name, locate(name).parent, data)
    if not found and any(model.modes.origin):
        say(f"wrote {output}; to see the medoids, give the training pictures with --data")
    else:
        say(f"wrote {output}")
