"""The bank: one linear detector for each mode, stored as a product of two thin layers."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats, Integers
from livedet.boxes import Boxes, centred, centres, extents
from livedet.errors import require
from livedet.features.colour import NO_COLOUR, Palette
from livedet.features.hog import CHANNELS
from livedet.model.features import FeatureSettings
from livedet.simd.convolution import TOP, Filters

BLOCK = 2  # the gate scores BLOCK x BLOCK windows at once
MOST_CELLS = 64  # along a window
MOST_GATE_LAYERS = 8
NO_FLOOR = -64.0  # under any margin
USUAL_VOTE_OVERLAP = 0.3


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


@dataclass(frozen=True)
class Gate:
    """Convolutions that score each block of windows, so that the bank runs only on the best.

    The first reads the cells, a block at a time. The last is 1 x 1, and its highest output is the
    block's score. A gate that is derived from the bank only estimates the bank's margin. One that
    is trained knows more, so it has a `weight` and a `floor`.
    """

    layers: tuple[Filters, ...]
    weight: float = 0.0  # of a block's score, which is added to its windows' margins
    floor: float = NO_FLOOR  # blocks that score less never pass

    def __post_init__(self) -> None:
        require(2 <= len(self.layers) <= MOST_GATE_LAYERS, "its gate is miswired")
        channels = [filters.weights.shape[3] for filters in self.layers]
        chained = channels == [CHANNELS, *(filters.width for filters in self.layers[:-1])]
        require(chained and self.layers[-1].weights.shape[1:3] == (1, 1), "its gate is miswired")
        require(0 <= self.weight <= 100 and abs(self.floor) <= -NO_FLOOR, "its gate is miswired")

    @property
    def reach(self) -> Integers:
        """The rows and columns of cells that a block's score depends on."""
        first, *others = (np.array(filters.weights.shape[1:3]) for filters in self.layers)
        return first + BLOCK * (np.array(others) - 1).sum(0)


@dataclass(frozen=True, kw_only=True)
class Bank:
    """Equation 10 of the multiplicative-kernel paper for every mode: `mixing(components(x))`."""

    features: FeatureSettings = field(default_factory=FeatureSettings)
    window: Window
    palette: Palette
    components: Filters  # window -> bytes
    mixing: Filters  # those bytes -> each mode's margin
    gate: Gate
    boxes: Boxes  # (modes, 4): each mode's object, in a window that runs 0 to 1
    box_regressor: BoxRegressor | None = None
    vote_overlap: float = USUAL_VOTE_OVERLAP  # windows with this IoU with a box vote for it

    def __post_init__(self) -> None:
        self._check_window()
        sound = self.palette.shape == NO_COLOUR.shape and self.palette.max() <= TOP
        require(sound, "its palette is malformed")
        self._check_layers()
        self._check_boxes()

    def _check_window(self) -> None:
        shape = self.window.shape
        sound = 0 <= 2 * self.window.border < min(shape) and max(shape) <= MOST_CELLS
        require(sound, "its window is out of range")
        require(self.window.span >= 4, "its window is too small")

    @property
    def gate_trim(self) -> int:
        """The cells all round a block of windows that the gate does not see."""
        return int(self.window.rows + BLOCK - 1 - self.gate.reach[0]) // 2

    def _check_layers(self) -> None:
        block = np.array(self.window.shape) + BLOCK - 1
        fitting = (
            self.components.weights.shape[1:] == (*self.window.shape, CHANNELS)
            and self.mixing.weights.shape[1:] == (1, 1, self.components.width)
            and self.gate_trim >= 0
            and (self.gate.reach + 2 * self.gate_trim == block).all()
        )
        require(fitting, "its bank's layers do not fit its window or each other")

    def _check_boxes(self) -> None:
        require(self.boxes.shape == (len(self.mixing), 4), "it needs one box for each mode")
        sound = np.abs(self.boxes).max() < 4 and extents(self.boxes).min() > 1e-3
        require(sound, "a mode's box is out of range")
        require(0 < self.vote_overlap < 1, "its vote overlap is out of range")
        if self.box_regressor is not None:
            weights, bias = self.box_regressor
            fitting = weights.shape == (self.window.pooled_length, 4) and bias.shape == (4,)
            require(fitting, "its box map does not fit")

    def filters(self) -> Floats:
        """(modes, rows, columns, channels): each mode's weights on the cells."""
        mixing = self.mixing.dequantised()[:, 0, 0, : len(self.components)]
        return np.tensordot(mixing, self.components.dequantised(), 1)
