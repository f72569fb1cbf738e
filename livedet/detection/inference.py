"""Running a network on crops, in 8 bits."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes, Floats, Integers
from livedet.boxes import Boxes
from livedet.detection import layout
from livedet.detection.crops import Crops, sample_crop, standardise
from livedet.detection.layout import Plan, make_plan
from livedet.features.pyramid import Pixels, Pyramid
from livedet.model.network import INPUT_CHANNELS, Network
from livedet.simd.channelwise import add, convolve_depthwise, max_pool
from livedet.simd.convolution import MIDDLE, SITES, Inputs, Outputs, convolve
from livedet.simd.jit import inner, kernel
from livedet.simd.threadpool import Job, Tasks, choose_share, first_task, next_task, run_tasks
from livedet.simd.vectors import LANES, store, zeros

WORTH_SHARING = 500_000  # values in a network's maps, from which threads gain by sharing one crop


class _SharedCrop(NamedTuple):
    """Each thread takes whole crops. If one is left over, they share it, a layer at a time."""

    room: Bytes  # for its maps
    taken: Integers  # (steps, 2), for `choose_share`


class Runner:
    """A network, packed for the kernel."""

    def __init__(self, network: Network, threads: int = 1) -> None:
        self._network = network
        self._threads = threads
        self._plan, floats = make_plan(network)
        values = sum(side**2 * channels for side, channels in network.shapes.values())
        self._shares = threads if values >= WORTH_SHARING else 1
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
        if not len(boxes):
            return np.empty((0, self._plan.floats), np.float32)
        if angles is None:
            angles = np.zeros(len(boxes), np.float32)
        crops = Crops(boxes, angles, self._network.side, self._network.context, mirror)
        outputs = np.empty((len(boxes), self._plan.floats), np.float32)
        left_over = int(len(boxes) % self._shares == 1)
        tasks = Tasks(len(boxes) - left_over, left_over * (1 + len(self._plan.steps)), self._shares)
        shared = _SharedCrop(
            room=np.empty(left_over * (self._plan.map_bytes + layout.CACHE_LINE), np.uint8),
            taken=np.zeros((tasks.steps, 2), np.int64),
        )
        run_tasks(_run, tasks, self._threads, pyramid, self._plan, crops, shared, outputs)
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
def _blank_borders(plan: Plan, step: Integers, maps: Bytes) -> None:
    for blank in range(step[layout.FIRST_BLANK], step[layout.END_BLANK]):
        fill = zeros(np.uint8, LANES) + plan.blanks[blank, 2]
        for at in range(plan.blanks[blank, 0], plan.blanks[blank, 1], LANES):
            store(maps, at, fill)


@inner
def _run_layer(plan: Plan, layer: int, share: tuple[int, int], maps: Bytes, floats: Floats) -> None:
    """`share` is a number, and of how many shares of the layer's sites."""
    step = plan.steps[layer]
    count = step[layout.COUNT]
    number, shares = share
    shares = min(shares, max(count // SITES, 1))
    if number >= shares:
        return
    if number == 0:
        _blank_borders(plan, step, maps)
    first = count * number // shares
    own = count * (number + 1) // shares - first
    sites = plan.sites[step[layout.SITES] + first :]
    operation = step[layout.OPERATION]
    weights = step[layout.WEIGHTS]
    target = Outputs(maps, sites[:own])
    source = Inputs(maps, sites[count : count + own], step[layout.PITCH])
    if operation == layout.CONVOLUTION:
        convolve(plan.filters, weights, source, target)
    elif operation == layout.HEAD:
        convolve(plan.filters, weights, source, Outputs(floats, target.starts))
    elif operation == layout.DEPTHWISE:
        convolve_depthwise(plan.depthwise, weights, source, target)
    elif operation == layout.SUM:
        other = Inputs(maps, sites[2 * count : 2 * count + own], 0)
        add(plan.sums[weights : weights + 3 * step[layout.CHANNELS]], source, other, target)
    else:
        max_pool(step[layout.CHANNELS], source, target)


@inner
def _write_crop(plan: Plan, pixels: Pixels, side: int, maps: Bytes) -> None:
    padded = side + 2 * plan.crop_border
    pitch = INPUT_CHANNELS * padded
    for i in range(padded * pitch):
        maps[i] = MIDDLE
    standardise(pixels, side, maps[plan.crop_border * (pitch + INPUT_CHANNELS) :], pitch)


@kernel
def _run(
    job: Job, pyramid: Pyramid, plan: Plan, crops: Crops, shared: _SharedCrop, outputs: Floats
) -> None:
    """A crop's first step samples it, and each later one is a layer."""
    pixels = np.empty(crops.side**2, np.uint32)
    own_room = np.empty(plan.map_bytes + layout.CACHE_LINE, np.uint8)
    task = first_task(job)
    while task >= 0:
        crop = min(task, job.tasks.free)
        if task < job.tasks.free:
            room = own_room
            steps = range(1 + len(plan.steps))
            share = 0, 1
        else:
            room = shared.room
            step = (task - job.tasks.free) // job.tasks.shares
            steps = range(step, step + 1)
            share = choose_share(job, shared.taken[step]), job.tasks.shares
        maps = room[-np.int64(room.ctypes.data) % layout.CACHE_LINE :]
        for step in steps:
            if step:
                _run_layer(plan, step - 1, share, maps, outputs[crop])
            elif share[0] == 0:
                sample_crop(pyramid, crops, crop, pixels)
                _write_crop(plan, pixels, crops.side, maps)
        task = next_task(job)
