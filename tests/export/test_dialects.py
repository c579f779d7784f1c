"""SQL for further databases gives what `predict` gives.

MySQL's runs on MariaDB, and Spark's on pyspark if that is installed. The rest need a service, so
they are only parsed, and then run as sqlglot translates them for DuckDB.
"""

import datetime as dt
import os
import re
import shutil
import socket
import subprocess
import time
from functools import partial

import duckdb
import numpy as np
import polars as pl
import pymysql
import pytest
import sqlglot

import fasttree as ft
from fasttree.data.cleaning import Cleaning
from fasttree.export.sql.syntax import SYNTAXES
from tests.export import engines
from tests.strategies import AWKWARD

LEARNERS = [ft.CARTClassifier, ft.ID3Classifier]


@pytest.fixture(scope="module")
def mariadb(tmp_path_factory):
    if not (program := shutil.which("mariadbd", path="/usr/sbin")):
        pytest.skip("needs Debian's package mariadb-server-core")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder = tmp_path_factory.mktemp("mariadb")
    options = f"--no-defaults --datadir={folder} --socket=socket --bind-address=127.0.0.1"
    options += f" --port={port} --skip-grant-tables --skip-innodb --default-storage-engine=MyISAM"
    options += " --secure-file-priv=. --character-set-server=utf8mb4"
    options += " --user=root" * (os.geteuid() == 0)
    with subprocess.Popen([program, *options.split()], cwd=folder) as server:
        try:
            while not (folder / "socket").exists():
                assert server.poll() is None
                time.sleep(0.05)
            with pymysql.connect(host="127.0.0.1", port=port, user="tests") as database:
                database.query("CREATE DATABASE tests")
                database.select_db("tests")
                yield partial(engines.mariadb, database=database)
        finally:
            server.kill()


@pytest.fixture(scope="module")
def spark():
    builder = pytest.importorskip("pyspark.sql").SparkSession.builder.master("local[1]")
    options = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    with builder.config(map=options).getOrCreate() as database:
        yield partial(engines.spark, database=database)


@pytest.fixture(params=["mariadb", "spark"])
def engine(request):
    return request.getfixturevalue(request.param)


def mixed(n=300):
    rng = np.random.default_rng(0)
    holes = [np.flatnonzero(rng.random(n) < 0.1) for _ in range(4)]
    columns = {
        "x y": rng.normal(size=n) / 3,
        "城市": rng.choice(["Oslo", "oslo", "Öslo", "北京", "it's"], n),
        "select": rng.random(n) < 0.5,
        "day": [dt.date(2024, 1, int(day)) for day in rng.integers(1, 29, n)],
    }
    X = pl.DataFrame(
        [c.scatter(h, None) for c, h in zip(pl.DataFrame(columns), holes, strict=True)]
    )
    return X, rng.integers(0, 3, n)


@pytest.mark.parametrize("learner", [*LEARNERS, ft.C45Classifier, ft.CARTRegressor])
def test_a_mixed_table_with_gaps(learner, engine):
    X, y = mixed()
    y = y / 7 if learner is ft.CARTRegressor else np.array(["a'", "B", "是"])[y]
    engines.check(engine, learner().fit(X[:100], y[:100]).tree_, X)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "values",
    [
        [*AWKWARD, "a", "A", "a ", "á", "${x}", "\\", "😀", "😁"],
        [2**62, 2**62 + 1],
        [1 + 2.0**-52, 1 + 2.0**-51, 1e-290, 1e290],
        [dt.datetime(2024, 1, 1, 0, 0, 59, n) for n in (0, 1, 2, 999999)],
    ],
)
@pytest.mark.filterwarnings("ignore:.*differ only by")
def test_values_that_lie_close_stay_apart(values, learner, engine):
    values = list(dict.fromkeys(values))
    frame = pl.DataFrame({"x": pl.Series(values).extend_constant(None, 1)})
    engines.check(engine, learner().fit(frame[:-1], list(map(repr, values))).tree_, frame)


def test_a_deep_tree(engine):
    X = pl.DataFrame({"x": np.arange(300.0)})
    engines.check(engine, ft.CARTClassifier().fit(X, np.arange(300) % 2).tree_, X)


def test_raw_text_is_cleaned_or_stops_the_query(engine):
    X = pl.DataFrame({"n": [1, 1, 2000, 2000, None], "paid": ["yes", "no", "yes", "no", "no"]})
    cleaning = Cleaning(("-999",), {"n": "."})
    tree = ft.CARTClassifier().fit(X, list("PQRST")).tree_.replace(cleaning=cleaning)
    raw = pl.DataFrame(
        {
            "n": [" 1", "$1", "2,000", "2000.0", "NA"],
            "paid": ["YES ", "\xa0No", "\uff59es", "no", "no"],
        }
    )
    assert engine(tree, raw)[0] == list("PQRST")
    with pytest.raises(Exception, match=r"Column n needs numbers|out of range"):
        engine(tree, raw.with_columns(n=pl.lit("many")))


def test_sql_server_gets_at_most_ten_cases_inside_each_other():
    bits = np.arange(4096)[:, None] >> np.arange(12) & 1
    query = ft.CARTClassifier().fit(bits, bits.sum(axis=1) % 2).to_sql("sqlserver")
    steps = [1 if word == "CASE" else -1 for word in re.findall(r"\b(CASE|END)\b", query)]
    assert np.cumsum(steps).max() == 10


def test_nan_is_missing_in_spark(spark):
    X = pl.DataFrame({"x": [1.0, 2.0, np.nan]})
    engines.check(spark, ft.CARTClassifier().fit(X, list("ABA")).tree_, X)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "sqlserver"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_dialects_that_need_a_service(dialect, learner):
    def translated(tree, frame):
        query = sqlglot.parse_one(engines.query(tree, dialect), SYNTAXES[dialect].sqlglot)
        for collation in list(query.find_all(sqlglot.exp.Collate)):  # DuckDB has other names.
            collation.replace(collation.this)
        for kind in query.find_all(sqlglot.exp.DataType):  # SQL Server's FLOAT has 64 bits.
            kind.set("this", kind.Type.DOUBLE if kind.is_type("float") else kind.this)
        with duckdb.connect() as database:
            database.register("t", engines.numbered(frame).to_arrow())
            return engines.in_order(
                database.execute(query.sql("duckdb").replace("NCHAR(", "CHR(")).fetchall()
            )

    X, y = mixed()
    engines.check(translated, learner().fit(X[:100], y[:100]).tree_, X)
