"""Finding objects in one frame."""

import math
from typing import cast

import numpy as np

from livedet.arrays import Floats, Indices
from livedet.boxes import best_iou, clipped, extents, sizes
from livedet.detection.coverage import Coverage
from livedet.detection.detections import Detections
from livedet.detection.following import nested, separate
from livedet.detection.label_vote import LabelVote
from livedet.detection.labels import classify
from livedet.detection.masks import refine_masks
from livedet.detection.observations import FULL_SEARCH, Observations, Search
from livedet.detection.patches import NOWHERE, Patches, budget_for
from livedet.detection.scanner import Scanner
from livedet.detection.shapes import best_shapes
from livedet.detection.verifiers.interface import FRAME_BUDGET, Follower, Request, Verified
from livedet.detection.verifiers.registry import choose_verifier
from livedet.errors import LivedetError
from livedet.features.pyramid import Pyramid, build_pyramid
from livedet.features.white_balance import white_balanced
from livedet.io.files import PathLike
from livedet.io.frames import MIN_SIDE, Frame, check_frame
from livedet.model.model import Model
from livedet.model.sizes import SMALLEST_PIXELS
from livedet.simd.threadpool import cores

MOST_THREADS = 4  # by default: a frame has too few tasks for more
FIRM = 2.0  # the evidence of a followed object that needs no scan round it
DISTINCT = -1.0  # and of two that may overlap
TINY = 0.8  # of the fewest pixels that a model scans for: a followed object has shrunk to nothing
GONE = -20.0  # its margin then
KNOWN_WINDOW = 0.4  # a window with this IoU with a followed object is not verified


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
        self.model = model if isinstance(model, Model) else Model.load(model)
        self.threads = min(cores(), MOST_THREADS) if threads is None else int(threads)
        self._scanner = Scanner(self.model.bank, self.threads)
        self._verifier, self.calibration = choose_verifier(self.model, verifier, self.threads)
        trained = self.model.classifier or (
            self.model.verifier and self.model.verifier.scores_modes
        )
        self._vote = None if trained else LabelVote(self.model.modes.label)
        self.skeleton = self._verifier.skeleton
        self.threshold = self.calibration.threshold if threshold is None else float(threshold)
        self.min_size = min_size
        self.max_size = max_size
        self.max_detections = int(max_detections)
        self._check_settings()

    def __call__(self, frame: Frame) -> Detections:
        """`frame` is uint8 BGR, BGRA or grey."""
        pyramid = self.pyramid(frame)
        objects = self.observe(pyramid)
        return Detections.of_modes(
            self.model,
            self.calibration,
            self.skeleton,
            boxes=objects.boxes,
            margin=objects.margin,
            mode=objects.mode_scores.argmax(1),
            shape=best_shapes(objects.shape_scores),
            masks=objects.masks,
            keypoints=objects.keypoints,
            track_id=np.full(len(objects.boxes), -1),
            frame_size=(pyramid.width, pyramid.height),
        )

    def pyramid(self, frame: Frame) -> Pyramid:
        """A frame's octaves, from the finest that this detector needs."""
        frame = check_frame(frame)
        height, width = frame.shape[:2]
        if min(height, width) < MIN_SIDE:
            blank = build_pyramid(np.zeros((MIN_SIDE, MIN_SIDE, 1), np.uint8))
            return blank._replace(width=width, height=height)
        finest = self.coverage((width, height)).finest(FULL_SEARCH)
        pyramid = build_pyramid(frame, finest, self.threads)
        balanced = white_balanced(frame, pyramid) if self.model.white_balance else None
        return pyramid if balanced is None else build_pyramid(balanced, finest, self.threads)

    def coverage(self, frame_size: tuple[int, int]) -> Coverage:
        """The sizes that it looks for in such a frame."""
        measurable = max(frame_size[0], MIN_SIDE), max(frame_size[1], MIN_SIDE)
        return Coverage.of(self.model, measurable, (self.min_size, self.max_size))

    def observe(self, pyramid: Pyramid, search: Search = FULL_SEARCH) -> Observations:
        """Scan, verify, score the modes and draw the masks. This is all that a tracker asks."""
        threshold_margin = self._margin_at(evidence=0)
        floor = self._margin_at(search.least_evidence)
        coverage = self.coverage((pyramid.width, pyramid.height))
        pyramid = self._fine_enough(pyramid, coverage.finest(search))
        if search.keypoints.size:
            verified = self._follow_and_scan(pyramid, search)
        else:
            verified = self._scan_and_verify(pyramid, search)
        if len(search.known):
            verified = verified.take(~nested(verified.boxes, search.known).any(1))
        verified = verified.take(self._reportable(verified, pyramid, floor))

        mode_scores = self._score_modes(pyramid, verified)
        verified = verified._replace(boxes=clipped(verified.boxes, pyramid.width, pyramid.height))
        keypoints = verified.keypoints
        if keypoints is None:
            keypoints = np.zeros((len(mode_scores), 0, 3), np.float32)
        shape_scores = verified.shape_scores
        if shape_scores is None:
            shape_scores = mode_scores[:, :0]
        mode_masks = self.model.modes.masks[mode_scores.argmax(1)]
        return Observations(
            boxes=verified.boxes,
            margin=verified.margin,
            log_odds=self.calibration.log_odds(verified.margin),
            evidence=self.calibration.slope * (verified.margin - threshold_margin),
            mode_scores=mode_scores,
            masks=refine_masks(pyramid, verified, mode_masks, self.skeleton),
            keypoints=keypoints,
            shape_scores=shape_scores,
        )

    def _score_modes(self, pyramid: Pyramid, verified: Verified) -> Floats:
        scores = self._scanner.margins(pyramid, verified.boxes)
        if self._vote:
            scores = self._vote(scores)
        if verified.mode_scores is not None:
            scores = scores + verified.mode_scores
        if self.model.classifier is not None:
            palette = self.model.bank.palette
            scores = scores + classify(self.model.classifier, palette, pyramid, verified.boxes)
        return scores

    def _margin_at(self, evidence: float) -> float:
        return self.calibration.margin(self.threshold) + evidence / self.calibration.slope

    def _follow_and_scan(self, pyramid: Pyramid, search: Search) -> Verified:
        """What is followed firmly needs no scan round it, and no other look."""
        followed = cast(Follower, self._verifier).follow(pyramid, search.keypoints)
        followed.margin[sizes(followed.boxes) < TINY * self.model.sizes.smallest_pixels] = GONE
        firm = followed.margin >= self._margin_at(FIRM)
        lost = search.expected[~firm]
        objects = followed
        if search.scans or len(lost):
            known = np.concatenate([search.known, followed.boxes[firm]])
            rest = search._replace(expected=lost, near=lost, known=known)
            objects = followed.joined(self._scan_and_verify(pyramid, rest))
        if len(objects.boxes) == 1:
            return objects
        return objects.take(separate(objects, len(followed.boxes), self._margin_at(DISTINCT)))

    def _scan_and_verify(self, pyramid: Pyramid, search: Search) -> Verified:
        """Once, and again with a larger budget of windows for as long as that turns up a crowd."""
        needs = self._verifier.needs
        known = search.known
        patches = self._patches(pyramid, search)
        budget = budget_for(patches)
        quota = needs.repeated_quota if search.repeated else needs.quota
        sure = self.calibration.margin(self.calibration.threshold)
        crowding = 1.0  # how many times the usual budget
        while True:
            candidates = self._scanner.scan(pyramid, patches, quota.widened(crowding))
            if len(known):
                candidates = candidates.take(best_iou(candidates.boxes, known) < KNOWN_WINDOW)
            request = Request(
                expected=search.expected,
                budget=int(budget * crowding),
                floor=self._margin_at(search.least_evidence),
                new_floor=self._margin_at(search.least_new_evidence),
                repeated=search.repeated,
                known=known,
                crowding=crowding,
            )
            verified = self._verifier.verify(pyramid, candidates, request)
            objects = min(int((verified.margin >= sure).sum()), self.max_detections)
            needed = objects * needs.windows_an_object / max(budget, FRAME_BUDGET)
            if needed <= crowding:
                return verified
            crowding = max(needed, 2 * crowding)

    def _patches(self, pyramid: Pyramid, search: Search) -> Patches:
        frame_size = pyramid.width, pyramid.height
        if min(frame_size) < MIN_SIDE:
            return NOWHERE
        near = search.near if self._verifier.needs.checks_expected else search.expected
        return self.coverage(frame_size).patches(search, near)

    def _fine_enough(self, pyramid: Pyramid, finest: float) -> Pyramid:
        """Small objects may need a finer first octave."""
        if pyramid.shrink <= max(finest, 1):
            return pyramid
        frame = pyramid.frame.reshape(pyramid.height, pyramid.width, pyramid.channels)
        return build_pyramid(frame, finest, self.threads)

    def _reportable(self, verified: Verified, pyramid: Pyramid, floor: float) -> Indices:
        visible = extents(clipped(verified.boxes, pyramid.width, pyramid.height)).min(1) >= 1
        wanted = visible & (verified.margin >= floor)
        if self.min_size or self.max_size:  # a verifier can move a box far from its window's size
            size = sizes(verified.boxes)
            wanted &= (size >= (self.min_size or 0)) & (size <= (self.max_size or math.inf))
        return wanted.nonzero()[0][: self.max_detections]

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
