import json
import os
import platform
import subprocess
import sys

import numpy as np
import pytest
import references
from hypothesis import given
from hypothesis import strategies as st
from samples import ROOT

from livedet.simd.convolution import Filters, Inputs, Outputs, convolve, pack
from livedet.simd.jit import kernel
from livedet.simd.processor import FEATURES


@kernel
def apply(filters, source, target):
    convolve(filters, 0, source, target)


@given(
    st.integers(0, 999),
    st.integers(1, 100),
    st.integers(1, 4),
    st.integers(1, 5),
    st.integers(0, 4),
)
def test_convolution_is_exact(seed, filters, size, words, extra):
    rng = np.random.default_rng(seed)
    weights = rng.choice([-128, 127, *rng.integers(-128, 128, 3)], (filters, size, size, 4 * words))
    layer = Filters(weights.astype(np.int8), *rng.uniform(0, 1e-3, (2, filters)).astype(np.float32))
    inputs = rng.choice([0, 127, 127, 55], (size + extra, size + extra, 4 * words)).astype(np.uint8)
    starts = (
        np.ravel_multi_index((*np.indices((extra + 1,) * 2), 0), inputs.shape)
        .astype(np.int32)
        .ravel()
    )
    expected = references.apply_layer(layer, inputs)
    for wanted in (expected, references.to_bytes(expected)):
        target = np.zeros((extra + 1, extra + 1, layer.width), wanted.dtype)
        ends = np.arange(len(starts), dtype=np.int32) * layer.width
        source = Inputs(inputs.ravel(), starts, inputs.strides[0])
        apply(pack([layer]), source, Outputs(target.ravel(), ends))
        np.testing.assert_array_equal(target[..., :filters], wanted)


def test_long_runs_of_small_weights_are_exact():
    """Sixteen-bit sums then span many words, and the inputs that fill them fastest are given."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(0, 40, (48, 3, 3, 64))
    weights = sizes * np.resize([1, -1], 48)[:, None, None, None]
    layer = Filters(weights.astype(np.int8), np.ones(48, np.float32), np.zeros(48, np.float32))
    inputs = np.full((3, 3, 64), 127, np.uint8)
    for sites in (1, 8):
        target = np.zeros((sites, 48), np.float32)
        source = Inputs(inputs.ravel(), np.zeros(sites, np.int32), inputs.strides[0])
        apply(pack([layer]), source, Outputs(target.ravel(), 48 * np.arange(sites, dtype=np.int32)))
        np.testing.assert_array_equal(target[-1], 127 * weights.sum((1, 2, 3)))


HASWELL = "+avx,+avx2,+fma,+sse2,+ssse3,+sse4.1,+sse4.2"
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": HASWELL}


@pytest.mark.skipif("avx2" not in FEATURES, reason="it compares x86 instruction sets")
def test_sums_in_sixteen_bits_never_overflow():
    """The tests above, on the instructions that have runs."""
    pytest_run = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "exact"]
    done = subprocess.run(pytest_run, env=os.environ | AVX2, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout


def test_quantising_keeps_the_answer_to_a_typical_input():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(5, 3, 3, 8))
    bias = rng.normal(size=5)
    typical = rng.integers(0, 128, (3, 3, 8))
    answer = references.apply_layer(Filters.quantised(weights, bias, typical), typical)
    np.testing.assert_allclose(answer[0, 0], np.tensordot(weights, typical, 3) + bias, atol=1e-2)


DETECT = """
import json, livedet, samples
from livedet.simd.products import INSTRUCTIONS
found = livedet.Detector(threshold=0.01)(samples.np.load("frame.npy"))
arrays = found.xyxy, found.score, found.mode
print(json.dumps([INSTRUCTIONS.name, *(array.tolist() for array in arrays)]))
"""


@pytest.mark.skipif("avx2" not in FEATURES, reason="it compares x86 instruction sets")
def test_other_processors_give_the_same_detections(tmp_path):
    import samples

    import livedet

    np.save(tmp_path / "frame.npy", frame := samples.hand_frame()[0])
    expected = livedet.Detector(threshold=0.01)(frame)
    targets = [
        ("AVX2", AVX2),
        ("portable", {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}),
        ("portable", {"NUMBA_ENABLE_AVX": "0"}),
    ]
    if "avxvnni" in FEATURES:
        targets.append(("AVX-VNNI", AVX2 | {"NUMBA_CPU_FEATURES": f"{HASWELL},+avxvnni"}))
    children = [
        subprocess.Popen(
            [sys.executable, "-c", DETECT],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            env=os.environ | settings | {"PYTHONPATH": str(ROOT / "tests")},
        )
        for _, settings in targets
    ]
    for (name, _), child in zip(targets, children, strict=True):
        used, boxes, scores, modes = json.loads(child.communicate()[0])
        assert (used, modes) == (name, expected.mode.tolist())
        np.testing.assert_array_equal(boxes, expected.xyxy)
        np.testing.assert_array_equal(scores, expected.score)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="here the whole suite is that check")
def test_every_kernel_compiles_for_aarch64(tmp_path):
    done = subprocess.run(
        [sys.executable, ROOT / "tests/simd/compile_for_arm.py"],
        capture_output=True,
        text=True,
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)},
    )
    assert done.returncode == 0, done.stderr
    counts = json.loads(done.stdout)
    assert counts["kernels"] >= 8
    assert counts["sdot"] >= 16
