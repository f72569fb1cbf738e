"""Turned squares round objects, and keypoints in and out of them."""

import math
from typing import NamedTuple

import numpy as np

from livedet.arrays import Floats, Integers, Selection
from livedet.boxes import Boxes
from livedet.model.verifiers import DIRECTIONS
from livedet.simd.jit import inner, kernel

Keypoints = Floats  # (N, K, 3): x and y, and depth on x's scale
NO_KEYPOINTS: Keypoints = np.zeros((0, 0, 3), np.float32)
PEAK_REACH = 2  # directions on either side of the likeliest that are averaged with it


class Regions(NamedTuple):
    """Squares in which an object stands upright and just fits."""

    boxes: Boxes  # (N, 4) as they lie before they are turned about their centres
    angles: Floats  # (N,) radians clockwise

    def take(self, rows: Selection) -> Regions:
        return Regions(self.boxes[rows], self.angles[rows])


@kernel
def to_frame(keypoints: Keypoints, regions: Regions) -> Keypoints:
    """From units of a region's side, with the origin at its centre."""
    placed = np.empty(keypoints.shape, np.float32)
    for i in range(len(keypoints)):
        centre, across = _axes(regions, i)
        for k in range(keypoints.shape[1]):
            point = centre + complex(keypoints[i, k, 0], keypoints[i, k, 1]) * across
            _write_point(placed[i, k], point, keypoints[i, k, 2] * abs(across))
    return placed


@kernel
def to_region(keypoints: Keypoints, regions: Regions) -> Keypoints:
    """The inverse of `to_frame`."""
    placed = np.empty(keypoints.shape, np.float32)
    for i in range(len(keypoints)):
        centre, across = _axes(regions, i)
        for k in range(keypoints.shape[1]):
            offset = complex(keypoints[i, k, 0], keypoints[i, k, 1]) - centre
            point = offset * across.conjugate() * abs(across) ** -2
            _write_point(placed[i, k], point, keypoints[i, k, 2] / abs(across))
    return placed


@inner
def _axes(regions: Regions, i: int) -> tuple[complex, complex]:
    """A region's centre, and the vector along its top edge."""
    box = regions.boxes[i]
    angle = np.float64(regions.angles[i])
    centre = complex(box[0] + box[2], box[1] + box[3]) * 0.5
    return centre, complex(math.cos(angle), math.sin(angle)) * (box[2] - box[0])


@inner
def _write_point(out: Floats, point: complex, depth: float) -> None:
    out[0] = point.real
    out[1] = point.imag
    out[2] = depth


@inner
def _write_region(regions: Regions, i: int, centre: complex, side: float, angle: float) -> None:
    regions.angles[i] = angle
    for corner in range(2):
        regions.boxes[i, 2 * corner] = centre.real + (corner - 0.5) * side
        regions.boxes[i, 2 * corner + 1] = centre.imag + (corner - 0.5) * side


@kernel
def regions_round(keypoints: Keypoints, axis: Integers) -> Regions:
    """In each, the line between the two keypoints of `axis` points up."""
    count = len(keypoints)
    regions = Regions(np.empty((count, 4), np.float32), np.empty(count, np.float32))
    for i in range(count):
        across = np.float64(keypoints[i, axis[1], 0] - keypoints[i, axis[0], 0])
        up = np.float64(keypoints[i, axis[0], 1] - keypoints[i, axis[1], 1])
        angle = math.atan2(across, up)
        turn = complex(math.cos(angle), math.sin(angle))
        left = top = np.inf
        right = bottom = -np.inf
        for k in range(keypoints.shape[1]):
            upright = complex(keypoints[i, k, 0], keypoints[i, k, 1]) * turn.conjugate()
            left = min(left, upright.real)
            right = max(right, upright.real)
            top = min(top, upright.imag)
            bottom = max(bottom, upright.imag)
        centre = complex(left + right, top + bottom) / 2 * turn
        _write_region(regions, i, centre, max(right - left, bottom - top, 1e-3), angle)
    return regions


@kernel
def predicted_regions(boxes: Boxes, alignment: Floats) -> Regions:
    """From an `alignment` head's outputs on these boxes."""
    regions = Regions(np.empty((len(boxes), 4), np.float32), np.empty(len(boxes), np.float32))
    for i in range(len(boxes)):
        peak = 0
        for direction in range(DIRECTIONS):
            if alignment[i, direction] > alignment[i, peak]:
                peak = direction
        total = offset = 0.0
        for step in range(-PEAK_REACH, PEAK_REACH + 1):
            logit = alignment[i, (peak + step) % DIRECTIONS] - alignment[i, peak]
            total += math.exp(np.float64(logit))
            offset += step * math.exp(np.float64(logit))
        angle = (peak + offset / total) * 2 * math.pi / DIRECTIONS
        size = max(boxes[i, 2] - boxes[i, 0], boxes[i, 3] - boxes[i, 1])
        x = (boxes[i, 0] + boxes[i, 2]) / 2 + size * min(max(alignment[i, DIRECTIONS], -1), 1)
        y = (boxes[i, 1] + boxes[i, 3]) / 2 + size * min(max(alignment[i, DIRECTIONS + 1], -1), 1)
        side = size * math.exp(min(max(np.float64(alignment[i, DIRECTIONS + 2]), -1), 1))
        _write_region(regions, i, complex(x, y), side, angle)
    return regions
