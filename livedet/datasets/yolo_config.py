"""What Ultralytics' `data.yaml` or Darknet's `obj.data` says about a YOLO set."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import yaml

from livedet.datasets.entries import Entry, Problems, identifier
from livedet.datasets.finding import Finder, pictures_among
from livedet.datasets.folders import Listings, normalised, parts_of
from livedet.datasets.splits import plain_split
from livedet.errors import LivedetError
from livedet.io.files import walk
from livedet.io.pictures import is_picture
from livedet.io.tables import read_lines, read_text

SUFFIXES = (".yaml", ".yml", ".data")
USUAL_STEMS = ("data", "dataset")
NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
TITLE = re.compile(r"# .+|.+:|classes|(class[ _])?names|labels", re.IGNORECASE)
NOTHING = ("", "~", "null", "none")  # how YAML, and those who type it, leave a value out
SPLITS = ("", "train", "val", "test")  # in rising order of how they are guarded


@dataclass(frozen=True, eq=False)
class Config:
    file: Path
    names: dict[int, str] = field(default_factory=dict)  # by the class's number
    keypoint_values: int = 0  # how many follow each box
    path: str = ""  # the set's root, perhaps on another computer
    sources: list[tuple[str, str]] = field(default_factory=list)  # split, and folder or list file


def is_config(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES


def _parse(file: Path) -> dict[str, Any]:
    """Every value stays text, so that classes named `no`, `on` or `007` keep their names."""
    text = read_text(file).replace("\N{NO-BREAK SPACE}", " ")
    if file.suffix.lower() == ".data":
        pairs = re.findall(r"(?m)^\s*([^#=\s]+)\s*=[ \t]*([^#\r\n]*)", text)
        stated = {key: value.strip(" \t\"'") for key, value in pairs}
    else:
        try:
            stated = yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            where = f"{file}, line {mark.line + 1}" if mark else file
            cause = getattr(error, "problem", "it cannot be parsed")
            raise LivedetError(f"{where} is not valid YAML: {cause}") from error
    if not isinstance(stated, dict):
        return {}
    return {key.strip().lower(): value for key, value in stated.items()}


def _texts(value: Any) -> list[str]:
    """A value, or a list of them, without those that are left out."""
    items = value if isinstance(value, list) else [value]
    texts = [item.strip() for item in items if isinstance(item, str)]
    return [text for text in texts if text.lower() not in NOTHING]


def read_name_list(file: Path) -> dict[int, str]:
    """One name a line. People sometimes number them, or put a title above."""
    lines = [line for _, line in read_lines(file)]
    if lines and TITLE.fullmatch(lines[0]):
        del lines[0]
    numbered = [re.fullmatch(rf"{place}[:,;]?\s+(.+)", line) for place, line in enumerate(lines)]
    if all(numbered):
        lines = [found[1] for found in numbered if found]
    return dict(enumerate(lines))


def _names(stated: Any, file: Path, listings: Listings) -> dict[int, str]:
    if isinstance(stated, list):
        stated = {str(place): name for place, name in enumerate(stated)}
    if not isinstance(stated, dict):
        given = "".join(_texts(stated))
        if found := given and _resolve(given, [file.parent], listings):
            return read_name_list(found)
        if given and not PureWindowsPath(given).suffix:
            raise LivedetError(f"{file}: write its names as a list, such as [{given}]")
        return {}
    names = {}
    for key, name in stated.items():
        if not identifier(key).isdecimal() or not isinstance(name, str):
            raise LivedetError(f"{file}: its names need a number and a name, unlike {key}: {name}")
        names[int(identifier(key))] = name
    return names


def _keypoint_values(stated: Any, file: Path) -> int:
    match [identifier(text) for text in _texts(stated)]:
        case []:
            return 0
        case [points, ("2" | "3") as each] if points.isdecimal():
            return int(points) * int(each)
    raise LivedetError(f"{file}: its kpt_shape should be [points, 2] or [points, 3]")


def read_config(file: Path, listings: Listings) -> Config | None:
    """None for a file that describes no data set."""
    stated = _parse(file)
    if not stated and _is_usual(file):
        raise LivedetError(f"{file} names no classes and no pictures")
    sources = []
    for key, value in stated.items():
        split = plain_split(key)
        for source in _texts(value):
            # CVAT names a list after each subset, whatever that is called.
            is_subset = key != "names" and source.lower().endswith(f"{key}.txt")
            if split or is_subset:
                sources.append((split, source))
    counts_classes = not {"nc", "classes"}.isdisjoint(stated)
    if "names" not in stated and not (sources and counts_classes) and not _is_usual(file):
        return None
    config = Config(
        file=file,
        names=_names(stated.get("names"), file, listings),
        keypoint_values=_keypoint_values(stated.get("kpt_shape"), file),
        path="".join(_texts(stated.get("path"))),
        sources=sources,
    )
    return config if config.names or config.sources else None


def _is_usual(file: Path) -> bool:
    return file.stem.lower() in USUAL_STEMS


def config_in(folder: Path, listings: Listings) -> Config | None:
    """The one that a folder holds, if any."""
    files = [folder / name for name in dict.fromkeys(listings.names(folder).values())]
    files = [file for file in files if is_config(file) and not file.name.startswith(".")]
    files = [file for file in files if file.is_file()]
    configs = _read_configs(filter(_is_usual, files), listings) or _read_configs(files, listings)
    configs = [config for config in configs if config.sources] or configs
    for other in configs[1:]:
        if (other.names, other.sources) != (configs[0].names, configs[0].sources):
            raise LivedetError(
                f"{folder} has both {configs[0].file.name} and {other.file.name}; give one of them"
            )
    return configs[0] if configs else None


def _read_configs(files: Iterable[Path], listings: Listings) -> list[Config]:
    return [config for file in files if (config := read_config(file, listings))]


def names_in(folder: Path, listings: Listings) -> dict[int, str]:
    """From a list of names in this folder, if it has one."""
    for name in NAME_LISTS:
        if file := listings.find(folder, [name]):
            return read_name_list(file)
    return {}


def _roots(config: Config, listings: Listings) -> list[Path]:
    """Where its paths may start, the likeliest first.

    Ultralytics takes a relative `path` from a folder of its own settings, or the working one.
    """
    home = config.file.parent
    stated = normalised(home / config.path.replace("\\", "/"))
    parts = [part for part in parts_of(config.path) if part != ".."]
    endings = [parts[first:] for first in range(len(parts))]
    below = [listings.find(home, ending) for ending in endings]
    beside = [listings.find(home.parent, ending) for ending in endings]
    return [root for root in dict.fromkeys([stated, *below, home, *beside]) if root]


def _resolve(stated: str, roots: list[Path], listings: Listings) -> Path | None:
    """The file or folder that a path means here: the longest ending of it that exists."""
    parts = parts_of(stated)
    if Path(stated).is_absolute() and os.path.exists(stated):
        return normalised(Path(stated))
    inner = [part for part in parts if part != ".."]  # Roboflow's `../train` lies inside
    endings = [inner, list(parts)]
    for first in range(1, len(inner)):
        if plain_split(inner[first - 1]):
            break  # `images` is no stand-in for `test/images`
        endings.append(inner[first:])
    if not inner:
        del endings[0]
    found = (listings.find(root, ending) for ending in endings for root in roots)
    return next(filter(None, found), None)


def _pictures_of(source: Path, finder: Finder, problems: Problems) -> list[Path]:
    if source.is_dir():
        return pictures_among(walk(source))
    if is_picture(source):
        return [source]
    lines = [line.strip("\"'") for _, line in read_lines(source) if not line.startswith("#")]
    if not lines:
        problems.append(f"{source}: it lists no pictures")
    entries = finder.locate([Entry(line, source) for line in lines], problems)
    return [entry.path for entry in entries if entry.path]


class Listed(NamedTuple):
    splits: dict[Path, str]  # by picture
    missing: list[tuple[str, str]]  # the sources that are not there


def listed_pictures(config: Config, listings: Listings, problems: Problems) -> Listed:
    roots = _roots(config, listings)
    finder = Finder(next(root for root in roots if root.is_dir()))
    by_split: dict[str, list[Path]] = {split: [] for split in SPLITS}
    missing = []
    for split, stated in config.sources:
        if source := _resolve(stated, roots, listings):
            by_split[split] += _pictures_of(source, finder, problems)
        else:
            missing.append((split, stated))

    splits: dict[Path, str] = {}
    for split, pictures in by_split.items():
        # A set without such pictures gives another split's again, since Ultralytics wants the key.
        repeated = set()
        for earlier in SPLITS[1 : SPLITS.index(split)]:
            if set(by_split[earlier]).issubset(pictures):
                repeated.update(by_split[earlier])
        splits |= {picture: split for picture in pictures if picture not in repeated}
    return Listed(splits, missing)
