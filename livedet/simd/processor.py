"""The instruction sets that kernels may use."""

import cv2
import numba
from numba.core import codegen

NEON_DOTPROD = 101  # OpenCV's number for it, which its Python module does not name


def _names(listed: str) -> set[str]:
    return {name[1:] for name in listed.split(",") if name.startswith("+")}


def cpu_features() -> set[str]:
    """Those of this processor, unless Numba's settings limit them."""
    chosen = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    if chosen is not None:
        return _names(chosen)
    features = _names(codegen.get_host_cpu_features())  # without AVX, under NUMBA_ENABLE_AVX=0
    if cv2.checkHardwareSupport(NEON_DOTPROD):  # LLVM does not ask the system about it
        features.add("dotprod")
    return features


FEATURES = cpu_features()
