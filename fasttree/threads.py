"""Runs work on threads. Kernels release the GIL, so Python threads are enough.

Threads live for one call only, which keeps a fork safe and concurrent callers apart.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from numbers import Integral
from queue import PriorityQueue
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
    limit = os.environ.get("NUMBA_NUM_THREADS", "")  # joblib sets it in its workers.
    if limit.isdecimal():
        allowed = min(allowed, int(limit))
    return max(allowed + 1 + int(n_jobs), 1)


def threads_for(n_cells: int, n_threads: int) -> int:
    """Returns how many of the threads this much work can keep busy."""
    return max(min(n_threads, n_cells // TUNING.thread_cells), 1)


def spans(length: int, n_parts: int) -> list[tuple[int, int]]:
    """Divides range(length) into at most `n_parts` even (start, stop) pairs."""
    step = max(-(-length // n_parts), 1)
    return [(start, min(start + step, length)) for start in range(0, length, step)]


def thread_map(function: Callable[[T], R], items: Sequence[T], n_threads: int) -> list[R]:
    if n_threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor  # Small work is spared this slow import.

    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))


def drain(
    run: Callable[[T], Iterable[T]],
    first: Iterable[T],
    urgency: Callable[[T], float],
    n_threads: int,
) -> None:
    """Runs tasks and those they return: the most urgent and then the newest, so that few wait."""
    waiting: PriorityQueue[tuple[float, int, T | None]] = PriorityQueue()
    failures: list[BaseException] = []
    newer = count(0, -1)

    def put(tasks: Iterable[T]) -> None:
        for task in tasks:
            waiting.put((-urgency(task), next(newer), task))

    def work() -> None:
        while (task := waiting.get()[2]) is not None:
            try:
                put(() if failures else run(task))
            except BaseException as failure:
                failures.append(failure)
            waiting.task_done()

    put(first)
    if n_threads == 1:
        while waiting.qsize() and (task := waiting.get()[2]) is not None:
            put(run(task))
        return
    workers = [Thread(target=work, daemon=True) for _ in range(n_threads)]
    try:
        for worker in workers:
            worker.start()
        waiting.join()
    except BaseException as interruption:
        failures.append(interruption)
    for _ in workers:
        waiting.put((0.0, next(newer), None))
    if failures:
        raise failures[0]
    for worker in workers:
        worker.join()
