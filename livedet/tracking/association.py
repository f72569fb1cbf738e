"""Deciding which sighting belongs to which track."""

import math

import numpy as np

from livedet.boxes import Boxes
from livedet.detection.detector import Observations
from livedet.tracking.track import Track

# Costs are in object sizes between the expected and the seen centre.
REACH = 1.3  # the dearest match
WANDER = 0.15  # how much that grows for each frame that a track has gone unseen
UNLIKE = 0.06  # the cost of each unit of merit by which a sighting disfavours the track's mode
MOST_UNLIKE = 0.6
FAINT = 0.25  # the cost of each unit of evidence under the threshold
UNPROVEN = 0.3  # the cost of a track that has not been shown yet
TOUCHING = 0.8  # objects this close can be seen as one
LARGEST_RATIO = 2.2  # of sizes


def _spot(box: list[float]) -> tuple[complex, float]:
    x0, y0, x1, y1 = box
    return complex(x0 + x1, y0 + y1) / 2, max(x1 - x0, y1 - y0, 1)


def touching(boxes: Boxes) -> list[bool]:
    """Whether each box is close enough to another for a detector to merge them."""
    spots = list(map(_spot, boxes.tolist()))
    return [sum(abs(at - other) < TOUCHING * size for other, _ in spots) > 1 for at, size in spots]


def match(
    tracks: list[Track], expected: Boxes, seen: Observations, evidence: list[float]
) -> dict[int, int]:
    """For the tracks that were seen, the number of the sighting."""
    gains = np.zeros((len(tracks), len(evidence)))
    sighted = list(map(_spot, seen.boxes.tolist()))
    best = seen.merits.max(1).tolist()
    for i, (track, (at, size)) in enumerate(
        zip(tracks, map(_spot, expected.tolist()), strict=True)
    ):
        for j, (other, other_size) in enumerate(sighted):
            ratio = abs(math.log(other_size / size))
            cost = abs(at - other) / max(size, other_size) / (1 + WANDER * track.unseen) + ratio / 2
            cost += FAINT * max(-evidence[j], 0) + UNPROVEN * (track.number < 0)
            if cost < REACH and ratio < math.log(LARGEST_RATIO):
                unlike = min(UNLIKE * (best[j] - seen.merits[j, track.mode]), MOST_UNLIKE)
                gains[i, j] = REACH + MOST_UNLIKE - cost - unlike - 0.01 * min(track.unseen, 10)
    rows, columns = np.nonzero(gains > 0)
    if len(set(rows)) < len(rows) or len(set(columns)) < len(columns):
        from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

        rows, columns = linear_sum_assignment(gains, maximize=True)
    return {i: j for i, j in zip(rows.tolist(), columns.tolist(), strict=True) if gains[i, j] > 0}
