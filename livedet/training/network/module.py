"""The networks that are trained from scratch, in PyTorch, and their export to 8 bits."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from livedet.arrays import Bytes
from livedet.features.hog import CHANNELS, Cells
from livedet.model.bank import BLOCK, Gate
from livedet.model.layers import Convolution, Layer, Shape, Stepping
from livedet.model.network import INPUT, INPUT_CHANNELS, Head, Network
from livedet.model.verifiers import DIRECTIONS
from livedet.pretrained.quantise import CROP, Coding, FloatLayer, quantise
from livedet.training.network.architecture import GATE_FILTERS, Architecture
from livedet.training.network.precision import FAST_BFLOAT16
from livedet.training.network.tensors import crop_planes, measure_ranges

CELL_MEAN = 32.0  # a HOG cell's bytes have about this mean, and this deviation
CELLS = Coding(np.full(CHANNELS, 1 / CELL_MEAN), *np.full((2, CHANNELS), CELL_MEAN))
GATE_FLOOR = -3.5  # the least logit of a block that the bank is run on


class _Convolution(nn.Module):
    """Normalised and rectified, unless it is `last`. Its weights are a matrix, as Muon needs."""

    def __init__(self, source: int, shape: tuple[int, ...], stepping: Stepping, last: bool) -> None:
        """`shape` is (filters, rows, columns, channels)."""
        super().__init__()
        self.source = source
        self.shape = shape
        self.stepping = stepping
        filters = shape[0]
        fan_in = math.prod(shape[1:])
        gain = 0.05 if last else 0.7
        self.weight = nn.Parameter(torch.randn(filters, fan_in) * gain / fan_in**0.5)
        self.bias: Any = nn.Parameter(torch.zeros(filters)) if last else None
        self.norm: Any = None if last else nn.BatchNorm2d(filters, momentum=0.05)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.view(self.shape).permute(0, 3, 1, 2)
        x = functional.conv2d(x, weight, self.bias, self.stepping.stride, self.stepping.pad_before)
        return x if self.norm is None else functional.relu(self.norm(x), inplace=True)

    def folded(self) -> FloatLayer:
        """With the normalisation folded in."""
        weight = self.weight.view(self.shape)
        bias = self.bias
        if self.norm is not None:
            gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
            weight = weight * gain[:, None, None, None]
            bias = self.norm.bias - self.norm.running_mean * gain
        return FloatLayer(
            kind=Convolution.kind,
            sources=(self.source,),
            stepping=self.stepping,
            weights=weight.numpy(force=True),
            bias=bias.numpy(force=True),
            ceiling=None if self.norm is None else math.inf,
        )


class PlainNetwork(nn.Module):
    """Convolutions, each of which reads one earlier layer."""

    def __init__(self, inputs: Shape) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList()
        self.shapes = {INPUT: inputs}

    def planes(self, inputs: Tensor, dtype: torch.dtype) -> Tensor:
        """(N, channels, side, side) of about unit deviation, from bytes with the channels last."""
        raise NotImplementedError

    def add(
        self, source: int, filters: int, size: int, stepping: Stepping, last: bool = False
    ) -> int:
        side, channels = self.shapes[source]
        number = len(self.layers)
        self.layers.append(_Convolution(source, (filters, size, size, channels), stepping, last))
        self.shapes[number] = Shape(stepping.side_after(side, size), filters)
        return number

    def hidden_matrices(self) -> list[nn.Parameter]:
        return [layer.weight for layer in self.layers if layer.norm is not None]

    def maps(self, inputs: Tensor) -> dict[int, Tensor]:
        """Every layer's output."""
        bfloat16 = FAST_BFLOAT16 and self.training
        maps = {INPUT: self.planes(inputs, torch.bfloat16 if bfloat16 else torch.float32)}
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            for number, layer in enumerate(self.layers):
                maps[number] = layer(maps[layer.source])
        return maps

    def quantised(self, inputs: Bytes, coding: Coding) -> tuple[Layer, ...]:
        """With each channel's range measured on `inputs`."""
        ranges = measure_ranges(self.eval().maps, torch.from_numpy(inputs))
        return quantise([layer.folded() for layer in self.layers], ranges, coding)


class StageNetwork(PlainNetwork):
    """A stage of the cascade, with the heads that `CascadeWeights` describes."""

    def __init__(self, architecture: Architecture, embedding: int = 0) -> None:
        super().__init__(Shape(architecture.side, INPUT_CHANNELS))
        self.architecture = architecture
        last = INPUT
        for filters, stride in architecture.layers:
            last = self.add(last, filters, 3, Stepping(stride, 1, 1))
        self._dense = self.add(last, architecture.dense, self.shapes[last].side, Stepping())

        sizes = {"score": 1, "box": 4, "embedding": embedding}
        if architecture.keypoints:
            sizes["alignment"] = DIRECTIONS + 3
        output = self.add(self._dense, sum(sizes.values()), 1, Stepping(), last=True)
        self.heads: list[Head] = []
        for name, channels in sizes.items():
            first = sum(head.channels for head in self.heads)
            self.heads.append(Head(name, output, first, channels))
        for number, source in enumerate(architecture.mask_sources):
            tile = architecture.mask_side // self.shapes[source].side
            reach = 1 if tile == 4 else 0
            layer = self.add(source, tile**2, 1 + 2 * reach, Stepping(1, reach, reach), last=True)
            self.heads.append(Head(f"mask_{number}", layer, first=0, channels=tile**2))
        self._keypoints = nn.Linear(architecture.dense, 2 * max(architecture.keypoints, 1))

    def planes(self, inputs: Tensor, dtype: torch.dtype) -> Tensor:
        return crop_planes(inputs, dtype)

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        """Each head as (N, side, side, channels), and rough keypoints, which are not exported."""
        maps = self.maps(inputs)
        keypoints = 0.2 * self._keypoints(maps[self._dense].flatten(1).float())
        outputs = {"keypoints": keypoints.view(len(inputs), -1, 2)}
        for name, layer, first, channels in self.heads:
            outputs[name] = maps[layer].permute(0, 2, 3, 1).float()[..., first : first + channels]
        return outputs

    def export(self, inputs: Bytes) -> Network:
        return Network(
            side=self.architecture.side,
            context=self.architecture.context,
            layers=self.quantised(inputs, CROP),
            heads=tuple(self.heads),
        )


class GateNetwork(PlainNetwork):
    """From HOG cells to a logit for each block of windows."""

    def __init__(self, side: int) -> None:
        super().__init__(Shape(side, CHANNELS))
        last = INPUT
        for filters in GATE_FILTERS:
            last = self.add(last, filters, 3, Stepping(BLOCK if last == INPUT else 1))
        self._output = self.add(last, 1, 1, Stepping(), last=True)
        nn.init.constant_(self.layers[self._output].bias, GATE_FLOOR)

    def planes(self, inputs: Tensor, dtype: torch.dtype) -> Tensor:
        return inputs.permute(0, 3, 1, 2).to(dtype).div_(CELL_MEAN).sub_(1)

    def forward(self, inputs: Tensor) -> Tensor:
        """(N, blocks, blocks)."""
        return self.maps(inputs)[self._output][:, 0].float()

    def export(self, cells: Cells) -> Gate:
        layers: Any = self.quantised(cells, CELLS)
        return Gate(tuple(layer.filters for layer in layers), weight=1.0, floor=GATE_FLOOR)
