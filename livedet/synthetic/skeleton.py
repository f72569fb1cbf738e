"""A hand's joints and flesh from its joint angles.

Lengths are centimetres and angles degrees. At rest a right hand has its wrist at the origin, its
fingers along +y, its thumb toward +x and its palm facing +z, which is toward the viewer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from livedet.arrays import Floats, Indices

Angles = tuple[float, ...]
Point = Floats | tuple[float, float, float]

# A row for each finger, from the index to the little one.
KNUCKLES = np.array([[2.55, 9.0, 0], [0.55, 9.35, -0.25], [-1.35, 8.85, -0.05], [-3.05, 7.9, 0.3]])
FINGER_BONES = np.array([[4.0, 2.35, 1.7], [4.4, 2.7, 1.8], [4.1, 2.55, 1.8], [3.2, 1.85, 1.6]])
FINGER_RADII = np.outer([1, 1.02, 0.96, 0.86], [1.08, 0.95, 0.82, 0.7])

THUMB_BASE = np.array([1.7, 2.0, 0.7])
THUMB_BONES = (4.2, 3.2, 2.3)
THUMB_RADII = (1.7, 1.25, 1.05, 0.85)
DIGIT_RADII = np.vstack([THUMB_RADII, FINGER_RADII])
FOREARM = 24.0
PIVOT = (0, 8, 1)  # the point in the palm that the camera looks at
CAMERA_DISTANCE = 70.0

# The parts that a limb can belong to. The four fingers come between THUMB and ARM.
PALM = 0
THUMB = 1
ARM = 6
SLEEVE = 7
X0, Y0, Z0, X1, Y1, Z1, RADIUS0, RADIUS1 = range(8)  # the columns of `Body.limbs`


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

    def toward(self, other: Pose, share: float) -> Pose:
        """The pose that lies `share` of the way to another."""
        blended = {}
        for name, start in vars(self).items():
            change = np.subtract(getattr(other, name), start)
            blended[name] = tuple(np.add(start, share * change))
        return Pose(**blended)


_TIGHT = (0, 88, 105, 55)
_LOOSE = (0, 76, 100, 40)
_FIST = Pose(thumb=(20, 42, 35, 55), index=_TIGHT, middle=_TIGHT, ring=_TIGHT, little=_TIGHT)
SHAPES = {
    "open": Pose(),
    "flat": Pose(
        thumb=(22, 8, 10, 0),
        index=(-2, 0, 2, 0),
        middle=(0, 0, 2, 0),
        ring=(2, 0, 2, 0),
        little=(3, 0, 2, 0),
    ),
    "fist": _FIST,
    "point": replace(_FIST, thumb=(14, 45, 38, 45), index=(2, 0, 3, 2)),
    "victory": Pose(
        thumb=(8, 48, 42, 38), index=(14, 0, 2, 0), middle=(-9, 0, 2, 0), ring=_LOOSE, little=_LOOSE
    ),
    "three": Pose(
        thumb=(-8, 42, 45, 35),
        index=(13, 0, 2, 0),
        middle=(0, 3, 2, 0),
        ring=(-13, 8, 4, 0),
        little=(0, 55, 85, 45),
    ),
    "thumb-up": replace(_FIST, thumb=(68, 8, -8, -18), view=(-80, 0, 0)),
    "ok": Pose(
        thumb=(24, 42, 18, 32),
        index=(2, 48, 58, 36),
        middle=(0, 12, 12, 6),
        ring=(-9, 4, 8, 4),
        little=(-22, -4, 6, 4),
    ),
}


class Body(NamedTuple):
    """A posed hand in view, made of tapered capsules: x right, y up, z toward the viewer."""

    joints: Floats  # (21, 3): wrist, then four joints a digit from the thumb on
    limbs: Floats  # (N, 8): a capsule's two ends, and the radius at each
    parts: Indices  # (N,) in runs, the palm and arm first
    pads: Floats  # (N, 3): the direction of each limb's palm side
    axes: Floats  # (3, 3): the resting hand's x, y and z as rows

    @property
    def starts(self) -> Floats:
        return self.limbs[:, X0:X1]

    @property
    def ends(self) -> Floats:
        return self.limbs[:, X1:RADIUS0]

    @property
    def radii(self) -> Floats:
        return self.limbs[:, RADIUS0:]


class _Limb(NamedTuple):
    """A capsule of the hand before it is turned into view."""

    start: Point
    end: Point
    radii: tuple[float, float]
    part: int = PALM
    pad: Point = (0, 0, 1)


class _Digit(NamedTuple):
    joints: Floats  # (4, 3), from the base to the tip
    pads: Floats  # (3, 3): each bone's palm side


def _rotation(order: str, *degrees: float) -> Floats:
    return Rotation.from_euler(order, degrees, degrees=True).as_matrix()


def _chain(base: Floats, axes: Floats, bones: Sequence[float], bends: Sequence[float]) -> _Digit:
    """Forward kinematics: each bone bends from the last about the x of `axes`."""
    joints = [base]
    pads = []
    for length, bend in zip(bones, np.radians(np.cumsum(bends)), strict=True):
        joints.append(joints[-1] + length * axes @ (0, np.cos(bend), np.sin(bend)))
        pads.append(axes @ (0, -np.sin(bend), np.cos(bend)))
    return _Digit(np.array(joints), np.array(pads))


def _thumb(pose: Pose) -> _Digit:
    sweep, lift, *bends = pose.thumb
    axes = _rotation("ZXY", -sweep, lift, -55 - 0.75 * lift)  # it rolls to face the fingers
    return _chain(THUMB_BASE, axes, THUMB_BONES, (0, *bends))


def _fingers(pose: Pose) -> list[_Digit]:
    fingers = []
    angles = (pose.index, pose.middle, pose.ring, pose.little)
    for knuckle, bones, (spread, *bends) in zip(KNUCKLES, FINGER_BONES, angles, strict=True):
        axes = _rotation("ZY", -spread, -2.5 * (knuckle[0] - 0.5))  # bent fingers converge
        fingers.append(_chain(knuckle, axes, bones, bends))
    return fingers


def _palm_limbs(thumb: _Digit) -> list[_Limb]:
    base, knuckle = thumb.joints[:2]
    metacarpals = [
        _Limb((0.42 * x - 0.1, 1.6, 0), (x, y - 0.1, z - 0.05), (1.35, 1.02))
        for x, y, z in KNUCKLES
    ]
    return [
        *metacarpals,
        _Limb((-1.7, 2.3, 0.65), (-2.9, 6.3, 0.55), (1.4, 1.05)),  # the heel
        _Limb((2.4, 9.3, 0.55), (-2.8, 8.4, 0.75), (0.72, 0.66)),  # the pads under the fingers
        _Limb(base, knuckle, THUMB_RADII[:2]),  # the thumb's first bone
        _Limb((0.5, 2.6, 0.9), 0.3 * base + 0.7 * knuckle, (1.3, 1.1)),  # its ball
        _Limb(knuckle, (2.3, 7.0, 0), (0.7, 0.7)),  # its web
    ]


def _arm_limbs(pose: Pose, sleeve: float | None) -> list[_Limb]:
    toward_palm, toward_thumb = pose.wrist
    along = _rotation("XZ", -toward_palm, toward_thumb) @ (0, -1, 0)
    limbs = [
        _Limb(side + 0.6 * along, 0.8 * side + FOREARM * along, (1.55, 3.2), ARM)
        for side in np.array([[1.0, 0, 0], [-1, 0, 0]])
    ]
    if sleeve is not None:
        radius = 3.3 + 0.05 * sleeve
        cuff = (sleeve + radius) * along
        limbs.append(_Limb(cuff, (FOREARM + 0.5) * along, (radius, 4.7), SLEEVE))
    return limbs


def _digit_limbs(digits: list[_Digit]) -> list[_Limb]:
    limbs = []
    for part, (digit, radii) in enumerate(zip(digits, DIGIT_RADII, strict=True), THUMB):
        first = 1 if part == THUMB else 0  # the thumb's first bone lies in the palm
        for bone in range(first, 3):
            start, end = digit.joints[bone : bone + 2]
            taper = (radii[bone], radii[bone + 1])
            limbs.append(_Limb(start, end, taper, part=part, pad=digit.pads[bone]))
    return limbs


def _project(points: Sequence[Point] | Floats, axes: Floats) -> tuple[Floats, Floats]:
    """Points turned into view and put in perspective, and how much that magnifies each."""
    turned = (np.array(points, float) - PIVOT) @ axes
    gain = CAMERA_DISTANCE / (CAMERA_DISTANCE - turned[:, 2])
    return turned * gain[:, None], gain


def pose_body(
    pose: Pose, left: bool = False, build: float = 1, sleeve: float | None = None
) -> Body:
    """`build` scales the flesh, and `sleeve` is the bare length of the forearm."""
    thumb = _thumb(pose)
    digits = [thumb, *_fingers(pose)]
    limbs = _palm_limbs(thumb) + _arm_limbs(pose, sleeve) + _digit_limbs(digits)

    roll, yaw, pitch = pose.view
    mirror = (-1 if left else 1, 1, 1)
    axes = _rotation("ZYX", -roll, yaw, pitch).T * mirror
    wrist = (0, 0.3, 0)
    joints, _ = _project(np.vstack([wrist, *(digit.joints for digit in digits)]), axes)
    starts, start_gain = _project([limb.start for limb in limbs], axes)
    ends, end_gain = _project([limb.end for limb in limbs], axes)
    thickening = np.column_stack([start_gain, end_gain]) * build
    radii = np.array([limb.radii for limb in limbs]) * thickening
    return Body(
        joints=joints,
        limbs=np.column_stack([starts, ends, radii]).astype(np.float32),
        parts=np.array([limb.part for limb in limbs]),
        pads=np.array([limb.pad for limb in limbs]) @ axes,
        axes=axes,
    )
