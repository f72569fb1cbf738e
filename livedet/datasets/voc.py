"""Pascal VOC XML, as labelImg and CVAT write it: one file a picture."""

from pathlib import Path
from xml.etree.ElementTree import Element

from livedet.datasets.entries import Entry, Problems, Shape, number, stated_size


def recognises(document: object) -> bool:
    return isinstance(document, Element) and document.tag == "annotation"


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _shape(element: Element) -> Shape:
    if element.find("bndbox") is None:
        raise KeyError("bndbox")
    box = [number(_text(element, f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")]
    degrees = _text(element, "attributes/attribute[name='rotation']/value")  # from CVAT
    shape = Shape.rotated(box, number(degrees or 0), _text(element, "name"))
    shape.ignored = _text(element, "difficult").lower() in ("1", "1.0", "true")
    return shape


def read(document: Element, file: Path, problems: Problems) -> list[Entry]:
    size = stated_size(_text(document, "size/width"), _text(document, "size/height"))
    picture = _text(document, "path") or _text(document, "filename") or file.stem
    entry = Entry(picture, file, size=size, sidecar=True)
    for place, element in enumerate(document.findall("object"), 1):
        with entry.reading_object(f"{file}, object {place}", problems):
            entry.shapes.append(_shape(element))
    return [entry]
