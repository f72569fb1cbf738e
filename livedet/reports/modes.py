"""The page on which a model's modes are seen and labelled."""

import contextlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from livedet.arrays import Floats
from livedet.datasets.finding import Finder
from livedet.datasets.records import open_picture
from livedet.datasets.scenes import stretch
from livedet.features.pyramid import build_pyramid, crop
from livedet.io.frames import MIN_SIDE, Frame
from livedet.model.model import Model
from livedet.reports.pages import embedded, glyphs, write_page

SCALE = 8  # pixels a cell
LONGEST = 1024  # pixels; a medoid's picture is shrunk to this as it is read


class Card(NamedTuple):
    """What the page shows of one mode."""

    number: int
    label: str
    pictures: list[str]  # embedded: its medoid if that was found, its weights and its mask
    support: Floats  # its largest support weights, as the heights of bars
    pose: str


def write_mode_page(model: Model, path: Path, name: str, folder: Path, data: Path | None) -> int:
    """Returns how many medoids' pictures were found in `data`, or else from `folder`."""
    filters = model.bank.filters()
    finder = Finder(data) if data else None
    cards = []
    medoids_found = 0
    for mode in _display_order(model):
        pictures = []
        medoid = _medoid(model, mode, folder, finder)
        if medoid is not None:
            pictures.append(embedded(medoid))
            medoids_found += 1
        pictures.append(embedded(glyphs(filters[mode])))
        pictures.append(embedded(_mask(model, mode), "png"))
        cards.append(_card(model, mode, pictures))
    title = f"{len(model.modes)} modes of {name}"
    write_page(path, "modes.html", title=title, modes=cards, medoids=medoids_found)
    return medoids_found


def _display_order(model: Model) -> list[int]:
    """By label, and within a label so that modes with similar filters are neighbours."""
    if len(model.modes) < 2:
        return [0]
    mixing = model.bank.mixing
    coefficients = mixing.weights[:, 0, 0] * mixing.scale[:, None]
    by_similarity = leaves_list(linkage(coefficients, "ward"))
    return sorted(by_similarity, key=lambda mode: model.modes.label[mode])


def _card(model: Model, mode: int, pictures: list[str]) -> Card:
    modes = model.modes
    support = modes.support[mode].astype(float)
    heights = np.abs(support / (support.max(initial=0) + 1e-9))
    pose = zip(modes.pose_names, modes.pose[mode], strict=True)
    return Card(
        number=mode,
        label=modes.label[mode],
        pictures=pictures,
        support=heights.round(2),
        pose=", ".join(f"{name} {value:.4g}" for name, value in pose),
    )


def _mask(model: Model, mode: int) -> Frame:
    """The mode's mask in black and white, where it lies in the window."""
    height = SCALE * model.bank.window.rows
    width = SCALE * model.bank.window.columns
    box = model.bank.boxes[mode] * np.array([width, height, width, height])
    soft = stretch(model.modes.masks[mode], box, (height, width))
    return np.where(soft >= 128, 255, 0).astype(np.uint8)


def _medoid(model: Model, mode: int, folder: Path, finder: Finder | None) -> Frame | None:
    """The window round the mode's medoid, or None if its training picture cannot be had."""
    name = str(model.modes.origin[mode])
    if not name:
        return None
    with contextlib.suppress(ValueError, OSError, KeyError):
        path = finder.find(name, folder / name) if finder else folder / name
        picture = open_picture(path, LONGEST)
        if min(picture.shape[:2]) >= MIN_SIDE:
            return _cut_window(model, mode, picture)
    return None


def _cut_window(model: Model, mode: int, picture: Frame) -> Frame:
    unit_box = model.modes.origin_boxes[mode]
    mirrored = unit_box[0] > unit_box[2]
    corners = np.sort(unit_box.reshape(2, 2).clip(0, 1), axis=0)
    height, width = picture.shape[:2]
    boxes = (corners * (width, height)).reshape(1, 4)
    window = model.bank.window
    pyramid = build_pyramid(picture)
    crops = crop(pyramid, window.around(boxes), SCALE * window.rows, SCALE * window.columns)
    bgr = crops[0, :, :, :3]
    return np.ascontiguousarray(bgr[:, ::-1] if mirrored else bgr)
