"""The compile cache, on a copy of the package with one small kernel added."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import livedet

PROBE = """
from livedet.simd.jit import kernel
from livedet.probe_constant import STEP

@kernel
def add(value):
    return value + STEP
"""
CALL = "from livedet.probe import add; print(add({}), len(add.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "livedet"
    shutil.copytree(
        Path(livedet.__file__).parent, folder, ignore=shutil.ignore_patterns("__pycache__")
    )
    (folder / "probe.py").write_text(PROBE)
    (folder / "probe_constant.py").write_text("STEP = 1")
    return folder


def call(package, value=1, **settings):
    """The kernel's answer, and whether it came from the cache."""
    settings |= {
        "NUMBA_CACHE_DIR": str(package.parent / "cache"),
        "PYTHONPATH": str(package.parent),
    }
    done = subprocess.run(
        [sys.executable, "-B", "-c", CALL.format(value)],
        cwd=package.parent,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    answer, hits = done.stdout.split()
    return float(answer), hits == "1"


def cached(package):
    return {path: path.read_bytes() for path in (package.parent / "cache").rglob("*.nb?")}


def test_a_constant_that_changes_in_any_file_is_noticed(package):
    assert [call(package), call(package)] == [(2, False), (2, True)]
    before = cached(package)
    (package / "probe_constant.py").write_text("STEP = 10")
    assert call(package) == (11, False)
    assert len(cached(package)) == len(before)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names an x86 processor")
def test_machines_that_save_at_once_never_share_a_file(package):
    """Each starts from an empty cache, as when neither has seen the other's files yet."""
    saved = []
    for settings in ({}, {"NUMBA_CPU_NAME": "generic"}, {"value": 0.5}):
        call(package, **settings)
        saved += cached(package)
        shutil.rmtree(package.parent / "cache")
    assert len(set(saved)) == len(saved) >= 3


def test_a_cut_cache_file_is_compiled_again(package):
    call(package)
    for path, data in cached(package).items():
        path.write_bytes(data[: len(data) // 2])
    assert [call(package), call(package)] == [(2, False), (2, True)]
