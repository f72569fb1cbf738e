"""What trains each kind of verifier, behind a finished bank."""

import logging
from dataclasses import replace

import numpy as np

from livedet.errors import LivedetError, import_extra
from livedet.model.model import Model
from livedet.pretrained.fetching import OfflineError
from livedet.pretrained.mobilenet import load_backbone
from livedet.training.heads import HeadTrainer
from livedet.training.kernel_boost import train_kernel_boost
from livedet.training.settings import Settings
from livedet.training.splits import Splits
from livedet.training.svm.mining import Miner

log = logging.getLogger("livedet")
NETWORK_SCENES = 20_000
HEAD_SCENES = (500, 1600)  # the fewest and the most: between them, one more for each picture
FEWEST_HEAD_SCENES = 40  # however low the effort
PROPOSING_MODES = 32  # enough, where the verifier ranks the windows and names them


class VerifierTrainer:
    """This one adds no verifier. Making one raises at once if it could not work."""

    enough_modes: int | None = None  # None leaves their number to the held-out pictures
    tied_to_modes = False  # it has learnt the modes by number, so they cannot be chosen again

    def __init__(self, data: Splits, settings: Settings) -> None:
        self._data = data
        self._settings = settings

    def train(self, model: Model) -> Model:
        return model

    def carry_over(self, verified: Model, final: Model) -> Model:
        """Put the verifier behind a bank that has also learnt from the borrowed pictures."""
        return replace(final, verifier=verified.verifier)


class _KernelBoost(VerifierTrainer):
    def train(self, model: Model) -> Model:
        miner = Miner(model.bank, model.sizes)
        scenes = 2 * self._data.plan.mined_scenes
        rng = np.random.default_rng(self._settings.seed)
        return replace(model, verifier=train_kernel_boost(self._data.scenes, miner, scenes, rng))


class _Network(VerifierTrainer):
    tied_to_modes = True

    def __init__(self, data: Splits, settings: Settings) -> None:
        super().__init__(data, settings)
        import_extra("torch", "network")

    def train(self, model: Model) -> Model:
        from livedet.training.network import fit, rounds  # which import PyTorch

        scenes = int(NETWORK_SCENES * self._settings.effort)
        count = max(scenes // fit.ROUND, fit.FEWEST_ROUNDS)
        trainer = fit.CascadeTrainer(model, mirror=self._data.mirror)
        return trainer.train(rounds.Rounds(self._data.scenes, scenes, count))


class _Pretrained(VerifierTrainer):
    def __init__(self, data: Splits, settings: Settings) -> None:
        super().__init__(data, settings)
        if data.has_crops:
            raise LivedetError("the pretrained verifier needs whole pictures with boxes, not crops")
        self._heads = HeadTrainer(load_backbone(settings.pretrained), data.plan.sizes, data.crowd)
        self.enough_modes = None if data.plan.pose else PROPOSING_MODES
        fewest, most = HEAD_SCENES
        scenes = min(fewest + len(data.training), most) * settings.effort
        self._scenes = max(int(scenes), FEWEST_HEAD_SCENES)

    def train(self, model: Model) -> Model:
        return self._heads.learn(model, self._data.gentle_scenes(), self._scenes)

    def carry_over(self, verified: Model, final: Model) -> Model:
        scenes = int(self._data.borrowed_share * self._scenes) + 1
        return self._heads.learn(final, self._data.gentle_scenes(borrowed=True), scenes)


def _automatic(data: Splits, settings: Settings) -> VerifierTrainer:
    """The other kinds need PyTorch, or keep descriptors of the training pictures.

    The pretrained one looks round an object too. Round a crop it would learn made-up surroundings.
    """
    if data.has_crops:
        return VerifierTrainer(data, settings)
    try:
        return _Pretrained(data, settings)
    except OfflineError as error:
        log.warning("livedet: training without the pretrained network: %s", error)
        return VerifierTrainer(data, settings)


TRAINERS = {
    "auto": _automatic,
    "none": VerifierTrainer,
    "pretrained": _Pretrained,
    "kernel-boost": _KernelBoost,
    "network": _Network,
}
