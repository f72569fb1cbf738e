"""The page on which modes are seen and labelled, and the CSV that comes back from it."""

import contextlib
import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from livedet.datasets.finding import Finder
from livedet.datasets.records import open_picture
from livedet.datasets.scenes import stretch
from livedet.errors import LivedetError
from livedet.features.pyramid import build_pyramid, crop
from livedet.io.frames import MIN_SIDE, Frame
from livedet.io.tables import read_table
from livedet.model.model import Model
from livedet.reports.pages import embedded, glyphs, write_page

SCALE = 8  # pixels a cell


def _medoid(model: Model, mode: int, folder: Path, finder: Finder | None) -> Frame | None:
    name = str(model.modes.origin[mode])
    box = model.modes.origin_boxes[mode]
    window = model.bank.window
    with contextlib.suppress(ValueError, OSError, KeyError):
        picture = open_picture(finder.find(name, folder / name) if finder else folder / name, 1024)
        if min(picture.shape[:2]) >= MIN_SIDE:
            pixels = np.sort(box.reshape(2, 2).clip(0, 1), 0) * picture.shape[1::-1]
            cut = crop(
                build_pyramid(picture),
                window.around(pixels.reshape(1, 4)),
                SCALE * window.rows,
                SCALE * window.columns,
            )
            return np.ascontiguousarray(cut[0, :, :: -1 if box[0] > box[2] else 1, :3])
    return None


def write_mode_page(model: Model, path: Path, name: str, folder: Path, data: Path | None) -> int:
    """Returns how many medoids' pictures were found in `data`, or else from `folder`."""
    modes = model.modes
    filters = model.bank.filters()
    finder = Finder(data) if data else None
    shape = (SCALE * model.bank.window.rows, SCALE * model.bank.window.columns)
    cards = []
    found = 0
    mixing = model.bank.mixing.weights[:, 0, 0] * model.bank.mixing.scale[:, None]
    alike = leaves_list(linkage(mixing, "ward")) if len(modes) > 1 else [0]
    for mode in sorted(alike, key=lambda mode: modes.label[mode]):
        medoid: Any = _medoid(model, mode, folder, finder) if modes.origin[mode] else None
        mask = stretch(modes.masks[mode], model.bank.boxes[mode] * np.tile(shape[::-1], 2), shape)
        pictures = [] if medoid is None else [embedded(medoid)]
        pictures += [embedded(glyphs(filters[mode])), embedded(cv2.inRange(mask, 128, 255), "png")]
        support = modes.support[mode].astype(float)
        pose = ", ".join(
            f"{name} {value:.4g}"
            for name, value in zip(modes.pose_names, modes.pose[mode], strict=True)
        )
        support = np.abs(support / (support.max(initial=0) + 1e-9)).round(2)
        cards.append(
            {
                "number": mode,
                "label": modes.label[mode],
                "pictures": pictures,
                "support": support,
                "pose": pose,
            }
        )
        found += medoid is not None
    write_page(
        path, "modes.html", title=f"{len(modes)} modes of {name}", modes=cards, medoids=found
    )
    return found


def read_mode_labels(path: Path, count: int) -> dict[int, str]:
    labels: dict[int, str] = {}
    for line, row in read_table(path, "mode", "label"):
        whole = re.fullmatch(r"(\d{1,9})(?:[.,]0{1,2})?", row["mode"])
        if not whole or int(whole[1]) >= count:
            raise LivedetError(
                f"{path}, line {line}: {row['mode']!r} is not a mode from 0 to {count - 1}"
            )
        if labels.setdefault(int(whole[1]), row["label"]) != row["label"]:
            raise LivedetError(f"{path}, line {line}: mode {whole[1]} already has another label")
    if not labels:
        raise LivedetError(f"{path} labels no mode")
    return labels
