"""The two decorators through which every loop is compiled."""

import contextlib
import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from livedet import __version__

Compiled = Callable[..., Any]
_njit: Any = numba.njit  # its stub lacks the options that shorten compiling


def _source_stamp() -> str:
    """A checksum of every file that holds compiled code."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    compiled = b"".join(text for text in sources if b"livedet.machine" in text)
    return f"{zlib.crc32(compiled + __version__.encode()):08x}"


_STAMP = _source_stamp()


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


class _Cache(FunctionCache):
    """Numba's own first sets up its whole compiler, which finished code does not need."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Compiled:
    """Compile an entry point: it is called from Python, frees the GIL and is cached on disk."""
    # Numba names the cache after the function, and misses changes to callees in other files.
    function.__qualname__ += f"_{_STAMP}"
    compiled = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile at each start
        compiled._cache = _Cache(function)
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
