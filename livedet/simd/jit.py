"""The two decorators through which every loop is compiled."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from livedet.simd.cache import KernelCache

Compiled = Callable[..., Any]
_njit: Any = numba.njit  # its stub lacks the options that shorten compiling


class _Announcer(event.Listener):
    """Says once why nothing seems to be happening."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].__module__.startswith("livedet."):
            self.said = True
            logging.getLogger("livedet").warning(
                "livedet: compiling for this processor; later starts are quick"
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Callable[..., Any]) -> Compiled:
    """Compile an entry point: it is called from Python, frees the GIL and is cached on disk."""
    compiled = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile at each start
        compiled._cache = KernelCache(function)
    return compiled


def inner(function: Callable[..., Any]) -> Compiled:
    """Compile a part of a kernel. It cannot allocate, and so counts no references."""
    compiled = _njit(
        error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False
    )(function)
    # Numba would compile it again for each constant that it is called with.
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template(
        tuple(map(numba.types.unliteral, kinds)), named
    )
    return compiled
