"""Adding tiers to a copy of an existing ELAN file.

The tiers are grafted onto its XML, because pympi drops what it does not know on a round trip.
"""

import re
import unicodedata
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


def _is_linked(media: Element, video: Path) -> bool:
    """By its name alone, which other programs may have percent-encoded, and macOS decomposed."""
    name = PureWindowsPath(media.get("MEDIA_URL", "")).name
    own, *linked = (
        unicodedata.normalize("NFC", text).casefold() for text in (video.name, name, unquote(name))
    )
    return own in linked


def _sort_slots(slots: Element) -> None:
    """ELAN expects time slots in order. One without a time stays after the slot that it follows."""
    times = {}
    time = 0
    for slot in slots:
        value = slot.get("TIME_VALUE", "")
        times[slot] = time = int(value) if value.isdecimal() else time
    slots[:] = sorted(slots, key=times.__getitem__)


def number_slots(root: Element, first: int) -> None:
    """Put a new document's time slots in order, and number them so."""
    (slots,) = root.findall("TIME_ORDER")
    _sort_slots(slots)
    names = {}
    for number, slot in enumerate(slots, first):
        names[slot.attrib["TIME_SLOT_ID"]] = slot.attrib["TIME_SLOT_ID"] = f"ts{number}"
    for note in root.iter("ALIGNABLE_ANNOTATION"):
        for key in ("TIME_SLOT_REF1", "TIME_SLOT_REF2"):
            note.set(key, names[note.attrib[key]])


class Existing:
    def __init__(self, path: Path, video: Path | None) -> None:
        if path.stat().st_size > LARGEST:
            raise livedet.LivedetError(f"{path} is over the limit of {LARGEST >> 20} MiB")
        try:
            parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
            self._path = path
            self._root = ElementTree.parse(path, parser).getroot()
        except (SyntaxError, ValueError, LookupError) as error:
            raise livedet.LivedetError(f"{path} is not an ELAN file: {error}") from error
        header = self._root.find("HEADER")
        slots = self._root.find("TIME_ORDER")
        if (
            header is None
            or slots is None
            or header.get("TIME_UNITS", "milliseconds") != "milliseconds"
        ):
            raise livedet.LivedetError(f"{path} is not an ELAN file that is timed in milliseconds")
        self._header = header
        self._slots = slots
        media = header.findall("MEDIA_DESCRIPTOR")
        self._linked = [one for one in media if video and _is_linked(one, video)]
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

    def absorb(self, new: Element) -> Element:
        """This file's document, with the tiers of a new one added."""
        self.check_free(tier.attrib["TIER_ID"] for tier in new.findall("TIER"))
        number_slots(new, self._highest("TIME_SLOT_ID") + 1)
        self._slots.extend(new.findall("TIME_ORDER/TIME_SLOT"))
        _sort_slots(self._slots)
        last = self._highest("ANNOTATION_ID")
        for note in new.iter("ALIGNABLE_ANNOTATION"):
            last += 1
            note.set("ANNOTATION_ID", f"a{last}")
        counter = self._header.find("PROPERTY[@NAME='lastUsedAnnotationId']")
        if counter is not None:
            counter.text = str(last)
        for tier in new.findall("TIER"):
            _insert(self._root, tier, ORDER)
            kind = f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{tier.attrib['LINGUISTIC_TYPE_REF']}']"
            if self._root.find(kind) is None:
                _insert(self._root, new.findall(kind)[0], ORDER)
        for media in [] if self._linked else new.findall("HEADER/MEDIA_DESCRIPTOR"):
            _insert(self._header, media, ("MEDIA_DESCRIPTOR",))
        return self._root
