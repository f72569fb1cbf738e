"""A user's own labels for the shapes that an object with keypoints takes."""

from dataclasses import dataclass

import numpy as np

from livedet.arrays import Floats, Strings
from livedet.errors import require


def descriptor_length(keypoints: int, features: int) -> int:
    """Distances between keypoints, their upright places, their direction, and the features."""
    return keypoints * (keypoints - 1) // 2 + 3 * keypoints + 2 + features


@dataclass(frozen=True, kw_only=True)
class Shapes:
    """Kernel ridge regression from a shape's descriptor to a score for each label."""

    labels: Strings  # (L,); "" is for shapes that were shown as ones to leave unlabelled
    mean: Floats  # of the descriptors
    projection: Floats  # (descriptor, D): their principal axes
    centres: Floats  # (M, D): some of the examples, projected
    weights: Floats  # (M, L)
    gamma: float  # the kernel is exp(-gamma * squared distance)
    reach: float  # a shape that is further from every centre gets no label

    def __post_init__(self) -> None:
        count, dimensions = self.centres.shape
        fitting = self.weights.shape == (count, len(self.labels)) and self.weights.size
        fitting = fitting and self.projection.shape == (len(self.mean), dimensions)
        sound = (
            self.gamma > 0 and self.reach > 0 and len(np.unique(self.labels)) == len(self.labels)
        )
        require(fitting and sound, "its taught shapes are malformed")
