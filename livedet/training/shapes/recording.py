"""Collecting samples of each label in turn, from a camera with prompts, or from a clip."""

import math
from collections.abc import Callable, Iterator, Sequence

import cv2

from livedet.detection.detections import Detections
from livedet.drawing.annotate import caption, draw
from livedet.errors import LivedetError
from livedet.io.video.source import Shot, Source
from livedet.io.video.window import CLOSED, Window
from livedet.training.shapes.examples import MOST_OBJECTS, Describer, Sample

GET_READY = 3.0  # seconds before each label, on a camera
CAMERA_SECONDS = 4.0  # for which each is then seen
PATIENCE = 60.0  # seconds for which it may not be seen
STEP = 0.08  # seconds between samples,
MOST_SAMPLES = 150  # or more, so that a label has no more than these
SETTLING = 0.1  # the share at each end of a label's part of a clip, where the shape may be changing


class Recorder:
    """Without a window, prompts go to `say`."""

    def __init__(
        self,
        source: Source,
        describer: Describer,
        window: Window | None,
        say: Callable[[str], None],
    ) -> None:
        self._source = source
        self._shots = iter(source)
        self._describer = describer
        self._window = window
        self._say = say

    def record(self, labels: Sequence[str], seconds: float | None) -> Iterator[Sample]:
        """Each label gets `seconds`; by default, an equal part of a clip."""
        if self._source.live:
            for label in labels:
                yield from self._prompted(label, seconds or CAMERA_SECONDS)
            return
        seconds = seconds or (self._source.duration or 0) / len(labels)
        if not seconds:
            raise LivedetError(f"{self._source.name} has no known length; give --seconds")
        yield from self._in_parts(labels, seconds)

    def _in_parts(self, labels: Sequence[str], seconds: float) -> Iterator[Sample]:
        began = None
        due = 0.0
        reached = set()
        for shot in self._shots:
            began = shot.time if began is None else began
            part, into = divmod((shot.time - began) / seconds, 1)
            if part >= len(labels):
                break
            if SETTLING <= into <= 1 - SETTLING and shot.time >= due:
                due = shot.time + 0.99 * max(seconds / MOST_SAMPLES, STEP)
                reached.add(part)
                yield self._sample(labels[int(part)], shot, self._find(shot))
        if len(reached) < len(labels):
            raise LivedetError(f"{self._source.name} ended before every label was shown")

    def _prompted(self, label: str, seconds: float) -> Iterator[Sample]:
        began = self._next().time
        self._say(f"get ready to show {label}")
        while (left := began + GET_READY - (shot := self._next()).time) > 0:
            self._show(shot, self._find(shot), f"get ready to show {label}: {math.ceil(left)}")
        self._say(f"hold {label}, and move it about a little")
        step = max(seconds / MOST_SAMPLES, STEP)
        wanted = math.ceil(seconds / step)
        count = 0
        last = shot.time
        while count < wanted:
            shot = self._next()
            found = self._find(shot)
            if len(found) and shot.time >= last + step:
                last = shot.time
                count += 1
                yield self._sample(label, shot, found)
            elif shot.time > last + PATIENCE:
                raise LivedetError(f"nothing was shown for {label} in {PATIENCE:.0f} s")
            doing = "move it about a little" if len(found) else "bring it into view"
            self._show(shot, found, f"{label} {count / wanted:.0%}: {doing}")

    def _next(self) -> Shot:
        shot = next(self._shots, None)
        if shot is None:
            raise LivedetError(f"{self._source.name} ended before every label was shown")
        return shot

    def _find(self, shot: Shot) -> Detections:
        return self._describer.detector(shot.picture)[:MOST_OBJECTS]

    def _sample(self, label: str, shot: Shot, found: Detections) -> Sample:
        candidates = self._describer.examples(shot.picture, found.keypoints)
        return Sample(label, f"the frame at {shot.time:.1f} s", "", candidates)

    def _show(self, shot: Shot, found: Detections, prompt: str) -> None:
        if not self._window:
            return
        view = draw(shot.picture.copy(), found, masks=False, labels=False)
        if self._source.selfie:
            view = cv2.flip(view, 1)
        if self._window.show(caption(view, prompt, scale=2)) in ("q", CLOSED):
            raise LivedetError("stopped before every label was shown; nothing was written")
