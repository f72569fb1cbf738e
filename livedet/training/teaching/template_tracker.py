"""Following an unknown object from one box, and knowing when it is lost."""

import itertools
from typing import NamedTuple

import cv2
import numpy as np

from livedet.arrays import Floats
from livedet.boxes import Boxes, centred, centres, extents, inside
from livedet.features.colour import opponent_palette
from livedet.features.hog import CHANNELS, describe
from livedet.features.pyramid import Pyramid, build_pyramid
from livedet.io.frames import Frame

CELLS = 12  # a side of the template, for a square object
FEWEST_CELLS = 4  # across a thin object
MOST_CELLS = 3 * CELLS  # along it
MOST_SEARCH_CELLS = 160  # a side, which bounds the time to search the whole frame

KEEP_ABOVE = 0.52  # the correlation that keeps the object
REGAIN_ABOVE = 0.6  # higher, for a search of the whole frame meets more lookalikes
LEAST_VISIBLE = 0.8  # the share of the box that must lie in the frame
LEARNING_RATE = 0.06  # how much of each frame's appearance enters the recent one
FIRST_SHARE = 0.35  # of the template, which stays as it was drawn so that it cannot drift

SEARCH_SPAN = 2.5  # the side of the area round the last box that is searched, in boxes
LOST_ZOOMS = (0.8, 1, 1.25)  # a lost object may come back nearer or further
REFINING_STEPS = (0.6, 0.3, 0.15)  # in cells

_PALETTE = opponent_palette()
# Every combination of a step across, down and in size. No step comes first, so it wins a tie.
_NUDGES = np.array(list(itertools.product((0, -1, 1), repeat=3)), float)


class _Match(NamedTuple):
    box: Boxes
    correlation: float  # with the template
    appearance: Floats  # (rows, columns, CHANNELS), of unit length


class TemplateTracker:
    """Correlates HOG cells with a template: the object's first appearance and its recent one."""

    def __init__(self, picture: Frame, box: Boxes) -> None:
        self._box = box
        self._lost = False
        self._rows, self._columns = _template_shape(box)
        self._taper = _taper(self._rows, self._columns)
        pyramid = build_pyramid(picture)
        frame_cells = describe(pyramid, _frame_box(pyramid)[None], (32, 32), _PALETTE)
        self._mean_cell = frame_cells.mean((0, 1, 2), np.float32)
        self._first = self._appearances(pyramid, box[None])[0]
        self._recent = self._first

    def __call__(self, picture: Frame) -> Boxes | None:
        """The object's box in the next frame, or None."""
        pyramid = build_pyramid(picture)
        match = self._locate(pyramid)
        needed = REGAIN_ABOVE if self._lost else KEEP_ABOVE
        visible = inside(match.box, _frame_box(pyramid))
        self._lost = bool(match.correlation < needed or visible < LEAST_VISIBLE)
        if self._lost:
            return None
        self._box = match.box
        self._recent = self._recent + LEARNING_RATE * (match.appearance - self._recent)
        return match.box

    def _locate(self, pyramid: Pyramid) -> _Match:
        """A search in whole cells, then ever smaller steps in place and size."""
        template = _unit_length(FIRST_SHARE * self._first + (1 - FIRST_SHARE) * self._recent)
        zooms = LOST_ZOOMS if self._lost else (1,)
        guesses = [self._search(pyramid, template, zoom) for zoom in zooms]
        match = self._best_match(pyramid, template, np.array([self._box, *guesses]))
        for step in REFINING_STEPS:
            match = self._best_match(pyramid, template, self._nudged(match.box, step))
        return match

    def _best_match(self, pyramid: Pyramid, template: Floats, boxes: Boxes) -> _Match:
        appearances = self._appearances(pyramid, boxes)
        correlations = np.tensordot(appearances, template, axes=3)
        best = correlations.argmax()
        return _Match(boxes[best], correlations[best], appearances[best])

    def _nudged(self, box: Boxes, step: float) -> Boxes:
        """The box and its neighbours at `step` cells."""
        extent = extents(box)
        shifts = _NUDGES[:, :2] * step * extent / (self._columns, self._rows)
        zooms = 1 + _NUDGES[:, 2:] * step / CELLS
        return centred(centres(box) + shifts, extent * zooms)

    def _appearances(self, pyramid: Pyramid, boxes: Boxes) -> Floats:
        """(boxes, rows, columns, CHANNELS), each of unit length."""
        cells = describe(pyramid, boxes, (self._rows, self._columns), _PALETTE) - self._mean_cell
        # Half of a box's own mean stays, so that its overall colour and texture still count.
        cells = cells - cells.mean((1, 2), keepdims=True) / 2
        return _unit_length(cells * self._taper)

    def _search(self, pyramid: Pyramid, template: Floats, zoom: float) -> Boxes:
        """The best place near the last box, or anywhere once the object is lost."""
        extent = extents(self._box) * zoom
        if self._lost:
            frame_size = np.array([pyramid.width, pyramid.height])
            middle = frame_size / 2
            span = frame_size + extent / 2
        else:
            middle = centres(self._box)
            span = SEARCH_SPAN * extent
        template_size = (self._columns, self._rows)
        cell_size = extent / template_size
        columns, rows = np.clip(span / cell_size, template_size, MOST_SEARCH_CELLS).astype(int)
        area = centred(middle, cell_size * (columns, rows))
        cells = describe(pyramid, area[None], (rows, columns), _PALETTE)[0] - self._mean_cell

        scores = _correlate(cells, template * self._taper)
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        corner = area[:2] + cell_size * (column, row)
        return np.concatenate([corner, corner + extent])


def _template_shape(box: Boxes) -> tuple[int, int]:
    """Rows and columns in the box's proportions, with about CELLS squared in all."""
    extent = extents(box)
    cells = np.rint(CELLS * extent / np.sqrt(extent.prod()))
    columns, rows = np.clip(cells, FEWEST_CELLS, MOST_CELLS)
    return int(rows), int(columns)


def _taper(rows: int, columns: int) -> Floats:
    """(rows, columns, 1): weights that fall towards the edges, where the background shows."""
    down = np.hanning(rows + 4)[2:-2] ** 0.5
    across = np.hanning(columns + 4)[2:-2] ** 0.5
    return np.outer(down, across)[..., None].astype(np.float32)


def _frame_box(pyramid: Pyramid) -> Boxes:
    return np.array([0, 0, pyramid.width, pyramid.height])


def _correlate(cells: Floats, template: Floats) -> Floats:
    """The normalised correlation at each place where the template fits in the cells."""
    # OpenCV takes at most four channels, so they are laid along the rows, and only the shifts by
    # whole cells are kept.
    flat_cells = cells.reshape(len(cells), -1)
    flat_template = template.reshape(len(template), -1)
    scores = cv2.matchTemplate(flat_cells, flat_template, cv2.TM_CCORR_NORMED)
    return np.asarray(scores[:, ::CHANNELS])


def _unit_length(appearances: Floats) -> Floats:
    """Of (..., rows, columns, CHANNELS)."""
    lengths = np.sqrt(np.square(appearances).sum((-3, -2, -1), keepdims=True))
    return np.asarray(appearances / (lengths + 1e-6), np.float32)
