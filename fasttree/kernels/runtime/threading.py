"""The operations by which kernels on different threads work together.

As in intrinsics.py, the Python here says what each does, and compiler/threading.py replaces it.
"""

import ctypes
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from fasttree.arrays import Ints

_ATOMIC = threading.Lock()
_LENT: dict[int, Any] = {}  # A thread has one task and one value on loan at a time.

_acquire = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int64, ctypes.c_longlong, ctypes.c_int)(
    ("PyThread_acquire_lock_timed", ctypes.pythonapi)
)
_release = ctypes.CFUNCTYPE(None, ctypes.c_int64)(("PyThread_release_lock", ctypes.pythonapi))


def atomic_read(words: Ints, i: int) -> int:
    return int(words[i])


def atomic_add(words: Ints, i: int, amount: int) -> int:
    """Adds to words[i], and returns what it was before."""
    with _ATOMIC:
        before = int(words[i])
        words[i] = before + amount
    return before


def atomic_swap(words: Ints, i: int, value: int) -> int:
    """Sets words[i], and returns what it was before."""
    with _ATOMIC:
        before, words[i] = int(words[i]), value
    return before


def acquire(lock: int, microseconds: int) -> bool:
    """Takes one of Python's C locks, or gives up after so long. -1 waits for ever."""
    return cast(int, _acquire(lock, microseconds, 0)) == 1


def release(lock: int) -> None:
    _release(lock)


def has_signal() -> bool:
    """Runs Python's signal handlers, and tells whether one raised. The kernel's call then does."""
    return False


def lend(value: Any) -> int:
    """Returns the address of a copy of the value, which lasts until the caller returns."""
    _LENT[address := 2 * threading.get_ident()] = value
    return address


def new_task(function: Callable[..., None], shared: Any, own: Any) -> int:
    """Lends a helper together with its first argument. `own` only gives the type of the second."""
    _LENT[address := 2 * threading.get_ident() + 1] = partial(function, shared)
    return address


def run_task(task: int, own: int, piece: int) -> None:
    """Calls function(shared, own, piece), where `own` comes from `lend` on any thread."""
    _LENT[task](_LENT[own], piece)
