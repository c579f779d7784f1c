"""The decorators that mark kernels and their helpers."""

import os
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, cast

from numpy.typing import DTypeLike

from fasttree.kernels.runtime.loading import Entry, entry_of
from fasttree.kernels.runtime.signatures import HELPERS, KERNELS, Helper, Kernel

JIT_IS_OFF = os.environ.get("NUMBA_DISABLE_JIT", "") not in ("", "0")


def kernel[F: Callable[..., Any]](
    holds_gil: bool = False, **dtypes: Sequence[DTypeLike] | str
) -> Callable[[F], F]:
    """Marks a function that Python calls, with positional arguments. It runs as machine code.

    Its annotations are its signature, and a call with other types raises TypeError. If an argument
    has an array of `Codes` or `Records`, a keyword of its name lists the dtypes to compile for, or
    names another argument whose dtype it always has.
    """

    def decorate(function: F) -> F:
        if JIT_IS_OFF:
            return function
        declared, entries = Kernel(function, holds_gil, dtypes), dict[Any, Entry]()

        @wraps(function)
        def run(*arguments: Any) -> Any:
            key = declared.dtypes_in(arguments) if dtypes else ()
            if (entry := entries.get(key)) is None:
                entry = entries[key] = entry_of(declared.signature(key))
            return entry(arguments)

        KERNELS.append(declared)
        HELPERS.append(Helper(function, called_as=run, is_inlined=False))
        return cast(F, run)

    return decorate


def helper[F: Callable[..., Any]](function: F) -> F:
    """Marks a function that kernels call. It is compiled for whatever types they pass."""
    HELPERS.append(Helper(function, called_as=function, is_inlined=False))
    return function


def inline[F: Callable[..., Any]](function: F) -> F:
    """Marks a helper that is small or in a hot loop, and is always copied into its caller."""
    HELPERS.append(Helper(function, called_as=function, is_inlined=True))
    return function
