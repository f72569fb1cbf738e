"""Compiled kernels on disk.

Numba's own cache misses changes to callees and constants in other files. It also numbers its files
through a shared index, so two processes that save at once can end up loading each other's code.
Here a file's name is a digest of everything that its code depends on, and there is no index.
"""

import contextlib
import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from livedet.io.files import atomic
from livedet.simd.processor import FEATURES


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _package_digest() -> str:
    """Of every source file, as a kernel may freeze a constant from any of them."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


_PACKAGE = _package_digest()
_COMPILER = numba.__version__, llvmlite.__version__, np.__version__, sorted(FEATURES)


class _Files:
    """One kernel's files, named `KERNEL.SOURCE.TARGET.nbc`."""

    def __init__(self, folder: Path, kernel: str, source: str) -> None:
        self._folder = folder
        self._kernel = kernel
        self._current = f"{kernel}.{source}"

    def _path(self, key: object) -> Path:
        """Numba's `key` holds the argument types, the processor and its features."""
        return self._folder / f"{self._current}.{_digest(key, _COMPILER)}.nbc"

    def load(self, key: object) -> object:
        """None if the file is missing or cut short."""
        try:
            return pickle.loads(self._path(key).read_bytes())
        except OSError, EOFError, pickle.UnpicklingError:
            return None

    def save(self, key: object, code: object) -> None:
        """Also removes the kernel's files from earlier sources."""
        with contextlib.suppress(OSError):  # a full disk only makes the next start slow
            for path in self._folder.glob(f"{self._kernel}.*.nbc"):
                if not path.name.startswith(self._current):
                    path.unlink(missing_ok=True)
            with atomic(self._path(key)) as partial:
                partial.write_bytes(serialize.dumps(code))


class KernelCache(FunctionCache):
    """Raises RuntimeError if there is nowhere to write."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source = _digest(_PACKAGE, self._impl.locator.get_source_stamp())
        self._cache_file = _Files(Path(self.cache_path), self._impl.filename_base, source)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first sets up its whole compiler, which finished code does not need."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)
