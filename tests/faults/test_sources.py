"""Folders, Dask, Arrow and NumPy, as other programs leave them."""

import datetime as dt
import os
import subprocess
import sys
from pathlib import Path
from zoneinfo import ZoneInfo

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fasttree as ft
from tests.commands import predictions, run


@pytest.mark.parametrize(
    "pick",
    [
        lambda P: (P.drop(columns="y"), P["y"]),
        lambda P: (P[["a"]], P["y"]),
        lambda P: (P[["a", "y"]].dropna(), "y"),
        lambda P: (P[P["b"] > 0.3][["a", "t"]], P[P["b"] > 0.3]["y"]),
        lambda P: (P, "y"),
    ],
)
def test_dask_from_parquet(pick):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((800, 8)), columns=list("abcdefgh"))
    frame = frame.assign(
        t=rng.choice(list("uvw"), 800),
        y=frame["a"] + frame["b"] > 1,
        a=frame["a"].mask(frame["c"] < 0.1),
    )
    dd.from_pandas(frame, npartitions=8).to_parquet("parts")
    lazy, whole = pick(dd.read_parquet("parts")), pick(frame)
    model = ft.CARTClassifier(max_depth=3)
    assert model.fit(*lazy).to_text() == model.fit(*whole).to_text()
    assert str(ft.scan(*lazy)) == str(ft.scan(*whole))


def partitions(*names):
    for k, name in enumerate(names):
        Path("table", name).mkdir(parents=True)
        pl.DataFrame({"x": [0, 1], "y": [k, k]}).write_parquet(f"table/{name}/0.parquet")


@pytest.mark.parametrize("part", ["table", "table/k=0"])
def test_a_delta_table_is_refused(part):
    partitions("k=0", "k=1")
    os.mkdir("table/_delta_log")
    with pytest.raises(ft.InputError, match=r"deleted.*pl\.scan_delta"):
        ft.scan(part, "y")


def test_a_partition_with_a_space_in_its_name():
    rows = """SELECT * FROM (VALUES ('n', 1, 'P'), ('s e', 1, 'Q'), (NULL, 1, 'Q'))"""
    rows += ' t("sales region", x, y)'
    duckdb.sql(f"""COPY ({rows}) TO 'table' (FORMAT parquet, PARTITION_BY ("sales region"))""")
    assert ft.scan("table", "y").counts("sales region")["value"].tolist() == ["n", "s e", None]


@pytest.mark.parametrize(
    ("names", "kind"),
    [
        (["version=1.1", "version=1.10"], "categorical"),
        (["code=01", "code=1"], "categorical"),
        (["_day=1", "_day=2"], "numeric"),
        (["on=2024-01-01", "on=2024-01-02"], "numeric"),
    ],
)
def test_the_values_of_partitions_stay_apart(names, kind):
    partitions(*names)
    best = ft.scan("table", "y").to_dicts()[0]
    assert (best["column"], best["kind"], best["gain"]) == (names[0].split("=")[0], kind, 1)


def test_a_partition_that_is_a_link():
    partitions("k=0", "k=1")
    os.rename("table/k=1", "elsewhere")
    os.symlink("../elsewhere", "table/k=1")
    assert ft.scan("table", "y").counts("k")["total"].tolist() == [2, 2]
    os.symlink("../elsewhere", "table/k=2")
    with pytest.raises(ft.InputError, match="the same folder"):
        ft.scan("table", "y")


def test_a_zone_that_is_an_offset():
    at = pa.array([0, 0, 7200 * 10**6, 7200 * 10**6], pa.timestamp("us", "+05:30"))
    pq.write_table(pa.table({"at": at, "y": list("PPQQ")}), "t.parquet")
    assert ft.read_table("t.parquet")["at"][0] == dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
    assert ft.scan("t.parquet", "y")["threshold"][0] == "1970-01-01T01:00:00Z"
    for options in ([], ["--algorithm=cart", "--scheduler=local"]):
        run("fit", "t.parquet", *options, "-o", "model.json")
        assert predictions("model.json", "t.parquet") == list("PPQQ")
    assert "POLARS_IGNORE_TIMEZONE_PARSE_ERROR" not in os.environ


@pytest.mark.parametrize("n_chunks", [1, 3])
def test_arrow_dictionaries_in_chunks(n_chunks):
    def chunk(k):
        indices = pa.array([*range(101), None], pa.int8())
        return pa.DictionaryArray.from_arrays(indices, [*(f"v{k}-{i}" for i in range(100)), None])

    column = pa.chunked_array(map(chunk, range(n_chunks)))
    y = np.arange(len(column)) % 3
    ours, plain = (ft.Dataset({"x": x}, y) for x in (column, column.to_pylist()))
    assert ours.schema[0].levels.tolist() == plain.schema[0].levels.tolist()
    assert str(ft.scan(ours).counts("x")) == str(ft.scan(plain).counts("x"))


@pytest.mark.parametrize("categorical", ["auto", "all"])
def test_the_hour_that_comes_twice(categorical):
    times = [
        dt.datetime(2024, 10, 27, 2, 30, tzinfo=ZoneInfo("Europe/Paris"), fold=k) for k in (0, 1)
    ]
    model = ft.CARTClassifier(categorical=categorical).fit({"at": times}, list("PQ"))
    assert model.predict({"at": times}).tolist() == list("PQ")


def test_any_byte_but_zero_is_true():
    flags = np.array([0, 1, 255, 2], np.uint8).view(bool)
    counts = ft.scan({"x": flags}, flags).counts("x")
    assert (counts["value"].tolist(), counts["True"].tolist()) == ([False, True], [0, 3])


def test_selecting_keeps_a_mask():
    X = np.ma.masked_equal([[0, 5], [0, 6], [0, -1], [1, -1]], -1)
    kept = ft.SelectByInformation(1).fit(X, list("PPQQ")).transform(X)
    assert kept.tolist() == [[5], [6], [None], [None]]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_predicts_for_pandas_after_a_fit_on_polars():
    """polars itself does not survive a fork, so the docs promise this much and no more."""
    program = """
import os, signal, numpy as np, polars as pl, fasttree as ft
x = np.arange(200_000)
frame = pl.DataFrame({"x": x % 97, "t": (x % 5).astype(str), "y": x % 97 > 40})
model, rows = ft.CARTClassifier().fit(frame, "y"), frame.to_pandas()
if os.fork() == 0:
    signal.alarm(200)
    os._exit(int(model.score(rows) != 1))
raise SystemExit(os.wait()[1] != 0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
