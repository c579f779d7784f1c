"""Runs work on threads. Kernels release the GIL, so Python threads are enough.

Starting a thread takes longer than many a piece of work, so idle ones are kept for a few seconds.
Each caller borrows its own, which keeps concurrent callers apart. They end before a fork.
"""

import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, count, islice
from numbers import Integral
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from fasttree.errors import InputError
from fasttree.tuning import TUNING

_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = [["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]]  # cgroup 2, and 1
_LIMITS = "NUMBA_NUM_THREADS", "OMP_NUM_THREADS"  # joblib and Dask set these in their workers.
_IDLE_SECONDS = 5.0


def thread_count(n_jobs: int | None, n_cells: int | None = None) -> int:
    """Reads `n_jobs` as scikit-learn does: -1 is all cores, and None one unless joblib has more.

    With `n_cells`, it returns only as many as that much work can keep busy.
    """
    if n_jobs is not None and (not isinstance(n_jobs, int | Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")
    if n_cells is not None:
        return 1 if threads_for(n_cells, 2) == 1 else threads_for(n_cells, thread_count(n_jobs))
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    configured = _joblib_jobs()
    if n_jobs is None and (configured or 1) > 0:
        return configured or 1
    cores = usable_cores()
    settings = [os.environ.get(name, "").partition(",")[0] for name in _LIMITS]
    limits = [int(text) for text in settings if text.isdecimal()]
    if configured:
        limits.append(configured if configured > 0 else cores + 1 + configured)
    return max(min([cores, *limits]) + 1 + int(n_jobs or -1), 1)


def usable_cores() -> int:
    """Counts the cores that the process may run on, up to its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _quota(_CGROUP))


@cache
def _quota(cgroup: Path) -> int:
    """joblib can read it too, but takes longer to import than a small scan takes to run."""
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
            if quota > 0:
                return math.ceil(quota / period)
    return sys.maxsize


def _joblib_jobs() -> int | None:
    """Returns the `n_jobs` of the `joblib.parallel_config` that is in force, if any."""
    backend = getattr(sys.modules.get("joblib.parallel"), "get_active_backend", None)
    # Unless its hints are overridden, joblib answers 1 whenever they ask for threads.
    return backend(prefer=None, require=None)[1] if backend else None


def threads_for(n_cells: int, n_threads: int) -> int:
    """Returns how many of the threads this much work can keep busy.

    The threads are woken one by one, so the best number grows only as the root of the work.
    """
    n_shares = n_cells // TUNING.thread_cells
    return max(min(n_threads, n_shares, math.isqrt(n_shares) + 1), 1)


def spans(length: int, n_parts: int) -> list[tuple[int, int]]:
    """Divides range(length) into at most `n_parts` even (start, stop) pairs."""
    step = max(-(-length // n_parts), 1)
    return [(start, min(start + step, length)) for start in range(0, length, step)]


def map_spans[R](
    function: Callable[[int, int], R], length: int, cells_each: int, n_threads: int
) -> list[R]:
    """Calls function(start, stop) on spans of range(length), each short enough to hear Ctrl-C."""
    if length * cells_each < min(2 * TUNING.thread_cells, TUNING.span_cells):
        return [function(0, length)] if length else []
    n_threads = threads_for(length * cells_each, n_threads)
    n_spans = n_threads * (length * cells_each // (n_threads * TUNING.span_cells) + 1)
    return thread_map(lambda span: function(*span), spans(length, n_spans), n_threads)


def thread_map[T, R](function: Callable[[T], R], items: Sequence[T], n_threads: int) -> list[R]:
    """Returns the results in order, or raises the first error. The caller takes the first item."""
    if n_threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    failures: dict[int, BaseException] = {}
    numbers, finished = count(1), SimpleQueue[None]()

    def work(i: int) -> None:
        while i < len(items):
            try:
                results[i] = function(items[i])
            except BaseException as failure:
                failures[i] = failure
            i = len(items) if failures else next(numbers)

    n_working = 0
    try:
        for _ in range(min(n_threads, len(items)) - 1):
            _Worker.borrow().inbox.put((lambda: work(next(numbers)), finished))
            n_working += 1
        work(0)
    finally:  # The workers read memory that the caller keeps alive.
        for _ in range(n_working):
            try:
                finished.get()
            except BaseException as interruption:
                failures[-1] = interruption
                finished.get()
    if failures:
        raise failures[min(failures)]
    return results


def map_ahead[T, R](function: Callable[[T], R], items: Iterable[T], n_threads: int) -> Iterator[R]:
    """Yields the results in order, while the threads work on a few of the next items."""
    if len(first := list(islice(items := iter(items), 2))) < 2:
        yield from map(function, first)
        return

    from concurrent.futures import Future, ThreadPoolExecutor

    items = chain([first.pop(0), first.pop()], items)
    pending: list[Future[R]] = []
    with ThreadPoolExecutor(n_threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > n_threads + 1:
                yield pending.pop(0).result()
        while pending:
            yield pending.pop(0).result()


class _Worker(Thread):
    def __init__(self) -> None:
        super().__init__(name="fasttree", daemon=True)
        self.inbox = SimpleQueue[tuple[Callable[[], None], SimpleQueue[None]] | None]()
        self.start()

    @staticmethod
    def borrow() -> "_Worker":
        try:
            return _IDLE.pop()
        except IndexError:
            return _Worker()

    def run(self) -> None:
        while job := self._next_job():
            job[0]()
            finished, job = job[1], None  # The job holds the caller's table.
            _IDLE.append(self)
            finished.put(None)

    def _next_job(self) -> tuple[Callable[[], None], SimpleQueue[None]] | None:
        while True:
            with suppress(Empty):
                return self.inbox.get(timeout=_IDLE_SECONDS)
            with suppress(ValueError):  # Unless it has just been borrowed, it ends.
                _IDLE.remove(self)
                return None


def _dismiss_idle_workers() -> None:
    with suppress(IndexError):
        while worker := _IDLE.pop():
            worker.inbox.put(None)
            worker.join()


_IDLE: list[_Worker] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_dismiss_idle_workers, after_in_child=_IDLE.clear)
