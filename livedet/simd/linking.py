"""Compiling a part of a kernel only as far as linking needs.

Numba would optimise each function, with all that it calls, and make machine code of it. A deep
kernel's loops would so be compiled once for each level above them, which doubles the first start.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _UnfinishedLibrary(JITCodeLibrary):
    """It stays LLVM's intermediate form, so nothing can call it but the kernels that link it."""

    @property
    def codegen(self) -> Any:
        """There is no machine code to be told of its environment."""
        return SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class PartCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _UnfinishedLibrary(codegen, function.__qualname__)
        return super().compile_extra(function)
