"""The bank: one linear detector for each mode, stored as a product of two thin layers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet import boxes as geometry
from livedet.boxes import Boxes
from livedet.errors import require
from livedet.features.colour import NO_COLOUR, Palette
from livedet.features.hog import CHANNELS, describe
from livedet.features.pyramid import Pyramid
from livedet.simd.convolution import TOP, Filters

BLOCK = 2  # the gate judges BLOCK x BLOCK windows at once
MOST_CELLS = 64  # along a window


class Window(NamedTuple):
    """The cells that a detector sees. An object fits inside the margin, touching it on one axis."""

    rows: int
    columns: int
    margin: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def span(self) -> int:
        """The cells along an object's longer side."""
        return max(self.shape) - 2 * self.margin

    def around(self, boxes: Boxes) -> Boxes:
        """The windows that fit these objects."""
        return self._fitted(boxes, self.margin)

    def filled(self, boxes: Boxes) -> Boxes:
        """These boxes grown to the window's shape: its cells without the margin."""
        return self._fitted(boxes, 0)

    def _fitted(self, boxes: Boxes, margin: int) -> Boxes:
        inner = np.array([self.columns, self.rows], np.float32) - 2 * self.margin
        cell = (geometry.extents(boxes) / inner).max(-1, keepdims=True)
        return geometry.centred(geometry.centres(boxes), cell * (inner + 2 * margin))


class BoxRegressor(NamedTuple):
    """A linear map from a window's pooled cells to its object's box, for shapes that vary."""

    weights: NDArray[np.float32]  # (pooled cells, 4)
    bias: NDArray[np.float32]


@dataclass(frozen=True)
class Bank:
    """Equation 4 of the multiplicative-kernel paper in low rank: `mixing(components(x))`.

    The gate is a smaller pair of the same kind, which estimates the best score in each block of
    windows, so that the bank runs only on the promising blocks.
    """

    window: Window
    palette: Palette
    components: Filters  # window -> bytes
    mixing: Filters  # those bytes -> each mode's margin
    gate_components: Filters
    gate_mixing: Filters
    boxes: NDArray[np.float32]  # (modes, 4): each mode's object, in a window that runs 0 to 1
    refit: BoxRegressor | None = None

    def __post_init__(self) -> None:
        rows, columns, margin = self.window
        require(
            0 <= 2 * margin < min(rows, columns) and max(rows, columns) <= MOST_CELLS,
            "its window is out of range",
        )
        require(self.window.span >= 4, "its window is too small")
        require(
            self.palette.shape == NO_COLOUR.shape and self.palette.max() <= TOP,
            "its palette is malformed",
        )
        gated = (rows + BLOCK - 1 - 2 * margin, columns + BLOCK - 1 - 2 * margin)
        pairs = (
            (self.components, self.mixing, (rows, columns)),
            (self.gate_components, self.gate_mixing, gated),
        )
        for first, second, shape in pairs:
            fitting = first.weights.shape[1:] == (*shape, CHANNELS) and second.weights.shape[
                1:
            ] == (1, 1, first.width)
            require(fitting, "its bank's layers do not fit its window or each other")
        require(self.boxes.shape == (len(self.mixing.weights), 4), "it needs one box for each mode")
        sound = np.abs(self.boxes).max() < 4 and geometry.extents(self.boxes).min() > 1e-3
        require(sound, "a mode's box is out of range")
        if self.refit is not None:
            shapes = self.refit.weights.shape, self.refit.bias.shape
            require(shapes == ((self.pooled_length, 4), (4,)), "its box map does not fit")

    @property
    def pooled_length(self) -> int:
        return (self.window.rows + 1) // 2 * ((self.window.columns + 1) // 2) * CHANNELS

    def pooled(self, pyramid: Pyramid, boxes: Boxes) -> NDArray[Any]:
        """The cells of the window round each box, summed two by two."""
        cells = describe(pyramid, self.window.around(boxes), self.window.shape, self.palette)
        for axis in (1, 2):
            cells = np.add.reduceat(cells, range(0, cells.shape[axis], 2), axis, np.uint16)
        return cells.reshape(len(cells), self.pooled_length)

    def refitted(self, pyramid: Pyramid, boxes: Boxes) -> Boxes:
        if self.refit is None:
            return boxes
        placed = self.pooled(pyramid, boxes) @ self.refit.weights + self.refit.bias
        placed = placed.clip((-0.5, -0.5, 0.55, 0.55), (0.45, 0.45, 1.5, 1.5), dtype=np.float32)
        return geometry.absolute(placed, self.window.filled(boxes))

    def filters(self) -> NDArray[Any]:
        """(modes, rows, columns, channels): each mode's weights on the cells."""
        first, second = (
            layer.weights * layer.scale[:, None, None, None]
            for layer in (self.components, self.mixing)
        )
        return np.tensordot(second[:, 0, 0, : len(first)], first, 1)
