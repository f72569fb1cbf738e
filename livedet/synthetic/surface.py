"""A body as a signed distance field, and the rays that find, shade and shadow its surface."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from livedet.simd.convolution import whole
from livedet.simd.jit import inner, kernel
from livedet.simd.vectors import (
    LANES,
    load,
    magnitude,
    maximum,
    minimum,
    root,
    store,
    where_less,
    zeros,
)
from livedet.synthetic.skeleton import ARM, PALM, SLEEVE, Body, Floats

FAR = 99.0
# centimetres over which the palm's limbs, and digits, merge
PALM_BLEND = 0.9
ROOT_BLEND = 0.55
TETRAHEDRON = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], np.float32)


@inner
def _merge(first: Any, second: Any, blend: float) -> Any:
    overlap = maximum(blend - magnitude(first - second), 0)
    return minimum(first, second) - overlap * overlap * (0.25 / blend)


@inner
def _to_limb(x: Any, y: Any, z: Any, limb: Any) -> Any:
    u = limb[3] - limb[0]
    v = limb[4] - limb[1]
    w = limb[5] - limb[2]
    x = x - limb[0]
    y = y - limb[1]
    z = z - limb[2]
    along = minimum(maximum((x * u + y * v + z * w) * (1 / (u * u + v * v + w * w)), 0), 1)
    x = x - along * u
    y = y - along * v
    z = z - along * w
    return root(x * x + y * y + z * z) - limb[6] - along * (limb[7] - limb[6])


@kernel
def _field(points: Any, limbs: Any, parts: Any, distances: Any, nearest: Any) -> None:
    count = points.shape[1]
    for i in range(0, count, LANES):
        x = load(points, i, LANES)
        y = load(points, count + i, LANES)
        z = load(points, 2 * count + i, LANES)
        closest = which = palm = rest = zeros(np.float32, LANES) + FAR
        for k in range(len(limbs)):
            distance = _to_limb(x, y, z, limbs[k])
            which = where_less(distance, closest, k, which)
            closest = minimum(distance, closest)
            if parts[k] == PALM or parts[k] == ARM:
                palm = _merge(palm, distance, PALM_BLEND)
            elif parts[k] != parts[k - 1] and parts[k] != SLEEVE:
                rest = minimum(rest, _merge(palm, distance, ROOT_BLEND))
            else:
                rest = minimum(rest, distance)
        store(distances, i, minimum(palm, rest))
        store(nearest, i, which)


def measure(body: Body, points: Floats) -> tuple[Floats, Floats]:
    """The distance to the surface, and the number of the nearest limb, for (N, 3) points."""
    padded = np.zeros((3, whole(len(points))), np.float32)
    padded[:, : len(points)] = points.T
    distances, nearest = np.empty((2, padded.shape[1]), np.float32)
    _field(padded, body.limbs, body.parts, distances, nearest)
    return distances[: len(points)], nearest[: len(points)]


def trace(body: Body, places: Floats, pixel: float) -> tuple[Floats, Floats]:
    """Where rays at (N, 2) places come closest to the body, and how much of each pixel it fills."""
    depths = body.limbs[:, [2, 5]]
    points = np.column_stack([places, np.full(len(places), depths.max() + 5, np.float32)])
    closest = np.full(len(places), FAR, np.float32)
    depth = points[:, 2].copy()
    active: NDArray[np.intp] = np.arange(len(places))
    for _ in range(40):
        distance = measure(body, points[active])[0]
        nearer = active[distance < closest[active]]
        closest[active] = np.minimum(closest[active], distance)
        depth[nearer] = points[nearer, 2]
        points[active, 2] -= np.maximum(distance, 0.05)
        active = active[(distance > 0.02) & (points[active, 2] > depths.min() - 1)]
    points[:, 2] = depth
    return points, np.clip(1 - (closest - 0.02) / pixel, 0, 1)


def normals(body: Body, points: Floats) -> Floats:
    slope = sum(np.outer(measure(body, points + 0.08 * way)[0], way) for way in TETRAHEDRON)
    return slope / (np.linalg.norm(slope, axis=1, keepdims=True) + 1e-9)


def openness(body: Body, points: Floats, outward: Floats) -> Floats:
    """How much of the surroundings' light reaches each point, from 0 to 1."""
    reach = (0.35, 0.9, 2.0)
    room = [measure(body, points + step * outward)[0] / step for step in reach]
    return np.clip(np.mean(room, 0), 0, 1)


def sunlight(body: Body, points: Floats, light: Floats, softness: float) -> Floats:
    """How much of a light that spans `softness` radians each point sees."""
    steps = (0.7, 1.3, 2.1, 3.1, 4.3, 5.8, 7.5)
    clearance = np.min([measure(body, points + step * light)[0] / step for step in steps], 0)
    return np.clip(0.55 + clearance / softness, 0, 1)
