"""What trains each kind of verifier, behind a finished bank."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from livedet.errors import import_extra
from livedet.model.model import Model
from livedet.model.verifiers import VerifierWeights
from livedet.training.kernel_boost import train_kernel_boost
from livedet.training.stream import SceneStream
from livedet.training.svm.mining import Miner

NETWORK_SCENES = 20_000


class VerifierTask(NamedTuple):
    model: Model  # with no verifier yet
    stream: SceneStream
    mined_scenes: int  # in a round of the bank's training
    effort: float
    rng: np.random.Generator


class VerifierTrainer(NamedTuple):
    train: Callable[[VerifierTask], VerifierWeights | None]
    tied_to_modes: bool  # it scores the modes by number, so they cannot be chosen again behind it
    check_ready: Callable[[], object] = lambda: None  # raises before any time is spent


def _network(task: VerifierTask) -> VerifierWeights | None:
    from livedet.training.network import fit, rounds  # which import PyTorch

    scenes = int(NETWORK_SCENES * task.effort)
    plan = rounds.Rounds(task.stream, scenes, max(scenes // fit.ROUND, fit.FEWEST_ROUNDS))
    return fit.CascadeTrainer(task.model).train(plan).verifier


def _kernel_boost(task: VerifierTask) -> VerifierWeights:
    miner = Miner(task.model.bank, task.model.sizes)
    return train_kernel_boost(task.stream, miner, 2 * task.mined_scenes, task.rng)


_NONE = VerifierTrainer(lambda _: None, tied_to_modes=False)
TRAINERS = {
    "auto": _NONE,  # the others need PyTorch, or keep descriptors of the training pictures
    "none": _NONE,
    "kernel-boost": VerifierTrainer(_kernel_boost, tied_to_modes=False),
    "network": VerifierTrainer(
        _network, tied_to_modes=True, check_ready=lambda: import_extra("torch", "network")
    ),
}
