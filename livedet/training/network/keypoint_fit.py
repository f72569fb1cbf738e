"""Retraining a pretrained network to place keypoints in an aligned crop, and to reject the rest."""

from typing import Any

import numpy as np
import torch
from scipy.special import expit

from livedet.arrays import Bytes
from livedet.boxes import squares
from livedet.datasets.scenes import Scene
from livedet.detection.alignment import Regions, regions_round, to_region
from livedet.detection.inference import Runner
from livedet.detection.verifiers.cascade import NetworkCascade
from livedet.detection.verifiers.interface import Request
from livedet.detection.verifiers.keypoints import look
from livedet.features.pyramid import Pyramid, build_pyramid
from livedet.model.model import Model
from livedet.model.network import Network
from livedet.training.network.keypoint_network import KeypointNetwork
from livedet.training.network.keypoint_samples import (
    KeypointSamples,
    cut_keypoint_samples,
    joined,
    near_regions,
    true_keypoints,
    unambiguous,
)
from livedet.training.network.rounds import Round, Rounds, batches
from livedet.training.stream import SceneStream
from livedet.training.svm.mining import Miner

BATCH = 16
WARM_UP = 0.02  # the share of training over which the rate rises; then it falls to nothing
TYPICAL_SCENES = 150  # on whose objects the 8-bit ranges are measured
PROPOSALS = 5  # regions that the network is tried on in a scene
CASCADE_REQUEST = Request(np.zeros((0, 4), np.float32), budget=32, floor=-3.5)
LEAST_ODDS = 0.04  # of learning from a proposal that the network gets right
WRONG_ODDS = 3.0  # and for each unit by which its score is wrong
HELD_ODDS = 0.35  # of learning from a proposal that holds an object
TRUE_ODDS = 0.6  # of learning from a region round an object's true keypoints


class Proposer:
    """The regions that a model would hand a keypoint stage. A bare bank's are turned at random."""

    def __init__(self, model: Model) -> None:
        self._miner = Miner(model.bank, model.sizes)
        weights: Any = model.verifier
        self._cascade = NetworkCascade(weights, model.bank, threads=1) if weights else None

    def __call__(self, scene: Scene, rng: np.random.Generator) -> tuple[Pyramid, Regions]:
        pyramid, windows = self._miner.propose(scene, CASCADE_REQUEST.budget)
        if self._cascade:
            _, regions = self._cascade.align(pyramid, windows, CASCADE_REQUEST)
        else:
            angles = rng.uniform(-np.pi, np.pi, len(windows.boxes)).astype(np.float32)
            regions = Regions(squares(windows.boxes, 0.85), angles)
        return pyramid, near_regions(regions.take(slice(PROPOSALS)), rng, amount=0.3)


class KeypointTrainer:
    """It learns from true objects, and from what a model proposes, most where it is wrong."""

    def __init__(self, network: KeypointNetwork, stream: SceneStream) -> None:
        """The first scenes of `stream` stand for typical ones."""
        self._network = network
        typical = KeypointSamples.joined(list(stream.visit(self._near, TYPICAL_SCENES, "cutting")))
        self._typical: Bytes = typical.inputs
        network.centre(typical)

    def export(self) -> Network:
        return self._network.export(self._typical)

    def train(self, rounds: Rounds, model: Model, rate: float) -> None:
        """`rate` is Adam's, in units of each filter's size."""
        trained = [one for one in self._network.parameters() if one.requires_grad]
        optimiser = torch.optim.Adam(trained, rate, betas=(0.9, 0.99), fused=True)
        propose = Proposer(model)
        for this in rounds.run("keypoints", {"network": self._network, "optimiser": optimiser}):
            self._fit(optimiser, self._mine(rounds.stream, this.scenes, propose), this, rate)

    def _cut(self, scene: Scene, pyramid: Pyramid, regions: Regions) -> KeypointSamples:
        network = self._network
        return cut_keypoint_samples(scene, pyramid, regions, network.skeleton, len(network.angular))

    def _true_regions(self, scene: Scene, rng: np.random.Generator) -> Regions:
        skeleton = self._network.skeleton
        return near_regions(regions_round(true_keypoints(scene, skeleton), skeleton.axis), rng)

    def _near(self, scene: Scene, rng: np.random.Generator) -> KeypointSamples:
        return self._cut(scene, build_pyramid(scene.picture), self._true_regions(scene, rng))

    def _mine(self, stream: SceneStream, scenes: int, propose: Proposer) -> KeypointSamples:
        runner = Runner(self.export())

        def mine(scene: Scene, rng: np.random.Generator) -> KeypointSamples:
            pyramid, proposed = propose(scene, rng)
            proposed = unambiguous(proposed, scene)
            regions = joined(proposed, self._true_regions(scene, rng))
            samples = self._cut(scene, pyramid, regions)

            seen = look(runner, pyramid, proposed)
            tried = samples.take(slice(len(proposed.boxes)))
            right = self._network.rightness(to_region(seen.keypoints, proposed), tried)
            wrong = LEAST_ODDS + WRONG_ODDS * np.abs(expit(seen.margin) - right) ** 2
            odds = np.full(len(regions.boxes), TRUE_ODDS)
            odds[: len(wrong)] = wrong + HELD_ODDS * (tried.weight > 0)
            return samples.take(rng.random(len(odds)) < odds)

        return KeypointSamples.joined(list(stream.visit(mine, scenes, "mining")))

    def _fit(
        self, optimiser: torch.optim.Optimizer, samples: KeypointSamples, this: Round, rate: float
    ) -> None:
        history = []
        for rows, done in batches(len(samples.inputs), BATCH, this):
            losses = self._network.losses(samples.take(rows))
            torch.stack(list(losses.values())).sum().backward()
            optimiser.param_groups[0]["lr"] = rate * min(done / WARM_UP, 1 - done)
            optimiser.step()
            optimiser.zero_grad()
            history.append([loss.item() for loss in losses.values()])
        this.losses.update(zip(losses, np.mean(history, 0).tolist(), strict=True))
