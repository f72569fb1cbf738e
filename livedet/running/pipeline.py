"""One source from end to end: track, export, show, draw and encode."""

import contextlib
import itertools
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from livedet.detections import Detections
from livedet.detector import Detector
from livedet.drawing import draw
from livedet.errors import LivedetError
from livedet.files import atomic, check_writable
from livedet.pictures import is_picture, write_picture
from livedet.running.exports import Exporter, Footage, JsonLines, find_exporter, options_for
from livedet.running.overlap import ahead, behind
from livedet.running.viewer import Viewer
from livedet.tracking.tracker import Tracker
from livedet.video.source import Shot, Source
from livedet.video.window import Window
from livedet.video.writer import Writer, container_for

STANDARD = Path("-")  # standard output


@dataclass(frozen=True)
class Outputs:
    video: Path | None = None
    exports: Sequence[Path] = ()
    options: Mapping[str, str] = field(default_factory=dict)  # for the exporters
    mirrored: bool = False

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.video, *self.exports) if path and path != STANDARD]

    def check_formats(self) -> None:
        if self.video and self.video != STANDARD and not is_picture(self.video):
            container_for(self.video)
        factories = [find_exporter(path.name) for path in self.exports if path != STANDARD]
        known = {name for factory in factories for name in options_for(factory, self.options)}
        if unknown := self.options.keys() - known:
            raise LivedetError(f"none of these exports has the option {min(unknown)}")

    def check(self, overwrite: bool, *inputs: Path) -> None:
        """Refuse what could not be written, before any work is spent."""
        self.check_formats()
        named = [path.resolve() for path in (self.video, *self.exports) if path]
        if len(set(named)) < len(named):
            raise LivedetError("two outputs have the same name")
        for path in self.files:
            check_writable(path, overwrite, *inputs)


@dataclass
class Outcome:
    frames: int = 0
    detections: int = 0
    whole: bool = True  # False if it was stopped early
    files: list[Path] = field(default_factory=list)  # as they are now named
    losses: list[str] = field(default_factory=list)


class _Run:
    def __init__(self, source: Source, outputs: Outputs, stack: contextlib.ExitStack) -> None:
        self.source, self.outputs, self.stack = source, outputs, stack
        self.outcome, self._partial = Outcome(), dict[Path, Path]()
        for path in outputs.files:  # entered first, so that no file is renamed until all are closed
            self._partial[path] = stack.enter_context(atomic(path, lambda: self.outcome.whole))

    def open_exporters(self, detector: Detector) -> list[Exporter]:
        names, outputs = tuple(detector.model.modes.pose_names.tolist()), self.outputs
        footage = Footage(self.source.path, float(self.source.rate), outputs.mirrored, names)
        exporters = []
        for path in outputs.exports:
            factory = JsonLines if path == STANDARD else find_exporter(path.name)
            exporter = factory(
                self._partial.get(path), footage, **options_for(factory, outputs.options)
            )
            exporters.append(self.stack.enter_context(contextlib.closing(exporter)))
        return exporters

    @contextlib.contextmanager
    def recorder(self, path: Path, first: Shot) -> Iterator[Callable[[Shot], None]]:
        if is_picture(path):
            if not (self.source.path and is_picture(self.source.path)):
                raise LivedetError(f"cannot write a video as the picture {path}; name it .mp4")
            yield lambda shot: write_picture(shot.picture, self._partial[path])
            return
        writer = Writer(self._partial.get(path), self.source, first)
        try:
            with behind(writer.write) as write:
                yield write
            writer.finish(self.outcome.whole)
        finally:
            writer.abandon()

    def written(self) -> list[Path]:
        return [path if self.outcome.whole else self._partial[path] for path in self.outputs.files]


def process(
    source: Source,
    detector: Detector,
    outputs: Outputs,
    window: Window | None = None,
    advance: Callable[[Shot], object] = lambda _: None,
    until: float = math.inf,
) -> Outcome:
    """Run to the source's end, or until its `stop` is set, and then close it.

    A live source ends after `until` seconds. `advance` hears of each shot that is done.
    """
    still = bool(source.path and is_picture(source.path))
    tracker = Tracker(detector)
    with source, contextlib.ExitStack() as stack:
        run = _Run(source, outputs, stack)
        outcome, exporters = run.outcome, run.open_exporters(detector)
        shots = iter(source) if source.live else stack.enter_context(ahead(source, source.stop.set))
        if (first := next(shots, None)) is None:
            raise LivedetError(f"{source.name} gave no frame")
        record = outputs.video and stack.enter_context(run.recorder(outputs.video, first))
        viewer = window and Viewer(window, detector, source, hold=still)
        for shot in itertools.takewhile(
            lambda shot: shot.time < until, itertools.chain([first], shots)
        ):
            began = time.monotonic()
            found: Detections = (
                detector(shot.picture) if still else tracker(shot.picture, shot.time)
            )
            for exporter in exporters:
                exporter.write(shot, found)
            if viewer and not viewer.show(shot, found, began):
                source.stop.set()
            if record:
                record(shot._replace(picture=draw(shot.picture, found)))
            outcome.frames, outcome.detections = outcome.frames + 1, outcome.detections + len(found)
            advance(shot)
            if source.stop.is_set():
                break
        outcome.whole = source.live or still or not source.stop.is_set()
    outcome.files, outcome.losses = run.written(), source.losses
    return outcome
