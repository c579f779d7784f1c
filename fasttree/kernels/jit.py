"""Compiler settings, in one place."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import numpy.typing as npt

from fasttree.kernels.cache import KernelCache
from fasttree.kernels.interpreting import INTERPRETER
from fasttree.kernels.linking import KernelCompiler, register_helper

Array = npt.NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])

JIT_IS_OFF = bool(numba.config.DISABLE_JIT)

# Without numba's runtime (_nrt) a slice costs no reference counting, and nothing can allocate.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(work: Callable[[Any], int], holds_gil: bool = False) -> Callable[[F], F]:
    """A function that Python calls. It is compiled when first needed, and releases the GIL.

    `work` takes a call's arguments as attributes, and says about how many steps it has.
    """

    def decorate(function: F) -> F:
        if JIT_IS_OFF:
            return function
        options = _OPTIONS | {"nogil": not holds_gil, "pipeline_class": KernelCompiler}
        compiled: Any = numba.njit(**options)(function)
        disk = None
        with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
            compiled._cache = disk = KernelCache(function)

        def is_worth_interpreting(arguments: tuple[Any, ...]) -> bool:
            named = dict(zip(function.__code__.co_varnames, arguments, strict=False))
            is_tiny = INTERPRETER.accepts(work(SimpleNamespace(**named)))
            return is_tiny and not (disk and disk.has_any())

        @wraps(function)
        def run(*arguments: Any) -> Any:
            if INTERPRETER.is_running:
                return function(*arguments)
            if INTERPRETER.has_time and not compiled.overloads and is_worth_interpreting(arguments):
                return INTERPRETER.run(function, arguments)
            return compiled(*arguments)

        run.compiled = compiled  # type: ignore[attr-defined]
        register_helper(function, always_inline=False, called_as=run)
        return cast(F, run)

    return decorate


def helper(function: F) -> F:
    """A function that kernels call."""
    register_helper(function, always_inline=False, called_as=function)
    return function


def inline(function: F) -> F:
    """A helper that is small or in a hot loop, and is always copied into its caller."""
    register_helper(function, always_inline=True, called_as=function)
    return function
