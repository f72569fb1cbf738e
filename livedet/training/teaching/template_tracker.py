"""Following an unknown object from one box, and knowing when it is lost."""

import itertools
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet import boxes as geometry
from livedet.boxes import Boxes
from livedet.features.colour import opponent_palette
from livedet.features.hog import CHANNELS, describe
from livedet.features.pyramid import Pyramid, build_pyramid
from livedet.io.frames import Frame

CELLS = 12  # a side, for a square object
# the correlation that keeps the object, and that finds it again
FOUND = 0.52
REGAINED = 0.6
ADAPTING = 0.06  # how much of each sighting enters the recent look
FIRST_LOOK = 0.35  # the share of the template that stays as it was drawn, so that it cannot drift
MOST_CELLS = 160  # a side, in a search of the whole frame
_PALETTE = opponent_palette()
_NUDGES = np.array(list(itertools.product((0, -1, 1), repeat=3)), float)  # across, down and zoom


class TemplateTracker:
    """Correlates HOG cells with a template: the object's first look, mixed with its recent one."""

    def __init__(self, picture: Frame, box: Boxes) -> None:
        self._box = box
        self._lost = False
        extent = geometry.extents(box)
        columns, rows = np.clip(
            np.rint(CELLS * extent / np.sqrt(extent.prod())), 4, 3 * CELLS
        ).astype(int)
        self._shape = (int(rows), int(columns))
        pyramid = build_pyramid(picture)
        whole = np.array([[0, 0, pyramid.width, pyramid.height]])
        self._mean = describe(pyramid, whole, (32, 32), _PALETTE).mean((0, 1, 2), np.float32)
        self._weight = np.outer(*(np.hanning(n + 4)[2:-2] ** 0.5 for n in self._shape))[
            ..., None
        ].astype(np.float32)
        self._first = self._recent = self._looks(pyramid, box[None])[0]

    def __call__(self, picture: Frame) -> Boxes | None:
        """The object's box in the next frame, or None."""
        pyramid = build_pyramid(picture)
        template = _unit((FIRST_LOOK * self._first + (1 - FIRST_LOOK) * self._recent)[None])[0]
        guesses = [
            self._box,
            *(
                self._search(pyramid, template, zoom)
                for zoom in (0.8, 1, 1.25)[not self._lost :: 2 - self._lost]
            ),
        ]
        boxes = np.array(guesses)
        for step in (0.6, 0.3, 0.15, 0):
            looks = self._looks(pyramid, boxes)
            likeness = np.tensordot(looks, template, 3)
            box = boxes[likeness.argmax()]
            extent = geometry.extents(boxes[likeness.argmax()])
            centres = geometry.centres(box) + _NUDGES[:, :2] * step * extent / self._shape[::-1]
            boxes = geometry.centred(centres, extent * (1 + _NUDGES[:, 2:] * step / CELLS))
        showing = geometry.inside(box, np.array([0, 0, pyramid.width, pyramid.height]))
        self._lost = bool(likeness.max() < (REGAINED if self._lost else FOUND) or showing < 0.8)
        if self._lost:
            return None
        self._box = box
        self._recent = self._recent + ADAPTING * (looks[likeness.argmax()] - self._recent)
        return box

    def _looks(self, pyramid: Pyramid, boxes: Boxes) -> NDArray[np.float32]:
        cells = describe(pyramid, boxes, self._shape, _PALETTE) - self._mean
        return _unit((cells - cells.mean((1, 2), keepdims=True) / 2) * self._weight)

    def _search(self, pyramid: Pyramid, template: NDArray[Any], zoom: float) -> Boxes:
        """The best place near the last box, or anywhere once the object is lost."""
        extent = geometry.extents(self._box) * zoom
        frame = np.array([pyramid.width, pyramid.height])
        middle, span = (
            (frame / 2, frame + extent / 2)
            if self._lost
            else (geometry.centres(self._box), 2.5 * extent)
        )
        cell = extent / self._shape[::-1]
        columns, rows = np.clip(span / cell, self._shape[::-1], MOST_CELLS).astype(int)
        area = geometry.centred(middle, cell * (columns, rows))
        cells = describe(pyramid, area[None], (rows, columns), _PALETTE)[0] - self._mean
        flat = (template * self._weight).reshape(self._shape[0], -1)
        scores = cv2.matchTemplate(cells.reshape(rows, -1), flat, cv2.TM_CCORR_NORMED)[
            :, ::CHANNELS
        ]
        corner = area[:2] + cell * np.unravel_index(scores.argmax(), scores.shape)[::-1]
        return np.concatenate([corner, corner + extent])


def _unit(looks: NDArray[Any]) -> NDArray[np.float32]:
    return np.asarray(
        looks / (np.sqrt(np.square(looks).sum((1, 2, 3), keepdims=True)) + 1e-6), np.float32
    )
