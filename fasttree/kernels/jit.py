"""Compiler settings, in one place."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy.typing as npt

from fasttree.kernels.cache import KernelCache
from fasttree.kernels.linking import KernelCompiler, register_helper

Array = npt.NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])

JIT_IS_OFF = bool(numba.config.DISABLE_JIT)

# Without numba's runtime (_nrt) a slice costs no reference counting, and nothing can allocate.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """A function that Python calls. It releases the GIL and is compiled on first use."""
    if JIT_IS_OFF:
        return function
    compiled: Any = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled._cache = KernelCache(function)
    return cast(F, compiled)


def helper(function: F) -> F:
    """A function that kernels call."""
    register_helper(function, always_inline=False)
    return function


def inline(function: F) -> F:
    """A helper that is small or in a hot loop, and is always copied into its caller."""
    register_helper(function, always_inline=True)
    return function
