"""The first paper from end to end: a stream of scenes in, a bank of modes out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from livedet.arrays import Floats, Indices
from livedet.datasets.scenes import Scene
from livedet.errors import LivedetError
from livedet.features.hog import Cells
from livedet.model.bank import Bank, Gate
from livedet.model.model import Model
from livedet.training.calibration import PROVISIONAL
from livedet.training.settings import Settings
from livedet.training.stream import SceneStream
from livedet.training.svm import kernels
from livedet.training.svm.bootstrap import Tuples, bootstrap, start_svm
from livedet.training.svm.compression import derive_gate, factor
from livedet.training.svm.examples import Examples, cut_examples
from livedet.training.svm.mining import Miner, random_windows
from livedet.training.svm.modes import ModeTree, describe_modes, mode_boxes
from livedet.training.svm.plan import Plan
from livedet.training.svm.pretrained_kernel import pretrained_distance

MOST_A_SCENE = 32  # examples
FEWEST_CLUSTERED = 2000  # examples among which modes are sought, or four for each mode
BANK_RANK = 64  # a window costs the scanner this many filters, however many modes there are
SAMPLES = 3000  # windows on which those filters are fitted
# Equation 9's eta. Modes must differ to tell poses or labels apart; otherwise they should share.
POSE_ETA = 6.0
LABEL_ETA = 2.5
VIEW_ETA = 3.0  # for the pretrained kernel, whose modes are there to be labelled
SHARING_ETA = 1.0


class BankTrainer:
    """One SVM, from its examples to any number of modes."""

    def __init__(
        self, stream: SceneStream, plan: Plan, settings: Settings, withheld: Sequence[Examples] = ()
    ) -> None:
        """Sets the problem up, for `learn`. The `withheld` examples wait until `admit`."""
        self._plan = plan
        self._rng = np.random.default_rng(settings.seed)
        self._parametric = settings.kernel in ("pose", "auto") and bool(plan.pose)
        self._pretrained = settings.kernel == "pretrained"
        self._tree: ModeTree | None = None
        distance = self._plain_distance(settings)  # first, for the network may not be had

        gathered = gather_examples(stream, plan, plan.example_scenes)
        if not gathered:
            raise LivedetError("no labelled object could be read")
        self.examples = Examples.joined([*gathered, *withheld])
        phi = self._factor_kernel(distance, settings)
        self.svm = start_svm(self.examples, phi, _gather_background(stream, plan), self._rng)
        self.svm.withheld[sum(map(len, gathered)) :] = True

    def learn(
        self, stream: SceneStream, scenes: int, rounds: int, modes: Indices | None = None
    ) -> None:
        """Bootstrap, against these modes or else against a new sample of them each round."""

        def false_positives() -> Tuples:
            mined = self._candidates()[: self._plan.mining_modes] if modes is None else modes
            return self._mistakes(stream, scenes, mined)

        ranked = self._parametric or self._pretrained
        bootstrap(self.svm, false_positives, self._plan.cost, rounds, self._rng, ranked=ranked)
        self._tree = None

    def admit(self, stream: SceneStream, scenes: int) -> None:
        """Learn from the withheld examples too, and from the scenes that they came from."""
        self.svm.withheld[:] = False
        self.learn(stream, scenes, 1)

    def find_modes(self, count: int) -> Indices:
        """Section 4: cluster medoids, or with given parameters a uniform sample of the examples.

        There are more than `count` if some label would have none.
        """
        labels = self.examples.label
        if self._tree is None:
            candidates = self._candidates()
            most = max(4 * count, FEWEST_CLUSTERED)
            _, firsts = np.unique(labels[candidates], return_index=True)
            rare = candidates[firsts[firsts >= most]]
            self._tree = ModeTree(self.svm, np.append(rare, candidates[:most]))
        tree = self._tree
        modes = np.sort(tree.candidates[:count]) if self._parametric else tree.medoids(count)
        return tree.with_every_label(modes, labels)

    def bank(self, modes: Indices) -> Bank:
        """The detectors of some examples, compiled for the scanner."""
        window = self._plan.window
        filters, bias = self.svm.detectors(modes)
        samples = self.svm.windows(SAMPLES)
        components, mixing = factor(filters, bias, samples, BANK_RANK)
        return Bank(
            features=self._plan.features,
            window=window,
            palette=self._plan.palette,
            components=components,
            mixing=mixing,
            gate=Gate(derive_gate(filters, bias, samples, window.border)),
            boxes=mode_boxes(self.svm, self.examples, modes),
            vote_overlap=self._plan.vote_overlap,
        )

    def model(self, modes: Indices) -> Model:
        """With no verifier, and scores that are not yet calibrated."""
        return Model(
            bank=self.bank(modes),
            modes=describe_modes(self.svm, self.examples, modes, self._plan.pose),
            sizes=self._plan.sizes,
            bank_calibration=PROVISIONAL,
            verifier=None,
            verifier_calibration=PROVISIONAL,
        )

    def _factor_kernel(self, distance: kernels.Distance, settings: Settings) -> Floats:
        if not callable(settings.kernel):
            distance = kernels.labelled_distance(distance, self.examples)
        if settings.prototypes:
            chosen = self._rng.permutation(len(self.examples))[: settings.prototypes]
            distance = kernels.prototype_distance(distance, self.examples[chosen])
        eta = settings.eta or self._usual_eta()
        return kernels.embed(self.examples, distance, eta, settings.rank, self._rng)

    def _plain_distance(self, settings: Settings) -> kernels.Distance:
        if callable(settings.kernel):
            return settings.kernel
        if self._parametric:
            return kernels.pose_distance([wraps for _, wraps in self._plan.pose])
        if self._pretrained:
            return pretrained_distance(settings.pretrained)
        return kernels.chamfer_distance if settings.kernel == "chamfer" else kernels.hog_distance

    def _usual_eta(self) -> float:
        if self._parametric:
            return POSE_ETA
        if self._pretrained:
            return VIEW_ETA
        return LABEL_ETA if len(set(self.examples.label)) > 1 else SHARING_ETA

    def _mistakes(self, stream: SceneStream, scenes: int, modes: Indices) -> Tuples:
        miner = Miner(self.bank(modes), self._plan.sizes)

        def mine(scene: Scene, _: np.random.Generator) -> Tuples:
            return miner.mistakes(scene, self._plan.mistakes)

        mined = list(stream.visit(mine, scenes, "mining mistakes"))
        windows = np.concatenate([part.windows for part in mined])
        return Tuples(windows, modes[np.concatenate([part.modes for part in mined])])

    def _candidates(self) -> Indices:
        """The examples that may become modes, shuffled."""
        return self._rng.permutation(np.flatnonzero(~self.svm.withheld))


def gather_examples(stream: SceneStream, plan: Plan, scenes: int) -> list[Examples]:
    def cut(scene: Scene, rng: np.random.Generator) -> Examples | None:
        objects = scene.objects
        if not objects:
            return None
        if len(objects) > MOST_A_SCENE:
            chosen = rng.permutation(len(objects))[:MOST_A_SCENE]
            scene = replace(scene, instances=[objects[i] for i in chosen])
        return cut_examples(scene, plan.window, plan.palette, rng, context=plan.context)

    return [part for part in stream.visit(cut, scenes, "cutting examples") if part]


def _gather_background(stream: SceneStream, plan: Plan) -> Cells:
    def sample(scene: Scene, rng: np.random.Generator) -> Cells:
        return random_windows(scene, plan, rng)

    parts = stream.visit(sample, plan.mined_scenes, "sampling the background")
    background = np.concatenate(list(parts))
    if not len(background):
        raise LivedetError("the objects leave no background to learn from; add --background")
    return background
