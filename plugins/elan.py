"""Tiers for ELAN, as `NAME.eaf`: each hand's presence, its shape, and its holds and movements."""

import itertools
import mimetypes
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import livedet
from livedet.plugins.elan_merge import Existing, number_slots
from livedet.plugins.signing import LEFT, RIGHT, UNSURE, HandPath, Paths

BRIEFEST = 0.1  # seconds; a shorter shape or hold joins its neighbour
MOVING = 1.0  # hand sizes a second
TYPE = "livedet"
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
Span = tuple[int, int, str]  # milliseconds, and a value


def _runs(values: list[str], edges: list[float]) -> Iterator[tuple[float, float, str]]:
    """Runs of one value. Value i lasts from `edges[i]` to `edges[i + 1]`."""
    runs = list[tuple[float, float, str]]()
    start = 0
    for value, group in itertools.groupby(values):
        stop = start + len(list(group))
        begin = edges[start]
        end = edges[stop]
        start = stop
        if runs and (runs[-1][2] == value or end - begin < BRIEFEST - 1e-6):
            begin, _, value = runs.pop()
        elif runs and runs[-1][1] - runs[-1][0] < BRIEFEST - 1e-6:
            begin = runs.pop()[0]
        runs.append((begin, end, value))
    return iter(runs)


class Elan(Paths):
    """In a tier's name, `{side}` stands for Right, Left or Unsure, or for the words in `sides`."""

    def __init__(
        self,
        path: Path,
        footage: livedet.Footage,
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
        words = [w.strip() for w in sides.split(",")]
        if len(words) != 3 or len({name for word in words for name in self._names(word)}) != 9:
            raise livedet.LivedetError(
                "the tiers' names must differ: each needs {side}, and sides needs three words"
            )
        self._words = dict(zip((RIGHT, LEFT, UNSURE), words, strict=True))
        self._existing = Existing(Path(add_to), footage.path) if add_to else None
        if self._existing:
            self._existing.check_free(name for word in words for name in self._names(word))

    def _names(self, side: str) -> list[str]:
        return [_NOT_XML.sub(" ", pattern.replace("{side}", side)) for pattern in self._patterns]

    def _spans(self, path: HandPath, rows: list[int]) -> list[list[Span]]:
        """A track's three kinds of annotation, over some of its rows."""
        offset = self._existing.offset if self._existing else 0
        tiers = [list[Span]() for _ in range(3)]
        for _, group in itertools.groupby(
            enumerate(rows), lambda pair: path.frames[pair[1]] - pair[0]
        ):
            run = [row for _, row in group]
            edges = self._edges[path.frames[run[0]] : path.frames[run[-1]] + 2]
            moving = [
                "movement" if path.speeds[row] > MOVING * path.sizes[row] else "hold" for row in run
            ]
            kinds = [f"track {path.track}"] * len(run), [path.labels[row] for row in run], moving
            for tier, values in zip(tiers, kinds, strict=True):
                for begin, end, value in _runs(values, edges):
                    start, stop = (max(round(1000 * time) - offset, 0) for time in (begin, end))
                    tier += [(start, stop, _NOT_XML.sub(" ", value))] * (stop > start)
        return tiers

    def _tiers(self) -> dict[str, list[Span]]:
        """Where a side's tier is taken, a track goes to the first unsure one that is free."""
        tiers = {
            name: list[Span]() for side in (RIGHT, LEFT) for name in self._names(self._words[side])
        }
        taken: dict[str, set[int]] = {}
        self._edges = [self.footage.lead + time for time in (*self.times, self.end)]
        for path in sorted(self.paths(), key=lambda path: -len(path.frames)):
            rows = list(range(len(path.frames)))
            unsure = self._words[UNSURE]
            words = itertools.chain(
                [self._words[path.side], unsure], (f"{unsure} {n}" for n in itertools.count(2))
            )
            while rows:
                busy = taken.setdefault(word := next(words), set())
                free = [row for row in rows if path.frames[row] not in busy]
                rows = [row for row in rows if path.frames[row] in busy]
                busy.update(path.frames[free].tolist())
                for name, spans in zip(self._names(word), self._spans(path, free), strict=True):
                    if spans:
                        tiers.setdefault(name, []).extend(spans)
        return tiers

    def _link_video(self, document: Any, video: Path) -> None:
        """ELAN takes the text after `file://` as a path, so nothing in it is percent-encoded."""
        try:
            route = Path(os.path.relpath(video.parent.resolve() / video.name, self._path.parent))
            relative = _NOT_XML.sub(" ", f"./{route.as_posix()}")
        except ValueError:  # on another drive
            relative = None
        whole = video.absolute().as_posix()
        url = f"file:{whole}" if whole.startswith("//") else f"file:///{whole.removeprefix('/')}"
        kind = mimetypes.guess_type(f"video{video.suffix}")[0] or "video/*"
        document.add_linked_file(_NOT_XML.sub(" ", url), relative, kind)
        changed = datetime.fromtimestamp(
            video.stat().st_mtime, UTC
        )  # so that a rerun gives the same file
        document.adocument["DATE"] = changed.isoformat(timespec="seconds")

    def close(self) -> None:
        document = self._pympi.Eaf(author="livedet")
        document.remove_tier("default")
        document.add_linguistic_type(TYPE)
        if self.footage.path:
            self._link_video(document, self.footage.path)
        for name, spans in self._tiers().items():
            document.add_tier(name, TYPE, ann="livedet (model-labelled)")
            for span in sorted(spans):
                document.add_annotation(name, *span)
        root = ElementTree.fromstring(self._pympi.Elan.to_string(document))
        if self._existing:
            root = self._existing.absorb(root)
        else:
            number_slots(root, 1)
        ElementTree.ElementTree(root).write(self._path, "UTF-8", xml_declaration=True)
