"""`livedet categories`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from livedet.cli.messages import DAMAGED, DONE, say
from livedet.cli.options import PATH, Seconds, model_output, options, overwrite_option
from livedet.errors import LivedetError, import_extra

if TYPE_CHECKING:
    from livedet.categories.index import Sample
    from livedet.datasets.entries import Problems
    from livedet.io.tables import TableWriter

sampling_options = options(
    click.argument("paths", type=PATH, nargs=-1, required=True, metavar="PATH..."),
    click.option(
        "--every",
        type=Seconds(),
        default=1,
        show_default=True,
        help="Between a video's sampled frames.",
    ),
)


@click.group("categories", short_help="Tag and search pictures and footage by category.")
def command() -> None:
    """Learn what whole pictures show, by kernel PCA with boosting.

    \b
    Example:
      livedet categories train pictures/ -o things.npz
    """


@command.command(short_help="Learn from one subfolder a category.")
@click.argument("folder", type=PATH)
@model_output
@click.option(
    "--features",
    type=click.Choice(["pretrained", "hog", "sobel"]),
    help="What describes a picture.  [default: pretrained, or hog if that cannot be fetched]",
)
@click.option(
    "--pretrained",
    type=PATH,
    metavar="FOLDER",
    help="A copy of the pretrained network, to use in place of the model hub's.",
)
@click.option(
    "--kernel",
    type=click.Choice(["gaussian", "polynomial", "sigmoid"]),
    default="gaussian",
    show_default=True,
)
@click.option(
    "--mirror/--no-mirror",
    default=True,
    show_default=True,
    help="A mirror image shows the same category.",
)
@click.option("--report", type=PATH, help="A page with histograms and reconstructions.")
def train(
    *,
    folder: Path,
    output: Path,
    overwrite: bool,
    features: str | None,
    pretrained: Path | None,
    kernel: str,
    mirror: bool,
    report: Path | None,
) -> None:
    """Learn from FOLDER, which has one subfolder for each category and one named background.

    \b
    Example:
      livedet categories train pictures/ -o things.npz --report things.html
    """
    from livedet.boosting.ensemble import KEEPS_DESCRIPTORS
    from livedet.categories.choosing import choose_descriptor
    from livedet.categories.learning import learn
    from livedet.datasets.entries import Problems
    from livedet.io.files import check_writable
    from livedet.reports.categories import write_report

    if pretrained and features not in (None, "pretrained"):
        raise click.UsageError(f"--features {features} has no use for --pretrained")
    check_writable(output, overwrite)
    if report:
        if report.resolve() == output.resolve():
            raise click.UsageError("the report and the model have the same name")
        check_writable(report, overwrite)
        import_extra("matplotlib", "reports")
    descriptor, notes = choose_descriptor(features, pretrained)
    problems = Problems()
    learnt = learn(folder, descriptor, mirror, problems, kernel=kernel)
    learnt.categories.save(output)
    if report:
        write_report(report, output.name, learnt)
    for line in (*problems.summary(), *notes, *learnt.summary(), KEEPS_DESCRIPTORS):
        say(line)
    say(f"wrote {output}")


def _report_problems(problems: Problems, has_results: bool) -> int:
    """Say what was skipped, and return the exit status. No results at all is an error."""
    if not has_results:
        raise LivedetError(problems[0] if problems else "there are no pictures or videos there")
    for line in problems.summary(len(problems)):
        say(line)
    return DAMAGED if problems else DONE


def _start_table(header: list[str]) -> TableWriter:
    """CSV on standard output, in UTF-8 whatever the locale."""
    from livedet.io.tables import TableWriter

    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")  # type: ignore[union-attr]
    return TableWriter(sys.stdout, header)


def _file_and_time(sample: Sample) -> list[str | float]:
    return [str(sample.path), "" if sample.time is None else round(sample.time, 3)]


@command.command(short_help="Tag pictures and sampled frames, as CSV.")
@click.argument("model", type=PATH)
@sampling_options
def classify(model: Path, paths: tuple[Path, ...], every: float) -> int:
    """Print the likeliest category of each picture and sampled frame, and every probability.

    \b
    Example:
      livedet categories classify things.npz photos/ clip.mp4 > tags.csv
    """
    from livedet.categories.index import Categories, sample
    from livedet.datasets.entries import Problems

    categories = Categories.load(model)
    problems = Problems()
    names = categories.names.tolist()
    header = ["file", "time", "category", "probability", *(f"p({name})" for name in names)]
    table = None  # started at the first result, so that a run that fails prints no header
    for one, chances in categories.classify(sample(paths, every, problems)):
        table = table or _start_table(header)
        likeliest = names[chances.argmax()]
        table.write([*_file_and_time(one), likeliest, round(chances.max(), 4), *chances.round(4)])
    return _report_problems(problems, has_results=bool(table))


@command.command(short_help="Rank pictures and frames by one category.")
@click.argument("model", type=PATH)
@click.argument("category")
@sampling_options
@click.option(
    "--top", type=click.IntRange(1, 1000), default=20, show_default=True, help="How many to list."
)
@click.option("--sheet", type=PATH, help="A contact sheet to write, as .jpg or .png.")
@overwrite_option
def search(
    *,
    model: Path,
    category: str,
    paths: tuple[Path, ...],
    every: float,
    top: int,
    sheet: Path | None,
    overwrite: bool,
) -> int:
    """Print the pictures and frames that most likely show CATEGORY, best first, as CSV.

    \b
    Example:
      livedet categories search things.npz airplanes footage/ --sheet found.jpg
    """
    from livedet.categories import search as searching
    from livedet.categories.index import Categories, sample
    from livedet.datasets.entries import Problems
    from livedet.io.files import check_writable
    from livedet.io.pictures import check_picture_name, write_picture

    if sheet:
        check_picture_name(sheet)
        check_writable(sheet, overwrite, model, *paths)
    problems = Problems()
    ranked = searching.search(Categories.load(model), category, sample(paths, every, problems), top)
    status = _report_problems(problems, has_results=bool(ranked))
    table = _start_table(["rank", "file", "time", "probability"])
    for rank, (chance, one) in enumerate(ranked, 1):
        table.write([rank, *_file_and_time(one), round(chance, 4)])
    if sheet:
        write_picture(searching.contact_sheet(ranked), sheet)
    return status
