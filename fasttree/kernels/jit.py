"""Compiler settings and the disk cache, in one place."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy.typing as npt
from numba.core.caching import FunctionCache

from fasttree.kernels.linking import KernelCompiler, register_helper

Array = npt.NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])

JIT_IS_OFF = bool(numba.config.DISABLE_JIT)

# Without numba's runtime (_nrt) a slice costs no reference counting, and nothing can allocate.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()


class _PackageCache(FunctionCache):  # type: ignore[misc]
    """numba's cache misses an edit to a callee in another file; this one sees all of kernels/."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        checked = numba.config.BOUNDSCHECK
        return (*super()._index_key(sig, codegen), _SOURCES, checked)


def kernel(function: F) -> F:
    """A function that Python calls. It releases the GIL and is compiled on first use."""
    if JIT_IS_OFF:
        return function
    compiled: Any = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled._cache = _PackageCache(function)
    return cast(F, compiled)


def helper(function: F) -> F:
    """A function that kernels call."""
    register_helper(function, always_inline=False)
    return function


def inline(function: F) -> F:
    """A helper that is small or in a hot loop, and is always copied into its caller."""
    register_helper(function, always_inline=True)
    return function
