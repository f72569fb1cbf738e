"""What was found in one frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

EDGE = 127.5  # a soft mask's value on the outline


class Detection(NamedTuple):
    """One row of `Detections`."""

    xyxy: NDArray[np.float32]
    score: float
    mode: int
    label: str
    pose: NDArray[np.float32]
    track_id: int


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays, best first. Indexing it as a NumPy array gives another `Detections`."""

    xyxy: NDArray[np.float32]  # (N, 4) frame pixels
    score: NDArray[np.float32]  # (N,) calibrated, 0 to 1
    mode: NDArray[np.intp]  # (N,) the bank detector that won
    label: NDArray[np.str_]  # (N,) its label, "" if it has none
    pose: NDArray[np.float32]  # (N, P) its parameters
    track_id: NDArray[np.intp]  # (N,) -1 when untracked
    soft_masks: NDArray[np.uint8]  # (N, S, S) 0 to 255, each stretched over its box
    pose_names: tuple[str, ...]
    labels: tuple[str, ...]  # all that the model can give
    frame_size: tuple[int, int]  # width, height

    @classmethod
    def empty(cls) -> "Detections":
        none = np.zeros(0, np.float32)
        numbers = np.zeros(0, np.intp)
        return cls(
            none.reshape(0, 4),
            none,
            numbers,
            none.astype(str),
            none.reshape(0, 0),
            numbers,
            np.zeros((0, 1, 1), np.uint8),
            (),
            (),
            (0, 0),
        )

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, index: Any) -> "Detections":
        rows = np.atleast_1d(np.arange(len(self))[index])
        return Detections(
            self.xyxy[rows],
            self.score[rows],
            self.mode[rows],
            self.label[rows],
            self.pose[rows],
            self.track_id[rows],
            self.soft_masks[rows],
            self.pose_names,
            self.labels,
            self.frame_size,
        )

    def __iter__(self) -> Iterator[Detection]:
        return map(
            Detection,
            self.xyxy,
            self.score.tolist(),
            self.mode.tolist(),
            self.label.tolist(),
            self.pose,
            self.track_id.tolist(),
        )

    def __repr__(self) -> str:
        return f"Detections({list(self)})"

    def masks(self) -> NDArray[np.bool_]:
        """(N, height, width): the pixels of each object."""
        masks = np.zeros((len(self), *self.frame_size[::-1]), bool)
        for mask, soft, box in zip(masks, self.soft_masks, self.xyxy, strict=True):
            x0, y0, x1, y1 = np.rint(box).astype(int).tolist()
            if x1 > x0 and y1 > y0:
                mask[y0:y1, x0:x1] = cv2.resize(soft, (x1 - x0, y1 - y0)) > EDGE
        return masks

    def outlines(self) -> list[NDArray[np.float32]]:
        """For each object, the (K, 2) polygon round its mask's largest part, in frame pixels."""
        outlines = []
        for soft, box in zip(self.soft_masks, self.xyxy, strict=True):
            fine = cv2.resize(soft, None, fx=2, fy=2) > EDGE
            parts = cv2.findContours(
                fine.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
            )[0]
            points = np.zeros((0, 2), np.float32)
            if parts:
                largest = cv2.approxPolyDP(max(parts, key=cv2.contourArea), 1, closed=True)
                points = largest[:, 0].astype(np.float32) / (len(fine) - 1)
            outlines.append(box[:2] + points * (box[2:] - box[:2]))
        return outlines

    def moved(self, x: float, y: float, frame_size: tuple[int, int]) -> "Detections":
        """The same objects in a larger frame, in which this one's corner lies at (x, y)."""
        return replace(
            self, xyxy=self.xyxy + np.array([x, y] * 2, np.float32), frame_size=frame_size
        )

    def mirrored(self) -> "Detections":
        """Boxes and masks as they lie in the frame's mirror image. Poses are left as they are."""
        boxes = self.xyxy[:, [2, 1, 0, 3]]
        boxes[:, ::2] = self.frame_size[0] - boxes[:, ::2]
        return replace(self, xyxy=boxes, soft_masks=self.soft_masks[:, :, ::-1].copy())
