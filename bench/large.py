"""Tables in parts: a Parquet folder of 8 GB, and a fit on Dask beside its peers."""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import polars as pl

import fasttree as ft
import workloads
from bench.race import rows
from fasttree.io.batches import Batches

FILE_ROWS, TURNS = 1_000_000, 3
KINDS = {"int64 codes": 21, "text": 26, "float64 numbers": 36}  # files, for 8 GB in memory


def one_file(kind: str, n_rows: int, seed: int) -> pl.DataFrame:
    if kind == "float64 numbers":
        X, y = workloads.numeric(n_rows, 28, seed=seed)
        return pl.DataFrame(X.astype(float)).with_columns(y=y)
    # One seed, so that all files follow one rule; each then has the rows in another order.
    X, y = workloads.categorical(n_rows, 50 if kind == "int64 codes" else 20)
    table = (
        pl.DataFrame(X.astype(np.int64))
        .with_columns(y=y)
        .sample(fraction=1, shuffle=True, seed=seed)
    )
    words = pl.Series([f"word{code}" for code in range(8)])
    return (
        table
        if kind == "int64 codes"
        else pl.DataFrame([words.gather(own).alias(own.name) for own in table])
    )


def categories(kind: str) -> str:
    return "all" if kind == "int64 codes" else "auto"


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = run()
    return time.perf_counter() - start, answer


def scan_alone(kind: str, folder: str) -> None:
    """Run in a process of its own, whose peak memory it prints last."""

    def read() -> int:
        return sum(map(len, Batches.of(folder)))

    def scan() -> Any:
        return ft.scan(folder, "y", categories(kind))

    first = next(Path(folder).iterdir())
    np.testing.assert_allclose(
        ft.scan(pl.scan_parquet(first).head(200_000), "y", categories(kind))["gain"],
        ft.scan(pl.read_parquet(first, n_rows=200_000), "y", categories(kind))["gain"],
        atol=1e-12,
    )
    turns = [(timed(read)[0], timed(scan)[0]) for _ in range(TURNS)]
    peak = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    import pyarrow.parquet as pq

    files = map(pq.ParquetFile, Path(folder).iterdir())
    by_arrow = timed(
        lambda: sum(len(batch) for file in files for batch in file.iter_batches(250_000))
    )[0]
    print(*map(median, zip(*turns, strict=True)), by_arrow, int(peak) * 1024)


def cluster(memory: str) -> Any:
    from distributed import Client

    return Client(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=memory,
        host="127.0.0.1",
        dashboard_address=None,
    )


def fit_in_2_gb(kind: str, folder: str, one_file: pl.DataFrame) -> tuple[float, Any]:
    import dask.dataframe as dd

    with cluster("2GB"):
        parts = dd.read_parquet(folder, split_row_groups=True)
        model = ft.CARTClassifier(max_depth=8, categorical=categories(kind))
        seconds = timed(lambda: model.fit(parts, "y"))[0]
    assert model.tree_.node_rows[0] == KINDS[kind] * len(one_file)
    assert model.score(one_file) > 0.65
    return seconds, model.tree_


def check_numbers(folder: str, n_rows: int, tree: Any) -> None:
    """Compares with the whole table in memory, in which float32 holds every value."""
    n_files = KINDS["float64 numbers"]
    X, y = np.empty((n_files, n_rows, 28), np.float32), np.empty((n_files, n_rows), np.uint8)
    for seed in range(n_files):
        X[seed], y[seed] = workloads.numeric(n_rows, 28, seed=seed)
    data = ft.Dataset(X.reshape(-1, 28), y.ravel())
    np.testing.assert_allclose(ft.scan(folder, "y")["gain"], ft.scan(data)["gain"], rtol=1e-9)
    expected = ft.CARTClassifier(max_depth=8, n_jobs=-1).fit(data).tree_
    assert np.array_equal(tree.nodes["column"], expected.nodes["column"])
    assert np.array_equal(tree.stats, expected.stats)


def on_a_folder(kind: str, scale: float) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        n_rows = rows(FILE_ROWS, scale)
        for seed in range(KINDS[kind]):
            table = one_file(kind, n_rows, seed)
            table.write_parquet(Path(folder, f"{seed}.parquet"), row_group_size=n_rows // 4)
        # Text takes 16 bytes a cell in polars.
        size = KINDS[kind] * (
            16 * table.height * table.width if kind == "text" else table.estimated_size()
        )
        code = "import sys; from bench.large import scan_alone; scan_alone(*sys.argv[1:])"
        reading, scanning, by_arrow, peak = map(
            float, subprocess.check_output([sys.executable, "-c", code, kind, folder]).split()
        )
        fitting, tree = fit_in_2_gb(kind, folder, table)
        if kind == "float64 numbers":
            check_numbers(folder, n_rows, tree)
    shape = (
        f"{KINDS[kind] * n_rows / 1e6:g}M rows of {table.width - 1} columns, {size / 1e9:.1f} GB"
    )
    return [
        f"{kind}: {shape}",
        f"{scanning:.1f} s",
        *(f"{scanning / own:.2f}x of {own:.2f} s" for own in (reading, by_arrow)),
        f"{peak / 1e6:.0f} MB",
        f"{fitting:.0f} s",
    ]


def beside_peers(scale: float) -> str:
    import dask.dataframe as dd
    import pandas as pd
    import xgboost.dask
    from distributed import wait

    X, y = workloads.numeric(rows(10_000_000, scale), 28)
    model = ft.CARTClassifier(max_depth=8, n_jobs=2)
    options = {"max_depth": 8, "eta": 1, "lambda": 0, "min_child_weight": 0}
    with tempfile.TemporaryDirectory() as folder, cluster("8GB") as client:
        frame = pd.DataFrame(X, columns=[f"x{j}" for j in range(28)]).assign(y=y)
        frame.to_parquet(Path(folder, "table.parquet"), row_group_size=len(y) // 8)
        parts = dd.read_parquet(folder, split_row_groups=True).persist()
        wait(parts)

        def boost() -> Any:
            matrix = xgboost.dask.DaskQuantileDMatrix(client, parts.drop(columns="y"), parts["y"])
            return xgboost.dask.train(client, options, matrix, 1)["booster"]

        runs = [lambda: model.fit(X, y).tree_, lambda: model.fit(parts, "y").tree_, boost]
        in_memory, on_dask, boosted = (run() for run in runs)
        assert in_memory.nodes.tobytes() == on_dask.nodes.tobytes()
        right = np.mean(
            (boosted.inplace_predict(frame[:100_000].drop(columns="y")) > 0.5) == y[:100_000]
        )
        assert np.mean(on_dask.predict(X[:100_000]) == y[:100_000]) > right - 0.02
        turns = [[timed(run)[0] for run in runs] for _ in range(TURNS)]
    own, ours, theirs = map(median, zip(*turns, strict=True))
    return (
        f"On `numeric({len(y) / 1e6:g}M, 28)`, CART of depth 8 takes {ours:.1f} s on Dask, "
        f"{ours / own:.2f} times its {own:.1f} s in memory (target: at most 3), "
        f"and {ours / theirs:.2f} times the {theirs:.1f} s of one `xgboost.dask` tree "
        "(target: under 1)."
    )


def results(scale: float) -> str:
    header = [
        "Parquet folder",
        "Scan",
        "Over polars reading",
        "Over pyarrow reading",
        "Peak memory",
        "Depth 8, 2 GB a worker",
    ]
    lines = [header, ["---"] * 6, *(on_a_folder(kind, scale) for kind in KINDS)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) + f"\n\n{beside_peers(scale)}"
