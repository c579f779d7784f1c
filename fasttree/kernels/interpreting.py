"""Runs the kernels of a tiny table as plain Python, so that it does not wait for the compiler.

A textbook's table takes milliseconds that way, and compiling for it takes many seconds. A process
goes over to compiled code for good at its first large call, or once it has spent a few seconds.
"""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from fasttree.tuning import TUNING


class Interpreter:
    def __init__(self) -> None:
        self._seconds_spent = 0.0
        self._thread = threading.local()

    @property
    def is_running(self) -> bool:
        """In this thread. A kernel that an interpreted one calls is interpreted too."""
        return getattr(self._thread, "is_running", False)

    @property
    def has_time(self) -> bool:
        return self._seconds_spent < TUNING.interpreted_seconds

    def accepts(self, work: int) -> bool:
        if work > TUNING.interpreted_work:
            self._seconds_spent = math.inf
        return self.has_time

    def run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        start, self._thread.is_running = time.perf_counter(), True
        try:
            with np.errstate(all="ignore"):  # as compiled code does
                return function(*arguments)
        finally:
            self._thread.is_running = False
            self._seconds_spent += time.perf_counter() - start


INTERPRETER = Interpreter()
