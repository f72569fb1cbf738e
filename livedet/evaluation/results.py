"""Everything that `evaluate` reports, as one record and as JSON."""

from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from livedet.evaluation.breakdown import (
    ROUND_THRESHOLDS,
    Confusion,
    LabelResult,
    OperatingPoint,
    best_threshold,
    confusions,
    label_results,
    operating_points,
)
from livedet.evaluation.metrics import Evaluation
from livedet.evaluation.scope import Scope

# Without objects these have no value, but a program can still count on their keys.
ALWAYS_GIVEN = ("ap50", "ap30", "precision", "recall")


@dataclass(frozen=True, kw_only=True)
class Results:
    scope: Scope
    threshold: float
    pose: list[tuple[str, bool]]  # each parameter's name, and whether it is an angle
    figures: dict[str, float]  # whatever the labels, as `Evaluation.figures` names them
    labels: dict[str, LabelResult]  # empty where labels do not count
    confusions: list[Confusion]
    points: list[OperatingPoint]  # by rising threshold; in these a wrong label is wrong
    best_threshold: float | None

    @classmethod
    def of(
        cls, evaluation: Evaluation, scope: Scope, threshold: float, pose: list[tuple[str, bool]]
    ) -> Results:
        labelled = evaluation.labelled()
        best = best_threshold(labelled)
        thresholds = sorted({*ROUND_THRESHOLDS, threshold, best or threshold})
        return cls(
            scope=scope,
            threshold=threshold,
            pose=pose,
            figures=evaluation.figures(threshold, pose),
            labels=label_results(evaluation, threshold),
            confusions=confusions(evaluation, threshold),
            points=operating_points(labelled, thresholds),
            best_threshold=best,
        )

    @property
    def map50(self) -> float | None:
        """The mean of the labels' AP, which is COCO's figure for several classes."""
        return fmean(one.ap50 for one in self.labels.values()) if self.labels else None

    def as_json(self) -> dict[str, Any]:
        labels = {
            label: {"objects": one.objects, "ap50": one.ap50} | _without_threshold(one.point)
            for label, one in self.labels.items()
        }
        return {
            **asdict(self.scope),
            "threshold": self.threshold,
            **dict.fromkeys(ALWAYS_GIVEN),
            **self.figures,
            "map50": self.map50,
            "labels": labels,
            "confusions": [confusion._asdict() for confusion in self.confusions],
            "thresholds": [point._asdict() for point in self.points],
            "best_threshold": self.best_threshold,
        }


def _without_threshold(point: OperatingPoint) -> dict[str, Any]:
    return {name: value for name, value in point._asdict().items() if name != "threshold"}
