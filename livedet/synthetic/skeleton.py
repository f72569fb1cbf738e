"""A hand's joints and flesh from its joint angles.

Lengths are centimetres and angles degrees. At rest a right hand has its wrist at the origin, its
fingers along +y, its thumb toward +x and its palm facing +z, which is toward the viewer.
"""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Floats = NDArray[Any]  # of any real type
Angles = tuple[float, ...]

KNUCKLES = np.array([[2.55, 9.0, 0], [0.55, 9.35, -0.25], [-1.35, 8.85, -0.05], [-3.05, 7.9, 0.3]])
FINGER_BONES = np.array([[4.0, 2.35, 1.7], [4.4, 2.7, 1.8], [4.1, 2.55, 1.8], [3.2, 1.85, 1.6]])
FINGER_RADII = np.outer([1, 1.02, 0.96, 0.86], [1.08, 0.95, 0.82, 0.7])
THUMB_BASE = np.array([1.7, 2.0, 0.7])
THUMB_BONES = (4.2, 3.2, 2.3)
THUMB_RADII = (1.7, 1.25, 1.05, 0.85)
FOREARM = 24.0
CAMERA_DISTANCE = 70.0
# parts; 1 to 5 are the thumb and fingers
PALM = 0
ARM = 6
SLEEVE = 7


@dataclass(frozen=True)
class Pose:
    """Each finger has its spread toward the thumb, then the bend of its three joints.

    The thumb has its sweep away from the fingers, its lift off the palm, and two bends. `wrist` is
    the forearm's bend toward the palm and toward the thumb. `view` turns the hand clockwise in the
    picture, after twisting it about the vertical and tipping it toward the viewer.
    """

    thumb: Angles = (50, 10, 5, 0)
    index: Angles = (12, 0, 4, 2)
    middle: Angles = (1, 0, 4, 2)
    ring: Angles = (-10, 0, 4, 2)
    little: Angles = (-24, 0, 4, 2)
    wrist: Angles = (0, 0)
    view: Angles = (0, 0, 0)

    def toward(self, other: "Pose", share: float) -> "Pose":
        """The pose that lies `share` of the way to another."""
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return Pose(*(tuple(np.add(a, share * np.subtract(b, a))) for a, b in pairs))


_TIGHT = (88, 105, 55)
_LOOSE = (76, 100, 40)
_FIST = {
    "index": (0, *_TIGHT),
    "middle": (0, *_TIGHT),
    "ring": (0, *_TIGHT),
    "little": (0, *_TIGHT),
}
_TUCKED: dict[str, Any] = {"ring": (0, *_LOOSE), "little": (0, *_LOOSE)}
_ACROSS = (8, 48, 42, 38)
SHAPES = {
    "open": Pose(),
    "flat": Pose((22, 8, 10, 0), (-2, 0, 2, 0), (0, 0, 2, 0), (2, 0, 2, 0), (3, 0, 2, 0)),
    "fist": Pose((20, 42, 35, 55), **_FIST),
    "point": Pose((14, 45, 38, 45), **{**_FIST, "index": (2, 0, 3, 2)}),
    "victory": Pose(_ACROSS, (14, 0, 2, 0), (-9, 0, 2, 0), **_TUCKED),
    "three": Pose((-8, 42, 45, 35), (13, 0, 2, 0), (0, 3, 2, 0), (-13, 8, 4, 0), (0, 55, 85, 45)),
    "thumb-up": Pose((68, 8, -8, -18), **_FIST, view=(-80, 0, 0)),
    "ok": Pose((24, 42, 18, 32), (2, 48, 58, 36), (0, 12, 12, 6), (-9, 4, 8, 4), (-22, -4, 6, 4)),
}


class Body(NamedTuple):
    """A posed hand in view: x right, y up, z toward the viewer."""

    joints: Floats  # (21, 3): wrist, then four joints a digit from the thumb on
    limbs: Floats  # (N, 8): two ends, and the radius at each
    parts: NDArray[np.intp]  # (N,) in runs, the palm and arm first
    pads: Floats  # (N, 3): the direction of each limb's palm side
    axes: Floats  # (3, 3): the resting hand's x, y and z as rows


def _turn(order: str, *degrees: float) -> Floats:
    return Rotation.from_euler(order, degrees, degrees=True).as_matrix()


def _chain(base: Floats, frame: Floats, bones: Any, bends: Angles) -> tuple[Floats, Floats]:
    """The four joints of a digit, and its three bones' palm sides."""
    joints = [base]
    pads = []
    for length, bend in zip(bones, np.radians(np.cumsum(bends)), strict=True):
        joints.append(joints[-1] + length * frame @ (0, np.cos(bend), np.sin(bend)))
        pads.append(frame @ (0, -np.sin(bend), np.cos(bend)))
    return np.array(joints), np.array(pads)


def _digits(pose: Pose) -> list[tuple[Floats, Floats]]:
    sweep, lift, *bends = pose.thumb
    frame = _turn("ZXY", -sweep, lift, -55 - 0.75 * lift)  # it rolls to face the fingers
    digits = [_chain(THUMB_BASE, frame, THUMB_BONES, (0, *bends))]
    fingers = (pose.index, pose.middle, pose.ring, pose.little)
    for knuckle, bones, (spread, *bends) in zip(KNUCKLES, FINGER_BONES, fingers, strict=True):
        frame = _turn("ZY", -spread, -2.5 * (knuckle[0] - 0.5))  # bent fingers converge
        digits.append(_chain(knuckle, frame, bones, tuple(bends)))
    return digits


def _palm(thumb: Floats) -> list[tuple[Any, ...]]:
    limbs: list[tuple[Any, ...]] = [
        ((0.42 * x - 0.1, 1.6, 0), (x, y - 0.1, z - 0.05), 1.35, 1.02) for x, y, z in KNUCKLES
    ]
    return [
        *limbs,
        ((-1.7, 2.3, 0.65), (-2.9, 6.3, 0.55), 1.4, 1.05),  # the heel
        ((2.4, 9.3, 0.55), (-2.8, 8.4, 0.75), 0.72, 0.66),  # the pads under the fingers
        (thumb[0], thumb[1], *THUMB_RADII[:2]),
        ((0.5, 2.6, 0.9), 0.3 * thumb[0] + 0.7 * thumb[1], 1.3, 1.1),  # the thumb's ball
        (thumb[1], (2.3, 7.0, 0), 0.7, 0.7),  # its web
    ]


def _arm(pose: Pose, sleeve: float | None) -> list[tuple[Any, ...]]:
    along = _turn("XZ", -pose.wrist[0], pose.wrist[1]) @ (0, -1, 0)
    limbs: list[tuple[Any, ...]] = []
    for side in np.array([[1.0, 0, 0], [-1, 0, 0]]):
        limbs.append((side + 0.6 * along, 0.8 * side + FOREARM * along, 1.55, 3.2, ARM))
    if sleeve is not None:
        radius = 3.3 + 0.05 * sleeve
        limbs.append(((sleeve + radius) * along, (FOREARM + 0.5) * along, radius, 4.7, SLEEVE))
    return limbs


def pose_body(
    pose: Pose, left: bool = False, build: float = 1, sleeve: float | None = None
) -> Body:
    """`build` scales the flesh, and `sleeve` is the bare length of the forearm."""
    digits = _digits(pose)
    limbs = [(*limb, PALM) for limb in _palm(digits[0][0])] + _arm(pose, sleeve)
    pads = [np.array([0.0, 0, 1])] * len(limbs)
    for part, (joints, sides) in enumerate(digits, 1):
        radii = THUMB_RADII if part == 1 else FINGER_RADII[part - 2]
        for bone in range(part == 1, 3):
            limbs.append((joints[bone], joints[bone + 1], radii[bone], radii[bone + 1], part))
            pads.append(sides[bone])
    axes = _turn("ZYX", -pose.view[0], *pose.view[1:]).T * (-1 if left else 1, 1, 1)

    def seen(points: Any, radii: Any = 0) -> tuple[Floats, Floats]:
        points = (np.array(points, float) - (0, 8, 1)) @ axes
        gain = CAMERA_DISTANCE / (CAMERA_DISTANCE - points[:, 2])
        return points * gain[:, None], np.multiply(radii, gain * build)

    starts, ends, start_radii, end_radii, parts = zip(*limbs, strict=True)
    starts, start_radii = seen(starts, start_radii)
    ends, end_radii = seen(ends, end_radii)
    return Body(
        seen(np.vstack([(0, 0.3, 0), *(joints for joints, _ in digits)]))[0],
        np.column_stack([starts, ends, start_radii, end_radii]).astype(np.float32),
        np.array(parts),
        np.array(pads) @ axes,
        axes,
    )
