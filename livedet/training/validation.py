"""Decisions that are made on held-out scenes: the number of modes, and the threshold."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from livedet.detection.detector import Detector
from livedet.evaluation.metrics import LOWEST_SCORE, Evaluation, mark
from livedet.model.calibration import Calibration
from livedet.model.model import Model
from livedet.training.calibration import calibrate
from livedet.training.stream import SceneStream

MODE_COUNTS = (512, 128, 32)
ACCEPTABLE = 0.005  # the accuracy that fewer modes may cost
POSE_UNIT = 100  # a pose error of so many units costs as much as all accuracy


@dataclass(frozen=True)
class Validator:
    stream: SceneStream
    scenes: int
    unseen: bool = True  # False where the set is too small to hold any out
    caution: float = 0.5

    def evaluate(self, model: Model, verifier: str = "auto") -> Evaluation:
        """Always on the same scenes."""
        detector = Detector(
            model, threshold=LOWEST_SCORE, max_detections=30, verifier=verifier, threads=1
        )
        marked = replace(self.stream).visit(
            lambda scene, _: mark(scene, detector(scene.picture)), self.scenes, "validating"
        )
        return Evaluation(list(marked))

    def fewest_modes(self, build: Callable[[int], Model]) -> int:
        """The fewest that detect, label and pose as well as any number does (section 4)."""
        accuracy = {count: self._accuracy(build(count)) for count in MODE_COUNTS}
        enough = max(accuracy.values()) - ACCEPTABLE
        return min(count for count in accuracy if accuracy[count] >= enough)

    def calibrated(self, model: Model) -> Model:
        """Calibrate a model whose scores are provisional."""
        bank = self._calibration(model, "none")
        verified = self._calibration(model, "auto") if model.verifier else bank
        return replace(model, bank_calibration=bank, verifier_calibration=verified)

    def _accuracy(self, model: Model) -> float:
        figures = self.evaluate(model).figures(0, model.modes.parameters)
        errors = sum(value for name, value in figures.items() if name.endswith("_error"))
        return figures.get("ap50", 0) + figures.get("label_accuracy", 0) - errors / POSE_UNIT

    def _calibration(self, model: Model, verifier: str) -> Calibration:
        return calibrate(self.evaluate(model, verifier), self.unseen, self.caution)
