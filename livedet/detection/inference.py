"""Running a network on crops, in 8 bits."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats, Integers
from livedet.boxes import Boxes
from livedet.detection.crops import Cropping, sample_crop, standardise
from livedet.features.pyramid import Pyramid
from livedet.model.network import INPUT, INPUT_CHANNELS, Network, Shape
from livedet.simd.convolution import MIDDLE, Inputs, Outputs, PackedFilters, convolve, pack, whole
from livedet.simd.jit import kernel
from livedet.simd.threadpool import Job, first_task, next_task, run_tasks

BORDER = 1  # sites of padding round every map
CACHE_LINE = 64
FIRST_SITE, END_SITE, PITCH, GIVES_FLOATS = range(4)  # the columns of `_Plan.steps`


class _Plan(NamedTuple):
    """Where every site of every layer reads and writes. A thread keeps all maps in one array."""

    filters: PackedFilters
    reads: Integers  # (sites,) places among the maps
    writes: Integers  # (sites,) the same, or places in a crop's row of floats
    steps: Integers  # (layers, 4)
    map_bytes: int
    floats: int  # in a row


class _Crops(NamedTuple):
    boxes: Boxes
    cropping: Cropping


class _Arena:
    """Hands out room in a flat array."""

    def __init__(self, alignment: int) -> None:
        self._alignment = alignment
        self.size = 0

    def allocate(self, shape: Shape, border: int) -> Integers:
        """(side, side), with the border: where each site's channels begin."""
        side = shape.side + 2 * border
        sites = self.size + shape.channels * np.arange(side * side).reshape(side, side)
        self.size += whole(sites.size * shape.channels, self._alignment)
        return sites


class Runner:
    """A network, packed for the kernel."""

    def __init__(self, network: Network, threads: int = 1) -> None:
        self._network = network
        self._threads = threads
        self._plan, floats = _make_plan(network)
        self._heads = {
            head.name: floats[head.layer][..., None] + head.first + np.arange(head.channels)
            for head in network.heads
        }

    def __call__(self, pyramid: Pyramid, boxes: Boxes, mirror: bool = False) -> Floats:
        """One row for each box, from which `head` takes its outputs.

        With `mirror` the network sees each crop's mirror image, of which the outputs then speak.
        """
        crops = _Crops(boxes, Cropping(self._network.side, self._network.context, mirror))
        outputs = np.empty((len(boxes), self._plan.floats), np.float32)
        run_tasks(_run, len(boxes), self._threads, pyramid, self._plan, crops, outputs)
        return outputs

    def head(self, outputs: Floats, name: str) -> Floats:
        """(N, side, side, channels)."""
        return outputs.take(self._heads[name], 1)

    def vector(self, outputs: Floats, name: str) -> Floats:
        """(N, channels), for a head of one site."""
        return outputs.take(self._heads[name][0, 0], 1)


def _make_plan(network: Network) -> tuple[_Plan, dict[int, Integers]]:
    """With it, where the sites of each layer that gives floats lie in a crop's row."""
    map_room = _Arena(CACHE_LINE)
    float_room = _Arena(1)
    maps = {INPUT: map_room.allocate(network.shapes[INPUT], BORDER)}
    last_layers = {head.layer for head in network.heads}
    floats = {}
    reads = []
    writes = []
    steps = []
    for number, layer in enumerate(network.layers):
        shape = network.shapes[number]
        source = maps[layer.source]
        corners = slice(BORDER - layer.padding, None, layer.stride)
        reads.append(source[corners, corners][: shape.side, : shape.side].ravel())
        if number in last_layers:
            floats[number] = float_room.allocate(shape, 0)
            writes.append(floats[number].ravel())
        else:
            maps[number] = map_room.allocate(shape, BORDER)
            writes.append(maps[number][BORDER:-BORDER, BORDER:-BORDER].ravel())
        end = sum(map(len, reads))
        steps.append((end - shape.side**2, end, source[1, 0] - source[0, 0], number in last_layers))
    plan = _Plan(
        filters=pack([layer.filters for layer in network.layers]),
        reads=np.concatenate(reads, dtype=np.int32),
        writes=np.concatenate(writes, dtype=np.int32),
        steps=np.array(steps, np.int64),
        map_bytes=map_room.size,
        floats=float_room.size,
    )
    return plan, floats


@kernel
def _run(job: Job, pyramid: Pyramid, plan: _Plan, crops: _Crops, outputs: Floats) -> None:
    side = crops.cropping.side
    pixels = np.empty(side * side, np.uint32)
    maps = np.zeros(plan.map_bytes, np.uint8)
    pitch = INPUT_CHANNELS * (side + 2 * BORDER)
    for i in range(pitch * (side + 2 * BORDER)):
        maps[i] = MIDDLE  # the crop's padding
    task = first_task(job)
    while task >= 0:
        sample_crop(pyramid, crops.boxes[task], crops.cropping, pixels)
        standardise(pixels, side, maps[BORDER * (pitch + INPUT_CHANNELS) :], pitch)
        for layer in range(len(plan.steps)):
            step = plan.steps[layer]
            sites = slice(step[FIRST_SITE], step[END_SITE])
            source = Inputs(maps, plan.reads[sites], step[PITCH])
            if step[GIVES_FLOATS]:
                convolve(plan.filters, layer, source, Outputs(outputs[task], plan.writes[sites]))
            else:
                convolve(plan.filters, layer, source, Outputs(maps, plan.writes[sites]))
        task = next_task(job)
