"""Tiers for ELAN, as `NAME.eaf`: each hand's presence, its shape, and its holds and movements."""

import itertools
import mimetypes
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import livedet
from livedet.plugins.elan_merge import Existing, number_slots
from livedet.plugins.signing import LEFT, RIGHT, UNSURE, HandPath, Paths

BRIEFEST = 0.1  # seconds; a shorter shape or hold joins its neighbour
ROUNDING = 1e-6  # seconds by which a run of exactly that length can seem shorter
MOVING = 1.0  # hand sizes a second; a slower hand is holding
LINGUISTIC_TYPE = "livedet"
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class _Run(NamedTuple):
    begin: float  # seconds
    end: float
    value: str

    @property
    def is_brief(self) -> bool:
        return self.end - self.begin < BRIEFEST - ROUNDING


class _Annotation(NamedTuple):
    start: int  # milliseconds
    stop: int
    value: str


def _xml_safe(text: str) -> str:
    return _NOT_XML.sub(" ", text)


def _runs(values: list[str], edges: list[float]) -> list[_Run]:
    """Runs of one value. Value i lasts from `edges[i]` to `edges[i + 1]`."""
    runs: list[_Run] = []
    start = 0
    for value, group in itertools.groupby(values):
        stop = start + len(list(group))
        run = _Run(edges[start], edges[stop], value)
        start = stop
        if runs and (runs[-1].value == value or run.is_brief):
            runs[-1] = runs[-1]._replace(end=run.end)
        elif runs and runs[-1].is_brief:
            runs[-1] = run._replace(begin=runs[-1].begin)
        else:
            runs.append(run)
    return runs


def _unbroken(path: HandPath, rows: list[int]) -> list[list[int]]:
    """Some of a path's rows, split wherever they skip a frame."""
    stretches: list[list[int]] = []
    for row in rows:
        if stretches and path.frames[row] == path.frames[stretches[-1][-1]] + 1:
            stretches[-1].append(row)
        else:
            stretches.append([row])
    return stretches


def _movement(path: HandPath, row: int) -> str:
    return "movement" if path.speeds[row] > MOVING * path.sizes[row] else "hold"


class Elan(Paths):
    """In a tier's name, `{side}` stands for Right, Left or Unsure, or for the words in `sides`."""

    def __init__(
        self,
        path: Path,
        footage: livedet.Footage,
        *,
        presence_tier: str = "{side} hand",
        shape_tier: str = "{side} hand shape",
        movement_tier: str = "{side} hand movement",
        sides: str = "Right,Left,Unsure",
        add_to: str = "",
    ) -> None:
        super().__init__(footage)
        self._pympi = livedet.import_extra("pympi", "elan")
        self._path = path
        self._patterns = (presence_tier, shape_tier, movement_tier)
        words = [word.strip() for word in sides.split(",")]
        names = {name for word in words for name in self._names(word)}
        if len(words) != 3 or len(names) != 3 * len(self._patterns):
            raise livedet.LivedetError(
                "the tiers' names must differ: each needs {side}, and sides needs three words"
            )
        self._words = dict(zip((RIGHT, LEFT, UNSURE), words, strict=True))
        self._existing = Existing(Path(add_to), footage.path) if add_to else None
        if self._existing:
            self._existing.check_free(names)

    def _names(self, word: str) -> list[str]:
        """Those of a side's presence, shape and movement tiers."""
        return [_xml_safe(pattern.replace("{side}", word)) for pattern in self._patterns]

    def _words_to_try(self, side: str) -> Iterator[str]:
        """The side's own word, and then Unsure, Unsure 2 and so on."""
        unsure = self._words[UNSURE]
        yield self._words[side]
        yield unsure
        for number in itertools.count(2):
            yield f"{unsure} {number}"

    def _annotations(self, values: list[str], edges: list[float]) -> Iterator[_Annotation]:
        offset = self._existing.offset if self._existing else 0
        for run in _runs(values, edges):
            start = max(round(1000 * run.begin) - offset, 0)
            stop = max(round(1000 * run.end) - offset, 0)
            if stop > start:
                yield _Annotation(start, stop, _xml_safe(run.value))

    def _describe(
        self, path: HandPath, rows: list[int], frame_edges: list[float]
    ) -> list[list[_Annotation]]:
        """A track's presence, shape and movement, over some of its rows."""
        presence: list[_Annotation] = []
        shape: list[_Annotation] = []
        movement: list[_Annotation] = []
        for stretch in _unbroken(path, rows):
            first = path.frames[stretch[0]]
            edges = frame_edges[first : first + len(stretch) + 1]
            presence += self._annotations([f"track {path.track}"] * len(stretch), edges)
            shape += self._annotations([path.labels[row] for row in stretch], edges)
            movement += self._annotations([_movement(path, row) for row in stretch], edges)
        return [presence, shape, movement]

    def _tiers(self) -> dict[str, list[_Annotation]]:
        """Where a side's tier is taken, a track goes to the first unsure one that is free."""
        always = self._names(self._words[RIGHT]) + self._names(self._words[LEFT])
        tiers: dict[str, list[_Annotation]] = {name: [] for name in always}
        taken: dict[str, set[int]] = {}  # frames, by a side's word
        frame_edges = [self.footage.lead + time for time in (*self.times, self.end)]
        for path in sorted(self.paths(), key=lambda path: -len(path.frames)):
            rows = list(range(len(path.frames)))
            words = self._words_to_try(path.side)
            while rows:
                word = next(words)
                busy = taken.setdefault(word, set())
                free = [row for row in rows if path.frames[row] not in busy]
                rows = [row for row in rows if path.frames[row] in busy]
                busy.update(path.frames[free].tolist())
                described = self._describe(path, free, frame_edges)
                for name, annotations in zip(self._names(word), described, strict=True):
                    if annotations:
                        tiers.setdefault(name, []).extend(annotations)
        return tiers

    def _link_video(self, document: Any, video: Path) -> None:
        """ELAN takes the text after `file://` as a path, so nothing in it is percent-encoded."""
        try:
            route = Path(os.path.relpath(video.parent.resolve() / video.name, self._path.parent))
            relative = _xml_safe(f"./{route.as_posix()}")
        except ValueError:  # on another drive
            relative = None
        whole = video.absolute().as_posix()
        url = f"file:{whole}" if whole.startswith("//") else f"file:///{whole.removeprefix('/')}"
        kind = mimetypes.guess_type(f"video{video.suffix}")[0] or "video/*"
        document.add_linked_file(_xml_safe(url), relative, kind)
        # The video's date, not today's, so that a rerun gives the same file.
        changed = datetime.fromtimestamp(video.stat().st_mtime, UTC)
        document.adocument["DATE"] = changed.isoformat(timespec="seconds")

    def close(self) -> None:
        document = self._pympi.Eaf(author="livedet")
        document.remove_tier("default")
        document.add_linguistic_type(LINGUISTIC_TYPE)
        if self.footage.path:
            self._link_video(document, self.footage.path)
        for name, annotations in self._tiers().items():
            document.add_tier(name, LINGUISTIC_TYPE, ann="livedet (model-labelled)")
            for annotation in sorted(annotations):
                document.add_annotation(name, *annotation)
        root = ElementTree.fromstring(self._pympi.Elan.to_string(document))
        if self._existing:
            root = self._existing.absorb(root)
        else:
            number_slots(root, 1)
        ElementTree.ElementTree(root).write(self._path, "UTF-8", xml_declaration=True)
