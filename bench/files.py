"""Scans that start from a file."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from click.testing import CliRunner

import fasttree as ft
import workloads
from bench.race import Race, rows
from fasttree.cli.main import main


def large_csv(scale: float) -> tuple[Any, ...]:
    """The folder goes when the table does."""
    folder, n_rows = tempfile.TemporaryDirectory(), rows(9_500_000, scale)
    numbers, y = workloads.numeric(n_rows, 8)
    codes, _ = workloads.categorical(n_rows, 10, levels=(2, 3, 8, 30, 200))
    words = pl.Series([f"word{code}" for code in range(200)])
    columns = {f"x{j}": column.round(5) for j, column in enumerate(numbers.T)}
    columns |= {f"n{j}": codes[:, j] for j in range(5)}
    columns |= {f"t{j}": words.gather(codes[:, 5 + j]) for j in range(5)}
    path = Path(folder.name, "large.csv")
    pl.DataFrame(columns | {"label": words.gather(y)}).write_csv(path)
    return str(path), folder


def command(path: str, *_: Any) -> dict[str, float]:
    result = CliRunner().invoke(main, ["scan", path, "--json"], catch_exceptions=False)
    return {row["column"]: row["gain"] for row in json.loads(result.stdout)}


def as_in_memory(ours: dict[str, float], table: pl.DataFrame, *_: Any) -> None:
    scan = ft.scan(table, "label")
    np.testing.assert_allclose([ours[name] for name in scan["column"]], scan["gain"], atol=1e-12)


RACES = [
    Race(
        "R2",
        "`fasttree scan` of a 1 GB CSV with 19 columns",
        large_csv,
        command,
        {"polars, only reading": lambda path, _: pl.read_csv(path)},
        as_in_memory,
        2,
        at_most=True,
    )
]
