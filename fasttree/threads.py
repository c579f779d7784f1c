"""Runs work on threads. Kernels release the GIL, so Python threads are enough.

Threads live for one call only, which keeps a fork safe and concurrent callers apart.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from queue import LifoQueue
from threading import Thread
from typing import TypeVar

from fasttree.errors import InputError
from fasttree.tuning import TUNING

T = TypeVar("T")
R = TypeVar("R")


def thread_count(n_jobs: int | None) -> int:
    """Reads `n_jobs` as scikit-learn does: None is one thread, -1 all, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")
    if n_jobs > 0:
        return int(n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    allowed = cores or 1
    limit = os.environ.get("NUMBA_NUM_THREADS", "")  # joblib sets it in its workers
    if limit.isdecimal():
        allowed = min(allowed, int(limit))
    return max(allowed + 1 + int(n_jobs), 1)


def threads_for(n_cells: int, n_threads: int) -> int:
    """How many of the threads this much work can keep busy."""
    return max(min(n_threads, n_cells // TUNING.thread_cells), 1)


def spans(length: int, n_parts: int) -> list[tuple[int, int]]:
    """Cuts range(length) into at most `n_parts` even (start, stop) pairs."""
    step = max(-(-length // n_parts), 1)
    return [(start, min(start + step, length)) for start in range(0, length, step)]


def thread_map(function: Callable[[T], R], items: Sequence[T], n_threads: int) -> list[R]:
    if n_threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))


def drain(run: Callable[[T], Iterable[T]], first: Iterable[T], n_threads: int) -> None:
    """Runs tasks, and the tasks that they return, newest first so that few wait at a time."""
    if n_threads == 1:
        stack = list(first)
        while stack:
            stack.extend(run(stack.pop()))
        return

    waiting: LifoQueue[T | None] = LifoQueue()
    failures: list[BaseException] = []

    def work() -> None:
        while (task := waiting.get()) is not None:
            try:
                for follower in () if failures else run(task):
                    waiting.put(follower)
            except BaseException as failure:
                failures.append(failure)
            waiting.task_done()

    for task in first:
        waiting.put(task)
    workers = [Thread(target=work, daemon=True) for _ in range(n_threads)]
    try:
        for worker in workers:
            worker.start()
        waiting.join()
    except BaseException as interruption:
        failures.append(interruption)
    for _ in workers:
        waiting.put(None)
    if failures:
        raise failures[0]
    for worker in workers:
        worker.join()
