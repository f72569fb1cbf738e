"""A small convolutional network on square crops, run in 8 bits by livedet's own kernel."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet.boxes import Boxes
from livedet.errors import require
from livedet.features.pyramid import Grid, Pyramid, resample
from livedet.simd.convolution import MIDDLE, TOP, Filters, PackedFilters, convolve, pack, whole
from livedet.simd.jit import inner, kernel
from livedet.simd.threadpool import Job, first_task, next_task, share
from livedet.simd.vectors import (
    LANES,
    convert,
    load,
    maximum,
    minimum,
    shuffler,
    store,
    total,
    view,
    zeros,
)

SPREAD = 22.0  # a crop's deviation once standardised, which clips at about three of them
FLAT = 6.0  # grey levels added to a crop's deviation, so that a blank wall stays blank
VERDICT = 5  # the first outputs: a margin, then the box's shift and log extent in object sizes
INPUT = -1
MOST_ROOM = 2**22  # values in all of a network's maps


@dataclass(frozen=True)
class Net:
    """PackedFilters in order. One that feeds another is rectified; the others are heads.

    3 x 3 layers are padded. The first head has one site, and begins with the verdict.
    """

    layers: tuple[Filters, ...]
    sources: NDArray[np.int64]  # the layer that each one reads, or INPUT
    strides: NDArray[np.int64]
    side: int  # of the crop, in pixels
    context: float  # the crop's side over the object's size

    def __post_init__(self) -> None:
        count = len(self.layers)
        require(
            self.sources.shape == self.strides.shape == (count,) and 0 < count <= 64,
            "a network is miswired",
        )
        require(
            0 < self.side <= 256 and self.side % LANES == 0 and 1 <= self.context <= 8,
            "a network's crop is out of range",
        )
        ordered = (
            (self.sources >= INPUT)
            & (self.sources < np.arange(count))
            & np.isin(self.strides, (1, 2))
        )
        require(ordered.all(), "a network is miswired")
        sides = self.sides()
        for i, (layer, source) in enumerate(zip(self.layers, self.sources, strict=True)):
            _, size, other, channels = layer.weights.shape
            wanted = 4 if source == INPUT else self.layers[source].width
            require(
                size == other and channels == wanted and sides[i] > 0,
                "a network's layers do not fit",
            )
        room = sum((sides[i] + 2) ** 2 * layer.width for i, layer in enumerate(self.layers))
        require(room <= MOST_ROOM, "a network is too large")
        first = self.heads[0]
        require(
            sides[first] == 1 and len(self.layers[first].weights) >= VERDICT,
            "a network gives no verdict",
        )

    def sides(self) -> dict[int, int]:
        """Each layer's outputs a side."""
        sides = {INPUT: self.side}
        for i, layer in enumerate(self.layers):
            size = layer.weights.shape[1]
            sides[i] = (sides[self.sources[i]] + 2 * (size == 3) - size) // self.strides[i] + 1
        return sides

    @property
    def heads(self) -> list[int]:
        return [i for i in range(len(self.layers)) if i not in self.sources]


class _Plan(NamedTuple):
    """Where every site of every layer reads and writes. All maps have a border of one site."""

    layers: PackedFilters
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]
    steps: NDArray[np.int64]  # (layer, 4): first site, last site, source pitch, is a head
    room: int  # bytes for all the maps
    side: int
    context: float


class Runner:
    """A network, packed for the kernel."""

    def __init__(self, net: Net, threads: int = 1) -> None:
        sides = net.sides()
        self._threads = threads
        self._width = 0
        maps = {INPUT: _lay_out(0, net.side, 4)}
        room = whole(4 * (net.side + 2) ** 2, 64)
        starts = []
        ends = []
        steps = [(0, 0, 0, 0)]
        self._heads: list[tuple[slice, tuple[int, ...], int]] = []
        for i, layer in enumerate(net.layers):
            source = maps[net.sources[i]]
            side = sides[i]
            stride = net.strides[i]
            skip = int(layer.weights.shape[1] != 3)
            starts.append(source[skip::stride, skip::stride][:side, :side].ravel())
            if i in net.heads:
                span = slice(self._width, self._width + side * side * layer.width)
                ends.append(np.arange(span.start, span.stop, layer.width))
                self._heads.append((span, (side, side, layer.width), len(layer.weights)))
                self._width = span.stop
            else:
                maps[i] = _lay_out(room, side, layer.width)
                ends.append(maps[i][1:-1, 1:-1].ravel())
                room += whole(maps[i].size * layer.width, 64)
            first = steps[-1][1]
            steps.append((first, first + side * side, source[1, 0] - source[0, 0], i in net.heads))
        self._plan = _Plan(
            pack(net.layers),
            np.concatenate(starts, dtype=np.int32),
            np.concatenate(ends, dtype=np.int32),
            np.array(steps[1:], np.int64),
            room,
            int(net.side),
            float(net.context),
        )

    def __call__(
        self, pyramid: Pyramid, boxes: Boxes, mirror: bool = False
    ) -> tuple[Boxes, NDArray[np.float32]]:
        """The corrected boxes, and the heads' outputs side by side. Column 0 is the margin.

        With `mirror` the network sees each crop's mirror image, of which the outputs then speak.
        """
        moved = np.empty_like(boxes)
        outputs = np.empty((len(boxes), self._width), np.float32)
        share(_run, len(boxes), self._threads, pyramid, self._plan, boxes, mirror, moved, outputs)
        return moved, outputs

    def heads(self, outputs: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        """Each head's part of the outputs, as (N, side, side, filters)."""
        return [
            outputs[:, span].reshape(len(outputs), *shape)[..., :filters]
            for span, shape, filters in self._heads
        ]


def _lay_out(start: int, side: int, channels: int) -> NDArray[np.int64]:
    return start + channels * np.arange((side + 2) ** 2).reshape(side + 2, side + 2)


@inner
def _standardise(pixels: Any, side: int, out: Any, start: int, pitch: int) -> None:
    """Give a crop one mean and one deviation over all its colours, so that exposure is lost."""
    sums = squares = zeros(np.int32, LANES)
    for i in range(0, side * side, LANES):
        words = view(load(pixels, i, LANES), np.int32)
        for channel in range(3):
            values = (words >> 8 * channel) & 255
            sums = sums + values
            squares = squares + values * values
    mean = total(sums) / (3 * side * side)
    power = total(convert(squares, np.int64)) / (3 * side * side)  # only each lane fits 32 bits
    gain = SPREAD / (np.sqrt(max(power - mean * mean, 0)) + FLAT)
    for y in range(side):
        for x in range(0, side, LANES):
            words = view(load(pixels, y * side + x, LANES), np.int32)
            packed = zeros(np.int32, LANES)
            for channel in range(3):
                values = convert((words >> 8 * channel) & 255, np.float32) * gain
                values = minimum(maximum(values + (MIDDLE + 0.5 - mean * gain), 0), TOP)
                packed |= convert(values, np.int32) << 8 * channel
            store(out, start + y * pitch + 4 * x, packed)


@inner
def _look(pyramid: Pyramid, box: Any, side: int, context: float, pixels: Any) -> Any:
    """Sample the square round a box. Returns the box's centre and size."""
    x = (box[0] + box[2]) / 2
    y = (box[1] + box[3]) / 2
    size = max(box[2] - box[0], box[3] - box[1])
    reach = size * context / 2
    step = 2 * reach / side
    grid = Grid(x - reach, y - reach, across=step, down=step, rows=side, columns=side)
    resample(pyramid, grid, pixels, side)
    return x, y, size


_reversed = shuffler(range(LANES - 1, -1, -1))


@inner
def _mirror(pixels: Any, side: int) -> None:
    for row in range(0, side * side, side):
        for x in range(0, side // 2, LANES):
            left = load(pixels, row + x, LANES)
            right = load(pixels, row + side - LANES - x, LANES)
            store(pixels, row + x, _reversed(right, right))
            store(pixels, row + side - LANES - x, _reversed(left, left))


@kernel
def network_inputs(pyramid: Pyramid, boxes: Boxes, side: int, context: float) -> Any:
    """(N, side, side, 4) bytes: exactly what a network sees of each box, for training it."""
    pixels = np.empty(side * side, np.uint32)
    out = np.empty((len(boxes), side, side, 4), np.uint8)
    for i in range(len(boxes)):
        _look(pyramid, boxes[i], side, context, pixels)
        _standardise(pixels, side, out.reshape(-1), i * side * side * 4, 4 * side)
    return out


@kernel
def _run(
    turn: Job, pyramid: Pyramid, plan: _Plan, boxes: Boxes, mirror: bool, moved: Any, outputs: Any
) -> None:
    pixels = np.empty(plan.side * plan.side, np.uint32)
    maps = np.zeros(plan.room, np.uint8)
    pitch = 4 * (plan.side + 2)
    for i in range(pitch * (plan.side + 2)):
        maps[i] = MIDDLE
    task = first_task(turn)
    while task >= 0:
        x, y, size = _look(pyramid, boxes[task], plan.side, plan.context, pixels)
        if mirror:
            _mirror(pixels, plan.side)
        _standardise(pixels, plan.side, maps, pitch + 4, pitch)
        for layer in range(len(plan.steps)):
            sites = slice(plan.steps[layer, 0], plan.steps[layer, 1])
            apart = plan.steps[layer, 2]
            starts = plan.starts[sites]
            ends = plan.ends[sites]
            if plan.steps[layer, 3]:
                convolve(plan.layers, layer, maps, starts, apart, outputs[task], ends)
            else:
                convolve(plan.layers, layer, maps, starts, apart, maps, ends)
        for axis, centre in enumerate((x, y)):
            way = -1 if mirror and axis == 0 else 1
            middle = centre + way * size * min(max(outputs[task, 1 + axis], -1), 1)
            half = size * np.exp(min(max(np.float64(outputs[task, 3 + axis]), -2), 1)) / 2
            moved[task, axis] = middle - half
            moved[task, axis + 2] = middle + half
        task = next_task(turn)
