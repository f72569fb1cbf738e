"""`livedet evaluate`."""

import json
from pathlib import Path
from typing import Any

import click

from livedet.cli.messages import say
from livedet.cli.options import PATH, column_options, detector_options, overwrite_option
from livedet.errors import LivedetError, import_extra


@click.command("evaluate", short_help="Measure a model on labelled pictures.")
@click.argument("model")
@click.argument("data", type=PATH)
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test", "all"]),
    help="The part of DATA to score.  [default: test, or else val, or else all]",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, for programs.")
@click.option("--report", type=PATH, help="A page that adds the curves and the worst mistakes.")
@column_options
@detector_options
@overwrite_option
def command(
    *,
    model: str,
    data: Path,
    split: str | None,
    as_json: bool,
    report: Path | None,
    label_column: str | None,
    pose: tuple[str, ...],
    angle: tuple[str, ...],
    threshold: float | None,
    overwrite: bool,
    **tuning: Any,
) -> None:
    """Print how well MODEL does on DATA: overall, for each label, and at other thresholds.

    \b
    Examples:
      livedet evaluate raccoon.npz raccoons/ --report raccoon.html
      livedet evaluate raccoon.npz raccoons/ --split val --json
    """
    from livedet.datasets.crops import Columns
    from livedet.datasets.reading import read_dataset
    from livedet.detection.detector import Detector
    from livedet.evaluation.dataset import choose_split, evaluate
    from livedet.evaluation.metrics import LOWEST_SCORE
    from livedet.evaluation.results import Results
    from livedet.evaluation.scope import Scope
    from livedet.io.files import check_writable
    from livedet.model.model import locate
    from livedet.reports.evaluation import write_report
    from livedet.reports.result_tables import as_text, result_tables

    if report:
        check_writable(report, overwrite, data, locate(model))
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
    split, chosen = choose_split(dataset, split)
    evaluation, records = evaluate(detector, dataset, chosen)
    scope = Scope.of(detector.model, locate(model).parent, dataset, split, records)
    results = Results.of(evaluation, scope, threshold, parameters)

    for line in [*scope.sentences(), *dataset.problems.summary()]:
        say(line)
    if as_json:
        click.echo(json.dumps(results.as_json(), allow_nan=False))
    else:
        click.echo("\n\n".join(map(as_text, result_tables(results))))
    if report:
        title = f"{Path(model).name} on {data.resolve().name}"
        write_report(report, title, results, evaluation, records)
        say(f"wrote {report}")
    for warning in scope.warnings:  # last, or a long table would scroll it out of sight
        say(f"warning: {warning}")
