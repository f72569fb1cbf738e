"""What was found in one frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from livedet.arrays import Bytes, Flags, Floats, Indices, Selection, Strings
from livedet.boxes import Boxes
from livedet.model.calibration import Calibration
from livedet.model.model import Model
from livedet.model.skeleton import Skeleton

EDGE = 127.5  # a soft mask's value on the outline
_ROWS = ("xyxy", "score", "mode", "label", "pose", "track_id", "soft_masks", "keypoints", "region")


class Detection(NamedTuple):
    """One row of `Detections`."""

    xyxy: Boxes
    score: float
    mode: int
    label: str
    pose: Floats
    track_id: int
    keypoints: Floats
    region: str


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays, best first. Indexing it as a NumPy array gives another `Detections`."""

    xyxy: Boxes  # (N, 4) float32 frame pixels
    score: Floats  # (N,) calibrated, 0 to 1
    mode: Indices  # (N,) the bank detector that won
    label: Strings  # (N,) its label, or the taught shape's; "" if there is none
    pose: Floats  # (N, P) its parameters
    track_id: Indices  # (N,) -1 when untracked
    soft_masks: Bytes  # (N, S, S) 0 to 255, each stretched over its box
    pose_names: tuple[str, ...]
    labels: tuple[str, ...]  # all that the model can give
    frame_size: tuple[int, int]  # width, height
    keypoints: Floats  # (N, K, 3) float32: x and y in frame pixels, and depth on x's scale
    keypoint_names: tuple[str, ...]  # none for a model without keypoints
    bones: tuple[tuple[int, int], ...]  # the keypoints that are drawn joined
    region: Strings  # (N,) the name of the part of the picture that was searched, or ""

    @classmethod
    def of_modes(
        cls,
        model: Model,
        calibration: Calibration,
        skeleton: Skeleton,
        *,
        boxes: Boxes,
        margin: Floats,
        mode: Indices,
        shape: Indices,
        masks: Bytes,
        keypoints: Floats,
        track_id: Indices,
        frame_size: tuple[int, int],
    ) -> Detections:
        """Give each object its score, its label, and its mode's pose."""
        modes = model.modes
        return cls(
            xyxy=boxes,
            score=calibration.score(margin),
            mode=mode,
            label=model.label_of(mode, shape),
            pose=modes.pose[mode],
            track_id=track_id,
            soft_masks=masks,
            pose_names=tuple(modes.pose_names.tolist()),
            labels=model.labels,
            frame_size=frame_size,
            keypoints=keypoints,
            keypoint_names=skeleton.plain_names,
            bones=skeleton.plain_bones,
            region=np.zeros(len(mode), str),
        )

    @classmethod
    def empty(cls) -> Detections:
        return cls(
            xyxy=np.zeros((0, 4), np.float32),
            score=np.zeros(0, np.float32),
            mode=np.zeros(0, np.intp),
            label=np.zeros(0, str),
            pose=np.zeros((0, 0), np.float32),
            track_id=np.zeros(0, np.intp),
            soft_masks=np.zeros((0, 1, 1), np.uint8),
            pose_names=(),
            labels=(),
            frame_size=(0, 0),
            keypoints=np.zeros((0, 0, 3), np.float32),
            keypoint_names=(),
            bones=(),
            region=np.zeros(0, str),
        )

    @classmethod
    def joined(cls, parts: Sequence[Detections]) -> Detections:
        """Those of one model in one frame, in the order given."""
        rows: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in _ROWS
        }
        return replace(parts[0], **rows)

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, index: Selection) -> Detections:
        rows = np.atleast_1d(np.arange(len(self))[index])
        return replace(self, **{name: getattr(self, name)[rows] for name in _ROWS})

    def __iter__(self) -> Iterator[Detection]:
        return map(
            Detection,
            self.xyxy,
            self.score.tolist(),
            self.mode.tolist(),
            self.label.tolist(),
            self.pose,
            self.track_id.tolist(),
            self.keypoints,
            self.region.tolist(),
            strict=False,
        )

    def __repr__(self) -> str:
        rows = (f"{one.label!r} {one.score:.2f} at {one.xyxy.round().tolist()}" for one in self)
        return f"Detections([{', '.join(rows)}])"

    def masks(self) -> Flags:
        """(N, height, width): the pixels of each object."""
        masks = np.zeros((len(self), *self.frame_size[::-1]), bool)
        for mask, soft, box in zip(masks, self.soft_masks, self.xyxy, strict=True):
            x0, y0, x1, y1 = np.rint(box).astype(int).tolist()
            if x1 > x0 and y1 > y0:
                mask[y0:y1, x0:x1] = cv2.resize(soft, (x1 - x0, y1 - y0)) > EDGE
        return masks

    def outlines(self) -> list[Floats]:
        """For each object, the (K, 2) polygon round its mask's largest part, in frame pixels."""
        pairs = zip(self.soft_masks, self.xyxy, strict=True)
        return [box[:2] + _outline(soft) * (box[2:] - box[:2]) for soft, box in pairs]

    def moved(self, x: float, y: float, frame_size: tuple[int, int]) -> Detections:
        """The same objects in a larger frame, in which this one's corner lies at (x, y)."""
        boxes = self.xyxy + np.array([x, y, x, y], np.float32)
        keypoints = self.keypoints + np.array([x, y, 0], np.float32)
        return replace(self, xyxy=boxes, keypoints=keypoints, frame_size=frame_size)

    def mirrored(self) -> Detections:
        """The objects as they lie in the frame's mirror image. Poses are left as they are."""
        boxes = self.xyxy[:, [2, 1, 0, 3]]
        boxes[:, ::2] = self.frame_size[0] - boxes[:, ::2]
        keypoints = self.keypoints.copy()
        keypoints[..., 0] = self.frame_size[0] - keypoints[..., 0]
        masks = self.soft_masks[:, :, ::-1].copy()
        return replace(self, xyxy=boxes, keypoints=keypoints, soft_masks=masks)


def _outline(soft: Bytes) -> Floats:
    """In units where the box runs from 0 to 1."""
    fine = cv2.resize(soft, None, fx=2, fy=2) > EDGE
    parts, _ = cv2.findContours(fine.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not parts:
        return np.zeros((0, 2), np.float32)
    largest = cv2.approxPolyDP(max(parts, key=cv2.contourArea), 1, closed=True)
    return largest[:, 0].astype(np.float32) / (len(fine) - 1)
