"""The recipe's stages, and their sizes. Each is saved in a work folder, and resumes from it.

Each network learns twice: from the broad mix of scenes, and then, more gently, from the hard one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from livedet.arrays import Floats
from livedet.features.colour import opponent_palette
from livedet.model.bank import Window
from livedet.model.features import FeatureSettings
from livedet.model.model import Model
from livedet.model.network import Network
from livedet.model.sizes import Sizes
from livedet.model.verifiers import CascadeWeights
from livedet.training.network.fit import ROUND, CascadeTrainer
from livedet.training.network.keypoint_fit import KeypointTrainer
from livedet.training.network.keypoint_labels import keypoint_stage
from livedet.training.network.keypoint_network import KeypointNetwork
from livedet.training.network.rounds import Rounds
from livedet.training.settings import Settings
from livedet.training.stream import SceneStream
from livedet.training.svm.bank_trainer import BankTrainer
from livedet.training.svm.examples import Examples
from livedet.training.svm.kernels import squared_distances
from livedet.training.svm.plan import Plan

from .landmarks import ANGLES, POSE_NAMES, SKELETON
from .pretrained import read_pretrained
from .scenes import Composer

BANK_SCENES = 15_000
MINED_SCENES = 800
MODES = 1000
CASCADE_SCENES = 150_000
DRAFT = 0.1  # of them
KEYPOINT_SCENES = 210_000
KEYPOINT_RATE = 0.0012
HARD_CASCADE_SCENES = 150_000
HARD_KEYPOINT_SCENES = 180_000
HARD_RATE = 0.7  # of the first learning rates
LABEL_SCENES = 25_000


def landmark_distance(first: Examples, second: Examples) -> Floats:
    return squared_distances(first.traits, second.traits)


@dataclass(frozen=True)
class Stages:
    broad: Composer
    hard: Composer
    work: Path
    effort: float = 1  # scales every stage

    def bank(self) -> Model:
        return self._kept("bank", self._train_bank)

    def cascade(self) -> Model:
        """The bank behind a gate network, and the two small networks."""
        self.draft()
        return self._kept("cascade", self._train_cascade)

    def draft(self) -> Model:
        """The cascade early in its training, when it still makes mistakes of every kind."""
        return self._kept("draft", lambda: self._train_cascade(DRAFT))

    def hard_cascade(self) -> Model:
        return self._kept("hard-cascade", self._train_hard_cascade)

    def keypoint_network(self) -> Network:
        """It learns from the draft's proposals, and then from the cascade's."""
        stream = SceneStream(self.broad.close, 4, fork=True)
        rounds = self._rounds("keypoints", stream, KEYPOINT_SCENES)
        network = KeypointNetwork(read_pretrained(self.work), SKELETON, np.array(ANGLES))
        trainer = KeypointTrainer(network, stream)
        trainer.train(rounds, self.draft(), KEYPOINT_RATE)

        stream = SceneStream(self.hard.close, 7, fork=True)
        rounds = self._rounds("hard-keypoints", stream, HARD_KEYPOINT_SCENES)
        trainer.train(rounds, self.cascade(), HARD_RATE * KEYPOINT_RATE)
        return trainer.export()

    def whole(self) -> Model:
        """With scores that are not yet calibrated."""
        return self._kept("whole", self._join)

    def _join(self) -> Model:
        model = self.hard_cascade()
        stream = SceneStream(self.broad.close, 5, fork=True)
        scenes = self._scaled(LABEL_SCENES, 200)
        last = keypoint_stage(self.keypoint_network(), SKELETON, model.modes, stream, scenes)
        assert isinstance(model.verifier, CascadeWeights)
        verifier = replace(model.verifier, keypoint_stage=last)
        return replace(model, verifier=verifier, white_balance=True)

    def _kept(self, name: str, make: Callable[[], Model]) -> Model:
        path = self.work / f"{name}.npz"
        if not path.exists():
            make().save(path)
        return Model.load(path)

    def _scaled(self, count: int, least: int = 16) -> int:
        return max(int(count * self.effort), least)

    def _rounds(self, name: str, stream: SceneStream, scenes: int) -> Rounds:
        scenes = self._scaled(scenes)
        return Rounds(stream, scenes, max(scenes // ROUND, 2), self.work / f"{name}.pt")

    def _train_bank(self) -> Model:
        mined = self._scaled(MINED_SCENES)
        plan = Plan(
            window=Window(10, 10, 1),
            palette=opponent_palette(),
            sizes=Sizes(0.08, 1.1, 22),
            features=FeatureSettings(levels_per_octave=2),
            pose=list(zip(POSE_NAMES, ANGLES, strict=True)),
            cost=3,
            example_scenes=self._scaled(BANK_SCENES, 100),
            mined_scenes=mined,
            mistakes=30,
            rounds=3,
            mining_modes=600,
            context=3,
        )
        stream = SceneStream(self.broad.gentle, 0, fork=True)
        trainer = BankTrainer(stream, plan, Settings(kernel=landmark_distance, eta=5, rank=48))
        trainer.learn(stream, mined, plan.rounds)
        medoids = trainer.find_modes(min(self._scaled(MODES), MODES))
        trainer.learn(stream, mined, 1, medoids)
        return trainer.model(medoids)

    def _train_cascade(self, share: float = 1) -> Model:
        bank = self.bank()
        rounds = self._rounds("cascade", SceneStream(self.broad, 2, fork=True), CASCADE_SCENES)
        return CascadeTrainer(bank, SKELETON, gate=True).train(rounds, share)

    def _train_hard_cascade(self) -> Model:
        trainer = CascadeTrainer(self.cascade(), SKELETON, gate=True)
        trainer.start_from(self.work / "cascade.pt")
        stream = SceneStream(self.hard, 6, fork=True)
        rounds = self._rounds("hard-cascade", stream, HARD_CASCADE_SCENES)
        return trainer.train(rounds, rate=HARD_RATE)
