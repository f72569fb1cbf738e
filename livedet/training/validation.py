"""Decisions that are made on held-out scenes: the modes, the verifier and the threshold."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from livedet.detection.detector import Detector
from livedet.evaluation.metrics import LOWEST_SCORE, Evaluation, mark
from livedet.model.model import Model
from livedet.training.calibration import calibrate
from livedet.training.stream import SceneStream

MODE_COUNTS = (512, 128, 32)
ACCEPTABLE = 0.005  # the accuracy that fewer modes may cost
POSE_UNIT = 100  # a pose error that is this many percent worse costs as much as all accuracy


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
        """The fewest modes that detect, label and pose as well as any number does."""
        results: dict[int, dict[str, float]] = {}
        for count in MODE_COUNTS:
            model = build(count)
            figures = self.evaluate(model).figures(0, model.modes.parameters)
            results[count] = {
                name: -value / POSE_UNIT if name.endswith("_error") else value
                for name, value in figures.items()
                if name in ("ap50", "label_accuracy") or name.endswith("_error")
            }
        merit = {count: sum(figures.values()) for count, figures in results.items()}
        return min(count for count in merit if merit[count] >= max(merit.values()) - ACCEPTABLE)

    def calibrated(self, model: Model) -> Model:
        """Calibrate a model whose scores are provisional."""
        bank = calibrate(self.evaluate(model, "none"), self.unseen, self.caution)
        verified = (
            calibrate(self.evaluate(model), self.unseen, self.caution) if model.verifier else bank
        )
        return replace(model, bank_calibration=bank, verifier_calibration=verified)
