"""dlib's imglab XML."""

from pathlib import Path
from xml.etree.ElementTree import Element

from livedet.datasets.entries import Entry, Problems, Shape, number, stated_size


def recognises(document: object) -> bool:
    return isinstance(document, Element) and document.tag == "dataset"


def _shape(box: Element) -> Shape:
    x, y, width, height = (number(box.attrib[key]) for key in ("left", "top", "width", "height"))
    label = (box.findtext("label") or "").strip()
    ignored = box.get("ignore", "0") != "0"
    return Shape((x, y, x + width, y + height), label, ignored=ignored)


def read(document: Element, file: Path, problems: Problems) -> list[Entry]:
    entries = []
    for place, image in enumerate(document.iter("image"), 1):
        with problems.skipping(f"{file}, image {place}"):
            size = stated_size(image.get("width"), image.get("height"))
            entry = Entry(image.attrib["file"], file, size=size, ignores_exif=True)
            entries.append(entry)
            for box in image.iter("box"):
                with entry.reading_object(f"{file}, a box in image {place}", problems):
                    entry.shapes.append(_shape(box))
    return entries
