"""Deciding which observation belongs to which track."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats
from livedet.boxes import Boxes
from livedet.detection.observations import Observation
from livedet.tracking.settings import USUAL_PERIOD
from livedet.tracking.track import Track

MATCH_GAIN = 3.0  # less its cost; a higher one would break a good match to make two poor ones
LEAST_GAIN = 0.01
FEW = 4  # tracks and observations, for which every assignment is tried


class _Place(NamedTuple):
    """A box in plain numbers, which are faster than arrays for so few."""

    centre: complex
    size: float

    @classmethod
    def of(cls, box: Boxes) -> _Place:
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


def _shape_distance(first: Floats, second: Floats) -> float:
    """In pixels, between keypoints whose means are made to coincide."""
    apart = first[:, :2] - second[:, :2]
    return math.sqrt(apart.var(0).sum())


def _looks_cost(track: Track, seen: Observation) -> float:
    """Against how it looked when it was last clear of others."""
    settings = track.settings
    trailing = seen.mode_scores.max() - seen.mode_scores[track.clear_mode]
    cost = settings.appearance_cost * float(trailing)
    if len(seen.keypoints):
        distance = _shape_distance(track.clear_keypoints, seen.keypoints) / track.size
        cost += settings.keypoint_cost * distance
    return settings.max_appearance_cost * cost / (cost + settings.max_appearance_cost)


class _Pair(NamedTuple):
    """How far an observation is from where a track was expected."""

    track: Track
    seen: Observation
    distance: float  # in sizes of the larger
    log_ratio: float  # of their sizes


def _leeway(track: Track, elapsed: float) -> float:
    """How many times further than usual it may have strayed."""
    settings = track.settings
    unseen = min(track.age, settings.max_age) + max(elapsed - USUAL_PERIOD, 0)
    unseen *= 2 if track.occluder else 1  # it may be dragged along with the other
    return 1 + settings.wander * unseen


def _may_match(pair: _Pair, leeway: float) -> bool:
    """Place, size and evidence can forbid it; looks cannot."""
    track, seen, distance, log_ratio = pair
    settings = track.settings
    cost = distance / leeway + log_ratio / 2
    cost += settings.faint_cost * max(-seen.evidence, 0)
    cost += settings.tentative_cost if track.tentative else 0
    return cost < settings.max_cost and log_ratio < math.log(settings.max_size_ratio)


def _cost(pair: _Pair) -> float:
    """Where tracks compete."""
    track, seen, distance, log_ratio = pair
    settings = track.settings
    cost = distance + log_ratio / 2 + _looks_cost(track, seen)
    cost += settings.faint_cost * max(-seen.evidence, 0)
    cost += min(settings.age_cost * track.age, settings.max_age_cost)
    return cost + (settings.max_cost if track.tentative else 0)


def _possible_pairs(
    tracks: list[Track], seen: list[Observation], elapsed: float
) -> dict[tuple[int, int], _Pair]:
    """By the numbers of the track and of the observation."""
    places = [_Place.of(one.box) for one in seen]
    pairs = {}
    for i, track in enumerate(tracks):
        expected = track.centre + track.step(elapsed)
        size = track.size
        leeway = _leeway(track, elapsed)
        furthest = track.settings.max_cost * leeway  # which spares most of a crowd the full test
        for j, place in enumerate(places):
            distance = abs(expected - place.centre) / max(size, place.size)
            if distance < furthest:
                pair = _Pair(track, seen[j], distance, abs(math.log(place.size / size)))
                if _may_match(pair, leeway):
                    pairs[i, j] = pair
    return pairs


def match(tracks: list[Track], seen: list[Observation], elapsed: float) -> dict[int, int]:
    """For each track that was seen, the number of its observation."""
    pairs = _possible_pairs(tracks, seen, elapsed)
    matched = dict(pairs.keys())
    if len(pairs) == len(set(matched.values())):  # nothing is contested
        return matched
    gains = np.zeros((len(tracks), len(seen)))
    for numbers, pair in pairs.items():
        gains[numbers] = max(MATCH_GAIN - _cost(pair), LEAST_GAIN)
    return {i: j for i, j in _best_assignment(gains) if gains[i, j] > 0}


def _best_assignment(gains: Floats) -> list[tuple[int, int]]:
    """The rows and columns with the highest total, by the Hungarian method unless they are few."""
    rows, columns = gains.shape
    if max(rows, columns) > FEW:
        from scipy.optimize import linear_sum_assignment  # an import that stalls ten frames

        best_rows, best_columns = linear_sum_assignment(gains, maximize=True)
        return list(zip(best_rows.tolist(), best_columns.tolist(), strict=True))
    if rows > columns:
        return sorted((i, j) for j, i in _best_assignment(gains.T))
    table = gains.tolist()
    choices = itertools.permutations(range(columns), rows)
    best = max(choices, key=lambda own: sum(table[i][j] for i, j in enumerate(own)))
    return list(enumerate(best))
