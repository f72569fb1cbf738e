"""A hand's label, direction and side, worked out from its 21 landmarks."""

import numpy as np

from livedet.arrays import Bytes, Floats
from livedet.boxes import Boxes, centres, sizes
from livedet.datasets.scenes import Instance
from livedet.model.skeleton import Skeleton
from livedet.synthetic.hand import BOX_PADDING, joint_box

LABELS = ("open", "flat", "fist", "point", "victory", "three", "thumb-up", "ok", "other")
POSE_NAMES = ("direction", "handedness")
ANGLES = (True, False)  # which of those are angles

# Landmarks: the wrist, then four to a digit, from its base to its tip.
WRIST = 0
THUMB_KNUCKLE = 2
THUMB_JOINT = 3
THUMB_TIP = 4
INDEX_KNUCKLE = 5
INDEX_TIP = 8
MIDDLE_KNUCKLE = 9
LITTLE_KNUCKLE = 17
FINGERTIPS = (8, 12, 16, 20)
PALM_OUTLINE = (0, 1, 2, 5, 9, 13, 17)

DIGITS = {
    "thumb": ("cmc", "mcp", "ip", "tip"),
    "index_finger": ("mcp", "pip", "dip", "tip"),
    "middle_finger": ("mcp", "pip", "dip", "tip"),
    "ring_finger": ("mcp", "pip", "dip", "tip"),
    "pinky": ("mcp", "pip", "dip", "tip"),
}
_NAMES = ["wrist", *(f"{digit}_{joint}" for digit, joints in DIGITS.items() for joint in joints)]
_DIGIT_BONES = [(base + i, base + i + 1) for base in range(1, 21, 4) for i in range(3)]
_PALM_BONES = [(0, 1), (0, 5), (5, 9), (9, 13), (13, 17), (0, 17)]
_PALM_LIMBS = [(0, 1), (0, 5), (0, 9), (0, 13), (0, 17), (1, 5), (2, 5)]
_PALM_RADII = [0.23, 0.22, 0.23, 0.23, 0.22, 0.18, 0.13]
_THUMB_RADII = [0.19, 0.16, 0.14]
_FINGER_RADII = [0.15, 0.13, 0.12]
SKELETON = Skeleton(
    names=np.array(_NAMES),
    bones=np.array(_PALM_BONES + _DIGIT_BONES),
    limbs=np.array(_PALM_LIMBS + _DIGIT_BONES),
    radii=np.array(_PALM_RADII + _THUMB_RADII + 4 * _FINGER_RADII, np.float32),
    axis=np.array([WRIST, MIDDLE_KNUCKLE]),
    box_padding=BOX_PADDING,
)

INDEX, MIDDLE, RING, LITTLE = range(4)  # fingers
STRAIGHT = 0.68  # a finger that reaches this share of its length past its knuckle is out
CURLED = 0.3  # and one that reaches less than this is in
TOUCHING = 0.42  # palm lengths within which the thumb's tip touches a finger
THUMB_OUT = 0.6  # palm lengths from every finger, beyond which the thumb is held out


def _length(vectors: Floats) -> Floats:
    return np.sqrt((vectors**2).sum(-1)) + 1e-6


def _closed_label(joints: Floats, thumb_gap: float) -> str:
    """No finger is out, so the thumb decides."""
    if thumb_gap < TOUCHING:
        return "fist"
    thumb = (joints[THUMB_TIP] - joints[THUMB_KNUCKLE])[:2]
    upward = -thumb[1]
    return "thumb-up" if upward > 0.7 * _length(thumb) else "other"


def _extended_label(knuckles: Floats, tips: Floats) -> str:
    """Every finger is out, so their spread decides."""
    across = knuckles[LITTLE] - knuckles[INDEX]
    fan = (tips[LITTLE] - tips[INDEX]) @ across / (across @ across + 1e-6)
    return "open" if fan > 1.5 else "flat"


def label_of(joints: Floats) -> str:
    """`joints` is (21, 3): x right, y down and depth, all in pixels."""
    fingers = joints[INDEX_KNUCKLE:].reshape(4, 4, 3)
    knuckles = fingers[:, 0]
    tips = fingers[:, -1]
    forward = joints[MIDDLE_KNUCKLE] - joints[WRIST]
    palm = float(_length(forward))
    lengths = _length(np.diff(fingers, axis=1)).sum(1)
    spans = _length(tips - knuckles)
    straightness = spans / lengths
    reach = (tips - knuckles) @ forward / palm / lengths
    thumb_gap = float(_length(joints[INDEX_KNUCKLE:] - joints[THUMB_TIP]).min()) / palm

    if reach[MIDDLE:].min() > 0.55 and reach[INDEX] < 0.6:
        pinch = _length(joints[THUMB_TIP] - joints[INDEX_TIP])
        return "ok" if pinch < TOUCHING * palm else "other"
    if straightness.min() > 0.9 and reach.min() > 0.5:
        return _extended_label(knuckles, tips)
    if reach.max() < CURLED and straightness.max() < 0.8:
        return _closed_label(joints, thumb_gap)

    out = np.flatnonzero(reach > STRAIGHT).tolist()
    if out == [INDEX, MIDDLE, RING]:
        return "three"
    knuckle_spacing = _length(np.diff(knuckles, axis=0)).mean()
    parted = _length(tips[MIDDLE] - tips[INDEX]) / knuckle_spacing > 1.45
    if out == [INDEX, MIDDLE] and parted:
        return "three" if thumb_gap > THUMB_OUT else "victory"

    index_out = spans[INDEX] > 0.9 * lengths[INDEX] and reach[INDEX] > CURLED
    others_in = reach[MIDDLE:].max() < CURLED + 0.15 and reach[INDEX] > reach[MIDDLE] + 0.5
    return "point" if index_out and others_in and thumb_gap < THUMB_OUT else "other"


def handedness_of(joints: Floats) -> float:
    """1 for a right hand and -1 for a left: the thumb and fingertips lie on the palm's side."""
    spokes = joints - joints[WRIST]
    normal = np.cross(spokes[INDEX_KNUCKLE], spokes[LITTLE_KNUCKLE])
    palm_side = spokes[[THUMB_KNUCKLE, THUMB_JOINT, THUMB_TIP, *FINGERTIPS]].sum(0)
    return 1.0 if palm_side @ normal > 0 else -1.0


def direction_of(joints: Floats) -> float:
    """Degrees clockwise from straight up, from the wrist through the middle knuckle."""
    x, y = joints[MIDDLE_KNUCKLE, :2] - joints[WRIST, :2]
    return float(np.degrees(np.arctan2(x, -y)) % 360)


def describe_hand(joints: Floats, handedness: float, box: Boxes, mask: Bytes | None) -> Instance:
    """Its traits are what makes two hands one mode: landmarks in the box, label and side."""
    label = label_of(joints)
    whole = joint_box(joints)
    outline = (joints[:, :2] - centres(whole)) / sizes(whole)
    one_hot = np.array(LABELS) == label
    traits = np.hstack([outline.ravel(), 0.15 * one_hot, handedness / 20]).astype(np.float32)
    pose = (direction_of(joints), handedness)
    return Instance(box, mask=mask, label=label, pose=pose, traits=traits, keypoints=joints)
