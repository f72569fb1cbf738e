"""Training the two networks together, on fresh scenes that the whole detector mines each round."""

from collections.abc import Sequence

import numpy as np
import torch
from tqdm import trange

from livedet.arrays import Indices
from livedet.datasets.scenes import Scene
from livedet.detection.verifiers.cascade import NetworkCascade
from livedet.model.model import Model
from livedet.model.network import Network
from livedet.model.verifiers import CascadeWeights
from livedet.simd.threadpool import cores
from livedet.training.network.architecture import FIRST_STAGE, SECOND_STAGE
from livedet.training.network.embedding import ModeEmbedding
from livedet.training.network.loss import loss_of
from livedet.training.network.module import TorchNetwork
from livedet.training.network.samples import (
    FIRST_QUOTA,
    SECOND_QUOTA,
    Samples,
    choose_boxes,
    cut_samples,
    proposals_by_stage,
)
from livedet.training.stream import SceneStream
from livedet.training.svm.mining import Miner

ROUND = 1500  # scenes, whose samples are held in memory at once
FEWEST_ROUNDS = 4
BATCH = 256
MUON_RATE = 0.008  # for the hidden layers' weights
ADAM_RATE = 0.005  # for the rest
WARM_UP = 0.02  # the share of training over which the rates rise,
COOL_DOWN = 0.8  # and that over which they fall to nothing
RANGE_SAMPLES = 1024  # on which the 8-bit ranges are measured


def train_cascade(
    stream: SceneStream, model: Model, scenes: int, rng: np.random.Generator, traits: int = 0
) -> CascadeWeights:
    """The second stage also learns so many of the objects' first `traits`."""
    torch.manual_seed(rng.integers(2**31))
    torch.set_num_threads(cores())
    miner = Miner(model.bank, model.sizes)
    embedding = ModeEmbedding(model.modes)
    labels = len(embedding.labels)
    second_stage = SECOND_STAGE._replace(traits=traits)
    first = _Learner(TorchNetwork(FIRST_STAGE), labels=0)
    second = _Learner(TorchNetwork(second_stage, labels + embedding.pose_size), labels)
    cascade = None

    def mine(scene: Scene, rng: np.random.Generator) -> tuple[Samples, Samples]:
        pyramid, windows = miner.propose(scene)
        for_first, for_second = proposals_by_stage(pyramid, windows.boxes, cascade)
        first_boxes = choose_boxes(scene, for_first, FIRST_QUOTA, rng)
        second_boxes = choose_boxes(scene, for_second, SECOND_QUOTA, rng)
        return (
            cut_samples(scene, pyramid, first_boxes, FIRST_STAGE, embedding),
            cut_samples(scene, pyramid, second_boxes, second_stage, embedding),
        )

    rounds = max(scenes // ROUND, FEWEST_ROUNDS)
    hidden = None if stream.progress else True
    bar = trange(rounds, desc="training the networks", leave=False, disable=hidden)
    for number in bar:
        for_first, for_second = zip(*stream.visit(mine, scenes // rounds, "mining"), strict=True)
        span = number / rounds, (number + 1) / rounds
        weights = CascadeWeights(
            first_stage=first.fit(for_first, span, rng),
            second_stage=second.fit(for_second, span, rng),
            mode_weights=embedding.mode_weights(),
        )
        cascade = NetworkCascade(weights, model.bank, threads=1)
        bar.set_postfix(first_stage=first.loss, second_stage=second.loss)
    return weights


class _Learner:
    """A network and its optimisers."""

    def __init__(self, network: TorchNetwork, labels: int) -> None:
        self._network = network
        self._labels = labels
        matrices = network.hidden_matrices()
        rest = [one for one in network.parameters() if id(one) not in map(id, matrices)]
        muon = torch.optim.Muon(matrices, weight_decay=0.02, adjust_lr_fn="match_rms_adamw")
        adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
        self._optimisers = [(MUON_RATE, muon), (ADAM_RATE, adam)]
        self.loss = 0.0  # the mean of the last pass

    def fit(
        self, parts: Sequence[Samples], span: tuple[float, float], rng: np.random.Generator
    ) -> Network:
        """One pass, which is the part `span` of all training. Returns the network in 8 bits."""
        samples = Samples.joined(list(parts))
        count = len(samples.inputs)
        batches = _batches(rng.permutation(count))
        progress = np.linspace(*span, len(batches) + 2)[1:-1]
        self._network.train()
        pairs = zip(batches, progress, strict=True)
        self.loss = float(np.mean([self._step(samples.take(rows), done) for rows, done in pairs]))
        return self._network.export(samples.inputs[rng.permutation(count)[:RANGE_SAMPLES]])

    def _step(self, batch: Samples, done: float) -> float:
        third = len(batch.inputs) // 3
        _mirror(batch.take(slice(third)))
        mirrored = torch.arange(len(batch.inputs)) < third
        outputs = self._network(torch.from_numpy(batch.inputs))
        loss = loss_of(outputs, batch, mirrored, self._labels)
        loss.backward()
        for rate, optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(done / WARM_UP, (1 - done) / COOL_DOWN, 1)
            optimiser.step()
            optimiser.zero_grad()
        return loss.item()


def _batches(order: Indices) -> Indices:
    """Whole ones only, unless there is not even one."""
    size = min(BATCH, len(order))
    return order[: len(order) // size * size].reshape(-1, size)


def _mirror(samples: Samples) -> None:
    """In place."""
    pixels = samples.inputs.view(np.uint32)
    pixels[:] = pixels[:, :, ::-1]
    samples.masks[:] = samples.masks[:, :, ::-1]
    samples.truth[:] = samples.truth[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)
