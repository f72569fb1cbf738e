import numpy as np
import pytest
import references
from hypothesis import given
from hypothesis import strategies as st

import livedet
from livedet.simd.channelwise import (
    MOST_WEIGHT,
    DepthwiseFilters,
    convolve_depthwise,
    pack_depthwise,
)
from livedet.simd.convolution import Inputs, Outputs
from livedet.simd.jit import kernel


@kernel
def apply(filters, source, target):
    convolve_depthwise(filters, 0, source, target)


@given(st.integers(0, 999), st.integers(2, 10), st.integers(1, 5), st.integers(1, 3))
def test_depthwise_convolution_is_exact_up_to_its_largest_sums(seed, vectors, size, side):
    rng = np.random.default_rng(seed)
    channels = 16 * vectors
    signs = rng.choice([-1, 1], channels) * rng.choice([1, 1, 1, -1], (size, size, channels))
    weights = (signs * min(MOST_WEIGHT // size**2, 127)).astype(np.int8)
    scale = rng.uniform(0, 2e-3, channels).astype(np.float32)
    filters = DepthwiseFilters(weights, scale, rng.uniform(0, 127, channels).astype(np.float32))
    shape = (size + side - 1, size + side - 1, channels)
    inputs = rng.choice([0, 127, 127, 127, 55], shape).astype(np.uint8)
    starts = np.ravel_multi_index((*np.indices((side, side)), 0), shape).astype(np.int32).ravel()
    target = np.zeros((side, side, channels), np.uint8)
    ends = np.arange(side**2, dtype=np.int32) * channels

    source = Inputs(inputs.ravel(), starts, inputs.strides[0])
    apply(pack_depthwise([filters]), source, Outputs(target.ravel(), ends))

    expected = references.to_bytes(references.apply_depthwise(filters, inputs))
    np.testing.assert_array_equal(target, expected)


def test_quantised_filters_fit_sixteen_bits_and_stay_close():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(5, 5, 32))
    bias = rng.normal(size=32)
    inputs = rng.integers(0, 128, (5, 5, 32))
    answer = references.apply_depthwise(DepthwiseFilters.quantised(weights, bias, 64), inputs)
    exact = (weights * inputs).sum((0, 1)) + bias
    assert np.abs(answer - exact).max() < 0.03 * exact.std()


def test_weights_whose_sum_could_overflow_are_refused():
    ones = np.ones(32, np.float32)
    with pytest.raises(livedet.LivedetError, match="too large"):
        DepthwiseFilters(np.full((3, 3, 32), 127, np.int8), ones, ones)
