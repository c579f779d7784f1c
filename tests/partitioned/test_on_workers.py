"""On a real cluster of two worker processes, on loopback."""

import os
import signal
from functools import partial
from itertools import count
from operator import mul
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster, get_task_stream

import fasttree as ft
import workloads
from fasttree.cli.main import main
from fasttree.partitioned.backend import DaskBackend
from fasttree.partitioned.gathering import gather
from fasttree.partitioned.holding import InFile, held
from fasttree.partitioned.on_dask import DaskParts
from tests.comparing import assert_same_scan, assert_same_tree
from tests.strategies import tuned


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as own,
    ):
        yield own


@pytest.fixture(scope="module")
def frame():
    X, y = workloads.numeric(20_000, 8)
    table = pd.DataFrame(X, columns=list("abcdefgh"))
    return table.assign(c=table["c"].round().astype(str), d=table["d"].where(table["e"] < 1.5), y=y)


@pytest.mark.parametrize("learner", [ft.ID3Classifier, ft.CARTClassifier, ft.CARTRegressor])
def test_fit_and_predict(client, frame, learner):
    parts = dd.from_pandas(frame, 5)
    with tuned(part_cells=30_000, fetched_cells=2000):
        model = learner(max_depth=7).fit(parts, "y")
    assert_same_tree(model.tree_, learner(max_depth=7).fit(frame, "y").tree_)
    assert model.predict(parts).compute().tolist() == model.predict(frame).tolist()


def test_scan(client, frame):
    with tuned(fetched_cells=2000):
        assert_same_scan(ft.scan(dd.from_pandas(frame, 5), "y"), ft.scan(frame, "y"))


def test_a_numeric_target_fails_no_task(client, frame):
    frame = frame.assign(y=frame["a"] + frame["b"])
    with get_task_stream() as stream:
        assert_same_scan(ft.scan(dd.from_pandas(frame, 5), "y"), ft.scan(frame, "y"))
    assert {task["status"] for task in stream.data} == {"OK"}


def test_gathering_takes_a_few_tasks_for_each_part_and_job(client):
    n_parts, n_jobs = 24, 30
    parts = DaskParts.of(int, range(n_parts)).kept(lambda part: part)
    jobs = [(partial(mul, job), list) for job in range(n_jobs)]
    with get_task_stream() as stream:
        gathered = gather(parts, jobs, 0)
    assert gathered == [[job * part for part in range(n_parts)] for job in range(n_jobs)]
    assert n_parts + n_jobs <= len(stream.data) <= 6 * (n_parts + n_jobs) < n_parts * n_jobs / 2


def test_floats_that_do_not_fit_stay_in_files_and_their_bins_in_memory(client, monkeypatch):
    X, y = workloads.numeric(25_000, 40)
    table, n_cells = pd.DataFrame(X.astype(float)).assign(y=y), X.size
    find_splits, seen = DaskBackend._find_splits, []

    def in_files(dask_worker):
        files = Path(dask_worker.local_directory).glob("fasttree-*/*")
        return sum(file.stat().st_size for file in files)

    def look_first(self, *arguments):
        in_memory = [size for key, size in client.nbytes(summary=False).items() if "keep" in key[0]]
        seen.append((sum(in_memory), sum(client.run(in_files).values())))
        return find_splits(self, *arguments)

    monkeypatch.setattr(DaskBackend, "_find_splits", look_first)
    monkeypatch.setattr(DaskParts, "memory_limits", [4 * n_cells] * 2)
    tree = ft.CARTClassifier(max_depth=2).fit(dd.from_pandas(table, 4), "y").tree_
    assert_same_tree(tree, ft.CARTClassifier(max_depth=2).fit(table, "y").tree_)
    assert n_cells < seen[0][0] < 2 * n_cells
    assert 8 * n_cells < seen[0][1] < 9 * n_cells  # They are written only once.


def test_a_part_in_a_file_can_move_to_another_worker(client):
    here, there = client.nthreads()
    part = client.submit(held, np.arange(1000), 0, workers=[here])
    moved = client.submit(lambda part: (type(part), part.value.sum()), part, workers=[there])
    assert moved.result() == (InFile, 499_500)


def test_short_arrays_do_not_keep_a_file_mapped(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    long, *short = held((np.arange(10_000), np.arange(2), np.empty(0)), 0).value
    assert any(tmp_path.iterdir())
    del long
    assert not any(tmp_path.iterdir())
    assert [each.tolist() for each in short] == [[0, 1], []]


def test_the_command_line(client, frame, tmp_path):
    frame.to_parquet(tmp_path / "t.parquet")
    for command in (["scan"], ["fit", "--algorithm=cart", "--max-depth=3"]):
        command.append(str(tmp_path / "t.parquet"))
        with tuned(part_cells=100_000):
            remote = CliRunner().invoke(main, [*command, "--scheduler", client.scheduler.address])
        assert remote.stdout == CliRunner().invoke(main, command).stdout != ""


@pytest.mark.parametrize("share", [0.2, 0], ids=["in memory", "in files"])
def test_a_worker_that_ends_in_the_middle_of_a_fit(client, frame, monkeypatch, share):
    client.wait_for_workers(2)
    find_splits, levels, ended = DaskBackend._find_splits, count(1), []

    def end_a_worker_first(self, *arguments):
        if next(levels) == 3:
            held = client.has_what()
            busiest = max(held, key=lambda worker: len(held[worker]))
            ended.append(client.run(os.getpid)[busiest])
            os.kill(ended[0], signal.SIGKILL)
        return find_splits(self, *arguments)

    monkeypatch.setattr(DaskBackend, "_find_splits", end_a_worker_first)
    with tuned(part_cells=10_000, kept_cells_share=share):
        tree = ft.CARTClassifier().fit(dd.from_pandas(frame, 6), "y").tree_
    assert ended
    assert ended[0] not in client.run(os.getpid).values()
    assert_same_tree(tree, ft.CARTClassifier().fit(frame, "y").tree_)
