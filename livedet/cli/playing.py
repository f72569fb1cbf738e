"""Running one source in a terminal: progress, signals and the last word."""

import copy
import importlib
import time

import numpy as np
from tqdm import tqdm

from livedet.cli.common import DAMAGED, DONE, FAILED, catching_signals, say
from livedet.detection.detector import Detector
from livedet.drawing.annotate import draw
from livedet.errors import LivedetError
from livedet.io.video.source import Source
from livedet.io.video.window import Window
from livedet.pipeline.outputs import Outputs
from livedet.pipeline.process import process
from livedet.tracking.tracker import Tracker


def warm_up(detector: Detector) -> None:
    """Load the kernels, and the tracker's solver, so that a camera drops no frames for them."""
    importlib.import_module("scipy.optimize")
    frame = np.zeros((64, 64, 3), np.uint8)
    anything = copy.copy(detector)
    anything.threshold = 0
    anything.min_size = None
    anything.max_size = None
    tracker = Tracker(anything)
    for _ in range(2):
        draw(frame, tracker(frame))


def play(source: Source, detector: Detector, outputs: Outputs, window: Window | None = None) -> int:
    """Returns the exit status."""
    total = source.duration and round(source.duration * source.rate)
    began = time.monotonic()
    with (
        tqdm(total=total, unit=" frames", leave=False, disable=None) as bar,
        catching_signals(source.stop.set) as caught,
    ):
        try:
            outcome = process(source, detector, outputs, window, lambda _: bar.update())
        except LivedetError as error:
            if isinstance(error.__cause__, BrokenPipeError) and not outputs.files:
                return FAILED  # as other programs end under `| head`: without a word
            raise
    rate = outcome.frames / (time.monotonic() - began)
    summary = f"{outcome.frames} frames at {rate:.0f} a second, {outcome.detections} detections"
    summary += f", {source.dropped} frames dropped" * source.live
    if not outcome.whole:
        summary = f"stopped early, after {summary}"
    say(summary + f"; wrote {', '.join(map(str, outcome.files))}" * bool(outcome.files))
    if outcome.losses:
        say(f"{source.name} is damaged: {'; '.join(outcome.losses)}; what could be read is kept")
    if caught and not outcome.whole:
        return 128 + caught[0]
    return DAMAGED if outcome.losses else DONE
