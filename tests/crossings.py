"""Rendered clips in which two hands cross, for the tracker's test and its benchmark."""

import numpy as np
from samples import compose, hand, room, shifted

import livedet
from livedet.boxes import iou
from livedet.synthetic.skeleton import SHAPES

SIZE = (480, 300)


def crossing(seed):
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
    for share in np.linspace(0, 1, rng.integers(20, 45)):
        x = 130 * np.cos(np.pi * share)
        moved = [
            shifted(one, way * x, np.interp(share, (0, 1), ends))
            for one, way, ends in zip(hands, (1, -1), heights, strict=True)
        ]
        yield compose(background, *moved[::front]), np.array([one.box for one in moved])


def keeps_ids(detector, seed):
    """Whether each hand has the same id after the crossing as before it."""
    tracker = livedet.Tracker(detector)
    ids = []
    for frame, boxes in crossing(seed):
        found = tracker(frame)
        overlaps = iou(boxes[:, None], found.xyxy)
        ids.append(
            [found.track_id[row.argmax()] if row.max(initial=0) > 0.4 else None for row in overlaps]
        )
    return ids[2] == ids[-1] and None not in ids[2]
