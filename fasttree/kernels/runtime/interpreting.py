"""Runs the kernels of a tiny table as plain Python, so that it does not wait for the compiler.

A textbook's table takes milliseconds that way, and compiling for it takes many seconds. A process
goes over to compiled code for good at its first large call, or once it has spent a few seconds.
Even loading a cached kernel takes longer than such a table, so that too is put off, but less long.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fasttree.tuning import TUNING


class OutOfTime(Exception):
    """An interpreted call has taken too long, and is to be made again compiled."""


class Interpreter:
    def __init__(self) -> None:
        self._seconds_spent = 0.0
        self._thread = threading.local()

    @property
    def is_running(self) -> bool:
        """Tells whether this thread is interpreting a kernel, and so must interpret its callees."""
        return getattr(self._thread, "is_running", False)

    @property
    def has_time(self) -> bool:
        return self._seconds_spent < TUNING.interpreted_seconds

    def accepts(self, work: int) -> bool:
        """Tells whether to interpret a call of so many steps. One large call ends it for good."""
        if work > TUNING.interpreted_work:
            self._seconds_spent = math.inf
        return self.has_time

    def seconds_left(self, is_cached: bool) -> float:
        share = TUNING.cached_share if is_cached else 1.0
        return share * TUNING.interpreted_seconds - self._seconds_spent

    def run(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], is_cached: bool = False
    ) -> Any:
        """Calls the function. If time runs out, it restores the arguments and raises OutOfTime."""
        before = [(array, array.copy()) for array in _writable_arrays(arguments)]
        start, self._thread.is_running = time.perf_counter(), True
        self._thread.deadline = start + self.seconds_left(is_cached)
        try:
            with np.errstate(all="ignore"):  # as compiled code does
                return function(*arguments)
        except OutOfTime:
            for array, copy in before:
                array[...] = copy
            raise
        finally:
            self._thread.is_running = False
            self._seconds_spent += time.perf_counter() - start

    def check_time(self) -> None:
        if self.is_running and time.perf_counter() > self._thread.deadline:
            raise OutOfTime


def _writable_arrays(arguments: tuple[Any, ...]) -> Iterator[Any]:
    for argument in arguments:
        if isinstance(argument, tuple):
            yield from _writable_arrays(argument)
        elif isinstance(argument, np.ndarray) and argument.flags.writeable:
            yield argument


INTERPRETER = Interpreter()
