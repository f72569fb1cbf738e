"""Training the two networks together, on fresh scenes that the whole detector mines each round."""

import numpy as np
import torch
from tqdm import trange

from livedet.datasets.scenes import Scene
from livedet.detection.verifiers.cascade import Cascade, Networks
from livedet.model.modes import Modes
from livedet.simd.threadpool import cores
from livedet.training.network.module import Student
from livedet.training.network.samples import Design, Samples, Signature, prepare
from livedet.training.stream import SceneStream
from livedet.training.svm.bootstrap import Miner

SIFTER = Design(32, 1.8, ((16, 2), (32, 2), (32, 1), (64, 2), (64, 1)), 64)
JUDGE = Design(
    64,
    1.55,
    ((16, 2), (32, 2), (32, 1), (64, 2), (64, 1), (64, 1), (128, 2), (128, 1)),
    128,
    taps=(5, 7),
    mask_side=32,
)
ROUND = 1500  # scenes, whose lessons are held in memory at once


def train_networks(
    stream: SceneStream,
    miner: Miner,
    modes: Modes,
    scenes: int,
    rng: np.random.Generator,
    traits: int = 0,
) -> Networks:
    """The judge also learns so many of the objects' first `traits`, which teaches it shape."""
    torch.manual_seed(rng.integers(2**31))
    torch.set_num_threads(cores())
    signature = Signature(modes)
    cascade = None
    rounds = max(scenes // ROUND, 4)
    judge = JUDGE._replace(traits=traits)
    students = Student(SIFTER), Student(judge, len(signature.labels), signature.pose_size)

    def mine(scene: Scene, rng: np.random.Generator) -> tuple[Samples, Samples]:
        pyramid, found = miner.propose(scene)
        return prepare(scene, pyramid, found.boxes, cascade, (SIFTER, judge), signature, rng)

    bar = trange(
        rounds, desc="training the networks", leave=False, disable=None if stream.progress else True
    )
    for number in bar:
        mined = list(stream.visit(mine, scenes // rounds, "mining"))
        nets = []
        losses = []
        for student, parts in zip(students, zip(*mined, strict=True), strict=True):
            lessons = Samples(*map(np.concatenate, zip(*parts, strict=True)))
            losses.append(student.study(lessons, (number / rounds, (number + 1) / rounds), rng))
            nets.append(student.export(lessons.inputs[rng.permutation(len(lessons.inputs))[:1024]]))
        networks = Networks(nets[0], nets[1], signature.merits())
        cascade = Cascade(networks, 1)
        bar.set_postfix(sifter=losses[0], judge=losses[1])
    return networks
