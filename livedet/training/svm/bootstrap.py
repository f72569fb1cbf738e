"""Bootstrap training over (window, mode) pairs that the real scanner gets wrong (Figure 2)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livedet import boxes as geometry
from livedet.boxes import Boxes
from livedet.datasets.scenes import Scene
from livedet.detection.candidates import Candidates
from livedet.detection.patches import cover_frame
from livedet.detection.scanner import NARROW, Scanner
from livedet.detection.suppression import suppress_overlaps
from livedet.features.colour import Palette
from livedet.features.hog import CHANNELS, describe
from livedet.features.pyramid import Pyramid, build_pyramid
from livedet.model.bank import Bank, Window
from livedet.model.sizes import Sizes
from livedet.training.svm.compression import derive_gate, factor
from livedet.training.svm.examples import Examples
from livedet.training.svm.kernels import Matrix
from livedet.training.svm.modes import Indices, mode_boxes
from livedet.training.svm.solver import MultiplicativeSVM

Tuples = tuple[NDArray[np.uint8], NDArray[Any]]  # windows, and the example each is paired with
BACKGROUND = 0.3  # a window that overlaps every object less than this is background
ENOUGH = 10  # fewer false positives than this end the bootstrap
# modes with less k_theta than this must lose by so much margin
DISTANT = 0.02
LEAD = 0.8
MOST_TUPLES = 400_000
SAMPLES = 3000  # windows on which a bank's scores are fitted


def start_svm(
    examples: Examples, phi: Matrix, background: NDArray[np.uint8], rng: np.random.Generator
) -> MultiplicativeSVM:
    """Centre on the background, scale examples to unit length, and pair the two at random."""
    centre = background.reshape(-1, CHANNELS).mean(0)
    some = examples[rng.integers(0, len(examples), 500)]
    length = np.sqrt((((some.cells - centre) * some.cell_masks[..., None]) ** 2).sum() / len(some))
    machine = MultiplicativeSVM(
        examples.cells, examples.cell_masks, phi, centre, 1 / (length + 1e-3)
    )
    machine.add_background(background, rng.integers(0, len(examples), len(background)), MOST_TUPLES)
    return machine


def bootstrap(
    machine: MultiplicativeSVM,
    false_positives: Callable[[], Tuples],
    cost: float,
    rounds: int,
    rng: np.random.Generator,
) -> None:
    """Solve, add what the detectors wrongly accept, and solve again."""
    machine.solve(cost, rng)
    for _ in range(rounds):
        windows, modes = false_positives()
        if len(windows) < ENOUGH:
            break
        machine.add_background(windows, modes, MOST_TUPLES)
        machine.solve(cost, rng)


def with_rivals(
    machine: MultiplicativeSVM, mistakes: Tuples, modes: Indices, among: Indices
) -> Tuples:
    """Add the examples, from `among`, on which a mode of a distant pose nearly wins.

    The paper has no such tuples, so nothing there teaches a mode to reject the wrong pose.
    """
    filters, bias = machine.detectors(modes)
    cells = machine.problem.cells
    phi = machine.problem.phi
    cells = cells[among].reshape(len(among), *filters.shape[1:])
    margins = np.tensordot(cells.astype(np.float32), filters, ((1, 2, 3),) * 2) + bias
    near = phi[among] @ phi[modes].T > DISTANT
    own = np.where(near, margins, -np.inf)
    rival = np.where(near, -np.inf, margins)
    wrong = near.any(1) & (rival.max(1) > own.max(1) - LEAD)
    return np.concatenate([mistakes[0], cells[wrong]]), np.append(
        mistakes[1], modes[rival[wrong].argmax(1)]
    )


def build_bank(
    machine: MultiplicativeSVM,
    examples: Examples,
    index: Indices,
    window: Window,
    palette: Palette,
    rank: int,
) -> Bank:
    """The detectors of some examples, compiled for the scanner."""
    filters, bias = machine.detectors(index)
    samples = machine.windows(SAMPLES)
    return Bank(
        window,
        palette,
        *factor(filters, bias, samples, rank),
        *derive_gate(filters, bias, samples, window.margin),
        mode_boxes(machine, examples, index),
    )


def is_background(scene: Scene, boxes: Boxes) -> NDArray[np.bool_]:
    overlap = geometry.iou(boxes[:, None], scene.boxes()).max(1, initial=0)
    doubt = geometry.inside(boxes[:, None], scene.boxes(ignored=True)).max(1, initial=0)
    return np.asarray(np.maximum(overlap, doubt) < BACKGROUND)


def random_windows(
    scene: Scene,
    window: Window,
    palette: Palette,
    sizes: Sizes,
    count: int,
    rng: np.random.Generator,
) -> NDArray[np.uint8]:
    height, width = scene.picture.shape[:2]
    low, high = sorted(np.log(sizes.within(width, height)))  # reversed in a tiny picture
    size = np.exp(rng.uniform(low, high, (count, 1)))
    extent = size * (np.array(window.shape[::-1]) - 2 * window.margin) / window.span
    boxes = geometry.centred(rng.random((count, 2)) * (width, height), extent)
    windows = window.around(boxes[is_background(scene, boxes)])
    return describe(build_pyramid(scene.picture), windows, window.shape, palette)


@dataclass
class Miner:
    """The scanner, as training uses it."""

    bank: Bank
    sizes: Sizes

    def __post_init__(self) -> None:
        self.scanner = Scanner(self.bank)

    def scan(self, scene: Scene) -> tuple[Pyramid, Candidates]:
        height, width = scene.picture.shape[:2]
        pyramid = build_pyramid(scene.picture)
        patches = cover_frame(self.bank.window, width, height, *self.sizes.within(width, height))
        return pyramid, self.scanner.scan(pyramid, patches, NARROW)

    def propose(self, scene: Scene, count: int = 48) -> tuple[Pyramid, Candidates]:
        """The best separate windows, right or wrong."""
        pyramid, found = self.scan(scene)
        return pyramid, found.take(suppress_overlaps(found.boxes, found.margin, count, 0.5))

    def mistakes(self, scene: Scene, count: int) -> Tuples:
        """The background windows that come furthest inside the margin, and their modes."""
        pyramid, found = self.scan(scene)
        bank = self.bank
        found = found.take(is_background(scene, found.boxes))
        found = found.take(suppress_overlaps(found.boxes, found.margin, count, 0.5, floor=-1))
        whole = geometry.relative(np.array([0, 0, 1, 1]), bank.boxes[found.mode])
        windows = geometry.absolute(whole, found.boxes)
        return describe(pyramid, windows, bank.window.shape, bank.palette), found.mode
