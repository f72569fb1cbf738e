"""An object's keypoints, and how they are joined."""

import functools
from dataclasses import dataclass

import numpy as np

from livedet.arrays import Floats, Integers, Strings
from livedet.errors import require


@dataclass(frozen=True, kw_only=True)
class Skeleton:
    """Keypoints keep their numbers in a mirror image, as those of a hand do."""

    names: Strings  # (K,)
    bones: Integers  # (B, 2): the keypoints that are drawn joined
    limbs: Integers  # (L, 2): those between which the object has flesh,
    radii: Floats  # (L,) and how much, in lengths of its axis
    axis: Integers  # (2,): the keypoints from one to the other of which is "up"
    box_padding: float  # of the keypoints' longer extent, on each side

    def __post_init__(self) -> None:
        pairs = (self.bones, self.limbs, self.axis[None])
        fitting = all(one.shape[1] == 2 for one in pairs) and len(self.radii) == len(self.limbs)
        require(fitting and 0 <= self.box_padding <= 1, "its skeleton is malformed")
        joined = np.concatenate(pairs if len(self) else pairs[:2])
        require(((joined >= 0) & (joined < len(self))).all(), "its skeleton is malformed")

    def __len__(self) -> int:
        return len(self.names)

    @functools.cached_property
    def plain_names(self) -> tuple[str, ...]:
        return tuple(self.names.tolist())

    @functools.cached_property
    def plain_bones(self) -> tuple[tuple[int, int], ...]:
        return tuple(map(tuple, self.bones.tolist()))


NO_SKELETON = Skeleton(
    names=np.zeros(0, str),
    bones=np.zeros((0, 2), np.int64),
    limbs=np.zeros((0, 2), np.int64),
    radii=np.zeros(0, np.float32),
    axis=np.zeros(2, np.int64),
    box_padding=0,
)
