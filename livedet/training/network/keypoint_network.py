"""The keypoint network in PyTorch: a pretrained backbone and its heads, its loss and its export."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from livedet.arrays import Bytes, Flags, Floats
from livedet.boxes import iou
from livedet.detection.verifiers.keypoints import box_round
from livedet.model.layers import Convolution
from livedet.model.network import Head, Network
from livedet.model.skeleton import Skeleton
from livedet.pretrained.quantise import FloatLayer, quantise
from livedet.training.network.keypoint_samples import CONTEXT, SIDE, KeypointSamples
from livedet.training.network.loss import rightness
from livedet.training.network.pretrained import PretrainedNetwork
from livedet.training.network.tensors import measure_ranges

KEYPOINT_UNIT = 0.05  # of a region's side, for one unit of the head's output
TYPICAL_LOG_ERROR = -3.0
DEPTH_WEIGHT = 0.3
SCORE_WEIGHT = 0.08
POSE_WEIGHT = 0.004
ERROR_WEIGHT = 0.004


class Pretrained(NamedTuple):
    """Its heads are kept, for new ones lose most of what the backbone knows of keypoints."""

    backbone: Sequence[FloatLayer]  # which ends in one site
    frozen: int  # layers that are not trained
    keypoint_head: Floats  # (3 K, features), in sides of a region
    score_head: Floats  # (features,)


class KeypointNetwork(nn.Module):
    """It has the heads that `KeypointWeights` describes."""

    def __init__(self, pretrained: Pretrained, skeleton: Skeleton, angular: Flags) -> None:
        """Pose parameters that are not `angular` are learnt too."""
        super().__init__()
        self.skeleton = skeleton
        self.angular = angular
        self.backbone = PretrainedNetwork(pretrained.backbone, pretrained.frozen)
        coordinates = 3 * len(skeleton)
        self._sizes = {"keypoints": coordinates, "score": 1, "error": 1}
        self._sizes["pose"] = int((~angular).sum())
        self.head = nn.Linear(len(pretrained.score_head), sum(self._sizes.values()))
        self._units = torch.ones(self.head.out_features)
        self._units[:coordinates] = KEYPOINT_UNIT
        kept = np.vstack([pretrained.keypoint_head / KEYPOINT_UNIT, pretrained.score_head])
        self.head.weight.data.zero_()[: len(kept)] = torch.tensor(kept)
        self.head.bias.data.zero_()[len(kept)] = TYPICAL_LOG_ERROR

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        outputs = self.head(self.backbone(inputs)) * self._units
        return dict(zip(self._sizes, outputs.split(list(self._sizes.values()), 1), strict=True))

    @torch.no_grad()
    def centre(self, samples: KeypointSamples) -> None:
        """Move the keypoint head's bias, so that it is right on average."""
        samples = samples.take(samples.weight > 0)
        placed = self(torch.from_numpy(samples.inputs))["keypoints"]
        error = torch.from_numpy(samples.keypoints).flatten(1) - placed
        self.head.bias[: placed.shape[1]] += error.mean(0) / KEYPOINT_UNIT

    def losses(self, samples: KeypointSamples) -> dict[str, Tensor]:
        inputs, keypoints, weight, _ = map(torch.from_numpy, samples)
        pose = torch.from_numpy(samples.pose[:, ~self.angular])
        outputs = self(inputs)
        placed = outputs["keypoints"].view_as(keypoints)
        apart = placed - keypoints
        error = (apart[..., :2].square().sum(2) + 1e-6).sqrt().mean(1)
        depth = apart[..., 2].abs().mean(1)
        log_error = (outputs["error"][:, 0] - error.detach().log()).abs()
        pose_error = (outputs["pose"] - pose).square().sum(1)
        right = self.rightness(placed.numpy(force=True), samples)
        score = functional.binary_cross_entropy_with_logits(
            outputs["score"][:, 0], torch.from_numpy(right)
        )
        known = weight > 0
        return {
            "keypoints": (error * weight).mean(),
            "depth": DEPTH_WEIGHT * (depth * weight).mean(),
            "score": SCORE_WEIGHT * score,
            "error": ERROR_WEIGHT * (log_error * known).mean(),
            "pose": POSE_WEIGHT * (pose_error * known).mean(),
        }

    def rightness(self, placed: Floats, samples: KeypointSamples) -> Floats:
        """The score's target: whether the box round the network's own keypoints is right."""
        padding = self.skeleton.box_padding
        return rightness(iou(box_round(placed, padding), box_round(samples.keypoints, padding)))

    def export(self, inputs: Bytes) -> Network:
        """In 8 bits, with each channel's range measured on `inputs`."""
        layers = self.backbone.layers()
        weights = (self.head.weight * self._units[:, None]).numpy(force=True)[:, None, None]
        bias = (self.head.bias * self._units).numpy(force=True)
        last = FloatLayer(Convolution.kind, (len(layers) - 1,), weights=weights, bias=bias)
        heads: list[Head] = []
        for name, channels in self._sizes.items():
            heads.append(Head(name, len(layers), sum(head.channels for head in heads), channels))
        ranges = measure_ranges(self.backbone.maps, torch.from_numpy(inputs))
        return Network(
            side=SIDE, context=CONTEXT, layers=quantise([*layers, last], ranges), heads=tuple(heads)
        )
