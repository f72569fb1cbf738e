"""What the networks are asked to get right."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from livedet.boxes import iou
from livedet.detection.verifiers.cascade import LOG_EXTENT_RANGE, pixel_shuffle
from livedet.training.network.samples import CLOSE, REACH, Samples

SCORE_WEIGHT = 2.5
BOX_WEIGHT = 5.0
MASK_WEIGHT = 6.0
LABEL_WEIGHT = 0.5
POSE_WEIGHT = 0.15
TRAIT_WEIGHT = 4.0
WRONG_IOU = 0.3  # the score's target is 0 for a box with this IoU,
RIGHT_MARGIN = 0.35  # and 1 for one with so much more


def _mean(losses: Tensor, weights: Tensor) -> Tensor:
    return (losses * weights).sum() / (weights.sum() + 1)


def loss_of(outputs: dict[str, Tensor], samples: Samples, mirrored: Tensor, labels: int) -> Tensor:
    """Pose and traits are not known for `mirrored` crops."""
    wanted: Any = Samples._make(map(torch.from_numpy, samples))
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
    if wanted.traits.shape[1]:
        error = (outputs["traits"] - wanted.traits).abs().mean(1)
        loss += TRAIT_WEIGHT * _mean(error, close & ~mirrored)
    return loss


def _detection_loss(outputs: dict[str, Tensor], wanted: Any) -> Tensor:
    """The score learns whether the network's own box is right, which is what ranks boxes."""
    shift, log_extent = outputs["box"][:, 0, 0].chunk(2, 1)
    half = log_extent.clamp(*LOG_EXTENT_RANGE).exp() / 2
    box = torch.cat([shift - half, shift + half], 1)
    overlap = torch.from_numpy(iou(box.detach().numpy(), wanted.truth.numpy()))
    right = ((overlap - WRONG_IOU) / RIGHT_MARGIN).clamp(0, 1)
    score_error = functional.binary_cross_entropy_with_logits(outputs["score"].flatten(), right)
    size = (wanted.truth[:, 2:] - wanted.truth[:, :2]).amax(1)
    box_errors = (box - wanted.truth).abs().mean(1) / size
    box_error = _mean(box_errors, wanted.overlap * (wanted.overlap > REACH))
    return SCORE_WEIGHT * score_error + BOX_WEIGHT * box_error
