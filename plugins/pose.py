"""Keypoints for sign-language research tools, as `NAME.pose`, through pose-format."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import livedet
from livedet.plugins.hand_paths import LEFT, RIGHT, UNSURE, HandPath
from livedet.plugins.signing import Paths

COMPONENTS = {LEFT: "LEFT_HAND_LANDMARKS", RIGHT: "RIGHT_HAND_LANDMARKS"}
COLOURS = {LEFT: (40, 160, 230), RIGHT: (230, 110, 40)}  # RGB, for the library's visualiser


class PoseFile(Paths):
    """A person for each signer. As in the library's own files, x and y are pixels, and depth is in
    widths of the picture from the wrist.
    """

    def __init__(self, path: Path, footage: livedet.Footage) -> None:
        super().__init__(footage)
        self._headers = livedet.import_extra("pose_format.pose_header", "pose")
        self._bodies = livedet.import_extra("pose_format.numpy", "pose")
        self._library = livedet.import_extra("pose_format", "pose")
        self._path = path

    def write(self, shot: livedet.Shot, found: livedet.Detections) -> None:
        if not found.keypoint_names:
            raise livedet.LivedetError("a .pose file needs a model with keypoints, as hands has")
        super().write(shot, found)

    def close(self) -> None:
        if not self.times:
            return
        signers = list(self.signers().values())
        rows = np.array(self.numbers) - self.numbers[0]  # a lost frame keeps its place
        shape = (rows[-1] + 1, len(signers), len(COMPONENTS), len(self.last.keypoint_names))
        data = np.zeros((*shape, 3), np.float32)
        confidence = np.zeros(shape, np.float32)
        for person, paths in enumerate(signers):
            for path in sorted(paths, key=lambda path: (path.side == UNSURE, -len(path.frames))):
                self._place(path, rows[path.frames], data[:, person], confidence[:, person])
        body = self._bodies.NumPyPoseBody(
            self.footage.rate, data.reshape(*shape[:2], -1, 3), confidence.reshape(*shape[:2], -1)
        )
        with self._path.open("wb") as file:
            self._library.Pose(self._header(), body).write(file)

    def _place(
        self, path: HandPath, rows: NDArray[Any], data: NDArray[Any], confidence: NDArray[Any]
    ) -> None:
        """The format has no third side, so an unsure hand takes its likelier one, if free."""
        looks_right = (path.handedness.sum() > 0) != self.footage.mirrored
        likelier = RIGHT if looks_right else LEFT
        hand = list(COMPONENTS).index(likelier if path.side == UNSURE else path.side)
        free = confidence[rows, hand, 0] == 0
        keypoints = path.keypoints[free]
        keypoints[..., 2] = (keypoints[..., 2] - keypoints[:, :1, 2]) / self.last.frame_size[0]
        data[rows[free], hand] = keypoints
        confidence[rows[free], hand] = path.scores[free, None]

    def _header(self) -> Any:
        points = [name.upper() for name in self.last.keypoint_names]
        components = [
            self._headers.PoseHeaderComponent(
                name, points, self.last.bones, [COLOURS[side]], "XYZC"
            )
            for side, name in COMPONENTS.items()
        ]
        dimensions = self._headers.PoseHeaderDimensions(*self.last.frame_size)
        return self._headers.PoseHeader(self._headers.VERSION, dimensions, components)
