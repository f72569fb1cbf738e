"""From a network in floats to one in 8 bits, given the range of each channel's values."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats
from livedet.detection.crops import SPREAD
from livedet.model.layers import Convolution, Depthwise, Layer, MaxPool, Stepping, Sum
from livedet.model.network import INPUT
from livedet.simd.channelwise import DepthwiseFilters
from livedet.simd.convolution import MIDDLE, TOP, Filters, whole

NO_WEIGHTS = np.zeros(0, np.float32)
LEAST_RANGE = 0.02  # of the layer's mean, for a channel that was hardly seen to vary


class FloatLayer(NamedTuple):
    """Its weights are laid out as those of the 8-bit layer of its kind."""

    kind: str
    sources: tuple[int, ...]
    stepping: Stepping = Stepping()
    weights: Floats = NO_WEIGHTS
    bias: Floats = NO_WEIGHTS
    ceiling: float | None = None  # outputs are clipped to it and to 0; None leaves them linear


class Range(NamedTuple):
    """Of each channel of a layer's output."""

    low: Floats
    high: Floats
    mean: Floats


class Coding(NamedTuple):
    """A channel's value is `(byte - zero) * step`."""

    step: Floats
    zero: Floats
    typical: Floats  # byte


CROP = Coding(np.array([1, 1, 1, 0]) / SPREAD, np.full(4, float(MIDDLE)), np.full(4, float(MIDDLE)))


def _padded(values: Floats, width: int, fill: float = 0) -> Floats:
    """Along the channels."""
    extra = [(0, 0)] * (values.ndim - 1) + [(0, width - values.shape[-1])]
    return np.pad(values, extra, constant_values=fill)


def _coding(layer: FloatLayer, seen: Range) -> Coding:
    """Rectified outputs start at byte 0, which is then their padding too."""
    low = seen.low if layer.ceiling is None else np.zeros_like(seen.low)
    span = seen.high - low
    step = np.maximum(span, LEAST_RANGE * span.mean() + 1e-6) / TOP
    width = whole(len(step))
    typical = (seen.mean - low) / step
    return Coding(_padded(step, width, 1), _padded(-low / step, width), _padded(typical, width))


def _convolution(layer: FloatLayer, source: Coding, target: Coding | None) -> Convolution:
    weights = _padded(layer.weights, len(source.step)) * source.step
    bias = layer.bias - (weights * source.zero).sum((1, 2, 3))
    if target is not None:
        step = target.step[: len(bias)]
        weights = weights / step[:, None, None, None]
        bias = bias / step + target.zero[: len(bias)]
    filters = Filters.quantised(weights, bias, source.typical)
    return Convolution(layer.sources, filters, layer.stepping)


def _depthwise(layer: FloatLayer, source: Coding, target: Coding) -> Depthwise:
    width = len(source.step)
    weights = _padded(layer.weights, width) * source.step / target.step
    bias = _padded(layer.bias, width) / target.step + target.zero
    bias = bias - weights.sum((0, 1)) * source.zero
    filters = DepthwiseFilters.quantised(weights, bias, source.typical)
    return Depthwise(layer.sources, filters, layer.stepping)


def _sum(layer: FloatLayer, first: Coding, second: Coding, target: Coding) -> Sum:
    first_scale = first.step / target.step
    second_scale = second.step / target.step
    bias = target.zero - first.zero * first_scale - second.zero * second_scale
    return Sum(layer.sources, np.array([first_scale, second_scale, bias], np.float32))


def quantise(
    layers: Sequence[FloatLayer], ranges: Mapping[int, Range], inputs: Coding = CROP
) -> tuple[Layer, ...]:
    """A linear layer that no other reads gives floats, and needs no range."""
    hidden = {source for layer in layers for source in layer.sources}
    codings = {INPUT: inputs}
    result: list[Layer] = []
    for number, layer in enumerate(layers):
        source = codings[layer.sources[0]]
        if layer.kind == MaxPool.kind:
            codings[number] = source
            result.append(MaxPool(layer.sources))
        elif number not in hidden and layer.ceiling is None:
            result.append(_convolution(layer, source, None))
        else:
            codings[number] = target = _coding(layer, ranges[number])
            if layer.kind == Convolution.kind:
                result.append(_convolution(layer, source, target))
            elif layer.kind == Depthwise.kind:
                result.append(_depthwise(layer, source, target))
            else:
                result.append(_sum(layer, source, codings[layer.sources[1]], target))
    return tuple(result)
