import cv2
import numpy as np
import references
from hypothesis import given
from hypothesis import strategies as st

from livedet.features.pyramid import build_pyramid
from livedet.features.rotation import Square, resample_turned
from livedet.simd.jit import kernel


@kernel
def sample(pyramid, square, out):
    resample_turned(pyramid, square, out)


@given(
    st.floats(-40, 160),
    st.floats(-40, 120),
    st.floats(0.2, 1.4),
    st.floats(-7, 7),
    st.sampled_from([1, 3, 4]),
    st.sampled_from([1, 4]),
)
def test_a_turned_square_is_bilinear_in_the_frame(x, y, step, angle, channels, finest):
    """Also where the pyramid starts coarser than the frame."""
    noise = np.random.default_rng(0).integers(0, 256, (20, 30, channels), np.uint8)
    frame = cv2.resize(noise, (121, 80)).reshape(80, 121, channels)
    square = Square(x, y, step, angle, 32)
    out = np.empty(32 * 32, np.uint32)
    sample(build_pyramid(frame, finest), square, out)
    expected = references.resample_turned(references.octaves(frame, 1, 1)[0], square)
    np.testing.assert_allclose(out.view(np.uint8).reshape(32, 32, 4)[..., :3], expected, atol=2)
