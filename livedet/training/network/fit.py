"""Training the cascade's networks together, on fresh scenes that the whole detector mines."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from livedet.datasets.scenes import Scene
from livedet.detection.verifiers.cascade import NetworkCascade
from livedet.model.model import Model
from livedet.model.skeleton import Skeleton
from livedet.model.verifiers import CascadeWeights
from livedet.training.network.architecture import FIRST_STAGE, SECOND_STAGE
from livedet.training.network.embedding import ModeEmbedding
from livedet.training.network.gate_samples import GateSamples, cut_gate_samples, tile_side
from livedet.training.network.loss import gate_loss, stage_loss
from livedet.training.network.module import GateNetwork, StageNetwork
from livedet.training.network.precision import Muon
from livedet.training.network.rounds import Round, Rounds, Stateful, batches, restore
from livedet.training.network.samples import (
    FIRST_QUOTA,
    SECOND_QUOTA,
    Samples,
    choose_boxes,
    cut_samples,
    proposals_by_stage,
)
from livedet.training.svm.mining import Miner

ROUND = 1500  # scenes, whose samples are held in memory at once
FEWEST_ROUNDS = 4
STAGE_BATCH = 256
GATE_BATCH = 64
MUON_RATE = 0.008  # for the hidden layers' weights
ADAM_RATE = 0.005  # for the rest
WARM_UP = 0.02  # the share of training over which the rates rise,
COOL_DOWN = 0.8  # and that over which they fall to nothing
RANGE_SAMPLES = 1024  # on which the 8-bit ranges are measured


class _Learner:
    """A network, its optimisers, and its last export."""

    def __init__(self, network: Any, loss: Callable[[Any, Any], Tensor], batch: int) -> None:
        self._network = network
        self._loss = loss
        self._batch = batch
        matrices = network.hidden_matrices()
        rest = [one for one in network.parameters() if id(one) not in map(id, matrices)]
        self._muon = Muon(matrices, weight_decay=0.02, adjust_lr_fn="match_rms_adamw")
        self._adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
        self._typical = torch.zeros(0)  # inputs

    def state_dict(self) -> dict[str, Any]:
        states = {name: part.state_dict() for name, part in self._parts().items()}
        return {**states, "typical": self._typical}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self._typical = state["typical"]

    def _parts(self) -> dict[str, Stateful]:
        return {"network": self._network, "muon": self._muon, "adam": self._adam}

    def fit(self, samples: Samples | GateSamples, this: Round, rate: float) -> float:
        """One pass. Returns the mean loss."""
        count = len(samples.inputs)
        self._network.train()
        losses = []
        for rows, done in batches(count, self._batch, this):
            loss = self._loss(self._network, samples.take(rows))
            loss.backward()
            share = min(done / WARM_UP, (1 - done) / COOL_DOWN, 1)
            for usual, optimiser in ((MUON_RATE, self._muon), (ADAM_RATE, self._adam)):
                optimiser.param_groups[0]["lr"] = usual * rate * share
                optimiser.step()
                optimiser.zero_grad()
            losses.append(loss.item())
        self._typical = torch.from_numpy(
            samples.inputs[this.rng.permutation(count)[:RANGE_SAMPLES]]
        )
        return float(np.mean(losses))

    def export(self) -> Any:
        """In 8 bits."""
        return self._network.export(self._typical.numpy())


class _Mined(NamedTuple):
    """From one scene, for each learner."""

    first: Samples
    second: Samples
    gate: GateSamples | None


class CascadeTrainer:
    """With a `skeleton`, the second stage also learns to align an object for a keypoint stage."""

    def __init__(
        self,
        model: Model,
        skeleton: Skeleton | None = None,
        gate: bool = False,
        mirror: bool = True,
    ) -> None:
        """With `gate`, a network takes the place of the bank's own gate."""
        self._model = model
        self._mirror = mirror
        self._embedding = ModeEmbedding(model.modes)
        self._second_stage = SECOND_STAGE._replace(keypoints=len(skeleton) if skeleton else 0)
        labels = len(self._embedding.labels)
        second = StageNetwork(self._second_stage, labels + self._embedding.pose_size)
        first_loss = partial(stage_loss, mirror=mirror)
        second_loss = partial(first_loss, labels=labels, skeleton=skeleton)
        self._learners = {
            "first": _Learner(StageNetwork(FIRST_STAGE), first_loss, STAGE_BATCH),
            "second": _Learner(second, second_loss, STAGE_BATCH),
        }
        if gate:
            network = GateNetwork(tile_side(model.bank))
            self._learners["gate"] = _Learner(network, gate_loss, GATE_BATCH)

    def start_from(self, checkpoint: Path) -> None:
        """Take up the networks of an earlier training."""
        restore(self._learners, checkpoint)

    def train(self, rounds: Rounds, share: float = 1, rate: float = 1) -> Model:
        """The model with its new networks, after a `share` of the rounds. It is not calibrated.

        `rate` scales the learning rates.
        """
        for this in rounds.run("training the networks", self._learners, share):
            mined = self._mine(self._trained() if this.number else self._model, rounds, this)
            for name, learner in self._learners.items():
                parts = [getattr(one, name) for one in mined]
                this.losses[name] = learner.fit(type(parts[0]).joined(parts), this, rate)
        return self._trained()

    def _trained(self) -> Model:
        bank = self._model.bank
        if "gate" in self._learners:
            bank = replace(bank, gate=self._learners["gate"].export())
        weights = CascadeWeights(
            first_stage=self._learners["first"].export(),
            second_stage=self._learners["second"].export(),
            mode_weights=self._embedding.mode_weights(),
            mirrors=self._mirror,
        )
        return replace(self._model, bank=bank, verifier=weights)

    def _mine(self, model: Model, rounds: Rounds, this: Round) -> Sequence[_Mined]:
        miner = Miner(model.bank, model.sizes)
        weights: Any = model.verifier
        cascade = NetworkCascade(weights, model.bank, threads=1) if weights else None

        def mine(scene: Scene, rng: np.random.Generator) -> _Mined:
            pyramid, windows = miner.propose(scene)
            for_first, for_second = proposals_by_stage(pyramid, windows.boxes, cascade)
            first = choose_boxes(scene, for_first, FIRST_QUOTA, rng)
            second = choose_boxes(scene, for_second, SECOND_QUOTA, rng)
            gate = None
            if "gate" in self._learners:
                gate = cut_gate_samples(scene, pyramid, windows.boxes, model.bank, rng)
            return _Mined(
                first=cut_samples(scene, pyramid, first, FIRST_STAGE, self._embedding),
                second=cut_samples(scene, pyramid, second, self._second_stage, self._embedding),
                gate=gate,
            )

        return list(rounds.stream.visit(mine, this.scenes, "mining"))
