"""Finding background windows in scenes: at random, or where the real scanner is wrong."""

import numpy as np

from livedet.arrays import Flags
from livedet.boxes import Boxes, absolute, best_iou, centred, most_inside, relative
from livedet.datasets.scenes import Scene
from livedet.detection.candidates import Candidates
from livedet.detection.patches import cover_frame
from livedet.detection.scanner import NARROW, Quota, Scanner
from livedet.detection.suppression import suppress_overlaps
from livedet.features.hog import Cells, describe
from livedet.features.pyramid import Pyramid, build_pyramid
from livedet.model.bank import Bank
from livedet.model.sizes import Sizes
from livedet.training.svm.bootstrap import Tuples
from livedet.training.svm.plan import Plan

BACKGROUND = 0.3  # a window that overlaps every object less than this is background
TRAINED_QUOTA = Quota(0.02, 1.5)  # a gate with a floor seldom fills it
SEPARATE = 0.5  # windows with a higher IoU are the same mistake


def is_background(scene: Scene, boxes: Boxes) -> Flags:
    overlap = best_iou(boxes, scene.boxes())
    doubt = most_inside(boxes, scene.boxes(ignored=True))
    return np.asarray(np.maximum(overlap, doubt) < BACKGROUND)


def random_windows(scene: Scene, plan: Plan, rng: np.random.Generator) -> Cells:
    window = plan.window
    height, width = scene.picture.shape[:2]
    low, high = sorted(np.log(plan.sizes.within(width, height)))  # reversed in a tiny picture
    size = np.exp(rng.uniform(low, high, (plan.mistakes, 1)))
    extent = size * (np.array(window.shape[::-1]) - 2 * window.border) / window.span
    boxes = centred(rng.random((plan.mistakes, 2)) * (width, height), extent)
    windows = window.around(boxes[is_background(scene, boxes)])
    return describe(build_pyramid(scene.picture), windows, window.shape, plan.palette)


class Miner:
    """The scanner, as training uses it."""

    def __init__(self, bank: Bank, sizes: Sizes, quota: Quota | None = None) -> None:
        self.bank = bank
        self._sizes = sizes
        self._scanner = Scanner(bank)
        self._quota = quota or (TRAINED_QUOTA if bank.gate.weight else NARROW)

    def scan(self, scene: Scene) -> tuple[Pyramid, Candidates]:
        pyramid = build_pyramid(scene.picture)
        size = pyramid.width, pyramid.height
        levels = self.bank.features.levels_per_octave
        patches = cover_frame(self.bank.window, levels, size, self._sizes.within(*size))
        return pyramid, self._scanner.scan(pyramid, patches, self._quota)

    def propose(self, scene: Scene, count: int = 48) -> tuple[Pyramid, Candidates]:
        """The best separate windows, right or wrong."""
        pyramid, found = self.scan(scene)
        return pyramid, found.take(suppress_overlaps(found.boxes, found.margin, count, SEPARATE))

    def mistakes(self, scene: Scene, count: int) -> Tuples:
        """The background windows that come furthest inside the margin, and their modes."""
        bank = self.bank
        pyramid, found = self.scan(scene)
        found = found.take(is_background(scene, found.boxes))
        found = found.take(suppress_overlaps(found.boxes, found.margin, count, SEPARATE, floor=-1))
        window_in_box = relative(np.array([0, 0, 1, 1]), bank.boxes[found.mode])
        windows = absolute(window_in_box, found.boxes)
        return Tuples(describe(pyramid, windows, bank.window.shape, bank.palette), found.mode)
