"""The kinds of layer that a network is made of. Their inputs are bytes from 0 to 127."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from livedet.arrays import Floats
from livedet.errors import require
from livedet.simd.channelwise import DepthwiseFilters
from livedet.simd.convolution import Filters

MOST_PADDING = 3


class Shape(NamedTuple):
    """Of a square feature map."""

    side: int
    channels: int


class Stepping(NamedTuple):
    """How a layer moves over its source. Padding is zero bytes, or a signed map's middle one."""

    stride: int = 1
    pad_before: int = 0  # sites above and to the left
    pad_after: int = 0

    def side_after(self, side: int, size: int) -> int:
        """Of the output, for filters of this `size`."""
        padded = all(0 <= pad <= MOST_PADDING for pad in (self.pad_before, self.pad_after))
        require(self.stride in (1, 2) and padded, "a network is miswired")
        room = self.pad_before + side + self.pad_after - size
        require(room >= 0, "a network's layers do not fit")
        return room // self.stride + 1


@dataclass(frozen=True)
class Convolution:
    sources: tuple[int, ...]  # the earlier layers that it reads: one
    filters: Filters  # square
    stepping: Stepping

    kind: ClassVar[str] = "convolution"

    def shape_after(self, sources: list[Shape]) -> Shape:
        _, rows, columns, channels = self.filters.weights.shape
        _check_fit(rows == columns and [source.channels for source in sources] == [channels])
        return Shape(self.stepping.side_after(sources[0].side, rows), self.filters.width)


@dataclass(frozen=True)
class Depthwise:
    sources: tuple[int, ...]  # one
    filters: DepthwiseFilters
    stepping: Stepping

    kind: ClassVar[str] = "depthwise"

    def shape_after(self, sources: list[Shape]) -> Shape:
        size, _, channels = self.filters.weights.shape
        _check_fit([source.channels for source in sources] == [channels])
        return Shape(self.stepping.side_after(sources[0].side, size), channels)


@dataclass(frozen=True)
class Sum:
    """A residual connection."""

    sources: tuple[int, ...]  # two
    weights: Floats  # (3, channels): each source's scale, and a bias

    kind: ClassVar[str] = "sum"
    stepping: ClassVar[Stepping] = Stepping()

    def shape_after(self, sources: list[Shape]) -> Shape:
        _check_fit(len(sources) == 2 and sources[0] == sources[1])
        _check_fit(self.weights.shape == (3, sources[0].channels))
        return sources[0]


@dataclass(frozen=True)
class MaxPool:
    """Of two by two sites."""

    sources: tuple[int, ...]  # one

    kind: ClassVar[str] = "max-pool"
    stepping: ClassVar[Stepping] = Stepping(stride=2)

    def shape_after(self, sources: list[Shape]) -> Shape:
        _check_fit(len(sources) == 1)
        return Shape(self.stepping.side_after(sources[0].side, 2), sources[0].channels)


Layer = Convolution | Depthwise | Sum | MaxPool


def _check_fit(fitting: bool) -> None:
    require(fitting, "a network's layers do not fit")
