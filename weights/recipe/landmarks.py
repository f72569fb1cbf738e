"""A hand's label, direction and side, worked out from its 21 landmarks."""

import numpy as np

from livedet.boxes import centres, sizes
from livedet.datasets.scenes import Instance
from livedet.synthetic.hand import joint_box
from livedet.synthetic.skeleton import Floats

LABELS = ("open", "flat", "fist", "point", "victory", "three", "thumb-up", "ok", "other")
POSE_NAMES = ("direction", "handedness")
ANGLES = (True, False)
WRIST = 0
THUMB = 4
INDEX_KNUCKLE = 5
INDEX_TIP = 8
MIDDLE_KNUCKLE = 9
LITTLE_KNUCKLE = 17
LANDMARK_TRAITS = 42  # the first traits are the landmarks' x and y
# how far a finger reaches past its knuckle, over its length
STRAIGHT = 0.68
CURLED = 0.3


def _length(vectors: Floats) -> Floats:
    return np.sqrt((vectors**2).sum(-1)) + 1e-6


def _closed_label(joints: Floats, palm: float) -> str:
    """No finger is out, so the thumb decides."""
    clear = _length(joints[5:] - joints[THUMB]).min() / palm
    if clear < 0.42:
        return "fist"
    thumb = joints[THUMB] - joints[2]
    return "thumb-up" if -thumb[1] > 0.7 * _length(thumb[:2]) else "other"


def label_of(joints: Floats) -> str:
    """`joints` is (21, 3): x right, y down and depth, all in pixels."""
    fingers = joints[5:].reshape(4, 4, 3)
    forward = joints[MIDDLE_KNUCKLE] - joints[WRIST]
    palm = float(_length(forward))
    rays = fingers[:, 3] - fingers[:, 0]
    bones = _length(np.diff(fingers, axis=1)).sum(1)
    reach = rays @ forward / palm / bones
    out = tuple((reach > STRAIGHT).astype(int))
    gaps = _length(np.diff(fingers[:, 3], axis=0)) / _length(np.diff(fingers[:, 0], axis=0)).mean()
    thumb_clear = _length(joints[5:] - joints[THUMB]).min() / palm

    if reach[1:].min() > 0.55 and reach[0] < 0.6:
        return "ok" if _length(joints[THUMB] - joints[INDEX_TIP]) < 0.42 * palm else "other"
    if (_length(rays) / bones).min() > 0.9 and reach.min() > 0.5:
        across = fingers[3, 0] - fingers[0, 0]
        fan = (fingers[3, 3] - fingers[0, 3]) @ across / (across @ across + 1e-6)
        return "open" if fan > 1.5 else "flat"
    if reach.max() < CURLED and (_length(rays) / bones).max() < 0.8:
        return _closed_label(joints, palm)
    if out == (1, 1, 1, 0):
        return "three"
    if out == (1, 1, 0, 0) and gaps[0] > 1.45:
        return "three" if thumb_clear > 0.6 else "victory"
    straight_index = _length(rays[0]) > 0.9 * bones[0] and reach[0] > CURLED
    if straight_index and reach[1:].max() < CURLED + 0.15 and reach[0] > reach[1] + 0.5:
        return "point" if thumb_clear < 0.6 else "other"
    return "other"


def handedness_of(joints: Floats) -> float:
    """1 for a right hand and -1 for a left: the thumb and fingertips lie on the palm's side."""
    spokes = joints - joints[WRIST]
    normal = np.cross(spokes[INDEX_KNUCKLE], spokes[LITTLE_KNUCKLE])
    return 1.0 if spokes[[2, 3, 4, 8, 12, 16, 20]].sum(0) @ normal > 0 else -1.0


def direction_of(joints: Floats) -> float:
    """Degrees clockwise from straight up, from the wrist through the middle knuckle."""
    x, y = joints[MIDDLE_KNUCKLE, :2] - joints[WRIST, :2]
    return float(np.degrees(np.arctan2(x, -y)) % 360)


def describe_hand(
    joints: Floats, handedness: float, box: Floats, mask: np.ndarray | None
) -> Instance:
    """Its traits are what makes two hands one mode: landmarks in the box, label and side."""
    label = label_of(joints)
    whole = joint_box(joints)
    outline = (joints[:, :2] - centres(whole)) / sizes(whole)
    traits = np.hstack([outline.ravel(), 0.15 * (np.array(LABELS) == label), handedness / 20])
    return Instance(box, mask, label, (direction_of(joints), handedness), traits.astype(np.float32))
