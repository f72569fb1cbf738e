"""Deciding which observation belongs to which track."""

import math
from typing import NamedTuple

import numpy as np

from livedet.boxes import Boxes
from livedet.detection.observations import Observation
from livedet.tracking.track import Track


class _Place(NamedTuple):
    """A box in plain numbers, which are faster than arrays for so few."""

    centre: complex
    size: float

    @classmethod
    def of(cls, box: Boxes) -> "_Place":
        x0, y0, x1, y1 = box.tolist()
        return cls(complex(x0 + x1, y0 + y1) / 2, max(x1 - x0, y1 - y0, 1))


def touching(boxes: Boxes, reach: float) -> list[bool]:
    """Whether each box's centre is within `reach` of its sizes from another's."""
    places = list(map(_Place.of, boxes))
    neighbours = [
        sum(abs(place.centre - other.centre) < reach * place.size for other in places) - 1
        for place in places
    ]
    return [count > 0 for count in neighbours]


def _gain(track: Track, expected: _Place, seen: Observation, place: _Place) -> float:
    """How good a match this is, or 0. Place, size and evidence can forbid it; looks cannot."""
    settings = track.settings
    distance = abs(expected.centre - place.centre) / max(expected.size, place.size)
    log_ratio = abs(math.log(place.size / expected.size))
    cost = distance / (1 + settings.wander * track.age) + log_ratio / 2
    cost += settings.faint_cost * max(-seen.evidence, 0)
    if track.tentative:
        cost += settings.tentative_cost
    if cost >= settings.max_cost or log_ratio >= math.log(settings.max_size_ratio):
        return 0
    trailing = seen.mode_scores.max() - seen.mode_scores[track.mode]
    cost += min(settings.appearance_cost * trailing, settings.max_appearance_cost)
    cost += min(settings.age_cost * track.age, settings.max_age_cost)
    return settings.max_cost + settings.max_appearance_cost - cost


def match(tracks: list[Track], expected: Boxes, seen: list[Observation]) -> dict[int, int]:
    """For each track that was seen, the number of its observation, by the Hungarian method."""
    places = [_Place.of(observation.box) for observation in seen]
    gains = np.zeros((len(tracks), len(seen)))
    for i, track in enumerate(tracks):
        predicted = _Place.of(expected[i])
        for j, observation in enumerate(seen):
            gains[i, j] = _gain(track, predicted, observation, places[j])
    rows, columns = np.nonzero(gains > 0)
    if len(set(rows)) < len(rows) or len(set(columns)) < len(columns):
        from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

        rows, columns = linear_sum_assignment(gains, maximize=True)
    return {i: j for i, j in zip(rows.tolist(), columns.tolist(), strict=True) if gains[i, j] > 0}
