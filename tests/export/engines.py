"""Runs each deployed form of a tree on a polars frame, and compares it with `predict`."""

import datetime as dt
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from psycopg.sql import SQL, Identifier

from fasttree.kernels.core.records import SHARED

onnxruntime.set_default_logger_severity(4)
TYPES = {
    pl.Boolean: "boolean",
    pl.Float32: "real",
    pl.Float64: "double precision",
    pl.Int64: "bigint",
    pl.Date: "date",
    pl.Time: "time",
    pl.Duration: "interval",
    pl.Decimal: "numeric",
}


def numbered(frame):
    return frame.hstack([pl.Series("row number", range(len(frame)))])


def query(tree, dialect):
    return tree.to_sql(dialect, keep=["row number"], node=True)


def in_order(rows):
    """Returns the predictions, the probabilities and the nodes."""
    rows = sorted(rows, key=lambda row: row[-1])
    return [row[0] for row in rows], [row[1:-2] for row in rows], [row[-2] for row in rows]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def sqlite(tree, frame):
    frame = numbered(frame)
    rows = [
        [value.isoformat() if isinstance(value, dt.date | dt.time) else value for value in row]
        for row in frame.rows()
    ]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({', '.join(map(quoted, frame.columns))})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.width)})", rows)
        return in_order(database.execute(query(tree, "sqlite")))


def duck(tree, frame, database=duckdb.connect(config={"threads": 1})):  # noqa: B008
    database.register("t", numbered(frame).to_arrow())
    return in_order(database.execute(query(tree, "duckdb")).fetchall())


def postgres(tree, frame, database):
    frame, columns = numbered(frame), []
    for name, dtype in frame.schema.items():
        kind = TYPES.get(dtype.base_type(), "text")
        if dtype == pl.Datetime:
            kind = "timestamptz" if dtype.time_zone else "timestamp"
        columns.append(SQL("{} " + kind).format(Identifier(name)))
    with database.transaction(force_rollback=True), database.cursor() as cursor:
        cursor.execute(SQL("CREATE TEMPORARY TABLE t ({})").format(SQL(", ").join(columns)))
        with cursor.copy("COPY t FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
        return in_order(cursor.execute(query(tree, "postgres")))


def mariadb(tree, frame, database):
    """Its text has the default collation, which is blind to case, accents and padding."""
    frame = numbered(frame.fill_nan(None))
    kinds = TYPES | {pl.Datetime: "datetime(6)", pl.Time: "time(6)", pl.Decimal: "decimal(40, 9)"}
    sql, names = (
        query(tree, "mysql"),
        ["`" + name.replace("`", "``") + "`" for name in frame.columns],
    )
    types = [kinds.get(dtype.base_type(), "text") for dtype in frame.dtypes]
    with database.cursor() as cursor:
        columns = ", ".join(map(" ".join, zip(names, types, strict=True)))
        cursor.execute(f"CREATE OR REPLACE TEMPORARY TABLE t ({columns})")
        cursor.executemany(
            f"INSERT INTO t VALUES ({', '.join(['%s'] * frame.width)})", frame.rows()
        )
        cursor.execute(sql)
        return in_order(cursor.fetchall())


def spark(tree, frame, database):
    database.createDataFrame(numbered(frame).to_arrow()).createOrReplaceTempView("t")
    return in_order(map(tuple, database.sql(query(tree, "spark")).collect()))


def python(tree, frame):
    module = {}
    exec(tree.to_python(), module)
    rows = frame.to_dicts()
    shares = [()] * len(rows) if tree.is_regression else list(map(module["predict_proba"], rows))
    return list(map(module["predict"], rows)), shares, list(map(module["apply"], rows))


def feed(column, kind):
    if kind == "tensor(string)":
        return column.cast(pl.String).fill_null("").to_numpy()
    if kind == "tensor(double)":
        return column.cast(pl.Float64).to_numpy()
    if column.dtype == pl.Date:
        column = column.cast(pl.Datetime("us"))
    ticks = column.cast(pl.Int64) // (1000 if column.dtype == pl.Time else 1)
    return ticks.fill_null(-(2**63)).to_numpy()


def check_onnx(tree, frame):
    """A row that meets a gap which the tree would share must be refused."""
    model = tree.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def run(tree, rows):
        inputs = {own.name: feed(rows[own.name], own.type) for own in session.get_inputs()}
        predictions, *shares = session.run(None, inputs)
        return predictions.tolist(), shares[0] if shares else [()] * len(rows), None

    shared = tree.walker(frame, 1).ends()[1]
    assert len(shared) == 0 or (tree.nodes["missing_branch"] == SHARED).any()
    for row in shared[:3].tolist():
        with pytest.raises(InvalidArgument, match="out of data bounds"):
            run(tree, frame[row])
    if len(whole := np.delete(np.arange(len(frame)), shared)):
        check(run, tree, frame[whole])


def check(engine, tree, frame):
    predictions, shares, nodes = engine(tree, frame)
    assert nodes is None or nodes == tree.apply(frame).tolist()
    assert predictions == tree.predict(frame).tolist()
    if not tree.is_regression:
        np.testing.assert_allclose(shares, tree.predict_proba(frame), rtol=0, atol=1e-13)


def taking_raw_cells(forms):
    """ONNX's inputs have types, so it cannot be given a table as it was written."""
    return [engine for engine in forms if engine is not check_onnx]


def check_all(tree, frame, forms, but=()):
    chosen = [engine for engine in forms if engine not in but]
    assert chosen
    for engine in chosen:
        if engine is check_onnx:
            check_onnx(tree, frame)
        else:
            check(engine, tree, frame)
