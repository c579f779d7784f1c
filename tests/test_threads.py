"""How many threads are used, and that they change no answer and outlive no call for long."""

import os
import signal
import subprocess
import sys
import threading
import time
import weakref

import joblib
import numpy as np
import pytest

import fasttree as ft
import workloads
from fasttree import threads
from fasttree.threads import thread_count, thread_map
from tests.conftest import ROOT
from tests.strategies import tuned


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(threads, "_CGROUP", ROOT / "no such folder")
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "10000 100000\n"}, 1),
        ({"cpu.max": "6400000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
    ],
)
def test_a_containers_quota_limits_the_default(eight_cores, monkeypatch, tmp_path, files, expected):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(threads, "_CGROUP", tmp_path)
    assert [thread_count(-1), thread_count(12)] == [expected, 12]


@pytest.mark.parametrize("name", ["NUMBA_NUM_THREADS", "OMP_NUM_THREADS"])
@pytest.mark.parametrize("value", ["1", "1,4"])
def test_the_limit_of_a_joblib_worker_is_respected(eight_cores, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert [thread_count(n) for n in (-1, -2, None, 3)] == [1, 1, 1, 3]


def test_joblibs_configuration_is_respected(eight_cores):
    assert [thread_count(n) for n in (-1, -2, None)] == [8, 7, 1]
    with joblib.parallel_config(n_jobs=3):
        assert [thread_count(n) for n in (-1, None, 5)] == [3, 3, 5]
    with joblib.parallel_config(n_jobs=-1):
        assert [thread_count(n) for n in (-1, None)] == [8, 8]
    with joblib.parallel_config(n_jobs=-3):
        assert [thread_count(n) for n in (-1, None)] == [6, 6]
    for hint in ({"prefer": "threads"}, {"require": "sharedmem"}, {"backend": "threading"}):
        with joblib.parallel_config(**hint):
            assert thread_count(-1) == 8


def test_the_first_items_error_is_raised_and_the_rest_is_dropped():
    begun = []

    def run(i):
        begun.append(i)
        time.sleep(0.05 if i == 1 else 0.001)
        if i in (1, 2):
            raise OverflowError(i)

    with pytest.raises(OverflowError, match="1"):
        thread_map(run, range(1000), 3)
    assert len(begun) < 100


def test_an_idle_thread_holds_nothing_and_ends(monkeypatch):
    threads._dismiss_idle_workers()
    monkeypatch.setattr(threads, "_IDLE_SECONDS", 0.2)
    before, table = set(threading.enumerate()), np.ones(4)
    alive = weakref.ref(table)
    assert thread_map(table.item, range(4), 4) == [1] * 4
    del table
    assert alive() is None
    for worker in set(threading.enumerate()) - before:
        worker.join(30)
    assert set(threading.enumerate()) <= before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_has_threads_of_its_own():
    program = """
import os, threading, fasttree as ft, workloads
X, y = workloads.numeric(50_000, 8)
fit = lambda: ft.CARTClassifier(n_jobs=4).fit(X, y).get_n_leaves()
expected = fit()
if os.fork() == 0:
    os._exit(fit() != expected)
print(threading.active_count(), os.wait()[1], fit() == expected)
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    assert output.split() == ["1", "0", "True"]


def _table(kind):
    rng, (X, y) = np.random.default_rng(0), workloads.numeric(12_000, 8, 3)
    columns = {f"x{j}": column for j, column in enumerate(X.T)}
    columns |= {"few": (X[:, 0] * 2).round(), "code": np.abs(X[:, 2] * 3).astype(int)}
    columns["wide"] = (X[:, 4] * 150).astype(int)
    if kind == "missing":
        columns["x1"] = np.where(rng.random(len(y)) < 0.1, np.nan, columns["x1"])
    return ft.Dataset(columns, y, ["code", "wide"]), rng.random(
        len(y)
    ) if kind == "weights" else None


@pytest.mark.parametrize("kind", ["plain", "missing", "weights"])
@pytest.mark.parametrize(
    "learner",
    [
        ft.CARTClassifier(),
        ft.CARTClassifier(max_leaf_nodes=40, max_features=5),
        ft.CARTRegressor(min_samples_leaf=3),
        ft.ID3Classifier(max_depth=7, criterion="gain_ratio"),
        ft.C45Classifier(),
        ft.TreeClassifier(max_depth=8),
    ],
    ids=repr,
)
def test_any_number_of_threads_gives_the_same_bytes(learner, kind):
    data, weights = _table(kind)

    def fitted(n_jobs):
        tree = learner.set_params(n_jobs=n_jobs).fit(data, sample_weight=weights).tree_
        return tree.nodes.tobytes(), tree.routes.tobytes(), tree.stats.tobytes()

    with tuned(thread_cells=1):
        expected = fitted(1)
    for n_jobs, piece_cells, fragment_bytes in [
        (2, 1, 1 << 28),
        (5, 500, 20_000),
        (16, 50, 1 << 28),
    ]:
        with tuned(thread_cells=1, piece_cells=piece_cells, fragment_bytes=fragment_bytes):
            assert fitted(n_jobs) == expected


def test_threads_do_not_decide_which_nodes_are_small():
    rng = np.random.default_rng(0)
    table = rng.random((30_000, 6)), rng.integers(0, 60, 30_000), rng.random(30_000)
    one, two = (ft.CARTClassifier(max_depth=1, n_jobs=n).fit(*table).tree_ for n in (1, 2))
    assert one.stats.tobytes() == two.stats.tobytes()


_LONG_FITS = {
    "chain": "np.arange(200_000.0)[:, None], np.arange(200_000) // 2 % 2",
    "wide chain": "np.tile(np.arange(3000.0)[:, None], 5000), np.arange(3000) % 2",
}


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("table", _LONG_FITS)
def test_ctrl_c_stops_a_very_deep_tree_and_the_next_fit_is_sound(table, n_jobs):
    """Left alone, each fit takes minutes. The timeout is generous, as this is no test of speed."""
    program = f"""
import numpy as np, fasttree as ft
table, learner = ({_LONG_FITS[table]}), ft.CARTClassifier(n_jobs={n_jobs})
print(flush=True)
try:
    learner.fit(*table)
except KeyboardInterrupt:
    print(learner.fit(table[0][:8], table[1][:8]).score(table[0][:8], table[1][:8]))
"""
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            child.stdout.readline()
            time.sleep(1.5)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=10)[0].split() == ["1.0"]
        finally:
            child.kill()
