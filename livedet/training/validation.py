"""Decisions that are made on held-out scenes. In all of them, a wrong label is wrong."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from livedet.detection.detector import Detector
from livedet.evaluation.metrics import LOWEST_SCORE, Evaluation, mark
from livedet.model.calibration import Calibration
from livedet.model.model import Model
from livedet.training.calibration import calibrate
from livedet.training.stream import SceneStream

MOST_DETECTIONS = 100
MODE_COUNTS = (512, 128, 32)
ACCEPTABLE = 0.005  # the accuracy that a faster model may cost
LUCK = 0.5  # over the number of objects: the accuracy by which a worse model may seem to lead
POSE_UNIT = 100  # a pose error of so many units costs as much as all accuracy


@dataclass(frozen=True)
class Validator:
    stream: SceneStream
    scenes: int
    unseen: int  # the objects behind those scenes, or 0 if they are like those in training
    caution: float = 0.5

    def evaluate(self, model: Model, verifier: str = "auto") -> Evaluation:
        """Always on the same scenes."""
        detector = Detector(
            model,
            threshold=LOWEST_SCORE,
            max_detections=MOST_DETECTIONS,
            verifier=verifier,
            threads=1,
        )
        marked = replace(self.stream).visit(
            lambda scene, _: mark(scene, detector(scene.picture)), self.scenes, "validating"
        )
        return Evaluation(list(marked)).labelled()

    def fewest_modes(self, build: Callable[[int], Model]) -> int:
        """The fewest that detect, label and pose as well as any number does (section 4)."""
        accuracy = {count: self.accuracy(build(count)) for count in MODE_COUNTS}
        enough = max(accuracy.values()) - ACCEPTABLE
        return min(count for count in accuracy if accuracy[count] >= enough)

    def suffices(self, simple: Model, rival: Callable[[], Model]) -> bool:
        """Whether a simple model is shown to do as well as one that usually does better.

        The rival is not asked for if no model could be enough better.
        """
        if not self.unseen:
            return False
        assured = self.accuracy(simple) + ACCEPTABLE - LUCK / self.unseen
        return assured >= 1 or assured >= self.accuracy(rival())

    def calibrated(self, model: Model) -> Model:
        """Calibrate a model whose scores are provisional."""
        bank = self._calibration(model, "none")
        verified = self._calibration(model, "auto") if model.verifier else bank
        return replace(model, bank_calibration=bank, verifier_calibration=verified)

    def accuracy(self, model: Model) -> float:
        """The mean over labels of the average precision, less the errors of any pose."""
        evaluation = self.evaluate(model)
        parts = list(evaluation.by_label().values()) or [evaluation]
        figures = evaluation.figures(0, model.modes.parameters)
        errors = sum(value for name, value in figures.items() if name.endswith("_error"))
        return float(np.mean([part.average_precision() for part in parts])) - errors / POSE_UNIT

    def _calibration(self, model: Model, verifier: str) -> Calibration:
        return calibrate(self.evaluate(model, verifier), self.unseen > 0, self.caution)
