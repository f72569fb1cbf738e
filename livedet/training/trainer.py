"""From a user's labelled pictures to a model, with nothing to set."""

import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from livedet.boosting.ensemble import KEEPS_DESCRIPTORS
from livedet.datasets.crops import Columns
from livedet.datasets.entries import Problems
from livedet.datasets.reading import Dataset, read_dataset
from livedet.io.files import PathLike
from livedet.model.model import Model
from livedet.model.sizes import Sizes
from livedet.training.box_regression import train_box_regressor
from livedet.training.finder import FinderTrainer
from livedet.training.settings import Settings
from livedet.training.shapes.trainer import train_shapes
from livedet.training.splits import Splits
from livedet.training.stream import SceneStream
from livedet.training.validation import Validator
from livedet.training.verifiers import TRAINERS, VerifierTrainer

log = logging.getLogger("livedet")
USUAL_MODES = 64  # where no pictures can be held out to choose the number
USELESS = 0.25  # an F-measure


@dataclass(frozen=True)
class Trained:
    model: Model
    figures: dict[str, float]
    held_out: int  # pictures; with none, the figures are of the training pictures
    skipped: Problems  # found only while training, such as a picture that does not decode

    def summary(self) -> list[str]:
        precision = self.figures["precision"]
        recall = self.figures["recall"]
        figures = f"precision {precision:.2f}, recall {recall:.2f}, AP {self.figures['ap50']:.2f}"
        lines = self.skipped.summary()
        if self.held_out:
            pictures = "picture" if self.held_out == 1 else "pictures"
            lines.append(f"on altered copies of {self.held_out} held-out {pictures}: {figures}")
        else:
            lines.append(f"on the training pictures: {figures}")
            lines.append(
                "its classes are too small to hold any out, so expect less on new pictures"
            )
        if self.model.verifier and self.model.verifier.keeps_descriptors:
            lines.append(KEEPS_DESCRIPTORS)
        if 2 * precision * recall <= USELESS * (precision + recall):
            lines.append("warning: this model is useless; check the labels, or add pictures")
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
    read or skipped, and the held-out result, go to the `livedet` logger.

    With a `base`, such as "hands", it keeps that model and learns only labels for its shapes.
    """
    columns = Columns(label_column, _several(pose), _several(angles))
    if base is None:
        chosen = Settings(**settings)
        dataset = read_dataset(_several(data), _several(background), columns)
        trained = fit(dataset, chosen, say=_log)
        model = trained.model
        lines = trained.summary()
    else:
        if background:
            settings["background"] = background
        model, lines = train_shapes(_several(data), base, columns, **settings)
    for line in lines:
        _log(line)
    return model


def fit(
    dataset: Dataset,
    settings: Settings,
    sizes: Sizes | None = None,
    familiar: bool = False,
    say: Callable[[str], None] | None = None,
) -> Trained:
    """Train, choose on held-out pictures, and then learn from those too unless they are `val`.

    `familiar` says that all the pictures are alike, so that even held-out ones flatter the model.
    `say` is told what was read, as soon as it is known that training can start.
    """
    # 1. Hold out pictures, and plan.
    data = Splits(dataset, settings, sizes)
    validator = data.validator(familiar)
    verifier = TRAINERS[settings.verifier](data, settings)
    told = len(dataset.problems)
    if say:
        for line in dataset.summary():
            say(line)

    # 2. Bootstrap the SVM, learn the labels, and choose the modes.
    finder = FinderTrainer(data, settings)
    count = settings.modes or verifier.enough_modes
    if not count:
        count = validator.fewest_modes(finder.model) if data.held else USUAL_MODES
    model = _add_box_regressor(finder.model(count), data.scenes, settings.effort, validator)

    # 3. Add the verifier, and keep only the parts that help.
    verified = functools.cache(functools.partial(verifier.train, model))
    if settings.verifier == "auto" and validator.suffices(model, verified):
        verifier = VerifierTrainer(data, settings)
    else:
        model = verified()
    if model.classifier and validator.suffices(replace(model, classifier=None), lambda: model):
        model = replace(model, classifier=None)

    # 4. Calibrate and measure, and then learn from the pictures that were borrowed for that.
    model = validator.calibrated(model)
    threshold = model.verifier_calibration.threshold
    figures = validator.evaluate(model).figures(threshold, model.modes.parameters)
    if data.borrowed and not verifier.tied_to_modes:
        finder.admit_borrowed()
        model = verifier.carry_over(model, _like(model, finder.model(count)))
    return Trained(model, figures, len(data.held), Problems(dataset.problems[told:]))


def _like(validated: Model, final: Model) -> Model:
    """The final model, with the choices that were made on held-out pictures."""
    return replace(
        final,
        bank=replace(final.bank, box_regressor=validated.bank.box_regressor),
        classifier=final.classifier if validated.classifier else None,
        bank_calibration=validated.bank_calibration,
        verifier_calibration=validated.verifier_calibration,
    )


def _add_box_regressor(
    model: Model, stream: SceneStream, effort: float, validator: Validator
) -> Model:
    """Where that makes the boxes fit better."""
    bank = replace(model.bank, box_regressor=train_box_regressor(stream, model.bank, effort))
    choices = model, replace(model, bank=bank)
    return max(choices, key=lambda choice: validator.evaluate(choice).mean_overlap())


def _log(line: str) -> None:
    log.warning("livedet: %s", line)


def _several(given: Any) -> list[Any]:
    """One name or path stands for a list of one."""
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
