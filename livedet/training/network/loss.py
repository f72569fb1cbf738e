"""What the networks are asked to get right."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from livedet.arrays import Floats
from livedet.boxes import centres, iou, sizes
from livedet.detection.alignment import Regions, regions_round
from livedet.detection.box_regression import LOG_EXTENT_RANGE
from livedet.detection.verifiers.cascade import pixel_shuffle
from livedet.model.skeleton import Skeleton
from livedet.model.verifiers import DIRECTIONS
from livedet.training.network.gate_samples import GateSamples
from livedet.training.network.samples import CLOSE, REACH, Samples

SCORE_WEIGHT = 2.5
BOX_WEIGHT = 5.0
MASK_WEIGHT = 6.0
LABEL_WEIGHT = 0.5
POSE_WEIGHT = 0.15
KEYPOINT_WEIGHT = 3.0
DIRECTION_WEIGHT = 0.6
REGION_WEIGHT = 3.0
CONCENTRATION = 16.0  # of the von Mises curve that spreads a direction over its neighbours
EASY_WEIGHT = 0.2
WRONG_IOU = 0.3  # the score's target is 0 for a box with this IoU,
RIGHT_MARGIN = 0.35  # and 1 for one with so much more


def _mean(losses: Tensor, weights: Tensor) -> Tensor:
    return (losses * weights).sum() / (weights.sum() + 1)


def rightness(overlap: Floats) -> Floats:
    """A score's target, from the IoU of the network's own box with the true one."""
    return np.clip((overlap - WRONG_IOU) / RIGHT_MARGIN, 0, 1, dtype=np.float32)


def gate_loss(network: nn.Module, samples: GateSamples) -> Tensor:
    """Blocks that are already about right count for little, as in a focal loss."""
    inputs, target, weight = map(torch.from_numpy, samples)
    logits = network(inputs)
    focus = EASY_WEIGHT + (logits.detach().sigmoid() - target).abs()
    return functional.binary_cross_entropy_with_logits(logits, target, weight * focus)


def _mirror(samples: Samples) -> None:
    """In place."""
    pixels = samples.inputs.view(np.uint32)
    pixels[:] = pixels[:, :, ::-1]
    samples.masks[:] = samples.masks[:, :, ::-1]
    samples.truth[:] = samples.truth[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)
    samples.keypoints[..., 0] *= -1


def stage_loss(
    network: nn.Module,
    samples: Samples,
    labels: int = 0,
    skeleton: Skeleton | None = None,
    mirror: bool = True,
) -> Tensor:
    """With `mirror`, it mirrors a third of the samples, whose pose is then unknown."""
    third = len(samples.inputs) // 3 if mirror else 0
    _mirror(samples.take(slice(third)))
    mirrored = torch.arange(len(samples.inputs)) < third
    wanted: Any = Samples._make(map(torch.from_numpy, samples))
    outputs = network(wanted.inputs)
    loss = _detection_loss(outputs, wanted)
    close = wanted.overlap > CLOSE
    tiles: list[Any] = [head for name, head in outputs.items() if name.startswith("mask")]
    if tiles:
        masks: Any = sum(pixel_shuffle(head[wanted.outlined]) for head in tiles)
        truth = wanted.masks[wanted.outlined] / 255
        error = functional.binary_cross_entropy_with_logits(masks, truth, reduction="none")
        loss += MASK_WEIGHT * error.mean((1, 2)).sum() / (len(error) + 1)
    logits, pose = outputs["embedding"][:, 0, 0].tensor_split([labels], 1)
    if labels:
        error = functional.cross_entropy(logits, wanted.label, reduction="none", ignore_index=-1)
        loss += LABEL_WEIGHT * _mean(error, close)
    if pose.shape[1]:
        loss += POSE_WEIGHT * _mean((pose - wanted.pose).square().sum(1), close & ~mirrored)
    if skeleton:
        error = (outputs["keypoints"] - wanted.keypoints[..., :2]).abs().mean((1, 2))
        loss += KEYPOINT_WEIGHT * _mean(error, close)
        regions = regions_round(samples.keypoints, skeleton.axis)
        loss += _mean(_alignment_losses(outputs["alignment"][:, 0, 0], regions), close)
    return loss


def _alignment_losses(alignment: Tensor, regions: Regions) -> Tensor:
    """The direction is a class, for an object may look alike either way up."""
    logits, place = alignment.tensor_split([DIRECTIONS], 1)
    apart = regions.angles[:, None] - np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    shares = torch.tensor(CONCENTRATION * np.cos(apart), dtype=torch.float32).softmax(1)
    direction = functional.cross_entropy(logits, shares, reduction="none")
    wanted = np.column_stack([centres(regions.boxes), np.log(sizes(regions.boxes))])
    error = (place - torch.from_numpy(wanted)).abs().mean(1)
    return DIRECTION_WEIGHT * direction + REGION_WEIGHT * error


def _detection_loss(outputs: dict[str, Tensor], wanted: Any) -> Tensor:
    """The score learns whether the network's own box is right, which is what ranks boxes."""
    shift, log_extent = outputs["box"][:, 0, 0].chunk(2, 1)
    half = log_extent.clamp(*LOG_EXTENT_RANGE).exp() / 2
    box = torch.cat([shift - half, shift + half], 1)
    right = torch.from_numpy(rightness(iou(box.detach().numpy(), wanted.truth.numpy())))
    score_error = functional.binary_cross_entropy_with_logits(outputs["score"].flatten(), right)
    size = (wanted.truth[:, 2:] - wanted.truth[:, :2]).amax(1)
    box_errors = (box - wanted.truth).abs().mean(1) / size
    box_error = _mean(box_errors, wanted.overlap * (wanted.overlap > REACH))
    return SCORE_WEIGHT * score_error + BOX_WEIGHT * box_error
