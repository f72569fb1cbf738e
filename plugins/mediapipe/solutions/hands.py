"""`Hands`, with MediaPipe's arguments and conventions."""

import enum
import functools
import itertools
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

import livedet
from livedet.plugins.mediapipe.formats import (
    Classification,
    ClassificationList,
    Landmark,
    LandmarkList,
)
from livedet.plugins.mediapipe.solutions.hands_connections import (
    HAND_CONNECTIONS as HAND_CONNECTIONS,
)

_JOINTS = ("MCP", "PIP", "DIP", "TIP")
_FINGERS = ("INDEX_FINGER", "MIDDLE_FINGER", "RING_FINGER", "PINKY")
_NAMES = ["WRIST", "THUMB_CMC", "THUMB_MCP", "THUMB_IP", "THUMB_TIP"]
_NAMES += [f"{finger}_{joint}" for finger in _FINGERS for joint in _JOINTS]
HandLandmark = enum.IntEnum("HandLandmark", _NAMES, start=0)  # type: ignore[misc]

KNUCKLES = [5, 9, 13, 17]  # whose mean is the origin of the world landmarks
BONES = np.transpose(sorted(HAND_CONNECTIONS))
BONE_METRES = 0.032  # their mean length
RELIEF = np.array([1, 1, 2], np.float32)  # the picture's depths are flatter than the world's
SIDES = ("Left", "Right")
SIDE_MEMORY = 5.0  # frames' worth of opinion that a track keeps on its side


class SolutionOutputs(NamedTuple):
    """Each is None where there is no hand."""

    multi_hand_landmarks: list[LandmarkList] | None = None
    multi_hand_world_landmarks: list[LandmarkList] | None = None
    multi_handedness: list[ClassificationList] | None = None


@functools.cache
def _model() -> livedet.Model:
    return livedet.Model.load("hands")


def _threshold(confidence: float) -> float:
    """MediaPipe's default of 0.5 stands for the model's own, and the odds scale from there."""
    usual = _model().verifier_calibration.threshold
    return usual * confidence / (usual * confidence + (1 - usual) * (1 - confidence))


def _landmark_lists(points: NDArray[Any]) -> list[LandmarkList]:
    return [LandmarkList(list(itertools.starmap(Landmark, hand))) for hand in points.tolist()]


def _in_metres(keypoints: NDArray[np.float32]) -> NDArray[np.float32]:
    solid = keypoints * RELIEF
    bone = np.linalg.norm(solid[:, BONES[0]] - solid[:, BONES[1]], axis=2).mean(1)
    return (solid - solid[:, KNUCKLES].mean(1, keepdims=True)) * (BONE_METRES / bone[:, None, None])


def _outputs(found: livedet.Detections, rightness: list[float]) -> SolutionOutputs:
    width, height = found.frame_size
    keypoints = found.keypoints
    normalised = keypoints / np.array([width, height, width], np.float32)
    normalised[..., 2] -= normalised[:, :1, 2]
    sides = [int(opinion < 0) for opinion in rightness]  # it takes every picture for a mirror image
    pairs = zip(sides, found.score.tolist(), strict=True)
    return SolutionOutputs(
        _landmark_lists(normalised),
        _landmark_lists(_in_metres(keypoints)),
        [ClassificationList([Classification(side, score, SIDES[side])]) for side, score in pairs],
    )


class Hands:
    """`model_complexity` and `min_tracking_confidence` are taken, and have no effect."""

    def __init__(
        self,
        static_image_mode: bool = False,
        max_num_hands: int = 2,
        model_complexity: int = 1,
        min_detection_confidence: float = 0.5,
        min_tracking_confidence: float = 0.5,
    ) -> None:
        threshold = _threshold(min(max(min_detection_confidence, 0.01), 0.99))
        self._detector = livedet.Detector(_model(), threshold=threshold)
        self._tracker = None if static_image_mode else livedet.Tracker(self._detector)
        self._most = int(max_num_hands)
        self._rightness: dict[int, float] = {}  # of the tracks that were last given

    def process(self, image: NDArray[Any]) -> SolutionOutputs:
        """`image` is RGB bytes."""
        if image.ndim != 3 or image.shape[2] != 3:
            raise ValueError("Input image must contain three channel rgb data.")
        frame = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        found = self._followed(self._tracker(frame)) if self._tracker else self._detector(frame)
        if len(found) > self._most:
            found = found[: self._most]
        rightness = found.pose[:, found.pose_names.index("handedness")].tolist()
        if self._tracker:
            rightness = self._steadied(found.track_id.tolist(), rightness)
        return _outputs(found, rightness) if len(found) else SolutionOutputs()

    def _followed(self, found: livedet.Detections) -> livedet.Detections:
        """Hands keep their order, and a new one does not push out one that is followed."""
        ids = found.track_id.tolist()
        places = {track: place for place, track in enumerate(self._rightness)}
        order = sorted(range(len(ids)), key=lambda row: places.get(ids[row], len(places)))
        return found if order == sorted(order) else found[np.array(order)]

    def _steadied(self, ids: list[int], rightness: list[float]) -> list[float]:
        self._rightness = {
            track: min(max(self._rightness.get(track, 0), -SIDE_MEMORY), SIDE_MEMORY) + 1.01 * now
            for track, now in zip(ids, rightness, strict=True)
        }
        return list(self._rightness.values())

    def reset(self) -> None:
        if self._tracker:
            self._tracker.reset()
        self._rightness = {}

    def close(self) -> None:
        """There is nothing to let go of."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
