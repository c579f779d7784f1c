"""Work that starts from a file: reading it, scanning it and predicting its rows."""

import gzip
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import fasttree as ft
import workloads
from bench.flights import read_flights
from bench.race import CHECKED_ROWS, Race, rows
from fasttree.cli.main import main

_WORDS = pl.Series([f"word{code}" for code in range(200)])
_SCORED_ROWS = 1_580_000  # They take 166 MB.


def mixed(n_rows: int, n_floats: int, n_others: int) -> pl.DataFrame:
    """Has `n_others` columns of integers and as many of words, and a label."""
    numbers, y = workloads.numeric(n_rows, 8)
    codes, _ = workloads.categorical(n_rows, 10, levels=(2, 3, 8, 30, 200))
    columns = {f"x{j}": numbers[:, j].round(5) for j in range(n_floats)}
    columns |= {f"n{j}": codes[:, 4 - j] for j in range(n_others)}
    columns |= {f"t{j}": _WORDS.gather(codes[:, 9 - j]) for j in range(n_others)}
    return pl.DataFrame(columns | {"label": _WORDS.gather(y)})


def saved(table: pl.DataFrame, name: str = "table.csv", **options: Any) -> tuple[Any, ...]:
    """The folder goes when the result does."""
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, name)
    if path.suffix == ".xlsx":
        table.write_excel(path)
    elif path.suffix == ".gz":
        path.write_bytes(gzip.compress(table.write_csv().encode(), 6))
    else:
        table.write_csv(path, **options)
    return str(path), folder


def wide(n_rows: int, scale: float) -> tuple[Any, ...]:
    return saved(pl.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 300)).round(4)))


def long(n_rows: int, name: str, scale: float) -> tuple[Any, ...]:
    return saved(mixed(rows(n_rows, scale), 4, 2), name)


def with_gaps(scale: float) -> tuple[Any, ...]:
    table = mixed(rows(200_000, scale), 4, 2)
    is_known = pl.int_range(pl.len()) % 20 > 0
    return saved(table.with_columns(pl.when(is_known).then(pl.col("x1", "n0"))), null_value="-999")


def with_identifiers(scale: float) -> tuple[Any, ...]:
    table = mixed(rows(200_000, scale), 4, 2)
    return saved(table.with_columns(id=pl.format("user-{}", pl.int_range(pl.len()) * 7919)))


def flights(scale: float) -> tuple[Any, ...]:
    table = pl.from_pandas(read_flights().drop(columns="time_hour"))
    return saved(table.head(rows(len(table), scale)))


def same_table(ours: pl.DataFrame, theirs: Any, *_: Any) -> None:
    theirs = pl.DataFrame(theirs)
    assert_frame_equal(ours, theirs, check_dtypes=False, rel_tol=1e-15, abs_tol=0)


def reading(
    name: str,
    work: str,
    file: Callable[[float], tuple[Any, ...]],
    peer: str = "polars",
    read: Callable[[str], Any] = pl.read_csv,
    target: float = 2,
    **options: Any,
) -> Race:
    ours, theirs = lambda path, _: ft.read_table(path, **options), lambda path, _: read(path)
    return Race(name, work, file, ours, {peer: theirs}, same_table, target, at_most=True)


def command(*arguments: str) -> str:
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def scan(path: str, _: Any) -> dict[str, float]:
    return {row["column"]: row["gain"] for row in json.loads(command("scan", path, "--json"))}


def as_in_memory(ours: dict[str, float], table: pl.DataFrame, *_: Any) -> None:
    scan = ft.scan(table, "label")
    np.testing.assert_allclose([ours[name] for name in scan["column"]], scan["gain"], atol=1e-12)


def with_model(n_rows: int, scale: float) -> tuple[Any, ...]:
    table = mixed(rows(n_rows, scale), 8, 5)
    path, folder = saved(table)
    table.head(CHECKED_ROWS).write_csv(training := f"{path}.training")
    command("fit", training, "--algorithm", "cart", "--max-depth", "10", "-o", f"{path}.json")
    return path, folder


def predict_arguments(path: str) -> list[str]:
    return ["predict", f"{path}.json", path, "-o", f"{path}.ours.csv"]


def same_rows(_: Any, __: Any, path: str, *___: Any) -> None:
    ours, theirs = pl.read_csv(f"{path}.ours.csv"), pl.read_csv(f"{path}.theirs.csv")
    assert ours.drop("prediction").equals(theirs)
    assert (ours["prediction"].to_numpy() == ft.load(f"{path}.json").predict(theirs)).all()


def predicting(name: str, work: str, n_rows: int) -> Race:
    def copy(path: str, _: Any) -> None:
        pl.read_csv(path).write_csv(f"{path}.theirs.csv")

    def predict(path: str, _: Any) -> None:
        command(*predict_arguments(path))

    peers = {"polars, reading and writing": copy}
    return Race(name, work, partial(with_model, n_rows), predict, peers, same_rows, 2, at_most=True)


_PANDAS = "pandas", pd.read_csv, 3
RACES = [
    Race(
        "R2",
        "`fasttree scan` of a 1 GB CSV with 19 columns",
        lambda scale: saved(mixed(rows(9_500_000, scale), 8, 5)),
        scan,
        {"polars, only reading": lambda path, _: pl.read_csv(path)},
        as_in_memory,
        2,
        at_most=True,
    ),
    reading("L1", "`read_table`, 100 rows of 300 decimals", partial(wide, 100), *_PANDAS),
    reading("L1-3000", "The same with 3,000 rows", partial(wide, 3000), *_PANDAS),
    reading("L2", "`read_table`, 200,000 rows of 9 columns", partial(long, 200_000, "table.csv")),
    reading("L2-gzip", "L2, gzipped", partial(long, 200_000, "table.csv.gz")),
    reading(
        "L2-missing",
        "L2 with `--missing-value -999`",
        with_gaps,
        read=partial(pl.read_csv, null_values="-999"),
        missing_value=["-999"],
    ),
    reading("L2-tenfold", "L2 with ten times the rows", partial(long, 2_000_000, "table.csv")),
    reading("L2-identifiers", "L2 with a column of text that never repeats", with_identifiers),
    reading("L2-flights", "`read_table`, the flights of nycflights13", flights),
    reading(
        "L3",
        "`read_table`, an xlsx of 100,000 cells",
        partial(long, 11_111, "table.xlsx"),
        read=pl.read_excel,
        target=3,
    ),
    predicting("L4", "`fasttree predict` on a CSV of 166 MB", _SCORED_ROWS),
    predicting("L4-tenfold", "The same on 1.66 GB", 10 * _SCORED_ROWS),
]
