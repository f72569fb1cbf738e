"""A trained detector."""

from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from livedet.errors import LivedetError, require
from livedet.io.files import PathLike
from livedet.model import archive, schema
from livedet.model.bank import Bank
from livedet.model.calibration import Calibration
from livedet.model.modes import Modes
from livedet.model.sizes import Sizes
from livedet.model.verifiers import VerifierWeights


@dataclass(frozen=True, kw_only=True)
class Model:
    bank: Bank
    modes: Modes
    sizes: Sizes
    bank_calibration: Calibration
    verifier: VerifierWeights | None
    verifier_calibration: Calibration
    white_balance: bool = False  # coloured light is undone before anything looks at a frame

    def __post_init__(self) -> None:
        require(len(self.modes) == len(self.bank.boxes), "its bank and its modes differ in number")
        if self.verifier is not None:
            self.verifier.check_fits(self.bank)

    def save(self, path: PathLike) -> None:
        archive.save(self, schema.MODEL, path)

    @classmethod
    def load(cls, model: PathLike) -> "Model":
        """Open a shipped model by its name, or any other by its path."""
        return archive.load(cls, schema.MODEL, locate(model))

    def relabelled(self, labels: dict[int, str]) -> "Model":
        """A copy with new labels for the modes of these numbers."""
        label = np.array([labels.get(mode, old) for mode, old in enumerate(self.modes.label)], str)
        return replace(self, modes=replace(self.modes, label=label))


def locate(model: PathLike) -> Path:
    """The file of a shipped model's name, or of a path."""
    shipped = {path.stem: path for path in Path(str(files("livedet.weights"))).glob("*.npz")}
    path = shipped[model] if isinstance(model, str) and model in shipped else Path(model)
    if not path.is_file():
        names = ", ".join(shipped)
        raise LivedetError(f"{model}: no such model file; the shipped ones are {names}")
    return path
