"""From a user's labelled pictures to a model, with nothing to set."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from livedet.boosting.ensemble import KEEPS_DESCRIPTORS
from livedet.datasets.crops import Columns
from livedet.datasets.reading import Dataset, read_dataset
from livedet.datasets.records import Record
from livedet.detection.verifiers.kernel_boost import Boosted
from livedet.errors import LivedetError, import_extra
from livedet.features.colour import NO_COLOUR, opponent_palette
from livedet.io.files import PathLike
from livedet.model.model import Model
from livedet.model.sizes import Sizes
from livedet.training.box_regression import train_box_regressor
from livedet.training.composer import SceneComposer
from livedet.training.geometry import choose_sizes, choose_window
from livedet.training.holdout import hold_out
from livedet.training.kernel_boost import train_kernel_boost
from livedet.training.settings import Settings
from livedet.training.stream import SceneStream
from livedet.training.svm.bank_trainer import BankTrainer, Plan, gather_examples
from livedet.training.svm.bootstrap import Miner
from livedet.training.validation import Validator

log = logging.getLogger("livedet")
# Augmented examples: so many in all, and so many more for each object, up to a limit.
FEWEST_EXAMPLES = 1500
COPIES = 3
MOST_EXAMPLES = 40_000
COST = 0.6  # the SVM's C
VALIDATED = 60  # the fewest scenes to judge by; few pictures are augmented up to this
NETWORK_SCENES = 20_000
FAMILIAR_CAUTION = 0.85  # one object will look much the same, but its surroundings will not
USELESS = 0.25  # an F-measure


@dataclass(frozen=True)
class Trained:
    model: Model
    figures: dict[str, float]
    held_out: int  # pictures; with none, the figures are of the training pictures

    def summary(self) -> list[str]:
        precision, recall, average = (self.figures[key] for key in ("precision", "recall", "ap50"))
        where = (
            f"on {self.held_out} held-out pictures" if self.held_out else "on the training pictures"
        )
        lines = [f"{where}: precision {precision:.2f}, recall {recall:.2f}, AP {average:.2f}"]
        if not self.held_out:
            lines.append("the set is too small to hold any out, so expect less on new pictures")
        if isinstance(self.model.verifier, Boosted):
            lines.append(KEEPS_DESCRIPTORS)
        if 2 * precision * recall <= USELESS * (precision + recall):
            lines.append(
                "warning: this model is useless; "
                "check the boxes, add pictures, or try --verifier network"
            )
        return lines


def _usable(dataset: Dataset) -> list[Record]:
    records = dataset.split("", "train", "val")
    if not records:
        raise LivedetError(
            "all of this is a test split, which is never trained on; rename it to train on it"
        )
    if not any(record.objects for record in records):
        cause = f": {dataset.problems[0]}" if dataset.problems else ""
        raise LivedetError(f"there is no labelled object to learn from{cause}")
    if len({len(one.pose) for record in records for one in record.objects}) > 1:
        raise LivedetError("only some of these objects have a pose")
    return records


def _plan(records: list[Record], dataset: Dataset, settings: Settings, sizes: Sizes | None) -> Plan:
    window = choose_window(records)
    objects = sum(len(record.objects) for record in records)
    examples = min(FEWEST_EXAMPLES + COPIES * objects, MOST_EXAMPLES) * settings.effort
    pictures = sum(bool(r.instances) or not records[0].crop for r in records)
    colour = settings.colour is not False
    return Plan(
        window,
        opponent_palette() if colour else NO_COLOUR,
        sizes or choose_sizes(records, window),
        dataset.pose,
        cost=settings.cost or COST,
        example_scenes=min(
            int(examples * pictures / objects) + 1, int(MOST_EXAMPLES * settings.effort) + 1
        ),
        mined_scenes=int(min(80 + len(records) / 3, 2000) * settings.effort) + 1,
        mistakes=40,
        rounds=6,
        mining_modes=128,
        context=3 * window.margin,
    )


def _add_refit(model: Model, stream: SceneStream, effort: float, validator: Validator) -> Model:
    """Where that makes the boxes fit better."""
    bank = replace(model.bank, refit=train_box_regressor(stream, model.bank, effort))
    return max(model, replace(model, bank=bank), key=lambda m: validator.evaluate(m).mean_overlap())


def _add_verifier(model: Model, stream: SceneStream, plan: Plan, settings: Settings) -> Model:
    """Only when asked: a network needs PyTorch, and kernel-boost keeps training descriptors."""
    rng = np.random.default_rng(settings.seed)
    miner = Miner(model.bank, model.sizes)
    if settings.verifier == "network":
        from livedet.training.network.fit import train_networks

        scenes = int(NETWORK_SCENES * settings.effort)
        return replace(model, verifier=train_networks(stream, miner, model.modes, scenes, rng))
    if settings.verifier == "kernel-boost":
        return replace(
            model, verifier=train_kernel_boost(stream, miner, 2 * plan.mined_scenes, rng)
        )
    return model


def fit(
    dataset: Dataset, settings: Settings, sizes: Sizes | None = None, familiar: bool = False
) -> Trained:
    """Train, choose on held-out pictures, and then learn from those too unless they are `val`.

    `familiar` says that all the pictures are alike, so that even held-out ones flatter the model.
    """
    if settings.verifier == "network":
        import_extra("torch", "network")
    if settings.kernel == "pose" and not dataset.pose:
        raise LivedetError(
            "the pose kernel needs parameters: name their columns with --pose or --angle"
        )
    records = _usable(dataset)
    taught, held = hold_out(records)
    plan = _plan(taught, dataset, settings, sizes)
    labels = {one.label for record in records for one in record.objects}
    mirror = len(labels) < 2 and not dataset.pose if settings.mirror is None else settings.mirror

    def stream(some: list[Record], seed: int) -> SceneStream:
        stager = SceneComposer(some, plan.window, plan.sizes, mirror, dataset.problems)
        return SceneStream(stager, settings.seed + seed, settings.progress)

    scenes = stream(taught, 0)
    spare = [r for r in held if r.split != "val"]
    share = len(spare) / len(taught)
    judged = max(len(held), VALIDATED)
    validator = Validator(stream(held or taught, 1), judged, bool(held))
    if familiar:
        validator = replace(validator, unseen=False, caution=FAMILIAR_CAUTION)
    later = (
        gather_examples(stream(spare, 2), plan, int(share * plan.example_scenes)) if spare else []
    )
    session = BankTrainer(scenes, plan, settings, later)
    count = settings.modes or (
        validator.fewest_modes(lambda count: session.model(session.find_modes(count)))
        if held
        else 64
    )
    model = _add_refit(session.model(session.find_modes(count)), scenes, settings.effort, validator)
    model = _add_verifier(model, scenes, plan, settings)
    model = validator.calibrated(model)
    threshold = model.verifier_calibration.threshold
    figures = validator.evaluate(model).figures(threshold, model.modes.parameters)
    if spare and settings.verifier != "network":  # the networks are tied to these modes
        session.admit(stream(spare, 3), int(2 * share * plan.mined_scenes) + 1)
        final = session.model(session.find_modes(count))
        model = replace(model, bank=replace(final.bank, refit=model.bank.refit), modes=final.modes)
    return Trained(model, figures, len(held))


def train(
    data: PathLike | Sequence[PathLike],
    *,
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
    """
    chosen = Settings(**settings)
    columns = Columns(label_column, _several(pose), _several(angles))
    dataset = read_dataset(_several(data), _several(background), columns)
    trained = fit(dataset, chosen)
    for line in dataset.problems.summary() + trained.summary():
        log.warning("livedet: %s", line)
    return trained.model


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
