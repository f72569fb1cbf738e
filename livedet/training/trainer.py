"""From a user's labelled pictures to a model, with nothing to set."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from livedet.boosting.ensemble import KEEPS_DESCRIPTORS
from livedet.datasets.crops import Columns
from livedet.datasets.reading import Dataset, read_dataset
from livedet.io.files import PathLike
from livedet.model.model import Model
from livedet.model.sizes import Sizes
from livedet.training.box_regression import train_box_regressor
from livedet.training.settings import Settings
from livedet.training.shapes.trainer import train_shapes
from livedet.training.splits import Splits
from livedet.training.stream import SceneStream
from livedet.training.svm.bank_trainer import BankTrainer
from livedet.training.validation import Validator
from livedet.training.verifiers import TRAINERS, VerifierTask

log = logging.getLogger("livedet")
USUAL_MODES = 64  # where no pictures can be held out to choose the number
USELESS = 0.25  # an F-measure


@dataclass(frozen=True)
class Trained:
    model: Model
    figures: dict[str, float]
    held_out: int  # pictures; with none, the figures are of the training pictures

    def summary(self) -> list[str]:
        precision = self.figures["precision"]
        recall = self.figures["recall"]
        figures = f"precision {precision:.2f}, recall {recall:.2f}, AP {self.figures['ap50']:.2f}"
        if self.held_out:
            lines = [f"on {self.held_out} held-out pictures: {figures}"]
        else:
            lines = [f"on the training pictures: {figures}"]
            lines.append("the set is too small to hold any out, so expect less on new pictures")
        if self.model.verifier and self.model.verifier.keeps_descriptors:
            lines.append(KEEPS_DESCRIPTORS)
        if 2 * precision * recall <= USELESS * (precision + recall):
            lines.append(
                "warning: this model is useless; "
                "check the boxes, add pictures, or try --verifier network"
            )
        return lines


def train(
    data: PathLike | Sequence[PathLike],
    *,
    base: PathLike | Model | None = None,
    background: PathLike | Sequence[PathLike] = (),
    label_column: str | None = None,
    pose: Sequence[str] = (),
    angles: Sequence[str] = (),
    **settings: Any,
) -> Model:
    """Train a detector on folders or annotation files in any of the formats that livedet reads.

    `background` is folders of pictures without the object. `label_column`, `pose` and `angles`
    name columns of a crop folder's `labels.csv`. Other keywords are those of `Settings`. What was
    skipped, and the held-out result, go to the `livedet` logger.

    With a `base`, such as "hands", it keeps that model and learns only labels for its shapes.
    """
    columns = Columns(label_column, _several(pose), _several(angles))
    if base is None:
        chosen = Settings(**settings)
        dataset = read_dataset(_several(data), _several(background), columns)
        trained = fit(dataset, chosen)
        model = trained.model
        lines = dataset.problems.summary() + trained.summary()
    else:
        if background:
            settings["background"] = background
        model, lines = train_shapes(_several(data), base, columns, **settings)
    for line in lines:
        log.warning("livedet: %s", line)
    return model


def fit(
    dataset: Dataset, settings: Settings, sizes: Sizes | None = None, familiar: bool = False
) -> Trained:
    """Train, choose on held-out pictures, and then learn from those too unless they are `val`.

    `familiar` says that all the pictures are alike, so that even held-out ones flatter the model.
    """
    verifier = TRAINERS[settings.verifier]
    verifier.check_ready()

    # 1. Hold out pictures, and plan.
    data = Splits(dataset, settings, sizes)
    validator = data.validator(familiar)

    # 2. Bootstrap the SVM.
    bank_trainer = BankTrainer(data.scenes, data.plan, settings, data.borrowed_examples())
    bank_trainer.learn(data.scenes, data.plan.mined_scenes, data.plan.rounds)

    # 3. Choose the modes.
    def with_modes(count: int) -> Model:
        return bank_trainer.model(bank_trainer.find_modes(count))

    count = settings.modes or (validator.fewest_modes(with_modes) if data.held else USUAL_MODES)

    # 4. Add the box regressor and the verifier.
    model = _add_box_regressor(with_modes(count), data.scenes, settings.effort, validator)
    rng = np.random.default_rng(settings.seed)
    task = VerifierTask(model, data.scenes, data.plan.mined_scenes, settings.effort, rng)
    model = replace(model, verifier=verifier.train(task))

    # 5. Calibrate and measure, and then learn from the pictures that were borrowed for that.
    model = validator.calibrated(model)
    threshold = model.verifier_calibration.threshold
    figures = validator.evaluate(model).figures(threshold, model.modes.parameters)
    if data.borrowed and not verifier.tied_to_modes:
        bank_trainer.admit(*data.borrowed_scenes())
        final = with_modes(count)
        bank = replace(final.bank, box_regressor=model.bank.box_regressor)
        model = replace(model, bank=bank, modes=final.modes)
    return Trained(model, figures, len(data.held))


def _add_box_regressor(
    model: Model, stream: SceneStream, effort: float, validator: Validator
) -> Model:
    """Where that makes the boxes fit better."""
    bank = replace(model.bank, box_regressor=train_box_regressor(stream, model.bank, effort))
    choices = model, replace(model, bank=bank)
    return max(choices, key=lambda choice: validator.evaluate(choice).mean_overlap())


def _several(given: Any) -> list[Any]:
    """One name or path stands for a list of one."""
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
