"""The names that labelling tools give to folders, and looking a path up as Windows would."""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from livedet.io.files import folded

PICTURE_FOLDER = re.compile(r"(jpeg)?(images?|imgs?|pictures|pics|photos|frames)", re.IGNORECASE)
ANNOTATION_FOLDER = re.compile(
    r"(label|annotation|annot|ann|xml|json)s?|coco|voc|yolo|labelme", re.IGNORECASE
)
BACKGROUND = re.compile(r"backgrounds?|_background_|negatives?|neg", re.IGNORECASE)
# Pascal VOC and LabelMe's converters keep masks and previews here, under the pictures' own names.
DERIVED_FOLDER = re.compile(
    r"Segmentation(Class|Object)\w*|AnnotationsVisualization", re.IGNORECASE
)


@functools.lru_cache(4096)
def is_generic(name: str) -> bool:
    """Whether a folder's name says only what kind of file it holds, and not which ones."""
    return any(kind.fullmatch(name) for kind in (PICTURE_FOLDER, ANNOTATION_FOLDER, DERIVED_FOLDER))


def parts_of(stated: str) -> tuple[str, ...]:
    """The names in a path from any system, without its drive and leading slash."""
    path = PureWindowsPath(stated)  # which takes either slash
    return path.parts[1:] if path.anchor else path.parts


def normalised(path: Path) -> Path:
    """Absolute and without `..`, but with its links as they are."""
    return Path(os.path.abspath(path))


class Listings:
    """Finds files whatever their letter case, and lists each folder only once."""

    def __init__(self) -> None:
        self._listed: dict[Path, dict[str, str]] = {}

    def names(self, folder: Path) -> dict[str, str]:
        """Each name in a folder, under its own spelling and its folded one."""
        if folder not in self._listed:
            names = sorted(os.listdir(folder)) if _can_list(folder) else []
            self._listed[folder] = {folded(name): name for name in names}
            self._listed[folder] |= {name: name for name in names}
        return self._listed[folder]

    def find(self, folder: Path, parts: Iterable[str]) -> Path | None:
        path = folder
        for part in parts:
            if part == "..":
                path = path.parent
                continue
            names = self.names(path)
            name = names.get(part) or names.get(folded(part))
            if name is None:
                return None
            path /= name
        return path


def _can_list(folder: Path) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.R_OK)
