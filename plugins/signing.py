"""A signer's hands over a whole video: their paths, and which is the left and which the right."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import livedet

LEFT = "left"
RIGHT = "right"
UNSURE = "unsure"
# Evidence for the right hand, from each cue at its clearest.
SHAPE = 1.0
POINTING = 1.0
PLACE = 1.0
PARTNER = 2.0
SURE = 0.15
SPEED_SPAN = 0.12  # seconds over which speed is measured


@dataclass
class HandPath:
    """One track. The arrays have a row for each frame that it was seen in."""

    track: int
    frames: NDArray[np.intp]  # places in `Paths.times`
    centres: NDArray[Any]
    sizes: NDArray[Any]
    speeds: NDArray[Any]  # pixels a second
    labels: list[str]
    side: str = UNSURE


class Paths:
    """Gathers every frame's detections, for exporters that need the whole video."""

    def __init__(self, footage: livedet.Footage) -> None:
        self.footage = footage
        self.times = list[float]()
        self.numbers = list[int]()
        self.end = 0.0  # when the last frame stops showing
        self._rows: dict[int, list[tuple[Any, ...]]] = defaultdict(list)

    def write(self, shot: livedet.Shot, found: livedet.Detections) -> None:
        for order, one in enumerate(found):
            x0, y0, x1, y1 = one.xyxy.tolist()
            pose = dict(zip(found.pose_names, one.pose.tolist(), strict=True))
            size = max(x1 - x0, y1 - y0)
            # Facing the camera, a right hand lies on the picture's left and points to its right.
            rightness = SHAPE * pose.get("handedness", 0) + POINTING * math.sin(
                math.radians(pose.get("direction", 0))
            )
            rightness += PLACE * math.tanh((found.frame_size[0] - x0 - x1) / 2 / size)
            track = one.track_id if one.track_id >= 0 else order + 1
            self._rows[track].append(
                (len(self.times), (x0 + x1) / 2, (y0 + y1) / 2, size, rightness, one.label)
            )
        self.times.append(shot.time)
        self.numbers.append(shot.number)
        self.end = shot.time + shot.duration

    def paths(self) -> list[HandPath]:
        """Every track, with its side decided."""
        paths = []
        cues = []
        times = np.array(self.times)
        for track, rows in sorted(self._rows.items()):
            frames, x, y, sizes, rightness, labels = zip(*rows, strict=True)
            centres = np.column_stack([x, y])
            seen = np.array(frames)
            paths.append(
                HandPath(
                    track,
                    seen,
                    centres,
                    np.array(sizes),
                    _speeds(times[seen], centres),
                    list(labels),
                )
            )
            cues.append(np.array(rightness))
        _decide_sides(paths, cues, len(times), self.footage.mirrored)
        return paths


def _speeds(times: NDArray[Any], centres: NDArray[Any]) -> NDArray[Any]:
    before, after = (
        np.clip(times + side * SPEED_SPAN / 2, times[0], times[-1]) for side in (-1, 1)
    )
    steps = [np.interp(after, times, axis) - np.interp(before, times, axis) for axis in centres.T]
    return np.asarray(np.hypot(*steps) / np.maximum(after - before, 1e-6))


def _decide_sides(
    paths: list[HandPath], cues: list[NDArray[Any]], frames: int, mirrored: bool
) -> None:
    """Surest first. Where two hands show, the one on the picture's left is likelier the right,
    and a track that mostly shares its time with a decided hand can only be the other one."""
    count, x_sum, cue_sum = np.zeros((3, frames))
    for path, cue in zip(paths, cues, strict=True):
        count[path.frames] += 1
        x_sum[path.frames] += path.centres[:, 0]
        cue_sum[path.frames] += cue
    evidence = []
    for path, cue in zip(paths, cues, strict=True):
        order = np.tanh(2 * (x_sum[path.frames] - 2 * path.centres[:, 0]) / path.sizes)
        paired = PARTNER * order - (cue_sum[path.frames] - cue) / 2
        evidence.append(
            float(np.mean(cue + paired * (count[path.frames] == 2))) * (-1 if mirrored else 1)
        )
    taken = {LEFT: np.zeros(frames, bool), RIGHT: np.zeros(frames, bool)}
    for strength, path in sorted(
        zip(evidence, paths, strict=True),
        key=lambda pair: -abs(pair[0]) * len(pair[1].frames) ** 0.5,
    ):
        free = [
            side
            for side in ((RIGHT, LEFT) if strength > 0 else (LEFT, RIGHT))
            if taken[side][path.frames].mean() < 0.5
        ]
        if len(free) == 1 or (free and abs(strength) > SURE):
            path.side = free[0]
            taken[path.side][path.frames] = True
