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
# The schema's first parts, in the order that it requires.
ORDER = ("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE")


def _insert(parent: Element, child: Element, order: tuple[str, ...]) -> None:
    """Put a child after the last one of its own kind, or of a kind that is earlier in `order`."""
    earlier = order[: order.index(child.tag) + 1]
    places = [place for place, other in enumerate(parent, 1) if other.tag in earlier]
    parent.insert(max(places, default=0), child)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _is_linked(media: Element, video: Path) -> bool:
    """By its name alone, which other programs may have percent-encoded, and macOS decomposed."""
    name = PureWindowsPath(media.get("MEDIA_URL", "")).name
    return _folded(video.name) in (_folded(name), _folded(unquote(name)))


def _sort_slots(slots: Element) -> None:
    """ELAN expects time slots in order. One without a time stays after the slot that it follows."""
    times = {}
    time = 0
    for slot in slots:
        value = slot.get("TIME_VALUE", "")
        if value.isdecimal():
            time = int(value)
        times[slot] = time
    slots[:] = sorted(slots, key=times.__getitem__)


def number_slots(root: Element, first: int) -> None:
    """Put a new document's time slots in order, and number them so."""
    (slots,) = root.findall("TIME_ORDER")
    _sort_slots(slots)
    names = {}
    for number, slot in enumerate(slots, first):
        name = f"ts{number}"
        names[slot.attrib["TIME_SLOT_ID"]] = name
        slot.set("TIME_SLOT_ID", name)
    for note in root.iter("ALIGNABLE_ANNOTATION"):
        for key in ("TIME_SLOT_REF1", "TIME_SLOT_REF2"):
            note.set(key, names[note.attrib[key]])


def _parse(path: Path) -> Element:
    if path.stat().st_size > LARGEST:
        raise livedet.LivedetError(f"{path} is over the limit of {LARGEST >> 20} MiB")
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    try:
        return ElementTree.parse(path, parser).getroot()
    except (SyntaxError, ValueError, LookupError) as error:
        raise livedet.LivedetError(f"{path} is not an ELAN file: {error}") from error


def _in_milliseconds(header: Element) -> bool:
    return header.get("TIME_UNITS", "milliseconds") == "milliseconds"


class Existing:
    """The user's ELAN file, which is only read."""

    def __init__(self, path: Path, video: Path | None) -> None:
        self._path = path
        self._root = _parse(path)
        header = self._root.find("HEADER")
        slots = self._root.find("TIME_ORDER")
        if header is None or slots is None or not _in_milliseconds(header):
            raise livedet.LivedetError(f"{path} is not an ELAN file that is timed in milliseconds")
        self._header = header
        self._slots = slots
        media = header.findall("MEDIA_DESCRIPTOR")
        self._linked = [one for one in media if video and _is_linked(one, video)]
        self.offset = self._read_offset(media)  # milliseconds of video before the file's time zero

    def _read_offset(self, media: list[Element]) -> int:
        """That of this video's links, if they agree. With no link, no media may have one."""
        origins = {one.get("TIME_ORIGIN") or "0" for one in self._linked or media}
        if origins <= {"0"}:
            return 0
        if self._linked and len(origins) == 1:
            (origin,) = origins
            if re.fullmatch(r"-?\d+", origin):
                return int(origin)
        raise livedet.LivedetError(
            f"{self._path} has media offsets, and none is clearly this video's; "
            "link it in ELAN first"
        )

    def check_free(self, names: Iterable[str]) -> None:
        used = {tier.get("TIER_ID") for tier in self._root.findall("TIER")}
        clashing = [name for name in names if name in used]
        if clashing:
            raise livedet.LivedetError(
                f"{self._path} already has a tier {min(clashing)!r}; name the new ones with --set"
            )

    def _highest(self, attribute: str) -> int:
        """The highest number that ends any element's value of an attribute."""
        highest = 0
        for element in self._root.iter():
            if digits := re.search(r"\d{1,15}$", element.get(attribute, "")):
                highest = max(highest, int(digits[0]))
        return highest

    def absorb(self, new: Element) -> Element:
        """This file's document, with the tiers of a new one added."""
        self.check_free(tier.attrib["TIER_ID"] for tier in new.findall("TIER"))
        self._add_slots(new)
        self._number_annotations(new)
        self._add_tiers(new)
        if not self._linked:
            for media in new.findall("HEADER/MEDIA_DESCRIPTOR"):
                _insert(self._header, media, ("MEDIA_DESCRIPTOR",))
        return self._root

    def _add_slots(self, new: Element) -> None:
        number_slots(new, self._highest("TIME_SLOT_ID") + 1)
        self._slots.extend(new.findall("TIME_ORDER/TIME_SLOT"))
        _sort_slots(self._slots)

    def _number_annotations(self, new: Element) -> None:
        last = self._highest("ANNOTATION_ID")
        for note in new.iter("ALIGNABLE_ANNOTATION"):
            last += 1
            note.set("ANNOTATION_ID", f"a{last}")
        counter = self._header.find("PROPERTY[@NAME='lastUsedAnnotationId']")
        if counter is not None:
            counter.text = str(last)

    def _add_tiers(self, new: Element) -> None:
        for tier in new.findall("TIER"):
            _insert(self._root, tier, ORDER)
            kind = f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{tier.attrib['LINGUISTIC_TYPE_REF']}']"
            if self._root.find(kind) is None:
                _insert(self._root, new.findall(kind)[0], ORDER)
