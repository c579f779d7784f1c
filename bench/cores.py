"""How work divides among threads: N1 to N3 on any machine, and the speed-ups on a large one.

`python -m bench.cores WORK SCALE` prints one work's N figures. It needs a process of its own, since
the kernels must be watched from their first call on.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from statistics import median
from typing import Any, NamedTuple

import numpy as np

import fasttree as ft
import workloads
from bench import peers
from bench.race import rows

N_THREADS = 16
_THREAD_COUNTS = (1, 2, 4, 8, N_THREADS)
_TURNS = 5


class Work(NamedTuple):
    title: str
    table: Callable[[float], Any]
    run: Callable[..., Any]  # It takes X, y and n_jobs, and returns bytes that tell its answer.
    target: float  # This is the speed-up on sixteen cores.
    lightgbm: Callable[..., Any] | None = None


def _fit(learner: str, **options: Any) -> Callable[..., Any]:
    return lambda X, y, n: getattr(ft, learner)(n_jobs=n, **options).fit(X, y).tree_.nodes


def _numeric(n_rows: int) -> Callable[[float], Any]:
    return cache(lambda scale: workloads.numeric(rows(n_rows, scale), 28))


_MILLION, _DEPTH_10 = _numeric(1_000_000), _fit("CARTClassifier", max_depth=10)
_CODES = cache(lambda scale: workloads.categorical(rows(2_000_000, scale), 30))
WORKS = {
    "F1": Work("CART, depth 10, 1M rows of 28 numbers", _MILLION, _DEPTH_10, 8, peers.lightgbm),
    "F1x10": Work("The same with 10M rows", _numeric(10_000_000), _DEPTH_10, 11, peers.lightgbm),
    "F2": Work("CART, full, 1M rows of 28 numbers", _MILLION, _fit("CARTClassifier"), 10),
    "F3": Work(
        "CART, depth 10, 2M rows of 30 categories",
        _CODES,
        _fit("CARTClassifier", max_depth=10, categorical="all"),
        6,
        partial(peers.lightgbm, categorical=True),
    ),
    "F4": Work("ID3, full, on the same", _CODES, _fit("ID3Classifier", categorical="all"), 8),
    "F6": Work("C4.5, 200,000 rows of 28 numbers", _numeric(200_000), _fit("C45Classifier"), 7),
    "A1": Work("`TreeClassifier`, 1M rows of 28 numbers", _MILLION, _fit("TreeClassifier"), 8),
    "S6": Work("Scan of the same", _MILLION, lambda X, y, n: ft.scan(X, y, n_jobs=n)["gain"], 8),
}


def _seconds(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _watch_kernels(calls: list[tuple[float, float, float]]) -> None:
    """From now on, each call of a kernel adds its start, its end and its processor time."""
    from fasttree.kernels.runtime import decorators

    entry_of = decorators.entry_of

    def watched(entry: Any, arguments: Any) -> Any:
        start, used = time.perf_counter(), time.thread_time()
        result = entry(arguments)
        calls.append((start, time.perf_counter(), time.thread_time() - used))
        return result

    decorators.entry_of = lambda signature: partial(watched, entry_of(signature))


def _time_alone(calls: list[tuple[float, float, float]], wall: float) -> float:
    """Returns the time in which at most one kernel was running."""
    events = np.array(sorted((call[end], -1 if end else 1) for call in calls for end in (0, 1)))
    return float(wall - np.diff(events[:, 0]) @ (events[:-1, 1].cumsum() > 1))


def shares(work: Work, scale: float) -> dict[str, float]:
    """Returns the seconds on one thread, and those of N1 to N3, which take turns with them."""
    calls: list[tuple[float, float, float]] = []
    _watch_kernels(calls)
    run, turns = partial(work.run, *work.table(scale)), []
    assert run(1).tobytes() == run(N_THREADS).tobytes()
    start = time.perf_counter()
    while len(turns) < (_TURNS if scale >= 1 else 1) or time.perf_counter() - start < 4 * scale:
        alone = _seconds(partial(run, 1))
        calls.clear()
        used = time.process_time()
        wall, used = _seconds(partial(run, N_THREADS)), time.process_time() - used
        in_kernels = sum(call[2] for call in calls)
        turns.append((alone, used, used - in_kernels, _time_alone(calls, wall)))
    alone = median(turn[0] for turn in turns)
    figures = [alone * median(turn[i] / turn[0] for turn in turns) for i in range(4)]
    return dict(zip(("alone", "N1", "N2", "N3"), figures, strict=True))


def speed_ups(scale: float, names: list[str]) -> str:
    """Returns a table of milliseconds by the number of threads. Each is the median of its turns."""
    header = ["Work", "1 thread", *map(str, _THREAD_COUNTS[1:]), "Speed-up", "Target"]
    lines = [[*header, f"LightGBM with {N_THREADS}"], ["---"] * (len(header) + 1)]
    for name in names or WORKS:
        work = WORKS[name]
        table = work.table(scale)
        runs = [partial(work.run, *table, n) for n in _THREAD_COUNTS]
        assert len({run().tobytes() for run in runs}) == 1
        if work.lightgbm:
            runs.append(partial(work.lightgbm, *table, n_threads=N_THREADS))
        turns, start = [], time.perf_counter()
        while len(turns) < 3 or time.perf_counter() - start < 5 * scale:
            turns.append([_seconds(run) for run in runs])
            time.sleep(0.05)  # LightGBM's threads spin for a while after it returns.
        times, n = np.median(turns, axis=0) * 1000, len(_THREAD_COUNTS)
        speed_up = times[0] / times[n - 1]
        lines.append([work.title, *(f"{each:,.0f}" for each in times[:n]), f"{speed_up:.1f}x"])
        lines[-1].append(f"{work.target}x" + " **missed**" * bool(speed_up < work.target))
        lines[-1].append(
            f"{times[n]:,.0f} ({times[n] / times[n - 1]:.1f}x)" if work.lightgbm else ""
        )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


if __name__ == "__main__":
    print(json.dumps(shares(WORKS[sys.argv[1]], float(sys.argv[2]))))
