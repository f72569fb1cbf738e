"""A convolutional network on square crops: a list of typed layers, and named heads."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

from livedet.errors import require
from livedet.simd.convolution import Filters
from livedet.simd.vectors import LANES

INPUT = -1  # as a layer's source: the crop
INPUT_CHANNELS = 4  # blue, green, red and a zero byte
MOST_LAYERS = 64
MOST_VALUES = 2**22  # in all of a network's maps
LARGEST_CROP = 256


class Shape(NamedTuple):
    """Of a square feature map."""

    side: int
    channels: int


@dataclass(frozen=True, kw_only=True)
class Convolution:
    source: int  # the earlier layer that it reads, or INPUT
    filters: Filters  # square
    stride: int
    padding: int

    kind = "convolution"

    def shape_after(self, source: Shape) -> Shape:
        _, rows, columns, channels = self.filters.weights.shape
        require(self.stride in (1, 2) and self.padding in (0, 1), "a network is miswired")
        side = (source.side + 2 * self.padding - rows) // self.stride + 1
        fitting = rows == columns and channels == source.channels and side > 0
        require(fitting, "a network's layers do not fit")
        return Shape(side, self.filters.width)


Layer = Convolution


class Head(NamedTuple):
    """An output: some channels of a layer, at each of its sites."""

    name: str
    layer: int
    first: int
    channels: int


@dataclass(frozen=True, kw_only=True)
class Network:
    """A layer that a head reads gives floats. Any other gives bytes, and so is rectified."""

    side: int  # of the crop, in pixels
    context: float  # the crop's side over the object's size
    layers: tuple[Layer, ...]
    heads: tuple[Head, ...]

    def __post_init__(self) -> None:
        sound = 0 < self.side <= LARGEST_CROP and self.side % LANES == 0 and 1 <= self.context <= 8
        require(sound, "a network's crop is out of range")
        require(0 < len(self.layers) <= MOST_LAYERS, "a network is miswired")
        values = sum((side + 2) ** 2 * channels for side, channels in self.shapes.values())
        require(values <= MOST_VALUES, "a network is too large")
        self._check_heads()

    def _check_heads(self) -> None:
        hidden = {layer.source for layer in self.layers}
        names = {head.name for head in self.heads}
        require(len(names) == len(self.heads), "a network has two heads of one name")
        for head in self.heads:
            last = 0 <= head.layer < len(self.layers) and head.layer not in hidden
            require(last, "a network is miswired")
            spare = len(self.layers[head.layer].filters) - head.first - head.channels
            require(min(head.first, head.channels, spare) >= 0, "a network's heads do not fit")

    @functools.cached_property
    def shapes(self) -> dict[int, Shape]:
        """Of the crop, and of each layer's output."""
        shapes = {INPUT: Shape(self.side, INPUT_CHANNELS)}
        for number, layer in enumerate(self.layers):
            require(layer.source in shapes, "a network is miswired")
            shapes[number] = layer.shape_after(shapes[layer.source])
        return shapes

    @property
    def head_shapes(self) -> dict[str, Shape]:
        shapes = self.shapes
        return {head.name: Shape(shapes[head.layer].side, head.channels) for head in self.heads}
