"""A network in PyTorch, and its export to 8 bits."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from livedet.arrays import Bytes, Floats
from livedet.detection.crops import SPREAD
from livedet.model.network import INPUT, INPUT_CHANNELS, Convolution, Head, Network, Shape
from livedet.simd.convolution import MIDDLE, TOP, Filters
from livedet.simd.vectors import FEATURES
from livedet.training.network.architecture import Architecture

PEAK_QUANTILE = 0.995  # of the crops' peaks in a channel, which fills its byte


class _Convolution(nn.Module):
    """Normalised and rectified, unless it is `last`. Its weights are a matrix, as Muon needs."""

    def __init__(self, shape: tuple[int, int, int, int], stride: int, last: bool) -> None:
        """`shape` is (filters, rows, columns, channels)."""
        super().__init__()
        filters, rows, columns, channels = self.shape = shape
        self.stride = stride
        self.padding = 1 if rows == 3 else 0
        fan_in = rows * columns * channels
        gain = 0.05 if last else 0.7
        self.weight = nn.Parameter(torch.randn(filters, fan_in) * gain / fan_in**0.5)
        self.bias: Any = nn.Parameter(torch.zeros(filters)) if last else None
        self.norm: Any = None if last else nn.BatchNorm2d(filters, momentum=0.05)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.view(self.shape).permute(0, 3, 1, 2)
        x = functional.conv2d(x, weight, self.bias, self.stride, self.padding)
        return x if self.norm is None else functional.relu(self.norm(x), inplace=True)

    def folded(self) -> tuple[Floats, Floats]:
        """Weights and bias with the normalisation folded in."""
        weight = self.weight.view(self.shape)
        bias = self.bias
        if self.norm is not None:
            gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
            weight = weight * gain[:, None, None, None]
            bias = self.norm.bias - self.norm.running_mean * gain
        return weight.numpy(force=True), bias.numpy(force=True)


class TorchNetwork(nn.Module):
    """It has the heads that `CascadeWeights` describes."""

    def __init__(self, architecture: Architecture, embedding: int = 0) -> None:
        super().__init__()
        self.architecture = architecture
        self.layers: Any = nn.ModuleList()
        self._sources: list[int] = []
        self._shapes = {INPUT: Shape(architecture.side, INPUT_CHANNELS)}

        last = INPUT
        for filters, stride in architecture.layers:
            last = self._add(last, filters, 3, stride)
        self._dense = self._add(last, architecture.dense, self._shapes[last].side)
        output = self._add(self._dense, 5 + embedding, 1, last=True)
        self.heads = [
            Head("score", output, first=0, channels=1),
            Head("box", output, first=1, channels=4),
            Head("embedding", output, first=5, channels=embedding),
        ]
        for number, source in enumerate(architecture.mask_sources):
            tile = architecture.mask_side // self._shapes[source].side
            layer = self._add(source, tile * tile, 3 if tile == 4 else 1, last=True)
            self.heads.append(Head(f"mask_{number}", layer, first=0, channels=tile * tile))
        self._traits = nn.Linear(architecture.dense, max(architecture.traits, 1))

    def _add(
        self, source: int, filters: int, size: int, stride: int = 1, last: bool = False
    ) -> int:
        side, channels = self._shapes[source]
        layer = _Convolution((filters, size, size, channels), stride, last)
        number = len(self.layers)
        self._shapes[number] = Shape((side + 2 * layer.padding - size) // stride + 1, filters)
        self.layers.append(layer)
        self._sources.append(source)
        return number

    def hidden_matrices(self) -> list[nn.Parameter]:
        return [layer.weight for layer in self.layers if layer.norm is not None]

    def _maps(self, inputs: Tensor) -> dict[int, Tensor]:
        """Every layer's output, from (N, side, side, 4) bytes."""
        bfloat16 = "avx512bf16" in FEATURES and self.training
        centred = inputs.view(torch.int8) - torch.tensor([MIDDLE] * 3 + [0], dtype=torch.int8)
        planes = centred.permute(0, 3, 1, 2).to(torch.bfloat16 if bfloat16 else torch.float32)
        maps = {INPUT: planes.div_(SPREAD)}
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            for number, layer in enumerate(self.layers):
                maps[number] = layer(maps[self._sources[number]])
        return maps

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        """Each head as (N, side, side, channels), and (N, traits), which is not exported."""
        maps = self._maps(inputs)
        outputs = {"traits": 0.2 * self._traits(maps[self._dense].flatten(1).float())}
        for name, layer, first, channels in self.heads:
            outputs[name] = maps[layer].permute(0, 2, 3, 1).float()[..., first : first + channels]
        return outputs

    @torch.no_grad()
    def export(self, inputs: Bytes) -> Network:
        """In 8 bits, with each channel's range measured on `inputs`."""
        maps = self.eval()._maps(torch.from_numpy(inputs))
        steps = {INPUT: np.array([1, 1, 1, 0]) / SPREAD}  # what one unit of each byte is worth
        layers = []
        for number, (layer, source) in enumerate(zip(self.layers, self._sources, strict=True)):
            weights, bias = layer.folded()
            weights = weights * steps[source]
            typical = MIDDLE
            if source == INPUT:
                bias = bias - MIDDLE * weights.sum((1, 2, 3))
            else:
                typical = maps[source].mean((0, 2, 3)).numpy() / steps[source]
            if layer.norm is not None:
                peaks = maps[number].amax((2, 3)).quantile(PEAK_QUANTILE, 0).numpy()
                steps[number] = np.maximum(peaks, 0.1 * peaks.mean() + 1e-6) / TOP
                weights = weights / steps[number][:, None, None, None]
                bias = bias / steps[number]
            filters = Filters.quantised(weights, bias, typical)
            layers.append(
                Convolution(
                    source=source, filters=filters, stride=layer.stride, padding=layer.padding
                )
            )
        return Network(
            side=self.architecture.side,
            context=self.architecture.context,
            layers=tuple(layers),
            heads=tuple(self.heads),
        )
