"""MobileNetV4-Conv-Small, from timm's weights to 8-bit layers.

Its batch norms say how each channel is spread, so quantising it needs no pictures.
"""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from livedet.arrays import Floats
from livedet.errors import LivedetError
from livedet.io.files import PathLike
from livedet.model.layers import Convolution, Depthwise, Layer, Stepping, Sum
from livedet.model.network import INPUT
from livedet.pretrained.fetching import REPOSITORY, weights_file
from livedet.pretrained.quantise import FloatLayer, Range, quantise
from livedet.simd.convolution import MIDDLE, TOP

BLOCKS = 6  # inverted bottlenecks, in each of two stages
EPSILON = 1e-5  # of the batch norms
RECTIFIED_REACH = 11.0  # deviations above its mean at which a channel clips,
SIGNED_REACH = 5.5  # and on either side, for one that has a sign
FAINTEST = 0.05  # of the layer's mean range: the least that a signed channel gets


class Backbone(NamedTuple):
    layers: tuple[Layer, ...]
    signed: tuple[int, ...]  # the layers whose zero is the middle byte
    ends: dict[str, int]  # the last layer at each of "stride 8", "stride 16", "stride 32", "top"


class _Builder:
    """Gathers layers in floats, with each channel's mean and deviation before any rectifier."""

    def __init__(self, tensors: Mapping[str, Floats]) -> None:
        self._tensors = tensors
        self.layers: list[FloatLayer] = []
        self.spreads: list[tuple[Floats, Floats]] = []

    @property
    def last(self) -> int:
        return len(self.layers) + INPUT

    def filters(self, name: str, norm: str, stride: int = 1, rectified: bool = True) -> None:
        weights = self._tensors[f"{name}.weight"]
        gain, shift, mean, variance = (
            self._tensors[f"{norm}.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + EPSILON)
        weights = (weights * scale[:, None, None, None]).transpose(0, 2, 3, 1)
        reach = weights.shape[1] // 2
        kind = Convolution.kind
        if self.last == INPUT:
            weights = weights[..., ::-1]  # it learnt on RGB
        elif weights.shape[3] == 1:
            kind = Depthwise.kind
            weights = weights[..., 0].transpose(1, 2, 0)
        stepping = Stepping(stride, reach, reach)
        ceiling = np.inf if rectified else None
        bias = shift - mean * scale
        self.layers.append(FloatLayer(kind, (self.last,), stepping, weights, bias, ceiling))
        self.spreads.append((shift, np.abs(scale) * np.sqrt(variance)))

    def bottleneck(self, block: str, stride: int) -> None:
        """Those that do not stride are residual."""
        before = self.last
        for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
            if part.startswith("pw") or f"{block}.{part}.conv.weight" in self._tensors:
                self.filters(
                    f"{block}.{part}.conv",
                    f"{block}.{part}.bn",
                    stride=stride if part == "dw_mid" else 1,
                    rectified=part in ("pw_exp", "dw_mid"),
                )
        if stride == 1:
            means, deviations = np.swapaxes([self.spreads[before], self.spreads[-1]], 0, 1)
            self.layers.append(FloatLayer(Sum.kind, (before, self.last)))
            self.spreads.append((means.sum(0), np.hypot(*deviations)))


def _range(layer: FloatLayer, mean: Floats, deviation: Floats) -> Range:
    if layer.ceiling is not None:
        high = np.maximum(mean + RECTIFIED_REACH * deviation, deviation)
        usual = (mean + np.hypot(mean, 0.8 * deviation)) / 2  # near a rectified normal's mean
        return Range(np.zeros_like(high), high, usual)
    reach = np.abs(mean) + SIGNED_REACH * deviation
    reach = np.maximum(reach, FAINTEST * reach.mean())
    return Range(-reach, reach * (TOP - MIDDLE) / MIDDLE, mean)


def float_layers(
    tensors: Mapping[str, Floats],
) -> tuple[list[FloatLayer], list[Range], dict[str, int]]:
    """With each one's range, and `Backbone.ends`."""
    built = _Builder(tensors)
    built.filters("conv_stem", "bn1", stride=2)
    for block, stride in (("0.0", 2), ("0.1", 1), ("1.0", 2), ("1.1", 1)):
        built.filters(f"blocks.{block}.conv", f"blocks.{block}.bn1", stride)
    ends = {"stride 8": built.last}
    for stage, name in ((2, "stride 16"), (3, "stride 32")):
        for number in range(BLOCKS):
            built.bottleneck(f"blocks.{stage}.{number}", stride=1 if number else 2)
        ends[name] = built.last
    built.filters("blocks.4.0.conv", "blocks.4.0.bn1")
    ends["top"] = built.last
    pairs = zip(built.layers, built.spreads, strict=True)
    return built.layers, [_range(layer, *spread) for layer, spread in pairs], ends


@functools.cache
def _read(file: Path) -> Backbone:
    try:
        layers, ranges, ends = float_layers(load_file(file))
        signed = tuple(number for number, layer in enumerate(layers) if layer.ceiling is None)
        return Backbone(quantise(layers, dict(enumerate(ranges))), signed, ends)
    except (SafetensorError, KeyError, ValueError, TypeError) as error:
        raise LivedetError(f"{file} does not hold the weights of {REPOSITORY}") from error


def load_backbone(place: PathLike | None = None) -> Backbone:
    """From a file or its folder, or else from the model hub. Raises `OfflineError`."""
    return _read(weights_file(place))
