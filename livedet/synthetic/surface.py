"""A body as a signed distance field, and the rays that find, shade and shadow its surface."""

import numpy as np

from livedet.arrays import Floats, Indices
from livedet.simd.convolution import whole
from livedet.simd.jit import inner, kernel
from livedet.simd.vectors import (
    LANES,
    Lanes,
    load,
    magnitude,
    maximum,
    minimum,
    root,
    store,
    where_less,
    zeros,
)
from livedet.synthetic.skeleton import (
    ARM,
    PALM,
    RADIUS0,
    RADIUS1,
    SLEEVE,
    X0,
    X1,
    Y0,
    Y1,
    Z0,
    Z1,
    Body,
)

# Lengths are centimetres.
FAR = 99.0  # beyond any distance that matters
PALM_BLEND = 0.9  # over which the limbs of the palm and arm merge
ROOT_BLEND = 0.55  # over which a digit merges with the palm
HIT = 0.02  # a ray this near the surface has arrived
LEAST_STEP = 0.05  # so that a ray that grazes the surface gets past it
MOST_STEPS = 40
# The directions in which four samples give a gradient.
TETRAHEDRON = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], np.float32)


@inner
def _smooth_min(first: Lanes, second: Lanes, blend: float) -> Lanes:
    overlap = maximum(blend - magnitude(first - second), 0)
    return minimum(first, second) - overlap * overlap * (0.25 / blend)


@inner
def _capsule_distance(x: Lanes, y: Lanes, z: Lanes, limb: Floats) -> Lanes:
    u = limb[X1] - limb[X0]
    v = limb[Y1] - limb[Y0]
    w = limb[Z1] - limb[Z0]
    x = x - limb[X0]
    y = y - limb[Y0]
    z = z - limb[Z0]
    projected = (x * u + y * v + z * w) * (1 / (u * u + v * v + w * w))
    along = minimum(maximum(projected, 0), 1)
    x = x - along * u
    y = y - along * v
    z = z - along * w
    return root(x * x + y * y + z * z) - limb[RADIUS0] - along * (limb[RADIUS1] - limb[RADIUS0])


@kernel
def _field(
    points: Floats, limbs: Floats, parts: Indices, distances: Floats, nearest: Floats
) -> None:
    """Fill `distances` and `nearest` for (3, N) points, where N is a whole number of vectors."""
    count = points.shape[1]
    for i in range(0, count, LANES):
        x = load(points, i, LANES)
        y = load(points, count + i, LANES)
        z = load(points, 2 * count + i, LANES)
        closest = which = palm = rest = zeros(np.float32, LANES) + FAR
        for k in range(len(limbs)):
            distance = _capsule_distance(x, y, z, limbs[k])
            which = where_less(distance, closest, k, which)
            closest = minimum(distance, closest)
            if parts[k] == PALM or parts[k] == ARM:
                palm = _smooth_min(palm, distance, PALM_BLEND)
            elif parts[k] != parts[k - 1] and parts[k] != SLEEVE:  # a digit's first limb
                rest = minimum(rest, _smooth_min(palm, distance, ROOT_BLEND))
            else:
                rest = minimum(rest, distance)
        store(distances, i, minimum(palm, rest))
        store(nearest, i, which)


def _measure(body: Body, points: Floats) -> tuple[Floats, Floats]:
    padded = np.zeros((3, whole(len(points))), np.float32)
    padded[:, : len(points)] = points.T
    distances, nearest = np.empty((2, padded.shape[1]), np.float32)
    _field(padded, body.limbs, body.parts, distances, nearest)
    return distances[: len(points)], nearest[: len(points)]


def signed_distance(body: Body, points: Floats) -> Floats:
    """From each of (N, 3) points to the surface; negative inside."""
    distances, _ = _measure(body, points)
    return distances


def nearest_limb(body: Body, points: Floats) -> Indices:
    _, nearest = _measure(body, points)
    return nearest.astype(np.intp)


def trace(body: Body, places: Floats, pixel: float) -> tuple[Floats, Floats]:
    """Sphere tracing along -z from (N, 2) places, which are `pixel` apart.

    Returns where each ray comes closest to the body, and how much of its pixel the body covers.
    """
    depths = body.limbs[:, [Z0, Z1]]
    front = depths.max() + 5
    back = depths.min() - 1
    points = np.column_stack([places, np.full(len(places), front, np.float32)])
    z = points[:, 2]
    closest = np.full(len(places), FAR, np.float32)
    closest_z = z.copy()
    active: Indices = np.arange(len(places))
    for _ in range(MOST_STEPS):
        distance = signed_distance(body, points[active])
        nearer = active[distance < closest[active]]
        closest[active] = np.minimum(closest[active], distance)
        closest_z[nearer] = z[nearer]
        z[active] -= np.maximum(distance, LEAST_STEP)
        active = active[(distance > HIT) & (z[active] > back)]
    z[:] = closest_z
    return points, np.clip(1 - (closest - HIT) / pixel, 0, 1)


def normals(body: Body, points: Floats) -> Floats:
    slope = sum(np.outer(signed_distance(body, points + 0.08 * way), way) for way in TETRAHEDRON)
    return slope / (np.linalg.norm(slope, axis=1, keepdims=True) + 1e-9)


def ambient_occlusion(body: Body, points: Floats, outward: Floats) -> Floats:
    """How much of the surroundings' light reaches each point, from 0 to 1."""
    steps = (0.35, 0.9, 2.0)
    clearances = [signed_distance(body, points + step * outward) / step for step in steps]
    return np.clip(np.mean(clearances, 0), 0, 1)


def soft_shadow(body: Body, points: Floats, light: Floats, softness: float) -> Floats:
    """How much of a light that spans `softness` radians each point sees, from 0 to 1."""
    steps = (0.7, 1.3, 2.1, 3.1, 4.3, 5.8, 7.5)
    clearances = [signed_distance(body, points + step * light) / step for step in steps]
    return np.clip(0.55 + np.min(clearances, 0) / softness, 0, 1)
