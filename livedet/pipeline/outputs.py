"""What a run is to write, and writing it so that one failing output does not harm the others."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import av

from livedet.detection.detections import Detections
from livedet.drawing.annotate import draw
from livedet.errors import LivedetError
from livedet.io.files import check_writable
from livedet.io.pictures import check_picture_name, encode_picture, is_picture
from livedet.io.sinks import open_sink
from livedet.io.video.source import Shot, Source
from livedet.io.video.writer import Writer, container_for
from livedet.pipeline.drafts import Drafts
from livedet.pipeline.exporters import Exporter, Footage, find_exporter, options_for, takes_sink
from livedet.pipeline.overlap import BackgroundWriter

STDOUT = Path("-")


@dataclass(frozen=True)
class Outputs:
    video: Path | None = None  # the annotated copy; of a picture, it may be a picture
    exports: Sequence[Path] = ()
    options: Mapping[str, str] = field(default_factory=dict)  # for the exporters
    mirrored: bool = False

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.video, *self.exports) if path and path != STDOUT]

    def check_formats(self) -> None:
        if self.video and self.video != STDOUT:
            if is_picture(self.video):
                check_picture_name(self.video)
            else:
                container_for(self.video)
        factories = [find_exporter(path.name) for path in self.exports if path != STDOUT]
        known = {name for factory in factories for name in options_for(factory, self.options)}
        unknown = self.options.keys() - known
        if unknown:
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
class _AnnotatedPicture:
    path: Path
    suffix: str

    def write(self, shot: Shot, found: Detections) -> None:
        self.path.write_bytes(encode_picture(draw(shot.picture, found), self.suffix))

    def close(self) -> None:
        pass


class _AnnotatedVideo:
    """Encodes on another thread. An error there stops the source at once."""

    def __init__(self, writer: Writer, source: Source) -> None:
        self._writer = writer
        self._background = BackgroundWriter(writer.write, on_error=source.stop.set)

    def write(self, shot: Shot, found: Detections) -> None:
        annotated = draw(shot.picture, found)
        self._background.write(shot._replace(picture=annotated))

    def close(self) -> None:
        with contextlib.closing(self._writer):
            self._background.close()


@contextlib.contextmanager
def _blaming(path: Path, draft: Path | None) -> Iterator[None]:
    """Put an output's own name to the errors of writing it."""
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        named = None if isinstance(error, av.FFmpegError) else error.filename
        if named and str(named) != str(draft):
            raise  # a file that an exporter reads
        name = "standard output" if path == STDOUT else path
        raise LivedetError(f"cannot write {name}: {error.strerror or error}") from error


class OpenOutputs:
    """Each gets its frame, and is closed, though another fails. The first error is raised."""

    def __init__(self, outputs: Outputs, drafts: Drafts, source: Source) -> None:
        self._outputs = outputs
        self._drafts = drafts
        self._source = source
        self._exporters: dict[Path, Exporter] = {}
        self._annotated: dict[Path, Exporter] = {}  # at most one

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, failure: BaseException | None, __: object) -> None:
        try:
            self._for_each(self._annotated | self._exporters, lambda output: output.close())
        except Exception:
            if not failure:
                raise

    def open(self, first: Shot, pose_names: tuple[str, ...], regions: tuple[str, ...]) -> None:
        footage = Footage(
            path=self._source.path,
            rate=float(self._source.rate),
            mirrored=self._outputs.mirrored,
            pose_names=pose_names,
            lead=self._source.lead,
            regions=regions,
        )
        for path in self._outputs.exports:
            with _blaming(path, self._draft(path)):
                self._exporters[path] = self._open_exporter(path, footage)
        if video := self._outputs.video:
            with _blaming(video, self._draft(video)):
                self._annotated[video] = self._open_annotated(video, first)

    def export(self, shot: Shot, found: Detections) -> None:
        self._for_each(self._exporters, lambda output: output.write(shot, found))

    def annotate(self, shot: Shot, found: Detections) -> None:
        """It draws on the shot's picture, so call it last."""
        self._for_each(self._annotated, lambda output: output.write(shot, found))

    def _for_each(self, outputs: Mapping[Path, Exporter], step: Callable[[Exporter], None]) -> None:
        errors = []
        for path, output in outputs.items():
            try:
                with _blaming(path, self._draft(path)):
                    step(output)
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def _draft(self, path: Path) -> Path | None:
        return None if path == STDOUT else self._drafts[path]

    def _open_exporter(self, path: Path, footage: Footage) -> Exporter:
        factory = find_exporter("jsonl" if path == STDOUT else path.name)
        options = options_for(factory, self._outputs.options)
        if takes_sink(factory):
            return factory(open_sink(self._draft(path), self._source.stop), footage, **options)
        return factory(self._drafts[path], footage, **options)

    def _open_annotated(self, path: Path, first: Shot) -> Exporter:
        if is_picture(path):
            if not self._source.still:
                raise LivedetError(f"cannot write a video as the picture {path}; name it .mp4")
            return _AnnotatedPicture(self._drafts[path], path.suffix)
        kind = "matroska" if path == STDOUT else container_for(path)
        writer = Writer(self._draft(path), kind, self._source, first)
        return _AnnotatedVideo(writer, self._source)
