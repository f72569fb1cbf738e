"""What a model knows about each of its modes, beyond the detector."""

import functools
import hashlib
import string
from dataclasses import dataclass, replace

import numpy as np

from livedet.arrays import Bytes, Flags, Floats, Numbers, Strings
from livedet.boxes import Boxes
from livedet.errors import require

MODE_MASK = 32  # pixels a side
FINGERPRINT_LETTERS = 12


def fingerprint_of(*arrays: Numbers) -> str:
    """A short hash. It has only letters, so that no spreadsheet takes it for a number."""
    digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()
    letters = string.ascii_lowercase
    return "".join(letters[byte % len(letters)] for byte in digest[:FINGERPRINT_LETTERS])


@dataclass(frozen=True, kw_only=True)
class Modes:
    """Parallel arrays, one row a mode. Label and pose are those of its medoid."""

    label: Strings  # "" where unlabelled
    pose: Floats  # (modes, P)
    masks: Bytes  # (modes, MODE_MASK, MODE_MASK) stretched over the box; 128 is the edge
    support: Floats  # (modes, K): the largest shares of its foreground weight, falling
    origin: Strings  # the medoid's picture, relative to its data set or to the model; or ""
    origin_boxes: Boxes  # (modes, 4): the medoid in that picture, from 0 to 1
    pose_names: Strings  # (P,)
    angular: Flags  # (P,) True for degrees that wrap at 360
    keypoints: Floats | None = None  # (modes, K, 2): a typical object's, in the window from 0 to 1

    def __post_init__(self) -> None:
        count = self.label.size
        parameters = self.pose_names.size
        fitting = (
            self.label.shape == self.origin.shape == self.support.shape[:-1] == (count,)
            and self.pose.shape == (count, parameters)
            and self.masks.shape == (count, MODE_MASK, MODE_MASK)
            and self.origin_boxes.shape == (count, 4)
            and self.pose_names.shape == self.angular.shape == (parameters,)
        )
        if self.keypoints is not None:
            fitting = fitting and self.keypoints.shape[::2] == (count, 2)
        require(count and fitting, "its modes' arrays do not fit together")

    def __len__(self) -> int:
        return len(self.label)

    @functools.cached_property
    def labels(self) -> tuple[str, ...]:
        """Each label once, in order."""
        return tuple(sorted(set(self.label.tolist())))

    @property
    def parameters(self) -> list[tuple[str, bool]]:
        """Each pose parameter's name, and whether it wraps."""
        return list(zip(self.pose_names.tolist(), self.angular.tolist(), strict=True))

    @property
    def fingerprint(self) -> str:
        """Tells these modes from another model's. Labelling them does not change it."""
        numbers = (self.support.astype(np.float16), self.origin_boxes.astype(np.float32))
        return fingerprint_of(self.masks, *numbers)

    def with_origin(self, names: list[str]) -> Modes:
        return replace(self, origin=np.array(names, str))
