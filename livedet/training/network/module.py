"""A network in PyTorch: its layers, its loss, and its export to 8 bits."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from livedet.detection.inference import INPUT, SPREAD, VERDICT, Net
from livedet.detection.verifiers.cascade import unfold
from livedet.simd.convolution import MIDDLE, TOP, Filters, whole
from livedet.simd.vectors import FEATURES
from livedet.training.network.samples import CLOSE, REACH, Design, Samples

BATCH = 256
RATE = 0.008
HEAD_RATE = 0.005
DECAY = 0.02
MARGIN_WEIGHT = 2.5
BOX_WEIGHT = 5.0
MASK_WEIGHT = 6.0
LABEL_WEIGHT = 0.5
POSE_WEIGHT = 0.15
TRAIT_WEIGHT = 4.0


class _Convolution(nn.Module):
    """Its weights are a matrix, which is what Muon optimises."""

    def __init__(self, inputs: int, filters: int, size: int, stride: int, head: bool) -> None:
        super().__init__()
        self.shape = (filters, size, size, inputs)
        self.stride = stride
        fan = size * size * inputs
        self.weight = nn.Parameter(torch.randn(filters, fan) * (0.05 if head else 0.7) / fan**0.5)
        self.bias = nn.Parameter(torch.zeros(filters)) if head else None
        self.norm = None if head else nn.BatchNorm2d(filters, momentum=0.05)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.view(self.shape).permute(0, 3, 1, 2)
        x = functional.conv2d(x, weight, self.bias, self.stride, int(self.shape[1] == 3))
        return x if self.norm is None else functional.relu(self.norm(x), inplace=True)

    def folded(self) -> tuple[Any, Any]:
        """Weights and bias with the normalisation folded in."""
        norm: Any = self.norm
        bias: Any = self.bias
        weight = self.weight.view(self.shape)
        if norm is not None:
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            weight = weight * gain[:, None, None, None]
            bias = norm.bias - norm.running_mean * gain
        return weight.numpy(force=True), bias.numpy(force=True)


def _overlap(first: Tensor, second: Tensor) -> Tensor:
    low = first[:, :2].maximum(second[:, :2])
    high = first[:, 2:].minimum(second[:, 2:])
    shared = (high - low).clamp(min=0).prod(1)
    return shared / (sum((box[:, 2:] - box[:, :2]).prod(1) for box in (first, second)) - shared)


def _mean(losses: Tensor, weights: Tensor) -> Tensor:
    return (losses * weights).sum() / (weights.sum() + 1)


class Student(nn.Module):
    def __init__(self, design: Design, labels: int = 0, pose_size: int = 0) -> None:
        super().__init__()
        self.design = design
        self.labels = labels
        self.layers: Any = nn.ModuleList()
        self.sources: list[int] = []
        self._shapes = {INPUT: (4, design.side)}
        for filters, stride in design.layers:
            self._add(len(self.layers) - 1, filters, 3, stride)
        last = len(self.layers) - 1
        self._add(last, design.summary, self._shapes[last][1])
        self._add(last + 1, VERDICT + labels + pose_size, 1, head=True)
        for tap in design.taps:
            tile = design.mask_side // self._shapes[tap][1]
            self._add(tap, tile * tile, 3 if tile == 4 else 1, head=True)
        self._summary = last + 1
        self._traits = nn.Linear(design.summary, max(design.traits, 1))
        matrices: list[Any] = [layer.weight for layer in self.layers if layer.norm is not None]
        rest = [p for p in self.parameters() if not any(p is matrix for matrix in matrices)]
        self.optimisers = [
            (RATE, torch.optim.Muon(matrices, weight_decay=DECAY, adjust_lr_fn="match_rms_adamw")),
            (HEAD_RATE, torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01, fused=True)),
        ]

    def _add(
        self, source: int, filters: int, size: int, stride: int = 1, head: bool = False
    ) -> None:
        channels, side = self._shapes[source]
        self._shapes[len(self.layers)] = filters, (side // stride if size == 3 else side - size + 1)
        self.layers.append(_Convolution(channels, filters, size, stride, head))
        self.sources.append(source)

    def forward(self, inputs: Tensor) -> dict[int, Tensor]:
        """Every layer's output, from (N, side, side, 4) bytes."""
        fast = "avx512bf16" in FEATURES and self.training
        centred = inputs.view(torch.int8) - torch.tensor([MIDDLE] * 3 + [0], dtype=torch.int8)
        maps = {
            INPUT: centred.permute(0, 3, 1, 2)
            .to(torch.bfloat16 if fast else torch.float32)
            .div_(SPREAD)
        }
        with torch.autocast("cpu", torch.bfloat16, enabled=fast):
            for i, layer in enumerate(self.layers):
                maps[i] = layer(maps[self.sources[i]])
        return maps

    def loss(self, batch: Any, mirrored: Tensor) -> Tensor:
        """The margin learns whether the network's own box is right, which is what ranks boxes."""
        maps = self(batch.inputs)
        verdict, *tiles = (
            maps[i].permute(0, 2, 3, 1).float()
            for i in range(len(self.layers))
            if i not in self.sources
        )
        margin, shift, stretch, label, pose = verdict[:, 0, 0].tensor_split(
            (1, 3, VERDICT, VERDICT + self.labels), 1
        )
        half = stretch.clamp(-2, 1).exp() / 2
        box = torch.cat([shift - half, shift + half], 1)
        right = ((_overlap(box.detach(), batch.truth) - 0.3) / 0.35).clamp(0, 1)
        loss = MARGIN_WEIGHT * functional.binary_cross_entropy_with_logits(margin[:, 0], right)
        size = (batch.truth[:, 2:] - batch.truth[:, :2]).amax(1)
        error = (box - batch.truth).abs().mean(1) / size
        loss += BOX_WEIGHT * _mean(error, batch.overlap * (batch.overlap > REACH))
        close = batch.overlap > CLOSE
        if tiles:
            masks = sum(unfold(part[batch.outlined]) for part in tiles)
            wanted = batch.masks[batch.outlined] / 255
            error = functional.binary_cross_entropy_with_logits(masks, wanted, reduction="none")  # type: ignore[arg-type]
            loss += MASK_WEIGHT * error.mean((1, 2)).sum() / (len(error) + 1)
        if self.labels:
            error = functional.cross_entropy(label, batch.label, reduction="none", ignore_index=-1)
            loss += LABEL_WEIGHT * _mean(error, close)
        if pose.shape[1]:
            loss += POSE_WEIGHT * _mean((pose - batch.pose).square().sum(1), close & ~mirrored)
        if self.design.traits:
            traits = 0.2 * self._traits(maps[self._summary].flatten(1).float())
            loss += TRAIT_WEIGHT * _mean((traits - batch.traits).abs().mean(1), close & ~mirrored)
        return loss

    def study(self, lessons: Samples, span: tuple[float, float], rng: np.random.Generator) -> float:
        """One pass, which is the part `span` of all training. Returns the mean loss."""
        order = rng.permutation(len(lessons.inputs))
        losses = []
        batches = (
            np.array_split(order, max(len(order) // BATCH, 1))
            if len(order) < BATCH
            else (order[: len(order) // BATCH * BATCH].reshape(-1, BATCH))
        )
        self.train()
        for rows, done in zip(batches, np.linspace(*span, len(batches) + 2)[1:-1], strict=True):
            batch = Samples(*(part[rows] for part in lessons))
            half = len(rows) // 3
            words = batch.inputs.view(np.uint32)
            words[:half] = words[:half, :, ::-1]
            batch.masks[:half] = batch.masks[:half, :, ::-1]
            batch.truth[:half] = batch.truth[:half, [2, 1, 0, 3]] * (-1, 1, -1, 1)
            loss = self.loss(Samples(*map(torch.from_numpy, batch)), torch.arange(len(rows)) < half)  # type: ignore[arg-type]
            loss.backward()
            for rate, optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = rate * min(done / 0.02, (1 - done) / 0.8, 1)
                optimiser.step()
                optimiser.zero_grad()
            losses.append(loss.item())
        return float(np.mean(losses))

    @torch.no_grad()
    def export(self, inputs: Any) -> Net:
        """In 8 bits, with each channel's range measured on `inputs`."""
        maps = self.eval()(torch.from_numpy(inputs))
        layers = []
        steps = {INPUT: np.array([1, 1, 1, 0]) / SPREAD}  # what one unit of each byte is worth
        for i, layer in enumerate(self.layers):
            source = self.sources[i]
            weights, bias = layer.folded()
            weights = weights * steps[source]
            centre = MIDDLE
            if source == INPUT:
                bias = bias - MIDDLE * weights.sum((1, 2, 3))
            else:
                centre = maps[source].mean((0, 2, 3)).numpy() / steps[source]
            if layer.norm is not None:
                peaks = maps[i].amax((2, 3)).quantile(0.995, 0).numpy()
                steps[i] = np.maximum(peaks, 0.1 * peaks.mean() + 1e-6) / TOP
                weights = weights / steps[i][:, None, None, None]
                bias = bias / steps[i]
                assert len(weights) == whole(len(weights))
            layers.append(Filters.quantised(weights, bias, centre))
        strides = np.array([layer.stride for layer in self.layers])
        return Net(
            tuple(layers), np.array(self.sources), strides, self.design.side, self.design.context
        )
