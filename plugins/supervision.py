"""Detections for supervision's annotators and zones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import livedet


def to_supervision(found: livedet.Detections, masks: bool = True) -> Any:
    """An `sv.Detections`. A class is a label, numbered in the order of `found.labels`."""
    sv = livedet.import_extra("supervision", "supervision")
    data: dict[str, Any] = dict(zip(found.pose_names, found.pose.T, strict=True))
    data |= {"class_name": found.label, "mode": found.mode}
    if found.keypoint_names:
        data["keypoints"] = found.keypoints.copy()
    return sv.Detections(
        xyxy=found.xyxy.copy(),
        mask=found.masks() if masks else None,
        confidence=found.score.copy(),
        class_id=_classes(found),
        tracker_id=found.track_id.copy() if (found.track_id >= 0).all() else None,
        data=data,
    )


def to_keypoints(found: livedet.Detections) -> Any:
    """An `sv.KeyPoints`, for the annotators of vertices and edges."""
    sv = livedet.import_extra("supervision", "supervision")
    if not found.keypoints.size:
        return sv.KeyPoints.empty()
    points = found.keypoints[..., :2].copy()
    return sv.KeyPoints(xy=points, class_id=_classes(found), data={"class_name": found.label})


def _classes(found: livedet.Detections) -> NDArray[np.int_]:
    return np.array([found.labels.index(label) for label in found.label], int)
