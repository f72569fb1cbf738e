"""Convolutions in 8 bits: the one kernel that serves the gate, the bank and the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from livedet.errors import require
from livedet.simd.jit import inner
from livedet.simd.products import tile
from livedet.simd.vectors import LANES, convert, load, maximum, minimum, store

TOP = 127  # the largest input to a layer
MIDDLE = 64  # stands for zero in inputs that have a sign
MOST_FILTERS = 16384
SITES = 8  # inputs multiplied at once


@dataclass(frozen=True)
class Filters:
    """Filters that give `(weights . input) * scale + bias`."""

    weights: NDArray[np.int8]  # (filters, rows, columns, channels); channels a multiple of 4
    scale: NDArray[np.float32]
    bias: NDArray[np.float32]

    def __post_init__(self) -> None:
        shape = self.weights.shape
        fitting = len(shape) == 4 and self.scale.shape == self.bias.shape == shape[:1]
        require(fitting and min(shape) > 0 and shape[3] % 4 == 0, "a layer has the wrong shape")
        require(shape[0] <= MOST_FILTERS, f"a layer has over {MOST_FILTERS} filters")

    @classmethod
    def quantised(cls, weights: NDArray[Any], bias: NDArray[Any], centre: Any = 0) -> "Filters":
        """Round float filters, keeping their answer to the typical input `centre` exact."""
        scale = np.maximum(np.abs(weights).max((1, 2, 3)), 1e-12) / TOP
        rounded = np.rint(weights / scale[:, None, None, None])
        bias = bias + ((weights - rounded * scale[:, None, None, None]) * centre).sum((1, 2, 3))
        return cls(rounded.astype(np.int8), scale.astype(np.float32), bias.astype(np.float32))

    @property
    def width(self) -> int:
        """Outputs for each site: the filters, padded to whole vectors."""
        return whole(len(self.weights))


class PackedFilters(NamedTuple):
    """PackedFilters packed for `convolve`."""

    weights: NDArray[np.int32]  # for each layer (block of 16 filters, word, filter)
    scale: NDArray[np.float32]
    bias: NDArray[np.float32]
    table: NDArray[np.int64]  # (layer, 5): first weight, first filter, width, rows, words a row


def whole(count: int, unit: int = LANES) -> int:
    """Round up to a multiple of `unit`."""
    return -(-count // unit) * unit


def aligned(values: NDArray[Any]) -> NDArray[Any]:
    """A flat copy that starts on a cache line, where whole vectors load twice as fast."""
    room = np.empty(values.size + 64, values.dtype)
    start = -room.ctypes.data % 64 // values.itemsize
    room[start : start + values.size] = values.ravel()
    return room[start : start + values.size]


def pack(layers: Sequence[Filters]) -> PackedFilters:
    """Filters added as padding answer far below any real one."""
    weights, scale, bias, table = (list[Any]() for _ in range(4))
    for layer in layers:
        filters, rows, columns, channels = layer.weights.shape
        padding = (0, layer.width - filters)
        flat = np.pad(layer.weights.reshape(filters, -1), (padding, (0, 0)))
        words = np.ascontiguousarray(flat).view(np.int32).reshape(layer.width // LANES, LANES, -1)
        firsts = sum(map(len, weights)), sum(map(len, bias))
        table.append((*firsts, layer.width, rows, columns * channels // 4))
        weights.append(words.transpose(0, 2, 1).ravel())
        scale.append(np.pad(layer.scale, padding))
        bias.append(np.pad(layer.bias, padding, constant_values=-1e9))
    joined = (aligned(np.concatenate(parts)) for parts in (weights, scale, bias))
    return PackedFilters._make([*joined, np.array(table, np.int64)])


def _put(target: Any, index: int, values: Any) -> None:
    """Store floats as they are, or round them into 0 to 127 where the target holds bytes."""


@overload(_put, jit_options={"_nrt": False})  # type: ignore[typeddict-unknown-key]
def _put_by_type(target: Any, index: Any, values: Any) -> Any:
    def rounded(target: Any, index: Any, values: Any) -> Any:
        clipped = minimum(maximum(values + 0.5, 0), TOP)
        store(target, index, convert(convert(clipped, np.int32), np.uint8))

    def exact(target: Any, index: Any, values: Any) -> Any:
        store(target, index, values)

    return rounded if target.dtype == types.uint8 else exact


def _sweep(sites: int, blocks: int) -> Any:
    multiply = tile(sites, blocks)

    def sweep(
        layers: PackedFilters,
        index: int,
        column: int,
        source: Any,
        starts: Any,
        pitch: int,
        target: Any,
        ends: Any,
    ) -> None:
        """Apply `blocks` blocks of filters, from number `column` on, at every site."""
        runs = layers.table[index, 3]
        words = layers.table[index, 4]
        offset = layers.table[index, 0] + column * runs * words
        first_filter = layers.table[index, 1] + column
        for step in range(0, len(starts), sites):
            first = min(step, len(starts) - sites)
            sums = multiply(source, starts, first, layers.weights, offset, runs, words, pitch)
            for block in range(blocks):
                scale = load(layers.scale, first_filter + block * LANES, LANES)
                bias = load(layers.bias, first_filter + block * LANES, LANES)
                for site in range(sites):
                    values = convert(sums[site * blocks + block], np.float32) * scale + bias
                    _put(target, ends[np.uint64(first + site)] + column + block * LANES, values)

    sweep.__qualname__ += f"_{sites}_{blocks}"
    return inner(sweep)


_wide = _sweep(SITES, 2)
_narrow = _sweep(SITES, 1)
_lone_wide = _sweep(1, 4)
_lone = _sweep(1, 1)


@inner
def convolve(
    layers: PackedFilters, index: int, source: Any, starts: Any, pitch: int, target: Any, ends: Any
) -> None:
    """Apply a layer at the bytes `starts` of `source`, whose rows are `pitch` bytes apart.

    Site i's outputs go to `target` from element `ends[i]` on.
    """
    column = 0
    width = layers.table[index, 2]
    while column < width:
        if len(starts) >= SITES and width - column >= 2 * LANES:
            _wide(layers, index, column, source, starts, pitch, target, ends)
            column += 2 * LANES
        elif len(starts) >= SITES:
            _narrow(layers, index, column, source, starts, pitch, target, ends)
            column += LANES
        elif width - column >= 4 * LANES:
            _lone_wide(layers, index, column, source, starts, pitch, target, ends)
            column += 4 * LANES
        else:
            _lone(layers, index, column, source, starts, pitch, target, ends)
            column += LANES
