"""A signer's hands over a whole video: their paths, and which is the left and which the right."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import livedet

LEFT = "left"
RIGHT = "right"
UNSURE = "unsure"

# Evidence for the right hand, from each cue at its clearest.
SHAPE = 1.0  # the model's handedness
POINTING = 1.0  # the direction of the fingers
PLACE = 1.0  # the side of the picture that it is on
PARTNER = 2.0  # the side of the other hand that it is on

SURE = 0.15  # the least evidence that decides a side, where both are free
MOSTLY = 0.5  # the share of a track's frames in which a side must be taken to rule it out
SPEED_SPAN = 0.12  # seconds over which speed is measured


class _Observation(NamedTuple):
    """One hand in one frame."""

    frame: int  # a place in `Paths.times`
    centre: tuple[float, float]
    size: float
    rightness: float
    label: str


@dataclass(kw_only=True)
class HandPath:
    """One track. The arrays have a row for each frame that it was seen in."""

    track: int
    frames: NDArray[np.intp]  # places in `Paths.times`
    centres: NDArray[np.float64]  # (N, 2) pixels
    sizes: NDArray[np.float64]  # the box's longer side
    speeds: NDArray[np.float64]  # pixels a second
    rightness: NDArray[np.float64]  # evidence for the right hand, from this hand alone
    labels: list[str]
    side: str = UNSURE


class Paths:
    """Gathers every frame's detections, for exporters that need the whole video."""

    def __init__(self, footage: livedet.Footage) -> None:
        self.footage = footage
        self.times: list[float] = []
        self.numbers: list[int] = []
        self.end = 0.0  # when the last frame stops showing
        self._tracks: dict[int, list[_Observation]] = defaultdict(list)

    def write(self, shot: livedet.Shot, found: livedet.Detections) -> None:
        frame_width, _ = found.frame_size
        for order, one in enumerate(found):
            x0, y0, x1, y1 = one.xyxy.tolist()
            size = max(x1 - x0, y1 - y0)
            leftwards = (frame_width - x0 - x1) / 2 / size  # from the middle, in hand sizes
            pose = dict(zip(found.pose_names, one.pose.tolist(), strict=True))
            observation = _Observation(
                frame=len(self.times),
                centre=((x0 + x1) / 2, (y0 + y1) / 2),
                size=size,
                rightness=_rightness(pose, leftwards),
                label=one.label,
            )
            track = one.track_id if one.track_id >= 0 else order + 1
            self._tracks[track].append(observation)
        self.times.append(shot.time)
        self.numbers.append(shot.number)
        self.end = shot.time + shot.duration

    def paths(self) -> list[HandPath]:
        """Every track, with its side decided."""
        times = np.array(self.times)
        paths = [_path_of(track, seen, times) for track, seen in sorted(self._tracks.items())]
        evidence = _evidence_for_right(paths, len(times))
        if self.footage.mirrored:
            evidence = [-strength for strength in evidence]
        _decide_sides(paths, evidence, len(times))
        return paths


def _rightness(pose: dict[str, float], leftwards: float) -> float:
    """Facing the camera, a right hand lies on the picture's left and points to its right."""
    handedness = pose.get("handedness", 0)
    pointing = math.sin(math.radians(pose.get("direction", 0)))
    return SHAPE * handedness + POINTING * pointing + PLACE * math.tanh(leftwards)


def _path_of(track: int, seen: list[_Observation], times: NDArray[np.float64]) -> HandPath:
    frames = np.array([one.frame for one in seen])
    centres = np.array([one.centre for one in seen])
    return HandPath(
        track=track,
        frames=frames,
        centres=centres,
        sizes=np.array([one.size for one in seen]),
        speeds=_speeds(times[frames], centres),
        rightness=np.array([one.rightness for one in seen]),
        labels=[one.label for one in seen],
    )


def _speeds(times: NDArray[np.float64], centres: NDArray[np.float64]) -> NDArray[np.float64]:
    before = np.clip(times - SPEED_SPAN / 2, times[0], times[-1])
    after = np.clip(times + SPEED_SPAN / 2, times[0], times[-1])
    steps = [np.interp(after, times, axis) - np.interp(before, times, axis) for axis in centres.T]
    seconds = np.maximum(after - before, 1e-6)  # a track of one frame spans no time
    return np.asarray(np.hypot(*steps) / seconds)


def _evidence_for_right(paths: list[HandPath], frame_count: int) -> list[float]:
    """For each path, the mean over its frames.

    Where two hands show, the one on the picture's left is likelier the right, and the evidence of
    each counts against the other.
    """
    hands = np.zeros(frame_count)
    x_sum = np.zeros(frame_count)
    rightness_sum = np.zeros(frame_count)
    for path in paths:
        hands[path.frames] += 1
        x_sum[path.frames] += path.centres[:, 0]
        rightness_sum[path.frames] += path.rightness
    evidence = []
    for path in paths:
        partner_offset = x_sum[path.frames] - 2 * path.centres[:, 0]  # its x less this hand's
        partner_rightness = rightness_sum[path.frames] - path.rightness
        from_partner = PARTNER * np.tanh(2 * partner_offset / path.sizes) - partner_rightness / 2
        is_pair = hands[path.frames] == 2
        evidence.append(float(np.mean(path.rightness + from_partner * is_pair)))
    return evidence


def _decide_sides(paths: list[HandPath], evidence: list[float], frame_count: int) -> None:
    """Surest first. A track that mostly shares its time with a decided hand is the other one."""

    def sureness(index: int) -> float:
        return abs(evidence[index]) * len(paths[index].frames) ** 0.5

    taken = {LEFT: np.zeros(frame_count, bool), RIGHT: np.zeros(frame_count, bool)}
    for index in sorted(range(len(paths)), key=sureness, reverse=True):
        path = paths[index]
        likelier_first = (RIGHT, LEFT) if evidence[index] > 0 else (LEFT, RIGHT)
        free = [side for side in likelier_first if taken[side][path.frames].mean() < MOSTLY]
        if len(free) == 1 or (free and abs(evidence[index]) > SURE):
            path.side = free[0]
            taken[path.side][path.frames] = True
