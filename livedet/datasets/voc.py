"""Pascal VOC XML, as labelImg writes it: one file a picture."""

from pathlib import Path
from xml.etree.ElementTree import Element

from livedet.datasets.entries import Entry, Problems, Shape, number, stated_size
from livedet.io.tables import read_text


def recognises(document: object) -> bool:
    return isinstance(document, Element) and document.tag == "annotation"


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _shape(element: Element) -> Shape:
    box = [number(_text(element, f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")]
    difficult = _text(element, "difficult").lower() in ("1", "true")
    return Shape(box, _text(element, "name"), ignored=difficult)


def read(document: Element, file: Path, problems: Problems) -> list[Entry]:
    size = stated_size(_text(document, "size/width"), _text(document, "size/height"))
    picture = _text(document, "path") or _text(document, "filename") or file.stem
    entry = Entry(picture, file, size=size, sidecar=True)
    for place, element in enumerate(document.findall("object"), 1):
        with problems.skipping(f"{file}, object {place}"):
            entry.shapes.append(_shape(element))
    return [entry]


def listed_splits(root: Path) -> dict[str, str]:
    """The split of each picture that `ImageSets` holds out, by the picture's stem."""
    splits = {}
    for split in ("val", "test"):
        file = root / "ImageSets" / "Main" / f"{split}.txt"
        if file.is_file():
            for stem in read_text(file).split():
                splits[stem] = split
    return splits
