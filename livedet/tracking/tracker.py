"""Detecting in video: search only where it can pay, and carry objects from frame to frame."""

import math
from typing import Any

import numpy as np

from livedet.boxes import Boxes, clipped, inside, sizes
from livedet.detection.detections import Detections
from livedet.detection.detector import Detector, Observations
from livedet.detection.patches import Patches, cover_area, cover_objects
from livedet.detection.scanner import NARROW, WIDE
from livedet.features.pyramid import Pyramid
from livedet.io.frames import Frame
from livedet.tracking.association import match, touching
from livedet.tracking.change import changed_area, is_cut, thumbnail
from livedet.tracking.track import PATIENCE, Track

RATE = 30  # frames a second, where the caller gives no times
SEARCH_EVERY = 3  # frames between looks at what has changed
SCAN_EVERY = 30  # and between full scans
LONG_GAP = 2 * RATE  # a full scan follows it; tracks stay, as a file may only have held its picture
PART = 0.55  # of a box
HUNCH = -1.0  # evidence that is worth following for a frame or two
FAINTEST = -3.0  # evidence that can still continue a track
# a track with more evidence and less stir needs no search round it
SETTLED = 1.5
CALM = 0.1


def _worth_following(track: Track) -> bool:
    if track.unseen:
        return track.number >= 0 and track.unseen <= PATIENCE
    return track.shown or track.belief > HUNCH


class Tracker:
    """Call it on each frame of one video, in order. One tracker serves one thread."""

    def __init__(self, detector: Detector | None = None) -> None:
        self.detector = detector or Detector()
        self.reset()

    def reset(self) -> None:
        """Forget everything, as before the first frame."""
        self._tracks: list[Track] = []
        self._numbered = self._frames = 0
        self._time = 0.0
        self._size = (-1, -1)
        self._previous: Any = None
        self._searched: Any = None
        self._lost = False

    def __call__(self, frame: Frame, time: float | None = None) -> Detections:
        """`time` is in seconds; give it where frames are dropped or unevenly spaced."""
        if time is not None and not math.isfinite(time):
            raise ValueError(f"a frame's time must be a number of seconds, not {time}")
        detector = self.detector
        calibration = self.detector.calibration
        pyramid, everywhere = detector.prepare(frame)
        small = thumbnail(pyramid)
        elapsed = self._advance(time)
        size = pyramid.width, pyramid.height
        if size != self._size or elapsed < 0 or is_cut(self._previous, small):
            self._tracks = []
            self._frames = 0
            self._size = size
        elif elapsed > LONG_GAP:
            self._frames = 0
        self._previous = small

        expected = np.array([t.expected(elapsed) for t in self._tracks], np.float32).reshape(-1, 4)
        patches = self._choose_patches(pyramid, everywhere, small, expected)
        level = calibration.margin(detector.threshold)
        floor = level + (FAINTEST if self._tracks else HUNCH) / calibration.slope
        repeated = self._frames and detector.gate is WIDE  # votes must not depend on the frame
        seen = detector.search(
            pyramid, patches, expected, floor, NARROW if repeated else detector.gate
        )
        self._update(seen, level, expected, elapsed)
        self._frames += 1
        return self._report(pyramid)

    def _advance(self, time: float | None) -> float:
        before = self._time
        self._time = self._time + 1 / RATE if time is None else time
        return (self._time - before) * RATE

    def _choose_patches(
        self, pyramid: Pyramid, everywhere: Patches, small: Any, expected: Boxes
    ) -> Patches:
        window = self.detector.model.bank.window
        if self._frames % SCAN_EVERY == 0:
            self._searched = small
            return everywhere
        restless = [t.evidence < SETTLED or t.stir > CALM or t.unseen > 0 for t in self._tracks]
        patches = cover_objects(window, everywhere, expected[restless])
        if self._frames % SEARCH_EVERY == 0 or self._lost:
            changed = changed_area(self._searched, small, pyramid)
            self._searched = small
            patches = np.concatenate([cover_area(window, everywhere, changed), patches])
        return patches

    def _update(self, seen: Observations, level: float, expected: Boxes, elapsed: float) -> None:
        """`level` is the threshold, as a margin."""
        calibration = self.detector.calibration
        evidence = (calibration.slope * (seen.margin - level)).tolist()
        odds = (calibration.slope * seen.margin + calibration.offset).tolist()
        pairs = match(self._tracks, expected, seen, evidence)
        crowded = touching(expected)
        labels = self.detector.model.modes.label
        self._lost = False
        for i, track in enumerate(self._tracks):
            if (j := pairs.get(i)) is not None:
                track.see(
                    seen.boxes[j],
                    evidence[j],
                    odds[j],
                    seen.merits[j],
                    seen.masks[j],
                    elapsed,
                    labels,
                    crowded[i],
                )
            else:
                self._lost |= track.shown and not track.unseen
                track.miss(
                    elapsed, hidden=any(inside(expected[i], seen.boxes[list(pairs.values())]) > 0.3)
                )
        self._tracks = list(filter(_worth_following, self._tracks))
        for j, strength in enumerate(evidence):
            if strength > HUNCH and j not in pairs.values() and not self._covers(seen.boxes[j]):
                mode = int(seen.merits[j].argmax())
                still = np.zeros(4, np.float32)
                looks = seen.merits[j], seen.masks[j], mode
                self._tracks.append(Track(seen.boxes[j], strength, odds[j], *looks, still))

    def _covers(self, box: Boxes) -> bool:
        """Whether a new box lies mostly on a shown object of like size, and so is part of it."""
        alike = (t for t in self._tracks if t.shown and t.size < 2 * sizes(box))
        return any(inside(box, track.box) > PART for track in alike)

    def _report(self, pyramid: Pyramid) -> Detections:
        width, height = self._size
        for track in self._tracks:
            track.decide()
        shown = [
            track
            for track in self._tracks
            if track.shown
            and (not track.unseen or inside(track.box, np.array([0, 0, width, height])) > 0.9)
        ]
        shown = sorted(shown, key=lambda track: -track.odds)[: self.detector.max_detections]
        for track in shown:
            if track.number < 0:
                track.number = self._numbered = self._numbered + 1
        calibration = self.detector.calibration
        odds = np.array([track.odds for track in shown], np.float32)
        return self.detector.describe(
            clipped(
                np.array([track.box for track in shown], np.float32).reshape(-1, 4), width, height
            ),
            (odds - calibration.offset) / calibration.slope,
            np.array([track.mode for track in shown], np.intp),
            np.array([track.mask for track in shown], np.uint8),
            np.array([track.number for track in shown], np.intp),
            pyramid,
        )
