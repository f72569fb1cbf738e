"""Pascal VOC XML, as labelImg writes it: one file a picture."""

from pathlib import Path
from xml.etree.ElementTree import Element

from livedet.datasets.entries import Entry, Problems, Shape, number, stated_size


def recognises(document: object) -> bool:
    return isinstance(document, Element) and document.tag == "annotation"


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def read(document: Element, file: Path, problems: Problems) -> list[Entry]:
    size = stated_size(_text(document, "size/width"), _text(document, "size/height"))
    entry = Entry(
        _text(document, "path") or _text(document, "filename") or file.stem, file, size=size
    )
    for place, thing in enumerate(document.findall("object"), 1):
        with problems.skipping(f"{file}, object {place}"):
            box = [
                number(_text(thing, f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")
            ]
            difficult = _text(thing, "difficult").lower() in ("1", "true")
            entry.shapes.append(Shape(box, _text(thing, "name"), ignored=difficult))
    return [entry]
