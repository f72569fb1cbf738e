"""Hands over a whole video: their paths, whose they are, and which is the left and the right."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import livedet
from livedet.plugins.hand_paths import HandPath, speeds_of
from livedet.plugins.panels import SplitScreen
from livedet.plugins.signers import decide_sides, group_into_signers

PALM = ("wrist", "middle_finger_mcp")  # keypoints,
PALMS_A_HAND = 1.9  # and how many times their distance an open hand is long
LIVELIEST = 7  # keypoints, whose speed is the hand's, so that one moving finger ends a hold


class _Observation(NamedTuple):
    """One hand in one frame."""

    frame: int  # a place in `Paths.times`
    box: NDArray[np.float32]
    keypoints: NDArray[np.float32]
    score: float
    handedness: float
    label: str
    region: str


class Paths:
    """Gathers every frame's detections, for exporters that need the whole video."""

    def __init__(self, footage: livedet.Footage) -> None:
        self.footage = footage
        self.times: list[float] = []
        self.numbers: list[int] = []
        self.end = 0.0  # when the last frame stops showing
        self.last = livedet.Detections.empty()  # which tells of the model and the frame
        self._tracks: dict[int, list[_Observation]] = defaultdict(list)
        self._screen = SplitScreen()

    def write(self, shot: livedet.Shot, found: livedet.Detections) -> None:
        for one in found:
            pose = dict(zip(found.pose_names, one.pose.tolist(), strict=True))
            observation = _Observation(
                frame=len(self.times),
                box=one.xyxy,
                keypoints=one.keypoints,
                score=one.score,
                handedness=pose.get("handedness", 0),
                label=one.label,
                region=one.region,
            )
            track = one.track_id if one.track_id >= 0 else len(self._tracks) + 1
            self._tracks[track].append(observation)
        self._screen.add(shot.picture, shot.time)
        self.times.append(shot.time)
        self.numbers.append(shot.number)
        self.end = shot.time + shot.duration
        self.last = found

    def signers(self) -> dict[str, list[HandPath]]:
        """Every track, with its side decided, by its signer's name.

        Signers are the regions, or else are numbered from the picture's left. There is always one.
        """
        times = np.array(self.times)
        paths = [self._path_of(track, seen, times) for track, seen in sorted(self._tracks.items())]
        signers: dict[str, list[HandPath]] = {name: [] for name in self.footage.regions}
        if signers:
            for path in paths:
                signers[self._tracks[path.track][0].region].append(path)
        else:
            groups = group_into_signers(paths, self._screen.panels(), 1 / self.footage.rate)
            signers = {str(number): group for number, group in enumerate(groups, 1)}
        for group in signers.values():
            decide_sides(group, self.footage.mirrored)
        return signers

    def _path_of(
        self, track: int, seen: list[_Observation], times: NDArray[np.float64]
    ) -> HandPath:
        frames = np.array([one.frame for one in seen])
        boxes = np.array([one.box for one in seen], float)
        keypoints = np.array([one.keypoints for one in seen])
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        sizes = (boxes[:, 2:] - boxes[:, :2]).max(1)
        speeds = speeds_of(times[frames], centres[:, None])[:, 0]
        length = float(np.median(sizes))
        motion = speeds
        names = self.last.keypoint_names
        if set(PALM) <= set(names):
            wrist, knuckle = (keypoints[:, names.index(name)] for name in PALM)
            palm = np.median(np.linalg.norm(knuckle - wrist, axis=1))
            length = max(PALMS_A_HAND * float(palm), length)
            motion = np.sort(speeds_of(times[frames], keypoints[..., :2]))[:, -LIVELIEST:].mean(1)
        return HandPath(
            track=track,
            frames=frames,
            centres=centres,
            sizes=sizes,
            speeds=speeds,
            motion=motion / length,
            length=length,
            keypoints=keypoints,
            scores=np.array([one.score for one in seen]),
            handedness=np.array([one.handedness for one in seen]),
            labels=[one.label for one in seen],
        )
