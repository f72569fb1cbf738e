"""The stages that take a stream of scenes to a bank of modes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from livedet.datasets.scenes import Scene
from livedet.errors import LivedetError
from livedet.features.colour import Palette
from livedet.model.bank import Bank, Window
from livedet.model.model import Model
from livedet.model.sizes import Sizes
from livedet.training.calibration import PROVISIONAL
from livedet.training.settings import Settings
from livedet.training.stream import SceneStream
from livedet.training.svm import kernels
from livedet.training.svm.bootstrap import (
    Miner,
    Tuples,
    bootstrap,
    build_bank,
    random_windows,
    start_svm,
    with_rivals,
)
from livedet.training.svm.examples import Examples, cut_examples
from livedet.training.svm.modes import Indices, ModeTree, describe_modes

Rng = np.random.Generator
MOST_RIVALS = 4000  # examples whose pose is checked each round
MOST_A_SCENE = 32  # examples
BANK_RANK = 64  # a window costs the scanner this many filters, however many modes there are


@dataclass(frozen=True)
class Plan:
    """What is to be learnt, and from how much."""

    window: Window
    palette: Palette
    sizes: Sizes
    pose: Sequence[tuple[str, bool]]
    cost: float
    example_scenes: int
    mined_scenes: int  # a round
    mistakes: int  # the most that are taken from one scene
    rounds: int
    mining_modes: int
    context: int  # cells by which a mask grows; with few, any patch of the right texture passes


def within_class(examples: Examples, settings: Settings, plan: Plan, rng: Rng) -> kernels.Distance:
    named = {
        "hog": kernels.hog_distance,
        "chamfer": kernels.chamfer_distance,
        "pose": kernels.pose_distance([wraps for _, wraps in plan.pose]),
    }
    named["auto"] = named["pose" if plan.pose else "hog"]
    if callable(settings.kernel):
        distance = settings.kernel
    else:
        distance = kernels.labelled_distance(named[settings.kernel], examples)
    if settings.prototypes:
        prototypes = examples[rng.permutation(len(examples))[: settings.prototypes]]
        return kernels.prototype_distance(distance, prototypes)
    return distance


class BankTrainer:
    """One SVM, from its examples to any number of modes."""

    def __init__(
        self, stream: SceneStream, plan: Plan, settings: Settings, later: Sequence[Examples] = ()
    ) -> None:
        """Examples for `later` are withheld until `admit` is called."""
        self._plan = plan
        self._rng = np.random.default_rng(settings.seed)
        self.sampled = settings.kernel == "pose" or (settings.kernel == "auto" and bool(plan.pose))
        if not (now := gather_examples(stream, plan, plan.example_scenes)):
            raise LivedetError("no labelled object could be read")
        self.examples = examples = Examples.joined([*now, *later])
        distance = within_class(examples, settings, plan, self._rng)
        phi = kernels.embed(
            examples, distance, settings.eta or self._usual_eta(), settings.rank, self._rng
        )

        def sample(scene: Scene, rng: Rng) -> np.ndarray:
            return random_windows(scene, plan.window, plan.palette, plan.sizes, plan.mistakes, rng)

        background = np.concatenate(
            list(stream.visit(sample, plan.mined_scenes, "sampling the background"))
        )
        if not len(background):
            raise LivedetError("the objects leave no background to learn from; add --background")
        self.machine = start_svm(examples, phi, background, self._rng)
        self.machine.withheld[sum(map(len, now)) :] = True
        self._tree: ModeTree | None = None
        self.learn(stream, plan.mined_scenes, plan.rounds)

    def _usual_eta(self) -> float:
        """Modes must differ to tell poses or labels apart; otherwise they do best to share."""
        return 6.0 if self.sampled else 2.5 if len(set(self.examples.label)) > 1 else 1.0

    def learn(
        self, stream: SceneStream, scenes: int, rounds: int, modes: Indices | None = None
    ) -> None:
        """Bootstrap, against these modes or else against a new sample of them each round."""

        def false_positives() -> Tuples:
            index = self._candidates()[: self._plan.mining_modes] if modes is None else modes
            miner = Miner(self.bank(index), self._plan.sizes)
            mined = stream.visit(
                lambda scene, _: miner.mistakes(scene, self._plan.mistakes),
                scenes,
                "mining mistakes",
            )
            windows, found = map(np.concatenate, zip(*mined, strict=True))
            if not self.sampled:
                return windows, index[found]
            among = self._candidates()[:MOST_RIVALS]
            return with_rivals(self.machine, (windows, index[found]), index, among)

        bootstrap(self.machine, false_positives, self._plan.cost, rounds, self._rng)
        self._tree = None

    def admit(self, stream: SceneStream, scenes: int) -> None:
        """Learn from the withheld examples too, and from the scenes that they came from."""
        self.machine.withheld[:] = False
        self.learn(stream, scenes, 1)

    def _candidates(self) -> Indices:
        return self._rng.permutation(np.flatnonzero(~self.machine.withheld))

    def find_modes(self, count: int) -> Indices:
        """Cluster medoids; with given parameters, a uniform sample of the examples (section 4)."""
        self._tree = self._tree or ModeTree(
            self.machine, self._candidates()[: max(4 * count, 2000)]
        )
        return np.sort(self._tree.candidates[:count]) if self.sampled else self._tree.medoids(count)

    def bank(self, modes: Indices) -> Bank:
        return build_bank(
            self.machine, self.examples, modes, self._plan.window, self._plan.palette, BANK_RANK
        )

    def model(self, modes: Indices) -> Model:
        """With scores that are not yet calibrated."""
        described = describe_modes(self.machine, self.examples, modes, self._plan.pose)
        return Model(self.bank(modes), described, self._plan.sizes, PROVISIONAL, None, PROVISIONAL)


def gather_examples(stream: SceneStream, plan: Plan, scenes: int) -> list[Examples]:
    def cut(scene: Scene, rng: Rng) -> Examples | None:
        if len(objects := scene.objects) > MOST_A_SCENE:
            scene = replace(
                scene, instances=[objects[i] for i in rng.permutation(len(objects))[:MOST_A_SCENE]]
            )
        return (
            cut_examples(scene, plan.window, plan.palette, rng, plan.context) if objects else None
        )

    return [part for part in stream.visit(cut, scenes, "cutting examples") if part]
