"""Tiers for ELAN, as `NAME.eaf`: each hand's presence, its shape, and its holds and movements."""

import contextlib
import itertools
import math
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
from livedet.plugins.hand_paths import LEFT, RIGHT, UNSURE, HandPath
from livedet.plugins.signing import Paths
from livedet.plugins.tiers import Moment, Span, Tidiness

LINGUISTIC_TYPE = "livedet"
ANNOTATOR = "livedet (model-labelled)"
_PLACEHOLDER = re.compile(r"\{side\}|\{signer\}")
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class _Annotation(NamedTuple):
    start: int  # milliseconds
    stop: int
    value: str


def _xml_safe(text: str) -> str:
    return _NOT_XML.sub(" ", text)


def _seconds(name: str, text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    raise livedet.LivedetError(f"{name} must be a number of seconds, not {text}")


class Elan(Paths):
    """In a tier's name, `{side}` stands for Right, Left or Unsure, or for the words in `sides`.

    `{signer}` stands for the signer. Where there are several, a name without it begins with that.
    """

    def __init__(
        self,
        path: Path,
        footage: livedet.Footage,
        *,
        presence_tier: str = "{side} hand",
        shape_tier: str = "{side} hand shape",
        movement_tier: str = "{side} hand movement",
        sides: str = "Right,Left,Unsure",
        max_gap: str = "0.3",
        min_length: str = "0.15",
        add_to: str = "",
    ) -> None:
        super().__init__(footage)
        self._pympi = livedet.import_extra("pympi", "elan")
        self._path = path
        self._patterns = (presence_tier, shape_tier, movement_tier)
        self._tidiness = Tidiness(_seconds("max_gap", max_gap), _seconds("min_length", min_length))
        words = [word.strip() for word in sides.split(",")]
        names = {name for word in words for name in self._names(word, "1", several=False)}
        if len(words) != 3 or len(names) != 3 * len(self._patterns):
            raise livedet.LivedetError(
                "the tiers' names must differ: each needs {side}, and sides needs three words"
            )
        self._words = dict(zip((RIGHT, LEFT, UNSURE), words, strict=True))
        self._existing = Existing(Path(add_to), footage.path) if add_to else None
        if self._existing:
            self._existing.check_free(names)
            for signer, word in itertools.product(footage.regions or "12", words):
                self._existing.check_free(self._names(word, signer, several=True))

    def _title(self, signer: str) -> str:
        return _xml_safe(signer if self.footage.regions else f"Signer {signer}")

    def _names(self, word: str, signer: str, several: bool) -> list[str]:
        """Those of a side's presence, shape and movement tiers."""
        values = {"{side}": word, "{signer}": self._title(signer)}
        names = []
        for pattern in self._patterns:
            whole = f"{{signer}} {pattern}" if several and "{signer}" not in pattern else pattern
            names.append(_xml_safe(_PLACEHOLDER.sub(lambda found: values[found[0]], whole)))
        return names

    def _words_to_try(self, side: str) -> Iterator[str]:
        """The side's own word, and then Unsure, Unsure 2 and so on."""
        unsure = self._words[UNSURE]
        yield self._words[side]
        yield unsure
        for number in itertools.count(2):
            yield f"{unsure} {number}"

    def _annotations(self, spans: list[Span]) -> Iterator[_Annotation]:
        offset = self._existing.offset if self._existing else 0
        for span in spans:
            start = max(round(1000 * span.begin) - offset, 0)
            stop = max(round(1000 * span.end) - offset, 0)
            if stop > start:
                yield _Annotation(start, stop, _xml_safe(span.value))

    def _hands(self, paths: list[HandPath]) -> dict[str, dict[int, Moment]]:
        """One signer's, by a side's word and by frame.

        Where a side is taken, a track goes to the first unsure one that is free.
        """
        hands: dict[str, dict[int, Moment]] = {self._words[RIGHT]: {}, self._words[LEFT]: {}}
        for path in sorted(paths, key=lambda path: -len(path.frames)):
            for row, frame in enumerate(path.frames.tolist()):
                words = self._words_to_try(path.side)
                free = next(word for word in words if frame not in hands.get(word, ()))
                hands.setdefault(free, {})[frame] = Moment(path, row)
        return hands

    def _add_tiers(self, document: Any) -> None:
        edges = [self.footage.lead + time for time in (*self.times, self.end)]
        signers = self.signers()
        several = len(signers) > 1
        for signer, paths in signers.items():
            participant = self._title(signer) if several or self.footage.regions else None
            for word, moments in self._hands(paths).items():
                tiers = self._tidiness.tiers(moments, edges)
                if not tiers.presence and word not in (self._words[RIGHT], self._words[LEFT]):
                    continue
                for name, spans in zip(self._names(word, signer, several), tiers, strict=True):
                    document.add_tier(name, LINGUISTIC_TYPE, part=participant, ann=ANNOTATOR)
                    for annotation in self._annotations(spans):
                        document.add_annotation(name, *annotation)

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
        self._add_tiers(document)
        root = ElementTree.fromstring(self._pympi.Elan.to_string(document))
        if self._existing:
            root = self._existing.absorb(root)
        else:
            number_slots(root, 1)
        ElementTree.ElementTree(root).write(self._path, "UTF-8", xml_declaration=True)
