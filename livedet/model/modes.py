"""What a model knows about each of its modes, beyond the detector."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from livedet.errors import require

MODE_MASK = 32  # pixels a side


@dataclass(frozen=True)
class Modes:
    """Parallel arrays, one row a mode. Label and pose are those of its medoid."""

    label: NDArray[np.str_]  # "" where unlabelled
    pose: NDArray[np.float32]  # (modes, P)
    masks: NDArray[
        np.uint8
    ]  # (modes, MODE_MASK, MODE_MASK) stretched over the box; 128 is the edge
    support: NDArray[np.float16]  # (modes, K): the largest shares of its foreground weight, falling
    origin: NDArray[np.str_]  # the medoid's picture, relative to its data set; "" if none
    origin_boxes: NDArray[np.float32]  # (modes, 4): the medoid in that picture, from 0 to 1
    pose_names: NDArray[np.str_]  # (P,)
    angular: NDArray[np.bool_]  # (P,) True for degrees that wrap at 360

    def __post_init__(self) -> None:
        count = self.label.size
        pose = self.pose_names.size
        shapes = (
            self.label,
            self.origin,
            self.pose,
            self.masks,
            self.origin_boxes,
            self.pose_names,
            self.angular,
        )
        wanted = [
            (count,),
            (count,),
            (count, pose),
            (count, MODE_MASK, MODE_MASK),
            (count, 4),
            (pose,),
            (pose,),
        ]
        fitting = [array.shape for array in shapes] == wanted and self.support.shape[:-1] == (
            count,
        )
        require(count and fitting, "its modes' arrays do not fit together")

    @property
    def parameters(self) -> list[tuple[str, bool]]:
        """Each pose parameter's name, and whether it wraps."""
        return list(zip(self.pose_names.tolist(), self.angular.tolist(), strict=True))

    def with_origin(self, names: list[str]) -> "Modes":
        return replace(self, origin=np.array(names, str))

    def __len__(self) -> int:
        return len(self.label)
