"""Running a network on crops, in 8 bits."""

import numpy as np

from livedet.arrays import Bytes, Floats
from livedet.boxes import Boxes
from livedet.detection import layout
from livedet.detection.crops import Crops, sample_crop, standardise
from livedet.detection.layout import Plan, make_plan
from livedet.features.pyramid import Pyramid
from livedet.model.network import INPUT_CHANNELS, Network
from livedet.simd.channelwise import add, convolve_depthwise, max_pool
from livedet.simd.convolution import MIDDLE, Inputs, Outputs, convolve
from livedet.simd.jit import inner, kernel
from livedet.simd.threadpool import Job, first_task, next_task, run_tasks
from livedet.simd.vectors import LANES, store, zeros


class Runner:
    """A network, packed for the kernel."""

    def __init__(self, network: Network, threads: int = 1) -> None:
        self._network = network
        self._threads = threads
        self._plan, floats = make_plan(network)
        self._heads = {
            head.name: floats[head.layer][..., None] + head.first + np.arange(head.channels)
            for head in network.heads
        }

    def __call__(
        self, pyramid: Pyramid, boxes: Boxes, mirror: bool = False, angles: Floats | None = None
    ) -> Floats:
        """One row for each box, from which `head` takes its outputs.

        The outputs speak of the crop as the network saw it: turned upright, and then mirrored.
        """
        if angles is None:
            angles = np.zeros(len(boxes), np.float32)
        crops = Crops(boxes, angles, self._network.side, self._network.context, mirror)
        outputs = np.empty((len(boxes), self._plan.floats), np.float32)
        run_tasks(_run, len(boxes), self._threads, pyramid, self._plan, crops, outputs)
        return outputs

    def head(self, outputs: Floats, name: str) -> Floats:
        """(N, side, side, channels)."""
        return outputs.take(self._heads[name], 1)

    def vector(self, outputs: Floats, name: str) -> Floats:
        """(N, channels), for a head of one site."""
        return outputs.take(self._heads[name][0, 0], 1)

    def summed(self, outputs: Floats) -> Floats:
        """(N, channels): the sum of all the heads, which have one site and one width."""
        return outputs.take([head[0, 0] for head in self._heads.values()], 1).sum(1)


@inner
def _run_layer(plan: Plan, layer: int, maps: Bytes, floats: Floats) -> None:
    step = plan.steps[layer]
    for blank in range(step[layout.FIRST_BLANK], step[layout.END_BLANK]):
        fill = zeros(np.uint8, LANES) + plan.blanks[blank, 2]
        for at in range(plan.blanks[blank, 0], plan.blanks[blank, 1], LANES):
            store(maps, at, fill)
    operation = step[layout.OPERATION]
    weights = step[layout.WEIGHTS]
    count = step[layout.COUNT]
    sites = plan.sites[step[layout.SITES] :]
    target = Outputs(maps, sites[:count])
    source = Inputs(maps, sites[count : 2 * count], step[layout.PITCH])
    if operation == layout.CONVOLUTION:
        convolve(plan.filters, weights, source, target)
    elif operation == layout.HEAD:
        convolve(plan.filters, weights, source, Outputs(floats, target.starts))
    elif operation == layout.DEPTHWISE:
        convolve_depthwise(plan.depthwise, weights, source, target)
    elif operation == layout.SUM:
        other = Inputs(maps, sites[2 * count : 3 * count], 0)
        add(plan.sums[weights : weights + 3 * step[layout.CHANNELS]], source, other, target)
    else:
        max_pool(step[layout.CHANNELS], source, target)


@kernel
def _run(job: Job, pyramid: Pyramid, plan: Plan, crops: Crops, outputs: Floats) -> None:
    pixels = np.empty(crops.side**2, np.uint32)
    room = np.empty(plan.map_bytes + layout.CACHE_LINE, np.uint8)
    maps = room[-np.int64(room.ctypes.data) % layout.CACHE_LINE :]
    padded = crops.side + 2 * plan.crop_border
    pitch = INPUT_CHANNELS * padded
    for i in range(padded * pitch):
        maps[i] = MIDDLE
    task = first_task(job)
    while task >= 0:
        sample_crop(pyramid, crops, task, pixels)
        standardise(pixels, crops.side, maps[plan.crop_border * (pitch + INPUT_CHANNELS) :], pitch)
        for layer in range(len(plan.steps)):
            _run_layer(plan, layer, maps, outputs[task])
        task = next_task(job)
