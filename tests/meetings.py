"""Rendered clips in which two hands meet, for the tracker's test and its benchmark."""

import numpy as np
from samples import compose, hand, room, shifted

import livedet
from livedet.boxes import iou
from livedet.synthetic.skeleton import SHAPES

SIZE = (480, 300)
APART = 130  # pixels from the middle, where each hand starts
# How near the middle the hands come, and for how many frames they rest there.
KINDS = {"cross": (0, (0, 1)), "touch": (32, (3, 15)), "clasp": (12, (10, 40))}


def _distances(kind, rng):
    """Of the first hand from the middle, in each frame."""
    nearest, rest = KINDS[kind]
    swing = np.cos(np.linspace(0, np.pi, rng.integers(20, 45)))
    if kind == "cross":
        return APART * swing
    closing = nearest + (APART - nearest) * (1 + swing[::2]) / 2
    return np.concatenate([closing, np.full(rng.integers(*rest), nearest), closing[::-1]])


def meeting(kind, seed):
    """Frames, and both hands' boxes in each. Shapes, speed, heights and which is in front vary."""
    rng = np.random.default_rng(seed)
    tone = round(rng.random(), 1)
    shapes = rng.choice(list(SHAPES), 2).tolist()
    hands = [
        hand(shape, (240, 150), 110, SIZE, tone=tone, left=bool(left))
        for left, shape in enumerate(shapes)
    ]
    background = room(SIZE, seed)
    front = rng.choice([1, -1])
    heights = rng.uniform(-22, 22, (2, 2))
    distances = _distances(kind, rng)
    for x, share in zip(distances, np.linspace(0, 1, len(distances)), strict=True):
        moved = [
            shifted(one, way * x, np.interp(share, (0, 1), ends))
            for one, way, ends in zip(hands, (1, -1), heights, strict=True)
        ]
        yield compose(background, *moved[::front]), np.array([one.box for one in moved])


def ids_in(detector, frames):
    """In each frame, the id of the track on each hand, or None."""
    tracker = livedet.Tracker(detector)
    ids = []
    for frame, boxes in frames:
        found = tracker(frame)
        overlaps = iou(boxes[:, None], found.xyxy)
        ids.append(
            [found.track_id[row.argmax()] if row.max(initial=0) > 0.4 else None for row in overlaps]
        )
    return ids


def keeps_ids(detector, kind, seed):
    """Whether each hand has the same id after the meeting as before it."""
    ids = ids_in(detector, meeting(kind, seed))
    return ids[2] == ids[-1] and None not in ids[2]
