"""Some of the backbone's maps on a crop: as features to learn from, or under linear heads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes, Floats
from livedet.boxes import Boxes
from livedet.detection.inference import Runner
from livedet.features.pyramid import Pyramid
from livedet.model.layers import Convolution, Depthwise, Layer, Stepping
from livedet.model.network import Head, Network
from livedet.pretrained.mobilenet import Backbone
from livedet.simd.channelwise import DepthwiseFilters
from livedet.simd.convolution import Filters

MEAN_GAIN = 3.0  # a whole map's mean is small, and would use few of a byte's values


class Tap(NamedTuple):
    """A map, which is averaged over squares of `pool` sites a side, two apart. 0 is all of it."""

    end: str  # a key of `Backbone.ends`
    pool: int = 1


class View(NamedTuple):
    """How a box is described."""

    side: int  # of the crop, in pixels
    context: float  # the crop's side over the box's longer one
    taps: tuple[Tap, ...]


def _average(source: int, size: int, channels: int, gain: float) -> Depthwise:
    filters = DepthwiseFilters(
        weights=np.ones((size, size, channels), np.int8),
        scale=np.full(channels, gain / size**2, np.float32),
        bias=np.zeros(channels, np.float32),
    )
    return Depthwise((source,), filters, Stepping(stride=2))


def _identity(channels: int) -> Filters:
    weights = np.eye(channels, dtype=np.int8)[:, None, None]
    return Filters(weights, np.ones(channels, np.float32), np.zeros(channels, np.float32))


class Features:
    """Call it on boxes for a row of bytes each: the taps' maps, end to end."""

    def __init__(self, backbone: Backbone, view: View, threads: int = 1) -> None:
        self._view = view
        depth = max(backbone.ends[tap.end] for tap in view.taps) + 1
        self._signed = tuple(number for number in backbone.signed if number < depth)
        self._layers: list[Layer] = list(backbone.layers[:depth])
        self._taps = [self._pooled(backbone.ends[tap.end], tap.pool) for tap in view.taps]
        shapes = self._network([]).shapes
        self._shapes = [shapes[tap] for tap in self._taps]
        self.length = sum(side * side * channels for side, channels in self._shapes)
        self._reader = self._network([_identity(shape.channels) for shape in self._shapes])
        self._runner = Runner(self._reader, threads)

    def __call__(self, pyramid: Pyramid, boxes: Boxes, mirror: bool = False) -> Bytes:
        return self._runner(pyramid, boxes, mirror).astype(np.uint8)

    def under_heads(self, weights: Floats, bias: Floats, usual: Floats) -> Network:
        """A network whose heads add up to `features @ weights + bias`, near `usual` features."""
        heads = []
        first = 0
        for side, channels in self._shapes:
            rows = slice(first, first + side * side * channels)
            own = weights[rows].T.reshape(-1, side, side, channels)
            centre = usual[rows].reshape(side, side, channels)
            heads.append(Filters.quantised(own, bias / len(self._shapes), centre))
            first = rows.stop
        return self._network(heads)

    def _pooled(self, layer: int, pool: int) -> int:
        if pool == 1:
            return layer
        side, channels = self._network([]).shapes[layer]
        self._layers.append(_average(layer, pool or side, channels, 1 if pool else MEAN_GAIN))
        return len(self._layers) - 1

    def _network(self, heads: Sequence[Filters]) -> Network:
        """With these filters on the taps, in order."""
        layers = list(self._layers)
        named = []
        for number, filters in enumerate(heads):
            named.append(Head(f"part_{number}", len(layers), 0, len(filters)))
            layers.append(Convolution((self._taps[number],), filters, Stepping()))
        return Network(
            side=self._view.side,
            context=self._view.context,
            layers=tuple(layers),
            heads=tuple(named),
            signed=self._signed,
        )
