"""Results as files: the built-in formats, and those that other packages register.

A file's ending chooses its exporter. There are two ways to add one:

- Built in: subclass `_TextExporter`, write each frame's text to `self.file` in `add`, and list the
  class in `BUILT_IN` under its ending. It is handed a sink, so it can also write to a pipe, and a
  recording that is cut short ends with a whole frame.
- Registered: write a class that fits `Exporter`, and name it under its ending in a package's entry
  points, in the group `livedet.exporters`. It is handed a path, and the `--set` options that its
  constructor names. `plugins/crops.py` is a short example, and `docs/plugins.md` has the steps.
"""

import inspect
import io
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Protocol

from livedet.arrays import Floats
from livedet.boxes import Boxes
from livedet.detection.detections import Detection, Detections
from livedet.errors import LivedetError
from livedet.io.sinks import Sink
from livedet.io.tables import TableWriter
from livedet.io.video.source import Shot

ENTRY_POINT_GROUP = "livedet.exporters"


@dataclass(frozen=True)
class Footage:
    """What an exporter is told before the first frame."""

    path: Path | None  # the video, if it is a file
    rate: float  # frames a second
    mirrored: bool  # the user says that it is a mirror image
    pose_names: tuple[str, ...]
    lead: float = 0.0  # seconds that a player plays before the first frame, if the sound is earlier
    regions: tuple[str, ...] = ()  # the names of the parts that are searched, if not the whole


class Exporter(Protocol):
    """Made by `factory(path, footage, **options)`. It must have written `path` once closed."""

    def write(self, shot: Shot, found: Detections) -> None: ...

    def close(self) -> None: ...


Factory = Callable[..., Exporter]


def _rounded(values: Floats, digits: int = 1) -> list[Any]:
    return values.astype(float).round(digits).tolist()


def _region_of(one: Detection) -> dict[str, str]:
    return {"region": one.region} if one.region else {}


class _TextExporter:
    """Subclasses write to `file`, which is passed on a whole frame at a time."""

    takes_sink = True  # in place of a path

    def __init__(self, sink: Sink, footage: Footage) -> None:
        self._sink = sink
        self.file = io.StringIO(newline="")
        self.begin(footage)

    def begin(self, footage: Footage) -> None:
        pass

    def add(self, shot: Shot, found: Detections) -> None:
        raise NotImplementedError

    def end(self) -> None:
        pass

    def write(self, shot: Shot, found: Detections) -> None:
        self.add(shot, found)
        self._pass_on()
        self._sink.flush()

    def close(self) -> None:
        self.end()
        self._pass_on()
        self._sink.close()

    def _pass_on(self) -> None:
        self._sink.write(self.file.getvalue().encode(errors="backslashreplace"))
        self.file.seek(0)
        self.file.truncate()


class JsonLines(_TextExporter):
    def add(self, shot: Shot, found: Detections) -> None:
        detections = [
            {
                "box": _rounded(one.xyxy),
                "score": round(one.score, 4),
                "mode": one.mode,
                "label": one.label,
                "track": one.track_id,
                "pose": dict(zip(found.pose_names, _rounded(one.pose, 3), strict=True)),
                "outline": _rounded(outline),
                "keypoints": _rounded(one.keypoints),
            }
            | _region_of(one)
            for one, outline in zip(found, found.outlines(), strict=True)
        ]
        line = {"frame": shot.number, "time": round(shot.time, 6), "detections": detections}
        self.file.write(json.dumps(line) + "\n")


class Csv(_TextExporter):
    def begin(self, footage: Footage) -> None:
        header = ["frame", "time", "track", "x0", "y0", "x1", "y1", "score", "mode", "label"]
        region = ["region"] if footage.regions else []
        self._table = TableWriter(self.file, [*header, *footage.pose_names, *region])

    def add(self, shot: Shot, found: Detections) -> None:
        for one in found:
            when = [shot.number, round(shot.time, 6)]
            where = [one.track_id, *_rounded(one.xyxy)]
            what = [round(one.score, 4), one.mode, one.label, *_rounded(one.pose, 3)]
            self._table.write([*when, *where, *what, *_region_of(one).values()])


def _xywh(box: Boxes) -> list[float]:
    return [*_rounded(box[:2]), *_rounded(box[2:] - box[:2])]


class CocoResults(_TextExporter):
    def begin(self, footage: Footage) -> None:
        self._separator = "\n"
        self.file.write("[")

    def add(self, shot: Shot, found: Detections) -> None:
        for one, outline in zip(found, found.outlines(), strict=True):
            result = {
                "image_id": shot.number,
                "category_id": 1,
                "bbox": _xywh(one.xyxy),
                "score": round(one.score, 4),
                "track_id": one.track_id,
                "label": one.label,
            } | _region_of(one)
            if len(outline) >= 3:
                result["segmentation"] = [_rounded(outline.ravel())]
            if len(one.keypoints):
                result["keypoints"] = [n for x, y, _ in _rounded(one.keypoints) for n in (x, y, 1)]
            self.file.write(self._separator + json.dumps(result))
            self._separator = ",\n"

    def end(self) -> None:
        self.file.write("\n]\n")


class MotText(_TextExporter):
    """MOTChallenge counts frames and pixels from 1."""

    def add(self, shot: Shot, found: Detections) -> None:
        for one in found:
            box = _xywh(one.xyxy + 1)
            world_position = [-1, -1, -1]  # unknown
            row = [shot.number + 1, one.track_id, *box, round(one.score, 4), *world_position]
            self.file.write(",".join(map(str, row)) + "\n")


BUILT_IN: dict[str, Factory] = {
    "jsonl": JsonLines,
    "csv": Csv,
    "json": CocoResults,
    "txt": MotText,
}


def find_exporter(name: str) -> Factory:
    """The factory for the longest ending of a file's name that is a format."""
    registered = entry_points(group=ENTRY_POINT_GROUP)
    endings = sorted({*BUILT_IN, *registered.names}, key=lambda ending: (-len(ending), ending))
    for ending in endings:
        if f".{name}".lower().endswith(f".{ending}"):
            return BUILT_IN[ending] if ending in BUILT_IN else registered[ending].load()
    raise LivedetError(f"cannot export {name}: the formats are {', '.join(sorted(endings))}")


def takes_sink(factory: Factory) -> bool:
    """Whether a factory declares that its first argument is a sink, not a path."""
    return getattr(factory, "takes_sink", False)


def options_for(factory: Factory, options: Mapping[str, str]) -> dict[str, str]:
    """Those of the user's options that a factory names as keywords."""
    taken = list(inspect.signature(factory).parameters)[2:]  # after the path and the footage
    return {name: value for name, value in options.items() if name in taken}
