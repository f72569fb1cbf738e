"""`livedet evaluate`."""

from pathlib import Path
from typing import Any

import click

from livedet.cli.messages import say
from livedet.cli.options import PATH, column_options, detector_options, overwrite_option
from livedet.errors import LivedetError, import_extra


@click.command("evaluate", short_help="Measure a model on labelled pictures.")
@click.argument("model")
@click.argument("data", type=PATH)
@click.option("--report", type=PATH, help="A page with the curves and the worst mistakes.")
@column_options
@detector_options
@overwrite_option
def command(
    *,
    model: str,
    data: Path,
    report: Path | None,
    label_column: str | None,
    pose: tuple[str, ...],
    angle: tuple[str, ...],
    threshold: float | None,
    overwrite: bool,
    **tuning: Any,
) -> None:
    """Print how well MODEL does on DATA: on its test split, or else its validation split, or all.

    \b
    Example:
      livedet evaluate raccoon.npz raccoons/ --report raccoon.html
    """
    from livedet.datasets.crops import Columns
    from livedet.datasets.reading import read_dataset
    from livedet.detection.detector import Detector
    from livedet.evaluation.dataset import evaluate
    from livedet.evaluation.metrics import LOWEST_SCORE
    from livedet.io.files import check_writable
    from livedet.reports.evaluation import write_report

    if report:
        check_writable(report, overwrite, data, Path(model))
        import_extra("matplotlib", "reports")
    detector = Detector(model, threshold=threshold, **tuning)
    threshold = detector.threshold
    detector.threshold = min(detector.threshold, LOWEST_SCORE)  # the curves need low scores too

    columns = Columns(label_column, pose, angle)
    parameters = detector.model.modes.parameters
    if columns.parameters and columns.parameters != parameters:
        trained_with = ", ".join(dict(parameters)) or "not at all"
        raise LivedetError(f"give --pose and --angle as in training: {trained_with}")
    dataset = read_dataset([data], columns=columns)
    split = next((name for name in ("test", "val") if dataset.split(name)), "")
    chosen = dataset.split(split) if split else dataset.records
    evaluation, records = evaluate(detector, dataset, chosen)
    figures = evaluation.figures(threshold, parameters)

    for line in dataset.problems.summary():
        say(line)
    of_split = f" of the {split} split" if split else ""
    say(f"{len(records)} pictures{of_split}, threshold {threshold:.2f}")
    for name, value in figures.items():
        click.echo(f"{name:16} {value:.3f}")
    if report:
        title = f"{Path(model).name} on {data.resolve().name}"
        write_report(report, title, evaluation, records, threshold=threshold, figures=figures)
