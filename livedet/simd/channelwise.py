"""The 8-bit layers that treat each channel alone: depthwise convolution, sums and pooling.

A depthwise filter's weights are kept small enough for its sum to fit 16 bits. A vector of bytes is
then two of 16-bit sums, for its even and its odd channels, and needs no special instruction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet.arrays import Bytes, Floats, Integers, Numbers
from livedet.errors import require
from livedet.simd.convolution import TOP, Inputs, Outputs, aligned, rounded
from livedet.simd.jit import Compiled, inner
from livedet.simd.processor import FEATURES
from livedet.simd.runs import MOST_WEIGHT
from livedet.simd.vectors import LANES, Lanes, convert, load, maximum, store, view

NARROW = 32  # channels at once, in a layer that has few,
WIDE = 64 if "avx512bw" in FEATURES else NARROW  # and in others; more would not fit the registers
FIRST_WEIGHT, FIRST_VALUE, CHANNELS, SIZE = range(4)  # the columns of `PackedChannels.table`


@dataclass(frozen=True)
class DepthwiseFilters:
    """Each channel gives `(weights . input) * scale + bias`."""

    weights: NDArray[np.int8]  # (size, size, channels)
    scale: Floats
    bias: Floats

    def __post_init__(self) -> None:
        rows, columns, channels = self.weights.shape
        fitting = rows == columns > 0 and self.scale.shape == self.bias.shape == (channels,)
        require(fitting and channels >= NARROW, "a layer has the wrong shape")
        magnitudes = np.abs(self.weights, dtype=int).sum((0, 1))
        require(magnitudes.max() <= MOST_WEIGHT, "a depthwise filter's weights are too large")

    @classmethod
    def quantised(cls, weights: Floats, bias: Floats, centre: Numbers) -> DepthwiseFilters:
        """Round float filters, keeping their answer to the typical input `centre` exact."""
        room = MOST_WEIGHT - weights[..., 0].size / 2  # rounding adds up to a half to each
        magnitudes = np.abs(weights) + 1e-12
        scale = np.maximum(magnitudes.max((0, 1)) / TOP, magnitudes.sum((0, 1)) / room)
        whole = np.rint(weights / scale)
        bias = bias + (weights - whole * scale).sum((0, 1)) * centre
        return cls(whole.astype(np.int8), scale.astype(np.float32), bias.astype(np.float32))


class PackedChannels(NamedTuple):
    """Depthwise layers, by blocks of channels. A layer's last block may overlap the one before.

    A block's weights are its offsets, and then its taps, each as even channels and then odd ones.
    An offset starts a sum high enough that it cannot fall below zero. A block's values are the
    offset, scale and bias of every fourth channel, from the first, then the second, and so on.
    """

    weights: NDArray[np.uint16]
    values: Floats
    table: Integers  # (layer, 4)


def pack_depthwise(layers: Sequence[DepthwiseFilters]) -> PackedChannels:
    weights = [np.zeros(0, np.uint16)]
    values = [np.zeros(0, np.float32)]
    table = []
    for filters in layers:
        size, _, channels = filters.weights.shape
        table.append((sum(map(len, weights)), sum(map(len, values)), channels, size))
        taps = filters.weights.reshape(-1, channels).astype(int)
        offsets = -TOP * np.minimum(taps, 0).sum(0)
        width = WIDE if channels >= WIDE else NARROW
        starts = np.minimum(np.arange(0, channels, width), channels - width)
        blocks = starts[:, None] + np.arange(width)
        by_parity = np.vstack([offsets, taps])[:, blocks].reshape(-1, len(starts), width // 2, 2)
        weights.append(by_parity.transpose(1, 0, 3, 2).astype(np.uint16).ravel())
        floats = np.array([offsets, filters.scale, filters.bias], np.float32)
        by_fourth = floats[:, blocks].reshape(3, len(starts), width // 4, 4)
        values.append(by_fourth.transpose(1, 3, 0, 2).ravel())
    return PackedChannels(
        weights=aligned(np.concatenate(weights)),
        values=aligned(np.concatenate(values)),
        table=np.array(table, np.int64).reshape(-1, 4),
    )


def _depthwise(width: int) -> Compiled:
    """A loop over all blocks and sites, four sites at a time, for blocks of `width` channels."""
    half = width // 2
    quarter = width // 4

    def add_tap(sums: Lanes, data: Bytes, at: int, weights: Lanes) -> Lanes:
        pairs = view(load(data, at, width), np.uint16)
        return sums[0] + (pairs & 255) * weights[0], sums[1] + (pairs >> 8) * weights[1]

    def to_bytes(sums: Lanes, values: Floats, first: int) -> Lanes:
        offset = load(values, first, quarter)
        exact = convert(view(sums, np.int32), np.float32) - offset
        scale = load(values, first + quarter, quarter)
        return rounded(exact * scale + load(values, first + 2 * quarter, quarter))

    def finish(sums: Lanes, values: Floats, first: int) -> Lanes:
        even = view(sums[0], np.uint32)
        odd = view(sums[1], np.uint32)
        return (
            _to_bytes(even & 0xFFFF, values, first)
            | _to_bytes(odd & 0xFFFF, values, first + 3 * quarter) << 8
            | _to_bytes(even >> 16, values, first + 6 * quarter) << 16
            | _to_bytes(odd >> 16, values, first + 9 * quarter) << 24
        )

    def sweep(packed: PackedChannels, layer: int, source: Inputs, target: Outputs) -> None:
        data, starts, pitch = source
        channels = packed.table[layer, CHANNELS]
        size = packed.table[layer, SIZE]
        last = len(starts) - 1
        for block in range(-(-channels // width)):
            channel = min(block * width, channels - width)
            first = packed.table[layer, FIRST_WEIGHT] + block * (size * size + 1) * width
            first_value = packed.table[layer, FIRST_VALUE] + block * 3 * width
            for site in range(0, len(starts), 4):
                i = np.uint64(site)
                j = np.uint64(min(site + 1, last))
                k = np.uint64(min(site + 2, last))
                m = np.uint64(min(site + 3, last))
                tap = first
                a = b = c = d = (
                    load(packed.weights, tap, half),
                    load(packed.weights, tap + half, half),
                )
                for row in range(size):
                    for column in range(size):
                        tap += width
                        weights = (
                            load(packed.weights, tap, half),
                            load(packed.weights, tap + half, half),
                        )
                        at = row * pitch + column * channels + channel
                        a = _add_tap(a, data, starts[i] + at, weights)
                        b = _add_tap(b, data, starts[j] + at, weights)
                        c = _add_tap(c, data, starts[k] + at, weights)
                        d = _add_tap(d, data, starts[m] + at, weights)
                for at_site, sums in ((i, a), (j, b), (k, c), (m, d)):
                    result = _finish(sums, packed.values, first_value)
                    store(target.data, target.starts[at_site] + channel, result)

    for part in (add_tap, to_bytes, finish, sweep):
        part.__qualname__ += f"_{width}"
    _add_tap = inner(add_tap)
    _to_bytes = inner(to_bytes)
    _finish = inner(finish)
    return inner(sweep)


_narrow = _depthwise(NARROW)
_wide = _depthwise(WIDE) if WIDE > NARROW else _narrow


@inner
def convolve_depthwise(packed: PackedChannels, layer: int, source: Inputs, target: Outputs) -> None:
    """Apply one layer at every site of `source`. The target holds bytes."""
    if packed.table[layer, CHANNELS] >= WIDE:
        _wide(packed, layer, source, target)
    else:
        _narrow(packed, layer, source, target)


@inner
def _floats(data: Bytes, at: int) -> Lanes:
    return convert(convert(load(data, at, LANES), np.int32), np.float32)


@inner
def add(weights: Floats, first: Inputs, second: Inputs, target: Outputs) -> None:
    """`weights` is three runs of one value a channel: each input's scale, and a bias."""
    channels = len(weights) // 3
    for channel in range(0, channels, LANES):
        first_scale = load(weights, channel, LANES)
        second_scale = load(weights, channels + channel, LANES)
        bias = load(weights, 2 * channels + channel, LANES)
        for site in range(len(first.starts)):
            values = _floats(first.data, first.starts[site] + channel) * first_scale
            values += _floats(second.data, second.starts[site] + channel) * second_scale
            result = convert(rounded(values + bias), np.uint8)
            store(target.data, target.starts[site] + channel, result)


@inner
def max_pool(channels: int, source: Inputs, target: Outputs) -> None:
    """Of two by two sites."""
    data, starts, pitch = source
    for site in range(len(starts)):
        for channel in range(0, channels, LANES):
            at = starts[site] + channel
            upper = maximum(load(data, at, LANES), load(data, at + channels, LANES))
            lower = maximum(load(data, at + pitch, LANES), load(data, at + pitch + channels, LANES))
            store(target.data, target.starts[site] + channel, maximum(upper, lower))
