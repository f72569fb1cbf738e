"""A trained detector, and its file."""

import math
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from livedet.detection.verifiers.cascade import Networks
from livedet.detection.verifiers.kernel_boost import Boosted
from livedet.errors import LivedetError, require
from livedet.io.files import PathLike
from livedet.model import archive
from livedet.model.bank import Bank
from livedet.model.modes import Modes
from livedet.model.sizes import Sizes


@dataclass(frozen=True)
class Calibration:
    """From a margin to the chance that a detection is right, and the default threshold on it."""

    slope: float = 1.0
    offset: float = 0.0
    threshold: float = 0.5

    def __post_init__(self) -> None:
        require(self.slope > 1e-6 and 0 <= self.threshold <= 1, "its calibration is out of range")

    def score(self, margin: Any) -> Any:
        return 0.5 + 0.5 * np.tanh((self.slope * margin + self.offset) / 2)

    def margin(self, score: float) -> float:
        score = min(max(score, 1e-9), 1 - 1e-9)
        return (math.log(score / (1 - score)) - self.offset) / self.slope


@dataclass(frozen=True)
class Model:
    bank: Bank
    modes: Modes
    sizes: Sizes
    bank_calibration: Calibration = Calibration()
    verifier: Networks | Boosted | None = None
    verifier_calibration: Calibration = Calibration()

    def __post_init__(self) -> None:
        require(len(self.modes) == len(self.bank.boxes), "its bank and its modes differ in number")
        if self.verifier is not None:
            self.verifier.check_fits(self.bank)

    def save(self, path: PathLike) -> None:
        archive.save(self, "model", path)

    @classmethod
    def load(cls, model: PathLike) -> "Model":
        """Open a shipped model by its name, or any other by its path."""
        return archive.load(cls, "model", locate(model))

    def relabelled(self, labels: dict[int, str]) -> "Model":
        """A copy with new labels for the modes of these numbers."""
        label = np.array([labels.get(mode, old) for mode, old in enumerate(self.modes.label)], str)
        return replace(self, modes=replace(self.modes, label=label))


def locate(model: PathLike) -> Path:
    """The file of a shipped model's name, or of a path."""
    shipped = {path.stem: path for path in Path(str(files("livedet.weights"))).glob("*.npz")}
    path = shipped[model] if isinstance(model, str) and model in shipped else Path(model)
    if not path.is_file():
        raise LivedetError(
            f"{model}: no such model file; the shipped ones are {', '.join(shipped)}"
        )
    return path
