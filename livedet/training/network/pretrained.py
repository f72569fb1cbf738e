"""A pretrained network in PyTorch, to be trained further."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from livedet.model.layers import Convolution, Depthwise, MaxPool
from livedet.model.network import INPUT
from livedet.pretrained.quantise import FloatLayer
from livedet.training.network.tensors import crop_planes

FROZEN_CHUNK = 4  # crops at a time through the frozen layers, whose maps then stay in the cache


class _Filters(nn.Module):
    """Each filter is learnt in units of its own first size, so that one rate suits them all."""

    def __init__(self, layer: FloatLayer) -> None:
        super().__init__()
        self._layer = layer
        self._depthwise = layer.kind == Depthwise.kind
        weights = torch.tensor(layer.weights, dtype=torch.float32)
        weights = weights.permute(2, 0, 1)[:, None] if self._depthwise else weights.movedim(3, 1)
        self._unit = weights.square().mean((1, 2, 3), keepdim=True).sqrt() + 1e-8
        self.weight = nn.Parameter(weights / self._unit)
        self.bias = nn.Parameter(torch.tensor(layer.bias, dtype=torch.float32))

    def forward(self, x: Tensor) -> Tensor:
        stride, before, after = self._layer.stepping
        if before != after:
            x = functional.pad(x, (before, after, before, after))
            before = 0
        groups = len(self.bias) if self._depthwise else 1
        x = functional.conv2d(x, self.weight * self._unit, self.bias, stride, before, 1, groups)
        ceiling = self._layer.ceiling
        return x if ceiling is None else functional.hardtanh(x, 0, ceiling, inplace=True)

    def learnt(self) -> FloatLayer:
        weights = (self.weight * self._unit).numpy(force=True)
        weights = (
            weights[:, 0].transpose(1, 2, 0) if self._depthwise else np.moveaxis(weights, 1, 3)
        )
        return self._layer._replace(weights=weights, bias=self.bias.numpy(force=True))


class PretrainedNetwork(nn.Module):
    """Its first `frozen` layers are not trained, and only the last of them may feed the others."""

    def __init__(self, layers: Sequence[FloatLayer], frozen: int) -> None:
        super().__init__()
        self._layers = layers
        self._frozen = frozen
        self._filters = {
            number: _Filters(layer).requires_grad_(number >= frozen)
            for number, layer in enumerate(layers)
            if layer.kind in (Convolution.kind, Depthwise.kind)
        }
        self._modules.update({str(number): part for number, part in self._filters.items()})

    def _run(self, x: Tensor, numbers: range) -> dict[int, Tensor]:
        maps = {numbers.start - 1: x}
        for number in numbers:
            layer = self._layers[number]
            x = maps[layer.sources[0]]
            if number in self._filters:
                maps[number] = self._filters[number](x)
            elif layer.kind == MaxPool.kind:
                maps[number] = functional.max_pool2d(x, 2)
            else:
                maps[number] = x + maps[layer.sources[1]]
        return maps

    def maps(self, inputs: Tensor) -> dict[int, Tensor]:
        """Every layer's output, from (N, side, side, 4) bytes."""
        return self._run(crop_planes(inputs), range(INPUT + 1, len(self._layers)))

    def forward(self, inputs: Tensor) -> Tensor:
        """The last layer's output, flattened."""
        frozen = range(self._frozen)
        parts = [
            self._run(crop_planes(part), frozen)[frozen[-1]] for part in inputs.split(FROZEN_CHUNK)
        ]
        rest = range(self._frozen, len(self._layers))
        return self._run(torch.cat(parts), rest)[rest[-1]].flatten(1)

    def layers(self) -> list[FloatLayer]:
        """As they now are."""
        learnt = {number: part.learnt() for number, part in self._filters.items()}
        return [learnt.get(number, layer) for number, layer in enumerate(self._layers)]
