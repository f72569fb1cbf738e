"""A trained detector."""

import functools
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from livedet.arrays import Indices, Strings
from livedet.errors import LivedetError, require
from livedet.io.files import PathLike
from livedet.model import archive, schema
from livedet.model.bank import Bank
from livedet.model.calibration import Calibration
from livedet.model.classifier import Classifier
from livedet.model.modes import Modes
from livedet.model.shapes import Shapes
from livedet.model.sizes import Sizes
from livedet.model.verifiers import KeypointWeights, VerifierWeights


@dataclass(frozen=True, kw_only=True)
class Model:
    bank: Bank
    modes: Modes
    sizes: Sizes
    bank_calibration: Calibration
    verifier: VerifierWeights | None
    verifier_calibration: Calibration
    classifier: Classifier | None = None  # where modes have several labels
    white_balance: bool = False  # coloured light is undone before anything looks at a frame

    def __post_init__(self) -> None:
        require(len(self.modes) == len(self.bank.boxes), "its bank and its modes differ in number")
        if self.verifier is not None:
            self.verifier.check_fits(self.bank)
        if self.classifier is not None:
            fitting = len(self.classifier.mode_classes) == len(self.modes)
            require(fitting, "its classifier does not fit its modes")
        if self.keypoint_stage and self.modes.keypoints is not None:
            fitting = self.modes.keypoints.shape[1] == len(self.keypoint_stage.skeleton)
            require(fitting, "its modes' keypoints do not fit its skeleton")

    @property
    def keypoint_stage(self) -> KeypointWeights | None:
        return getattr(self.verifier, "keypoint_stage", None)

    @property
    def shapes(self) -> Shapes | None:
        """Those that a user has taught it."""
        return self.keypoint_stage.shapes if self.keypoint_stage else None

    @functools.cached_property
    def labels(self) -> tuple[str, ...]:
        """Every label that it can give, in order."""
        if self.shapes:
            return tuple(sorted({"", *self.shapes.labels.tolist()}))
        return self.modes.labels

    def label_of(self, mode: Indices, shape: Indices) -> Strings:
        """Taught shapes give the labels if there are any, and a number past the last gives none."""
        return np.append(self.shapes.labels, "")[shape] if self.shapes else self.modes.label[mode]

    def save(self, path: PathLike) -> None:
        archive.save(self, schema.MODEL, path)

    @classmethod
    def load(cls, model: PathLike) -> Model:
        """Open a shipped model by its name, or any other by its path."""
        return archive.load(cls, schema.MODEL, locate(model))

    def relabelled(self, labels: dict[int, str]) -> Model:
        """A copy with new labels for the modes of these numbers."""
        if self.shapes:
            raise LivedetError("this model's labels come from taught shapes, not from its modes")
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
