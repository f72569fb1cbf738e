"""A convolutional network on square crops: a list of typed layers, and named heads."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

from livedet.errors import require
from livedet.model.layers import MOST_PADDING, Convolution, Layer, Shape
from livedet.simd.vectors import LANES

INPUT = -1  # as a layer's source: the crop
INPUT_CHANNELS = 4  # blue, green, red and a zero byte
MOST_LAYERS = 256
MOST_VALUES = 2**24  # in all of a network's maps
LARGEST_CROP = 256


class Head(NamedTuple):
    """An output: some channels of a convolution, at each of its sites."""

    name: str
    layer: int
    first: int
    channels: int


@dataclass(frozen=True, kw_only=True)
class Network:
    """A layer that a head reads gives floats. Any other gives bytes, and so is clipped."""

    side: int  # of the crop, in pixels
    context: float  # the crop's side over the object's size
    layers: tuple[Layer, ...]
    heads: tuple[Head, ...]
    signed: tuple[int, ...] = ()  # the layers whose maps are padded with the middle byte, not 0

    def __post_init__(self) -> None:
        sound = 0 < self.side <= LARGEST_CROP and self.side % LANES == 0 and 1 <= self.context <= 8
        require(sound, "a network's crop is out of range")
        require(0 < len(self.layers) <= MOST_LAYERS, "a network is miswired")
        shapes = self.shapes.values()
        values = sum((side + 2 * MOST_PADDING) ** 2 * channels for side, channels in shapes)
        require(values <= MOST_VALUES, "a network is too large")
        self._check_heads()

    def _check_heads(self) -> None:
        hidden = {source for layer in self.layers for source in layer.sources}
        last = {
            number: len(layer.filters)
            for number, layer in enumerate(self.layers)
            if isinstance(layer, Convolution) and number not in hidden
        }
        names = {head.name for head in self.heads}
        require(len(names) == len(self.heads), "a network has two heads of one name")
        for head in self.heads:
            require(head.layer in last, "a network is miswired")
            spare = last[head.layer] - head.first - head.channels
            require(min(head.first, head.channels, spare) >= 0, "a network's heads do not fit")

    @functools.cached_property
    def shapes(self) -> dict[int, Shape]:
        """Of the crop, and of each layer's output."""
        shapes = {INPUT: Shape(self.side, INPUT_CHANNELS)}
        for number, layer in enumerate(self.layers):
            require(set(layer.sources) <= shapes.keys(), "a network is miswired")
            shapes[number] = layer.shape_after([shapes[source] for source in layer.sources])
            require(shapes[number].channels % LANES == 0, "a network's layers do not fit")
        return shapes

    @property
    def head_shapes(self) -> dict[str, Shape]:
        shapes = self.shapes
        return {head.name: Shape(shapes[head.layer].side, head.channels) for head in self.heads}
