"""The bank: one linear detector for each mode, stored as a product of two thin layers."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats
from livedet.boxes import Boxes, centred, centres, extents
from livedet.errors import require
from livedet.features.colour import NO_COLOUR, Palette
from livedet.features.hog import CHANNELS
from livedet.model.features import FeatureSettings
from livedet.simd.convolution import TOP, Filters

BLOCK = 2  # the gate scores BLOCK x BLOCK windows at once
MOST_CELLS = 64  # along a window


class Window(NamedTuple):
    """The cells that a detector sees. An object fits inside the border, touching it on one axis."""

    rows: int
    columns: int
    border: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def span(self) -> int:
        """The cells along an object's longer side."""
        return max(self.shape) - 2 * self.border

    @property
    def pooled_length(self) -> int:
        """The values in its cells, once they are summed two by two."""
        return (self.rows + 1) // 2 * ((self.columns + 1) // 2) * CHANNELS

    def around(self, boxes: Boxes) -> Boxes:
        """The windows that fit these objects."""
        return self._fitted(boxes, self.border)

    def filled(self, boxes: Boxes) -> Boxes:
        """These boxes grown to the window's shape: its cells without the border."""
        return self._fitted(boxes, 0)

    def _fitted(self, boxes: Boxes, border: int) -> Boxes:
        inner = np.array([self.columns, self.rows], np.float32) - 2 * self.border
        cell = (extents(boxes) / inner).max(-1, keepdims=True)
        return centred(centres(boxes), cell * (inner + 2 * border))


class BoxRegressor(NamedTuple):
    """A linear map from a window's pooled cells to its object's box, for shapes that vary."""

    weights: Floats  # (pooled cells, 4)
    bias: Floats


@dataclass(frozen=True, kw_only=True)
class Bank:
    """Equation 10 of the multiplicative-kernel paper for every mode: `mixing(components(x))`.

    The gate is a smaller pair of the same kind, which estimates the best margin in each block of
    windows, so that the bank runs only on the promising blocks.
    """

    features: FeatureSettings = field(default_factory=FeatureSettings)
    window: Window
    palette: Palette
    components: Filters  # window -> bytes
    mixing: Filters  # those bytes -> each mode's margin
    gate_components: Filters
    gate_mixing: Filters
    boxes: Boxes  # (modes, 4): each mode's object, in a window that runs 0 to 1
    box_regressor: BoxRegressor | None = None

    def __post_init__(self) -> None:
        self._check_window()
        sound = self.palette.shape == NO_COLOUR.shape and self.palette.max() <= TOP
        require(sound, "its palette is malformed")
        rows, columns, border = self.window
        grown = BLOCK - 1 - 2 * border  # the gate sees a block of windows, less their border
        _check_pair(self.components, self.mixing, (rows, columns))
        _check_pair(self.gate_components, self.gate_mixing, (rows + grown, columns + grown))
        self._check_boxes()

    def _check_window(self) -> None:
        shape = self.window.shape
        sound = 0 <= 2 * self.window.border < min(shape) and max(shape) <= MOST_CELLS
        require(sound, "its window is out of range")
        require(self.window.span >= 4, "its window is too small")

    def _check_boxes(self) -> None:
        require(self.boxes.shape == (len(self.mixing), 4), "it needs one box for each mode")
        sound = np.abs(self.boxes).max() < 4 and extents(self.boxes).min() > 1e-3
        require(sound, "a mode's box is out of range")
        if self.box_regressor is not None:
            weights, bias = self.box_regressor
            fitting = weights.shape == (self.window.pooled_length, 4) and bias.shape == (4,)
            require(fitting, "its box map does not fit")

    def filters(self) -> Floats:
        """(modes, rows, columns, channels): each mode's weights on the cells."""
        mixing = self.mixing.dequantised()[:, 0, 0, : len(self.components)]
        return np.tensordot(mixing, self.components.dequantised(), 1)


def _check_pair(components: Filters, mixing: Filters, shape: tuple[int, int]) -> None:
    sees_window = components.weights.shape[1:] == (*shape, CHANNELS)
    sees_components = mixing.weights.shape[1:] == (1, 1, components.width)
    require(
        sees_window and sees_components, "its bank's layers do not fit its window or each other"
    )
