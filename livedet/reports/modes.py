"""The page on which a model's modes, or its taught shapes, are seen and labelled."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from livedet.arrays import Floats
from livedet.datasets.finding import Finder
from livedet.datasets.records import open_picture
from livedet.datasets.scenes import stretch
from livedet.evaluation.scope import counted
from livedet.features.pyramid import build_pyramid, crop
from livedet.io.frames import MIN_SIDE, Frame
from livedet.model.model import Model
from livedet.model.modes import fingerprint_of
from livedet.reports.pages import embedded, glyphs, write_page
from livedet.reports.skeletons import SIDE, Stroke, strokes, taught_keypoints
from livedet.training.teaching.relabelling import carriers_of

SCALE = 8  # pixels a cell
LONGEST = 1024  # pixels; a medoid's picture is shrunk to this as it is read


class Card(NamedTuple):
    """What the page shows of one mode or shape."""

    number: int
    label: str
    skeleton: Sequence[Stroke] = ()
    medoid: str = ""  # embedded, as are
    pictures: Sequence[str] = ()  # its weights and its mask
    support: Sequence[float] = ()  # its largest support weights, as the heights of bars
    pose: Sequence[str] = ()


def write_mode_page(model: Model, path: Path, name: str, folder: Path, data: Path | None) -> int:
    """Returns how many medoids' pictures were found in `data`, or else from `folder`."""
    carriers = carriers_of(model)
    cards = _shape_cards(model) or _mode_cards(model, folder, data)
    medoids = sum(bool(card.medoid) for card in cards)
    write_page(
        path,
        "modes.html",
        title=f"{counted(len(cards), carriers.noun)} of {name}",
        noun=carriers.noun,
        cards=cards,
        medoids=medoids,
        side=SIDE,
        fingerprint=carriers.fingerprint,
        # Work on the page of a model's earlier labels must not come back on this one.
        storage_key=f"livedet-{carriers.fingerprint}-{fingerprint_of(np.array(carriers.labels))}",
    )
    return medoids


def _shape_cards(model: Model) -> list[Card]:
    """Empty unless the model was taught shapes."""
    stage = model.keypoint_stage
    if not (stage and stage.shapes):
        return []
    keypoints = taught_keypoints(stage.shapes, stage.skeleton)
    return [
        Card(number, label, strokes(keypoints[number], stage.skeleton))
        for number, label in enumerate(stage.shapes.labels.tolist())
    ]


def _mode_cards(model: Model, folder: Path, data: Path | None) -> list[Card]:
    """A skeleton says more than the weights and the mask, so it takes their place."""
    modes = model.modes
    stage = model.keypoint_stage
    filters = model.bank.filters()
    finder = Finder(data) if data else None
    cards = []
    for mode in _display_order(model):
        medoid = _medoid(model, mode, folder, finder)
        card = Card(
            number=mode,
            label=modes.label[mode],
            medoid="" if medoid is None else embedded(medoid),
            pose=_pose(model, mode),
        )
        if stage and modes.keypoints is not None:
            cards.append(card._replace(skeleton=strokes(modes.keypoints[mode], stage.skeleton)))
        else:
            pictures = [embedded(glyphs(filters[mode])), embedded(_mask(model, mode), "png")]
            cards.append(card._replace(pictures=pictures, support=_support(model, mode)))
    return cards


def _display_order(model: Model) -> list[int]:
    """By label, and within a label so that similar modes are neighbours."""
    modes = model.modes
    if len(modes) < 2:
        return [0]
    if modes.keypoints is None:
        mixing = model.bank.mixing
        traits: Floats = mixing.weights[:, 0, 0] * mixing.scale[:, None]
    else:
        traits = modes.keypoints.reshape(len(modes), -1)
    by_similarity = leaves_list(linkage(traits, "ward"))
    return sorted(by_similarity, key=lambda mode: modes.label[mode])


def _pose(model: Model, mode: int) -> list[str]:
    pose = zip(model.modes.parameters, model.modes.pose[mode], strict=True)
    return [
        f"{name} {value:.0f}°" if is_angle else f"{name} {value:.4g}"
        for (name, is_angle), value in pose
    ]


def _support(model: Model, mode: int) -> list[float]:
    support = model.modes.support[mode].astype(float)
    return np.abs(support / (support.max(initial=0) + 1e-9)).round(2).tolist()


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
