"""Finding objects in one frame."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet.boxes import Boxes, clipped, extents, sizes
from livedet.detection.detections import Detections
from livedet.detection.masks import SIDE, refine_masks
from livedet.detection.patches import NOWHERE, Patches, cover_frame, effort_for
from livedet.detection.scanner import VOTING, WIDE, Gate, Scanner
from livedet.detection.verifiers.cascade import Cascade
from livedet.detection.verifiers.interface import Verified, Verifier
from livedet.detection.verifiers.voting import BankAlone
from livedet.errors import LivedetError
from livedet.features.hog import CELL
from livedet.features.pyramid import Pyramid, build_pyramid
from livedet.io.files import PathLike
from livedet.io.frames import MIN_SIDE, Frame, check_frame
from livedet.model.model import Model
from livedet.model.sizes import SMALLEST_PIXELS
from livedet.simd.threadpool import cores

MOST_THREADS = 4  # by default: a frame has too few tasks for more
FRAME_EFFORT = 48  # about a whole frame's; one object in a small search is not a crowd
NO_BOXES = np.zeros((0, 4), np.float32)


class Observations(NamedTuple):
    """Objects before their modes are settled, which a tracker does over several frames."""

    boxes: Boxes
    margin: NDArray[np.float32]
    merits: NDArray[np.float32]  # (N, modes)
    masks: NDArray[np.uint8]


class Detector:
    """Call it on a frame. It keeps no state, so threads may share one.

    Args:
        model: A shipped name, the path of an `.npz`, or a `Model`.
        threshold: The least score to report. Lower finds more, and more that is false.
        min_size: The longer side, in pixels, of the smallest object to look for. Halving it makes
            a scan four times as long. By default it grows with the frame.
        max_size: The same for the largest object.
        max_detections: The most objects to report.
        verifier: "none" runs the bank alone; "auto" uses the model's verifier if it has one.
        threads: How many threads share a frame; by default the cores, up to four.
    """

    def __init__(
        self,
        model: PathLike | Model = "hands",
        *,
        threshold: float | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        max_detections: int = 100,
        verifier: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.model = model = model if isinstance(model, Model) else Model.load(model)
        self.threads = min(cores(), MOST_THREADS) if threads is None else int(threads)
        offered = ["auto", "none", *([model.verifier.name] if model.verifier else [])]
        if verifier not in offered:
            raise LivedetError(f"this model's verifiers are {', '.join(offered)}, not {verifier!r}")
        self._verifier: Verifier = BankAlone(model.bank)
        self.calibration = model.bank_calibration
        if model.verifier and verifier != "none":
            self._verifier = model.verifier.start(model.bank, self.threads)
            self.calibration = model.verifier_calibration
        self.gate = WIDE if isinstance(self._verifier, Cascade) else VOTING
        self.threshold = self.calibration.threshold if threshold is None else float(threshold)
        self.min_size = min_size
        self.max_size = max_size
        self.max_detections = int(max_detections)
        self._check_settings()
        self._scanner = Scanner(model.bank, self.threads)
        self._names = (
            tuple(model.modes.pose_names.tolist()),
            tuple(sorted(set(model.modes.label.tolist()))),
        )

    def _check_settings(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise LivedetError(f"threshold must be from 0 to 1, not {self.threshold}")
        for name, size in (("min_size", self.min_size), ("max_size", self.max_size)):
            if size is not None and not SMALLEST_PIXELS <= size < math.inf:
                raise LivedetError(f"{name} must be at least {SMALLEST_PIXELS} pixels, not {size}")
        if self.min_size and self.max_size and self.min_size > self.max_size:
            raise LivedetError(f"min_size, {self.min_size}, is above max_size, {self.max_size}")
        if min(self.max_detections, self.threads) < 1:
            raise LivedetError("max_detections and threads must be at least 1")

    def __call__(self, frame: Frame) -> Detections:
        """`frame` is uint8 BGR, BGRA or grey."""
        pyramid, patches = self.prepare(frame)
        seen = self.search(
            pyramid, patches, NO_BOXES, self.calibration.margin(self.threshold), self.gate
        )
        mode = seen.merits.argmax(1)
        untracked = np.full(len(seen.boxes), -1)
        return self.describe(seen.boxes, seen.margin, mode, seen.masks, untracked, pyramid)

    def prepare(self, frame: Frame) -> tuple[Pyramid, Patches]:
        """A frame's pyramid, and the patches of a full scan."""
        frame = check_frame(frame)
        window = self.model.bank.window
        height, width = frame.shape[:2]
        if min(height, width) < MIN_SIDE:
            blank = build_pyramid(np.zeros((MIN_SIDE, MIN_SIDE, 1), np.uint8))
            return blank._replace(width=width, height=height), NOWHERE
        smallest, largest = self.model.sizes.within(width, height, self.min_size, self.max_size)
        pyramid = build_pyramid(frame, smallest / (window.span * CELL), self.threads)
        return pyramid, cover_frame(window, width, height, smallest, largest)

    def search(
        self, pyramid: Pyramid, patches: Patches, expected: Boxes, floor: float, gate: Gate
    ) -> Observations:
        """The objects in some patches, or at `expected` boxes, whose margin reaches `floor`."""
        verdict = self._verify(pyramid, patches, expected, floor, gate)
        boxes = clipped(verdict.boxes, pyramid.width, pyramid.height)
        wanted = (verdict.margin >= floor) & (extents(boxes).min(1) >= 1)
        if self.min_size or self.max_size:  # a verifier can move a box far from its window's size
            size = sizes(verdict.boxes)
            wanted &= (size >= (self.min_size or 0)) & (size <= (self.max_size or math.inf))
        kept = wanted.nonzero()[0][: self.max_detections]
        merits = self._scanner.margins(pyramid, verdict.boxes[kept])
        verdict = verdict._replace(boxes=boxes).take(kept)
        if verdict.preference is not None:
            merits = merits + verdict.preference
        masks = refine_masks(pyramid, verdict, self.model.modes.masks[merits.argmax(1)])
        return Observations(verdict.boxes, verdict.margin, merits, masks)

    def _verify(
        self, pyramid: Pyramid, patches: Patches, expected: Boxes, floor: float, gate: Gate
    ) -> Verified:
        """Scan and verify, and again with more effort for as long as that turns up a crowd."""
        effort = effort_for(patches)
        sure = self.calibration.margin(self.calibration.threshold)
        crowding = 1.0
        while True:
            candidates = self._scanner.scan(pyramid, patches, gate.widened(crowding))
            windows = int(effort * crowding)
            verdict = self._verifier.verify(pyramid, candidates, expected, windows, floor)
            needed = self._crowding(int((verdict.margin >= sure).sum()), effort)
            if needed <= crowding:
                return verdict
            crowding = max(needed, 2 * crowding)

    def _crowding(self, objects: int, effort: int) -> float:
        """How many times the usual effort it takes to leave room beyond so many objects."""
        windows = min(objects, self.max_detections) * self._verifier.windows_an_object
        return max(windows / max(effort, FRAME_EFFORT), 1)

    def describe(
        self, boxes: Boxes, margin: Any, mode: Any, masks: Any, ids: Any, pyramid: Pyramid
    ) -> Detections:
        """Give each object its score, and its mode's label and pose."""
        modes = self.model.modes
        size = (pyramid.width, pyramid.height)
        return Detections(
            boxes,
            self.calibration.score(margin),
            mode,
            modes.label[mode],
            modes.pose[mode],
            ids,
            masks.reshape(-1, SIDE, SIDE),
            *self._names,
            size,
        )
