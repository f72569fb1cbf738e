"""The decorators through which every loop is compiled."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from livedet.simd.cache import KernelCache
from livedet.simd.linking import PartCompiler

Compiled = Callable[..., Any]
_njit: Any = numba.njit  # its stub lacks the options that shorten compiling
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


class _Announcer(event.Listener):
    """Says once why nothing seems to be happening."""

    said = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].__module__
        if not self.said and module.startswith("livedet."):
            self.said = True
            logging.getLogger("livedet").warning(
                "livedet: compiling for this processor; later starts are quick"
            )

    def on_end(self, ended: event.Event) -> None:
        pass


_announcer = _Announcer()
event.register("numba:compile", _announcer)


def has_compiled() -> bool:
    """Whether this process has needed a kernel that was not on disk."""
    return _announcer.said


def kernel(function: Callable[..., Any]) -> Compiled:
    """Compile an entry point: it is called from Python, frees the GIL and is cached on disk."""
    compiled = _njit(function, nogil=True, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile at each start
        compiled._cache = KernelCache(function)
    return compiled


def inner(function: Callable[..., Any]) -> Compiled:
    """Compile a part of a kernel. It counts no references, so it cannot make or return arrays."""
    return _part(function, _nrt=False)


def allocating(function: Callable[..., Any]) -> Compiled:
    """Compile a part of a kernel that makes arrays. An error that it raises must be constant."""
    return _part(function, _nrt=True)


def _part(function: Callable[..., Any], **options: bool) -> Compiled:
    compiled = _njit(
        function, no_cpython_wrapper=True, pipeline_class=PartCompiler, **options, **_OPTIONS
    )
    get_call_template = compiled.get_call_template

    def without_literals(kinds: Any, named: Any) -> Any:
        """Numba would compile the function again for each constant that it is called with."""
        return get_call_template(tuple(map(numba.types.unliteral, kinds)), named)

    compiled.get_call_template = without_literals
    return compiled
