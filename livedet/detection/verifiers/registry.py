"""Which class runs each kind of verifier.

To add a kind, under one name:

1. Its weights: a `VerifierWeights` in `model/verifiers.py`, with a record in `schema.VERIFIER`.
2. What runs them: a `Verifier` in this folder, and a line in `VERIFIERS` below.
3. What trains them: a `VerifierTrainer` in `training/verifiers.py`, and its name there, in
   `training/settings.py` and in `cli/train.py`.
4. A case in `test_other_kernels_and_verifiers_work`, and its name in `docs/training.md`,
   `docs/formats.md` and the changelog. The file format's version stays as it is.
"""

from collections.abc import Callable
from typing import Any

from livedet.detection.verifiers.cascade import NetworkCascade
from livedet.detection.verifiers.interface import Verifier
from livedet.detection.verifiers.kernel_boost import KernelBoost
from livedet.detection.verifiers.pretrained import Pretrained
from livedet.detection.verifiers.voting import Voting
from livedet.errors import LivedetError
from livedet.model.bank import Bank
from livedet.model.calibration import Calibration
from livedet.model.model import Model

# Each is made from the weights of its own kind, the bank, and a number of threads.
VERIFIERS: dict[str, Callable[[Any, Bank, int], Verifier]] = {
    "network": NetworkCascade,
    "kernel-boost": KernelBoost,
    "pretrained": Pretrained,
}


def choose_verifier(model: Model, name: str, threads: int) -> tuple[Verifier, Calibration]:
    """The verifier that a user has named, and the calibration of its margins."""
    weights = model.verifier
    offered = ["auto", "none", weights.name] if weights else ["auto", "none"]
    if name not in offered:
        raise LivedetError(f"this model's verifiers are {', '.join(offered)}, not {name!r}")
    if weights is None or name == "none":
        return Voting(model.bank), model.bank_calibration
    return VERIFIERS[weights.name](weights, model.bank, threads), model.verifier_calibration
