import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from livedet.tracking.association import _best_assignment


@given(st.integers(0, 999), st.integers(1, 6), st.integers(1, 6))
def test_an_assignment_is_the_best_at_any_size(seed, rows, columns):
    gains = np.random.default_rng(seed).uniform(-1, 3, (rows, columns)).clip(0)
    own_rows, own_columns = zip(*_best_assignment(gains), strict=True)
    assert len(set(own_rows)) == len(set(own_columns)) == min(rows, columns)
    best = gains[linear_sum_assignment(gains, maximize=True)].sum()
    assert gains[own_rows, own_columns].sum() == pytest.approx(best)
