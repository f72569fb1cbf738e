"""Bytes into PyTorch, and what quantising needs out of it."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from livedet.detection.crops import SPREAD
from livedet.pretrained.quantise import Range
from livedet.simd.convolution import MIDDLE

PEAK_QUANTILE = 0.998  # of the crops' peaks in a channel, which fills its byte
CHUNK = 32  # crops whose maps are held at once


def crop_planes(inputs: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """(N, 4, side, side) of unit deviation, from (N, side, side, 4) bytes."""
    centred = inputs.view(torch.int8) - torch.tensor([MIDDLE] * 3 + [0], dtype=torch.int8)
    return centred.permute(0, 3, 1, 2).to(dtype).div_(SPREAD)


@torch.no_grad()
def measure_ranges(
    run: Callable[[Tensor], Mapping[int, Tensor]], inputs: Tensor
) -> dict[int, Range]:
    """`run` gives every layer's output for some of the inputs."""
    seen: dict[int, list[Tensor]] = {}
    for part in inputs.split(CHUNK):
        for number, values in run(part).items():
            extremes = [values.amin((2, 3)), values.amax((2, 3)), values.mean((2, 3))]
            seen.setdefault(number, []).append(torch.stack(extremes))
    ranges = {}
    for number, parts in seen.items():
        lows, highs, means = torch.cat(parts, 1)
        ranges[number] = Range(
            low=lows.quantile(1 - PEAK_QUANTILE, 0).numpy(),
            high=highs.quantile(PEAK_QUANTILE, 0).numpy(),
            mean=means.mean(0).numpy(),
        )
    return ranges
