"""Planning where a network's maps lie while it runs. They share room, to stay in the cache."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from livedet.arrays import Floats, Integers
from livedet.model.layers import Shape
from livedet.model.network import INPUT, Network
from livedet.simd.channelwise import PackedChannels, pack_depthwise
from livedet.simd.convolution import MIDDLE, PackedFilters, pack, whole

CACHE_LINE = 64
CONVOLUTION, DEPTHWISE, SUM, MAX_POOL, HEAD = range(5)  # a HEAD is a convolution into floats
OPERATIONS = {"convolution": CONVOLUTION, "depthwise": DEPTHWISE, "sum": SUM, "max-pool": MAX_POOL}
# The columns of `Plan.steps`. WEIGHTS is the layer's place among those of its kind. SITES is where
# its sites begin in `Plan.sites`: COUNT places to write, and then as many to read in each source.
OPERATION, WEIGHTS, SITES, COUNT, PITCH, CHANNELS, FIRST_BLANK, END_BLANK = range(8)


class Plan(NamedTuple):
    filters: PackedFilters
    depthwise: PackedChannels
    sums: Floats  # each one's weights, end to end
    steps: Integers  # (layers, 8)
    sites: Integers  # places among the maps, or for a HEAD's writing, in a crop's row of floats
    blanks: Integers  # (N, 3): runs of bytes that pad a layer's output, and the byte for each
    crop_border: int  # the crop is the first map, and keeps its room
    map_bytes: int
    floats: int  # in a row


class _Arena:
    """Room in a flat array, which is handed out at the lowest place where it fits."""

    def __init__(self, alignment: int) -> None:
        self._alignment = alignment
        self._taken: dict[int, tuple[int, int]] = {}
        self.size = 0

    def take(self, owner: int, shape: Shape, border: int) -> Integers:
        """(side, side), with the border: where each site's channels begin."""
        side = shape.side + 2 * border
        length = whole(side * side * shape.channels, self._alignment)
        start = 0
        for other_start, other_end in sorted(self._taken.values()):
            if start + length > other_start:
                start = other_end
        self._taken[owner] = start, start + length
        self.size = max(self.size, start + length)
        return start + shape.channels * np.arange(side * side).reshape(side, side)

    def release(self, owner: int) -> None:
        del self._taken[owner]


def _blanks(sites: Integers, channels: int, border: int) -> list[tuple[int, int]]:
    """A map's border, as the runs of bytes between its rows."""
    if not border:
        return []
    starts = [sites[0, 0], *sites[border:-border, -border]]
    ends = [*sites[border:-border, border], sites[-1, -1] + channels]
    return list(zip(starts, ends, strict=True))


def _readers(network: Network) -> tuple[dict[int, int], dict[int, int]]:
    """For each map, the border that its readers need, and the last of them."""
    borders: dict[int, int] = defaultdict(int)
    last_readers = {}
    for number, layer in enumerate(network.layers):
        for source in layer.sources:
            padding = max(layer.stepping.pad_before, layer.stepping.pad_after)
            borders[source] = max(borders[source], padding)
            last_readers[source] = number
    return borders, last_readers


def make_plan(network: Network) -> tuple[Plan, dict[int, Integers]]:
    """With it, where the sites of each layer that gives floats lie in a crop's row."""
    borders, last_readers = _readers(network)
    heads = {head.layer for head in network.heads}
    map_room = _Arena(CACHE_LINE)
    float_room = _Arena(1)
    maps = {INPUT: map_room.take(INPUT, network.shapes[INPUT], borders[INPUT])}
    by_kind: dict[str, list[Any]] = defaultdict(list)
    sites: list[Integers] = []
    blanks: list[tuple[int, int, int]] = []
    steps = []
    for number, layer in enumerate(network.layers):
        side, channels = shape = network.shapes[number]
        border = borders[number]
        maps[number] = (float_room if number in heads else map_room).take(number, shape, border)
        first_site = sum(map(len, sites))
        sites.append(maps[number][border:, border:][:side, :side].ravel())
        for source in layer.sources:
            corners = slice(
                borders[source] - layer.stepping.pad_before, None, layer.stepping.stride
            )
            sites.append(maps[source][corners, corners][:side, :side].ravel())
        for source in set(layer.sources) - {INPUT}:
            if last_readers[source] == number:
                map_room.release(source)
        first_blank = len(blanks)
        fill = MIDDLE if number in network.signed else 0
        blanks += [(*run, fill) for run in _blanks(maps[number], channels, border)]
        earlier = by_kind[layer.kind]
        weights = sum(one.weights.size for one in earlier) if layer.kind == "sum" else len(earlier)
        earlier.append(layer)
        operation = HEAD if number in heads else OPERATIONS[layer.kind]
        pitch = len(maps[layer.sources[0]]) * network.shapes[layer.sources[0]].channels
        steps.append(
            (operation, weights, first_site, side * side, pitch, channels, first_blank, len(blanks))
        )
    sums = [layer.weights.ravel() for layer in by_kind["sum"]]
    plan = Plan(
        filters=pack([layer.filters for layer in by_kind["convolution"]]),
        depthwise=pack_depthwise([layer.filters for layer in by_kind["depthwise"]]),
        sums=np.concatenate([np.zeros(0), *sums], dtype=np.float32),
        steps=np.array(steps, np.int64),
        sites=np.concatenate(sites, dtype=np.int32),
        blanks=np.array(blanks, np.int64).reshape(-1, 3),
        crop_border=borders[INPUT],
        map_bytes=map_room.size,
        floats=float_room.size,
    )
    return plan, {number: maps[number] for number in heads}
