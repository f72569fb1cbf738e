"""What the second stage says of an object so that a mode can be chosen: its label and its pose."""

import numpy as np

from livedet.arrays import Floats
from livedet.model.modes import Modes
from livedet.training.svm.kernels import unwrap


class ModeEmbedding:
    """A logit for each label, and then the pose as Euclidean coordinates."""

    def __init__(self, modes: Modes) -> None:
        self._modes = modes
        self.labels = [label for label in modes.labels if label]
        self.pose_size = self.encode(modes.pose).shape[1]

    def encode(self, pose: Floats) -> Floats:
        return unwrap(pose, self._modes.angular, self._modes.pose)

    def mode_weights(self) -> Floats:
        """Each mode's label's logit, less its squared distance in pose, as one linear map."""
        pose = self.encode(self._modes.pose)
        has_label = np.array(self.labels, str)[:, None] == self._modes.label
        constant = -(pose**2).sum(1)[None]
        return np.concatenate([has_label, 2 * pose.T, constant], dtype=np.float32)
