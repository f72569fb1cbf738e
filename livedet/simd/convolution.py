"""Convolutions in 8 bits: the one kernel that serves the gate, the bank and the networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from livedet.arrays import Bytes, Floats, Integers, Numbers
from livedet.errors import require
from livedet.simd.jit import Compiled, inner
from livedet.simd.products import INSTRUCTIONS, tile
from livedet.simd.runs import TOP, plan_runs
from livedet.simd.vectors import LANES, Lanes, convert, load, maximum, minimum, store

MIDDLE = 64  # stands for zero in inputs that have a sign
MOST_FILTERS = 16384
SITES = 8  # inputs multiplied at once
NEVER = -1e9  # the bias of a filter that is only padding: far below any real answer
# The columns of `PackedFilters.table`. A word is four bytes, and WORDS counts those of one row.
FIRST_VECTOR, FIRST_FILTER, WIDTH, ROWS, WORDS = range(5)


@dataclass(frozen=True)
class Filters:
    """Each gives `(weights . input) * scale + bias`."""

    weights: NDArray[np.int8]  # (filters, rows, columns, channels); channels a multiple of 4
    scale: Floats
    bias: Floats

    def __post_init__(self) -> None:
        shape = self.weights.shape
        fitting = len(shape) == 4 and self.scale.shape == self.bias.shape == shape[:1]
        require(fitting and min(shape) > 0 and shape[3] % 4 == 0, "a layer has the wrong shape")
        require(shape[0] <= MOST_FILTERS, f"a layer has over {MOST_FILTERS} filters")

    @classmethod
    def quantised(cls, weights: Floats, bias: Floats, centre: Numbers | float = 0) -> Filters:
        """Round float filters, keeping their answer to the typical input `centre` exact."""
        scale = np.maximum(np.abs(weights).max((1, 2, 3)), 1e-12) / TOP
        rounded = np.rint(weights / scale[:, None, None, None])
        error = weights - rounded * scale[:, None, None, None]
        bias = bias + (error * centre).sum((1, 2, 3))
        return cls(rounded.astype(np.int8), scale.astype(np.float32), bias.astype(np.float32))

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def width(self) -> int:
        """Outputs for each site: the filters, padded to whole vectors."""
        return whole(len(self))

    def dequantised(self) -> Floats:
        return self.weights * self.scale[:, None, None, None]


class PackedFilters(NamedTuple):
    """The filters of several layers, laid out for `convolve`."""

    weights: Integers  # for each layer (block of 16 filters, word, filter), and any `Runs`
    links: Integers  # one for each vector of those; see `Runs`
    scale: Floats
    bias: Floats
    table: Integers  # (layer, 5)


class Inputs(NamedTuple):
    """Where a convolution reads. A site is one place at which the filters are applied."""

    data: Bytes  # flat
    starts: Integers  # (sites,) the first byte under the filters
    pitch: int  # bytes between rows


class Outputs(NamedTuple):
    """Where it writes: floats as they are, or bytes that are rounded into 0 to TOP."""

    data: Numbers  # flat
    starts: Integers  # (sites,) where the first filter's answer goes


def whole(count: int, unit: int = LANES) -> int:
    """Round up to a multiple of `unit`."""
    return -(-count // unit) * unit


def aligned(values: Numbers) -> Numbers:
    """A flat copy that starts on a cache line, where whole vectors load twice as fast."""
    room = np.empty(values.size + 64, values.dtype)
    start = -room.ctypes.data % 64 // values.itemsize
    room[start : start + values.size] = values.ravel()
    return room[start : start + values.size]


def _pack_weights(filters: Filters) -> tuple[Integers, Integers]:
    """One layer's part of `PackedFilters.weights` and of its `links`."""
    padding = (0, filters.width - len(filters))
    flat = np.pad(filters.weights.reshape(len(filters), -1), (padding, (0, 0)))
    words = np.ascontiguousarray(flat).view(np.int32)
    blocks = words.reshape(filters.width // LANES, LANES, -1).transpose(0, 2, 1).copy()
    vectors = blocks.reshape(-1, LANES)
    if not INSTRUCTIONS.widen:
        return vectors, np.zeros(len(vectors), np.int32)
    runs = plan_runs(blocks)
    links = np.pad(runs.links.ravel(), (0, len(runs.vectors)))
    return np.concatenate([vectors, runs.vectors]), links


def pack(layers: Sequence[Filters]) -> PackedFilters:
    weights: list[Integers] = []
    links: list[Integers] = []
    scale: list[Floats] = []
    bias: list[Floats] = []
    table = []
    for filters in layers:
        count, rows, columns, channels = filters.weights.shape
        first_vector = sum(map(len, links))
        first_filter = sum(map(len, bias))
        table.append((first_vector, first_filter, filters.width, rows, columns * channels // 4))
        padding = (0, filters.width - count)
        vectors, own_links = _pack_weights(filters)
        weights.append(vectors)
        links.append(own_links)
        scale.append(np.pad(filters.scale, padding))
        bias.append(np.pad(filters.bias, padding, constant_values=NEVER))
    return PackedFilters(
        weights=aligned(np.concatenate(weights)),
        links=np.concatenate(links),
        scale=aligned(np.concatenate(scale)),
        bias=aligned(np.concatenate(bias)),
        table=np.array(table, np.int64),
    )


@inner
def rounded(values: Lanes) -> Lanes:
    """Floats as integers from 0 to TOP."""
    return convert(minimum(maximum(values + 0.5, 0), TOP), np.int32)


def _put(target: Numbers, index: int, values: Lanes) -> None:
    """Store floats as they are, or round them into 0 to TOP where the target holds bytes."""


@overload(_put, jit_options={"_nrt": False})  # type: ignore[typeddict-unknown-key]
def _put_by_type(target: Any, index: Any, values: Any) -> Any:
    def as_bytes(target: Any, index: Any, values: Any) -> Any:
        store(target, index, convert(rounded(values), np.uint8))

    def exact(target: Any, index: Any, values: Any) -> Any:
        store(target, index, values)

    return as_bytes if target.dtype == types.uint8 else exact


def _sweep(sites: int, blocks: int) -> Compiled:
    """A loop over all sites that keeps `sites` x `blocks` vectors of sums in registers."""
    multiply = tile(sites, blocks)

    def sweep(
        filters: PackedFilters, layer: int, column: int, source: Inputs, target: Outputs
    ) -> None:
        """Apply `blocks` blocks of filters, from number `column` on, at every site."""
        data, starts, pitch = source
        weights = filters.weights
        links = filters.links
        rows = filters.table[layer, ROWS]
        words = filters.table[layer, WORDS]
        offset = filters.table[layer, FIRST_VECTOR] + column // LANES * rows * words
        first_filter = filters.table[layer, FIRST_FILTER] + column
        for step in range(0, len(starts), sites):
            first = min(step, len(starts) - sites)  # the last tile overlaps the one before
            sums = multiply(data, starts, first, weights, links, offset, rows, words, pitch)
            for block in range(blocks):
                scale = load(filters.scale, first_filter + block * LANES, LANES)
                bias = load(filters.bias, first_filter + block * LANES, LANES)
                for site in range(sites):
                    values = convert(sums[site * blocks + block], np.float32) * scale + bias
                    start = target.starts[np.uint64(first + site)]
                    _put(target.data, start + column + block * LANES, values)

    sweep.__qualname__ += f"_{sites}_{blocks}"
    return inner(sweep)


_wide = _sweep(SITES, 2)
_narrow = _sweep(SITES, 1)
_lone_wide = _sweep(1, 4)
_lone = _sweep(1, 1)


@inner
def convolve(filters: PackedFilters, layer: int, source: Inputs, target: Outputs) -> None:
    """Apply one layer's filters at every site of `source`."""
    width = filters.table[layer, WIDTH]
    many = len(source.starts) >= SITES
    column = 0
    while column < width:
        if many and width - column >= 2 * LANES:
            _wide(filters, layer, column, source, target)
            column += 2 * LANES
        elif many:
            _narrow(filters, layer, column, source, target)
            column += LANES
        elif width - column >= 4 * LANES:
            _lone_wide(filters, layer, column, source, target)
            column += 4 * LANES
        else:
            _lone(filters, layer, column, source, target)
            column += LANES
