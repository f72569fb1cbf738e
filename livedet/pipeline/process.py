"""One source from end to end: track, export, show, draw and encode."""

import contextlib
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from livedet.detection.detector import Detector
from livedet.errors import LivedetError
from livedet.io.video.source import Shot, Source
from livedet.io.video.window import Window
from livedet.pipeline.drafts import Drafts, safeguarded
from livedet.pipeline.finding import USUAL, Method, find
from livedet.pipeline.outputs import OpenOutputs, Outputs
from livedet.pipeline.overlap import prefetch
from livedet.pipeline.viewer import Viewer


@dataclass
class Outcome:
    frames: int = 0
    detections: int = 0
    whole: bool = False  # it was not stopped early
    files: list[Path] = field(default_factory=list)  # as they are now named
    losses: list[str] = field(default_factory=list)


def process(
    source: Source,
    detector: Detector,
    outputs: Outputs,
    window: Window | None = None,
    *,
    method: Method = USUAL,
    advance: Callable[[Shot], object] = lambda _: None,
) -> Outcome:
    """Run to the source's end, or until its `stop` is set, and then close it.

    `advance` hears of each shot that is done.
    """
    with source, Drafts(outputs.files) as drafts:
        outcome = write_drafts(
            source, detector, outputs, drafts, window=window, method=method, advance=advance
        )
        if outcome.whole:
            drafts.publish()
        elif not outcome.frames:
            drafts.discard()
    outcome.files = drafts.paths
    return outcome


def write_drafts(
    source: Source,
    detector: Detector,
    outputs: Outputs,
    drafts: Drafts,
    *,
    window: Window | None = None,
    method: Method = USUAL,
    advance: Callable[[Shot], object] = lambda _: None,
) -> Outcome:
    """As `process`, but the source stays open, and the files keep their partial names."""
    outcome = Outcome(losses=source.losses)
    viewer = window and Viewer(window, detector, source, hold=source.still)
    with contextlib.ExitStack() as stack:
        opened = stack.enter_context(OpenOutputs(outputs, drafts, source))
        if not source.repeatable:
            stack.enter_context(safeguarded(drafts.paths))
        if source.live:
            shots = iter(source)  # it has a thread of its own, and a queue would add latency
        else:
            shots = stack.enter_context(prefetch(source, release=source.stop.set))
        first = next(shots, None)
        if first is None:
            if source.stop.is_set():
                return outcome
            raise LivedetError(f"{source.name} gave no frame")
        pose_names = tuple(detector.model.modes.pose_names.tolist())
        opened.open(first, pose_names, tuple(region.name for region in method.regions))
        drafts.keep = not source.repeatable
        began = time.monotonic()
        for shot, found in find(itertools.chain([first], shots), source, detector, method):
            try:
                opened.export(shot, found)
                if viewer and not viewer.show(shot, found, began):
                    source.stop.set()
            finally:
                opened.annotate(shot, found)
            outcome.frames += 1
            outcome.detections += len(found)
            advance(shot)
            if source.stop.is_set():
                break
            began = time.monotonic()
        # Being stopped is the normal end of a live source, and of a picture in a window.
        outcome.whole = source.live or source.still or not source.stop.is_set()
    return outcome
