"""Running one source in a terminal: progress, signals and the summary."""

import copy
import importlib
import time

import numpy as np
from tqdm import tqdm

from livedet.cli.messages import DAMAGED, DONE, FAILED, SIGNALLED, say
from livedet.cli.signals import catching_signals
from livedet.detection.detector import Detector
from livedet.drawing.annotate import draw
from livedet.errors import LivedetError
from livedet.io.frames import MIN_SIDE
from livedet.io.video.source import Source
from livedet.io.video.window import Window
from livedet.pipeline.finding import USUAL, Method
from livedet.pipeline.outputs import Outputs
from livedet.pipeline.process import Outcome, process
from livedet.simd.jit import has_compiled
from livedet.tracking.tracker import Tracker

FAINT = 1e-6  # a threshold at which a model of any object finds something


def warm_up(detector: Detector) -> None:
    """Compile or load every kernel, by tracking and drawing rendered hands, or any faint object."""
    from livedet.synthetic.clip import demo_clip

    anything = copy.copy(detector)
    anything.threshold = min(detector.threshold, FAINT)
    anything.min_size = None
    anything.max_size = None
    anything.max_detections = 2
    tracker = Tracker(anything)
    (still,) = demo_clip(1, (128, 96))
    for shift in (0, 0, 1, 8, 8, 8, 8, 8):  # found, carried along, and sought where it changed
        frame = np.roll(still, shift, 1)
        draw(frame, tracker(frame))


def warm_up_if_first(detector: Detector) -> None:
    """The first start compiles for every later command too, so that there is only one wait."""
    detector(np.zeros((MIN_SIDE, MIN_SIDE), np.uint8))
    if has_compiled():
        warm_up(detector)


def warm_up_for_live(detector: Detector) -> None:
    """Load the tracker's solver as well as the kernels, so that a camera drops no frames for it."""
    importlib.import_module("scipy.optimize")
    warm_up(detector)


def play(
    source: Source,
    detector: Detector,
    outputs: Outputs,
    window: Window | None = None,
    method: Method = USUAL,
) -> int:
    """Process a source under a progress bar, sum it up, and return the exit status."""
    total = source.duration and round(source.duration * source.rate)
    began = time.monotonic()
    with (
        tqdm(total=total, unit=" frames", leave=False, disable=None) as bar,
        catching_signals(source.stop.set) as caught,
    ):
        try:
            outcome = process(
                source, detector, outputs, window, method=method, advance=lambda _: bar.update()
            )
        except LivedetError as error:
            if isinstance(error.__cause__, BrokenPipeError) and not outputs.files:
                return FAILED  # as other programs end under `| head`: without a word
            raise
    say(_summary(source, outcome, seconds=time.monotonic() - began))
    if outcome.losses:
        say(f"{source.name} is damaged: {'; '.join(outcome.losses)}; what could be read is kept")
    if caught and not outcome.whole:
        return SIGNALLED + caught[0]
    return DAMAGED if outcome.losses else DONE


def _summary(source: Source, outcome: Outcome, seconds: float) -> str:
    rate = outcome.frames / seconds
    summary = f"{outcome.frames} frames at {rate:.0f} a second, {outcome.detections} detections"
    if source.live:
        summary += f", {source.dropped} frames dropped"
    if not outcome.whole:
        summary = f"stopped early, after {summary}"
    if outcome.files:
        summary += f"; wrote {', '.join(map(str, outcome.files))}"
    return summary
