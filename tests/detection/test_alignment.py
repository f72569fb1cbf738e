import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from livedet.boxes import centres, sizes
from livedet.detection.alignment import predicted_regions, regions_round, to_frame, to_region
from livedet.model.verifiers import DIRECTIONS

AXIS = np.array([0, 3])


def random_keypoints(seed):
    return np.random.default_rng(seed).uniform(0, 300, (4, 7, 3)).astype(np.float32)


@given(st.integers(0, 999))
def test_in_its_region_an_object_stands_upright_and_just_fits(seed):
    keypoints = random_keypoints(seed)
    upright = to_region(keypoints, regions_round(keypoints, AXIS))[..., :2]
    across, down = (upright[:, 3] - upright[:, 0]).T
    np.testing.assert_allclose(across, 0, atol=1e-4)
    assert (down < 0).all()
    np.testing.assert_allclose(upright.min(1) + upright.max(1), 0, atol=1e-4)
    np.testing.assert_allclose(np.ptp(upright, axis=1).max(1), 1, atol=1e-4)


@given(st.integers(0, 999))
def test_keypoints_return_from_any_region(seed):
    keypoints = random_keypoints(seed)
    regions = regions_round(random_keypoints(seed + 1), AXIS)
    there = to_region(keypoints, regions)
    np.testing.assert_allclose(to_frame(there, regions), keypoints, atol=0.01)


def test_keypoints_on_one_spot_have_a_finite_region():
    keypoints = np.zeros((1, 7, 3), np.float32)
    assert np.isfinite(to_region(keypoints, regions_round(keypoints, AXIS))).all()


def test_a_predicted_direction_follows_the_likeliest_peak_across_the_wrap():
    alignment = np.full((1, DIRECTIONS + 3), -20, np.float32)
    alignment[0, [0, DIRECTIONS - 1]] = 2
    alignment[0, DIRECTIONS // 2] = 1.9
    alignment[0, DIRECTIONS:] = 0.1, -0.2, np.log(0.5)
    regions = predicted_regions(np.float32([[0, 0, 100, 60]]), alignment)
    assert regions.angles[0] == pytest.approx(-np.pi / DIRECTIONS)
    assert [*centres(regions.boxes)[0], *sizes(regions.boxes)] == pytest.approx([60, 10, 50])
