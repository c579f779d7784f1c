"""The decorators that compile kernels and their helpers, with the compiler settings."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, wraps
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba

from fasttree.kernels.runtime.cache import KernelCache
from fasttree.kernels.runtime.interpreting import INTERPRETER, OutOfTime
from fasttree.kernels.runtime.linking import KernelCompiler, register_helper

F = TypeVar("F", bound=Callable[..., Any])

JIT_IS_OFF = bool(numba.config.DISABLE_JIT)

# Without numba's runtime (_nrt) a slice costs no reference counting, and nothing can allocate.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class Kernel:
    """Chooses, for each call, between a function and its compiled form."""

    def __init__(self, function: Any, work: Callable[[Any], int], holds_gil: bool) -> None:
        self._function, self._work = function, work
        self._disk: KernelCache | None = None
        options = _OPTIONS | {"nogil": not holds_gil, "pipeline_class": KernelCompiler}
        self.compiled: Any = numba.njit(**options)(function)
        with suppress(RuntimeError):  # With no writable folder, each process compiles for itself.
            self.compiled._cache = self._disk = KernelCache(function)

    def run(self, arguments: tuple[Any, ...]) -> Any:
        if INTERPRETER.is_running:
            return self._function(*arguments)
        if INTERPRETER.has_time and self._is_worth_interpreting(arguments):
            with suppress(OutOfTime):
                return INTERPRETER.run(self._function, arguments, self._is_cached)
        return self.compiled(*arguments)

    def _is_worth_interpreting(self, arguments: tuple[Any, ...]) -> bool:
        if self.compiled.overloads:
            return False
        named = dict(zip(self._function.__code__.co_varnames, arguments, strict=False))
        is_tiny = INTERPRETER.accepts(self._work(SimpleNamespace(**named)))
        return is_tiny and INTERPRETER.seconds_left(self._is_cached) > 0.0

    @cached_property
    def _is_cached(self) -> bool:
        return self._disk is not None and self._disk.has_any()


def kernel(work: Callable[[Any], int], holds_gil: bool = False) -> Callable[[F], F]:
    """Marks a function that Python calls. It is compiled when first needed, and releases the GIL.

    `work` takes a call's arguments as attributes, and says about how many steps the call has.
    """

    def decorate(function: F) -> F:
        if JIT_IS_OFF:
            return function
        dispatcher = Kernel(function, work, holds_gil)

        @wraps(function)  # Compiled code can call only a plain function.
        def run(*arguments: Any) -> Any:
            return dispatcher.run(arguments)

        run.compiled = dispatcher.compiled  # type: ignore[attr-defined]
        register_helper(function, always_inline=False, called_as=run)
        return cast(F, run)

    return decorate


def helper(function: F) -> F:
    """Marks a function that kernels call. When interpreted, each call checks the time limit."""

    @wraps(function)
    def run(*arguments: Any) -> Any:
        INTERPRETER.check_time()
        return function(*arguments)

    register_helper(function, always_inline=False, called_as=run)
    return cast(F, run)


def inline(function: F) -> F:
    """Marks a helper that is small or in a hot loop, and is always copied into its caller."""
    register_helper(function, always_inline=True, called_as=function)
    return function
