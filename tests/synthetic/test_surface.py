import functools

import numpy as np
import pytest

from livedet.synthetic import surface
from livedet.synthetic.skeleton import ARM, PALM, SHAPES, THUMB, pose_body


def smooth_min(first, second, blend):
    """The polynomial smooth minimum, as an interpolation."""
    share = np.clip(0.5 + 0.5 * (second - first) / blend, 0, 1)
    return share * first + (1 - share) * second - blend * share * (1 - share)


def plain_limb_distances(body, points):
    """(limbs, points)."""
    axes = (body.ends - body.starts).astype(float)[:, None]
    offsets = points - body.starts[:, None]
    along = np.clip((offsets * axes).sum(2) / (axes**2).sum(2), 0, 1)
    radii = (1 - along) * body.radii[:, :1] + along * body.radii[:, 1:]
    return np.linalg.norm(offsets - along[..., None] * axes, axis=2) - radii


def plain_field(body, points):
    distances = plain_limb_distances(body, points)
    merge = functools.partial(smooth_min, blend=surface.PALM_BLEND)
    palm = functools.reduce(merge, distances[np.isin(body.parts, (PALM, ARM))])
    roots = [distances[body.parts == digit][0] for digit in range(THUMB, ARM)]
    joined = [smooth_min(palm, root, surface.ROOT_BLEND) for root in roots]
    return np.min([*joined, *distances], 0)


@pytest.mark.parametrize("sleeve", [None, 3])
@pytest.mark.parametrize("shape", ["open", "fist", "ok"])
def test_the_field_agrees_with_the_plain_form(shape, sleeve):
    rng = np.random.default_rng(0)
    body = pose_body(SHAPES[shape], sleeve=sleeve)
    count = 1001  # not a whole number of vectors
    points = rng.choice(np.vstack([body.starts, body.ends]), count) + rng.normal(0, 1.5, (count, 3))
    expected = plain_field(body, points)
    assert expected.min() < 0 < expected.max()
    np.testing.assert_allclose(surface.signed_distance(body, points), expected, rtol=0, atol=2e-5)

    # Limbs that share a joint tie beyond it, so distances are compared and not limbs' numbers.
    distances = plain_limb_distances(body, points)
    to_nearest = distances[surface.nearest_limb(body, points), np.arange(count)]
    np.testing.assert_allclose(to_nearest, distances.min(0), rtol=0, atol=2e-5)
