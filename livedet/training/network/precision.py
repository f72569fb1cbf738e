"""Training in bfloat16 only where the processor has instructions for it."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from livedet.simd.processor import FEATURES

FAST_BFLOAT16 = "avx512bf16" in FEATURES


class _Float32(TorchFunctionMode):
    """Within it, whatever asks for `dtype=torch.bfloat16` gets float32."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        if kwargs.get("dtype") is torch.bfloat16:
            kwargs["dtype"] = torch.float32
        return func(*args, **kwargs)


class Muon(torch.optim.Muon):
    """PyTorch's own always works in bfloat16, which with AVX2 is up to 60 times as slow."""

    def step(self, closure: Any = None) -> Any:
        with contextlib.nullcontext() if FAST_BFLOAT16 else _Float32():
            return super().step(closure)
