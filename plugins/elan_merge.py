"""Adding tiers to a copy of an existing ELAN file.

The tiers are grafted onto its XML, because pympi drops what it does not know on a round trip.
"""

import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import livedet

LARGEST = 2**28  # bytes
ORDER = (
    "LICENSE",
    "HEADER",
    "TIME_ORDER",
    "TIER",
    "LINGUISTIC_TYPE",
)  # of the schema's first parts


def _insert(parent: Element, child: Element, order: tuple[str, ...]) -> None:
    earlier = order[: order.index(child.tag) + 1]
    parent.insert(
        max((i + 1 for i, other in enumerate(parent) if other.tag in earlier), default=0), child
    )


def _file_name(media: Element) -> str:
    return PureWindowsPath(unquote(media.get("MEDIA_URL", ""))).name.casefold()


class Existing:
    def __init__(self, path: Path, video: Path | None) -> None:
        if path.stat().st_size > LARGEST:
            raise livedet.LivedetError(f"{path} is over the limit of {LARGEST >> 20} MiB")
        try:
            parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
            self._path, self._root = path, ElementTree.parse(path, parser).getroot()
        except (SyntaxError, ValueError, LookupError) as error:
            raise livedet.LivedetError(f"{path} is not an ELAN file: {error}") from error
        header, slots = self._root.find("HEADER"), self._root.find("TIME_ORDER")
        if (
            header is None
            or slots is None
            or header.get("TIME_UNITS", "milliseconds") != "milliseconds"
        ):
            raise livedet.LivedetError(f"{path} is not an ELAN file that is timed in milliseconds")
        self._header, self._slots, media = header, slots, header.findall("MEDIA_DESCRIPTOR")
        self._linked = [one for one in media if video and _file_name(one) == video.name.casefold()]
        origins = {one.get("TIME_ORIGIN") or "0" for one in self._linked or media} or {"0"}
        if (
            not re.fullmatch(r"-?\d+", origin := origins.pop())
            or origins
            or (origin != "0" and not self._linked)
        ):
            raise livedet.LivedetError(
                f"{path} has media offsets, and none is clearly this video's; link it in ELAN first"
            )
        self.offset = int(origin)  # milliseconds of video before the file's time zero

    def check_free(self, names: Iterable[str]) -> None:
        if clashing := {tier.get("TIER_ID") for tier in self._root.findall("TIER")} & set(names):
            raise livedet.LivedetError(
                f"{self._path} already has a tier {min(map(str, clashing))!r}; "
                "name the new ones with --set"
            )

    def _highest(self, attribute: str) -> int:
        digits = (
            re.search(r"\d{1,15}$", element.get(attribute, "")) for element in self._root.iter()
        )
        return max((int(found[0]) for found in digits if found), default=0)

    def absorb(self, path: Path) -> None:
        """Replace the file at `path` by this one, with that file's tiers added."""
        new, counter = (
            ElementTree.parse(path).getroot(),
            self._header.find("PROPERTY[@NAME='lastUsedAnnotationId']"),
        )
        self.check_free(tier.attrib["TIER_ID"] for tier in new.findall("TIER"))
        names, last = {}, self._highest("ANNOTATION_ID")
        for number, slot in enumerate(new.iter("TIME_SLOT"), self._highest("TIME_SLOT_ID") + 1):
            names[slot.attrib["TIME_SLOT_ID"]] = slot.attrib["TIME_SLOT_ID"] = f"ts{number}"
            self._slots.append(slot)
        for note in new.iter("ALIGNABLE_ANNOTATION"):
            last += 1
            note.attrib |= {
                key: names[note.attrib[key]] for key in ("TIME_SLOT_REF1", "TIME_SLOT_REF2")
            }
            note.set("ANNOTATION_ID", f"a{last}")
        if counter is not None:
            counter.text = str(last)
        for tier in new.findall("TIER"):
            _insert(self._root, tier, ORDER)
            kind = f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{tier.attrib['LINGUISTIC_TYPE_REF']}']"
            if self._root.find(kind) is None:
                _insert(self._root, new.findall(kind)[0], ORDER)
        for media in [] if self._linked else new.findall("HEADER/MEDIA_DESCRIPTOR"):
            _insert(self._header, media, ("MEDIA_DESCRIPTOR",))
        ElementTree.ElementTree(self._root).write(path, "UTF-8", xml_declaration=True)
