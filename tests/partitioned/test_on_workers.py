"""On a real cluster of two worker processes, on loopback."""

import os
import signal
from itertools import count

import dask.dataframe as dd
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster

import fasttree as ft
import workloads
from fasttree.cli.main import main
from fasttree.partitioned.backend import DaskBackend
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


def test_the_command_line(client, frame, tmp_path):
    frame.to_parquet(tmp_path / "t.parquet")
    for command in (["scan"], ["fit", "--algorithm=cart", "--max-depth=3"]):
        command.append(str(tmp_path / "t.parquet"))
        with tuned(part_cells=100_000):
            remote = CliRunner().invoke(main, [*command, "--scheduler", client.scheduler.address])
        assert remote.stdout == CliRunner().invoke(main, command).stdout != ""


def test_a_worker_that_ends_in_the_middle_of_a_fit(client, frame, monkeypatch):
    find_splits, levels, ended = DaskBackend._find_splits, count(1), []

    def end_a_worker_first(self, batch):
        if next(levels) == 3:
            held = client.has_what()
            busiest = max(held, key=lambda worker: len(held[worker]))
            ended.append(client.run(os.getpid)[busiest])
            os.kill(ended[0], signal.SIGKILL)
        return find_splits(self, batch)

    monkeypatch.setattr(DaskBackend, "_find_splits", end_a_worker_first)
    with tuned(part_cells=10_000):
        tree = ft.CARTClassifier().fit(dd.from_pandas(frame, 6), "y").tree_
    assert ended
    assert ended[0] not in client.run(os.getpid).values()
    assert_same_tree(tree, ft.CARTClassifier().fit(frame, "y").tree_)
