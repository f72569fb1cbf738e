"""Detections for supervision's annotators and zones."""

from typing import Any

import numpy as np

import livedet


def to_supervision(found: livedet.Detections, masks: bool = True) -> Any:
    """An `sv.Detections`. A class is a label, numbered in the order of `found.labels`."""
    sv = livedet.import_extra("supervision", "supervision")
    poses = dict(zip(found.pose_names, found.pose.T, strict=True))
    return sv.Detections(
        xyxy=found.xyxy.copy(),
        mask=found.masks() if masks else None,
        confidence=found.score.copy(),
        class_id=np.array([found.labels.index(label) for label in found.label], int),
        tracker_id=found.track_id.copy() if (found.track_id >= 0).all() else None,
        data={**poses, "class_name": found.label, "mode": found.mode},
    )
