"""The scans, S1 to S6, and scans of awkward tables."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy.special import xlogy

import fasttree as ft
import workloads
from bench.race import Race, rows

Array = Any


def gain_of(table: Array) -> float:
    def information(counts: Array) -> float:
        return xlogy(counts.sum(-1), counts.sum(-1)).sum() - xlogy(counts, counts).sum()

    return (information(table.sum(axis=0)) - information(table)) / table.sum() / np.log(2)


def codes(X: Array, y: Array, *_: Any) -> Array:
    return ft.scan(X, y, categorical="all", n_jobs=2)["gain"]


def typed(X: Any, y: Any, *_: Any) -> Array:
    return ft.scan(X, y, n_jobs=2)["gain"]


def bincount(X: Array, y: Array, n_levels: int, by_column: Array = None) -> list[Array]:
    """It is told the number of levels, computes in the narrowest type, and leaves out the gains."""
    n_classes = int(y.max()) + 1
    size = n_levels * n_classes
    factor = np.min_scalar_type(size).type(n_classes)
    columns = (X if by_column is None else by_column).T
    return [
        np.bincount(column * factor + y, minlength=size).reshape(-1, n_classes)
        for column in columns
    ]


def group_by(frame: pl.DataFrame) -> list[pl.DataFrame]:
    return pl.collect_all(frame.lazy().group_by(name, "label").len() for name in frame.columns[:-1])


def argsort(X: Array, y: Array) -> None:
    """Only the first step towards the best cuts."""
    for column in X.T:
        np.cumsum(y[np.argsort(column)])


def fast_select(X: Array, y: Array, *_: Any) -> None:
    from fast_select.mutual_information import calculate_mi_single_pair

    for column in X.T:
        calculate_mi_single_pair(column, y)


def mutual_info(X: Array, y: Array, *_: Any) -> Array:
    from sklearn.feature_selection import mutual_info_classif

    return mutual_info_classif(X[:, :1], y, discrete_features=True) / np.log(2)


def read(X: Any, *_: Any) -> None:
    """The physical limit: two threads look at every byte once."""
    if isinstance(X, pd.DataFrame):
        chunks = [
            chunk
            for name in X
            for chunk in pa.chunked_array(X[name].array.__arrow_array__()).chunks
        ]
        parts = [
            np.frombuffer(buffer, np.uint8) for chunk in chunks for buffer in chunk.buffers()[1:]
        ]
    else:
        parts = np.array_split(X.ravel("K").view(np.uint8), 2)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(np.max, parts))


def same_gains(ours: Array, theirs: Any, X: Any, y: Array, *_: Any) -> None:
    if theirs is None:  # the peer stops short of an answer, so one is worked out here
        theirs = [best_gain(column, y) for column in X.T[:: max(X.shape[1] // 4, 1)]]
        ours = ours[:: max(X.shape[1] // 4, 1)]
    elif isinstance(theirs[0], pl.DataFrame):
        tables = (
            part.pivot("label", values="len").fill_null(0)[:, 1:].to_numpy() for part in theirs
        )
        theirs = [gain_of(table.astype(float)) for table in tables]
    elif np.ndim(theirs[0]):
        theirs = list(map(gain_of, theirs))
    np.testing.assert_allclose(ours[: len(theirs)], theirs, rtol=0, atol=1e-11)


def best_gain(column: Array, y: Array) -> float:
    if column.dtype.kind != "f":
        return gain_of(np.bincount(column * 2 + y, minlength=256).reshape(-1, 2))
    order = np.argsort(column)
    left = np.eye(2)[y[order]].cumsum(axis=0)
    cuts = np.stack([left, left[-1] - left], axis=1)[:-1][np.diff(column[order]) > 0]
    costs = xlogy(cuts.sum(2), cuts.sum(2)).sum(1) - xlogy(cuts, cuts).sum((1, 2))
    return gain_of(cuts[costs.argmin()])


def selected(method: str) -> Any:
    return lambda X, y: (
        ft.SelectByInformation(min(50, X.shape[1]), method, categorical="all", n_jobs=2)
        .fit(X, y)
        .selected_
    )


def fast_select_mrmr(X: Array, y: Array) -> Array:
    from fast_select import mRMR

    return mRMR(min(50, X.shape[1]), method="MID", backend="cpu").fit(X, y).top_features_


def same_picks(ours: Array, theirs: Array, *_: Any) -> None:
    assert ours.tolist() == theirs.tolist()


def wide(scale: float) -> tuple[Any, ...]:
    return workloads.categorical(2000, max(int(5000 * scale), 20))


def s1(scale: float) -> tuple[Any, ...]:
    return (*workloads.categorical(rows(10_000_000, scale), 50), 8)


def row_major(scale: float) -> tuple[Any, ...]:
    X, y, n_levels = s1(scale)
    return np.ascontiguousarray(X), y, n_levels, X


def s4(scale: float, ordered: bool = False) -> tuple[Any, ...]:
    X, y = workloads.categorical(rows(10_000_000, scale), 50, levels=(200,), n_classes=10)
    return np.sort(X, axis=0, kind="stable") if ordered else X, y, 200


def text(n_rows: int, as_objects: bool = False) -> tuple[Any, ...]:
    """The peer is given a polars frame, for free."""
    X, y = workloads.strings(n_rows, 20)
    return X.astype(object) if as_objects else X, y, pl.from_pandas(X.assign(label=y))


def many_texts(scale: float) -> tuple[Any, ...]:
    X, y, n_levels = AWKWARD_CODES["10,000 levels"](scale)
    words = pa.array([f"customer {n}" for n in range(n_levels)])
    return pa.table({f"c{j}": words.take(own) for j, own in enumerate(X.T)}).to_pandas(), pd.Series(
        y
    )


def polars_on_codes(X: Array, y: Array, *_: Any) -> Any:
    return group_by(pl.DataFrame({f"c{j}": column for j, column in enumerate(X.T)} | {"label": y}))


def crosstab(X: pd.DataFrame, y: pd.Series, *_: Any) -> list[Array]:
    labels = y.factorize()[0]
    found = (X[name].factorize() for name in X)
    return [
        np.bincount(own * 2 + labels, minlength=2 * len(levels)).reshape(-1, 2)
        for own, levels in found
    ]


def changed(change: Any, n_levels: int, **options: Any) -> Any:
    def table(scale: float) -> tuple[Any, ...]:
        X, y = workloads.categorical(rows(2_000_000, scale), 20, **options)
        return np.asfortranarray(change(X)), y, n_levels

    return table


def numbers(change: Any) -> Any:
    def table(scale: float) -> tuple[Any, ...]:
        X, y = workloads.numeric(rows(500_000, scale), 16)
        return change(X), y

    return table


AWKWARD_NUMBERS = {
    "sorted": lambda X: np.sort(X, axis=0),
    "heavy-tailed": lambda X: X.astype(float) ** 31,
    "mostly constant": lambda X: np.where(np.abs(X) < 2, np.float32(0), X),
}
AWKWARD_CODES = {
    "skewed codes": changed(lambda X: X * (X > 190), 200, levels=(200,)),
    "int64 codes": changed(lambda X: X.astype(np.int64), 8),
    "100 classes": changed(lambda X: X, 8, n_classes=100),
    "10,000 levels": changed(lambda X: X + 100 * X[::-1].astype(np.int32), 10_000, levels=(100,)),
}
NUMPY, SORT, READ = {"np.bincount": bincount}, {"argsort": argsort}, {"reading the input": read}
S1_PEERS = NUMPY | {
    "fast-select": fast_select,
    "polars": polars_on_codes,
    "mutual_info_classif, one column": mutual_info,
}

RACES = [
    Race("S1", "Scan `categorical(10M, 50)`", s1, codes, S1_PEERS, same_gains, 25, limits=READ),
    Race("S2", "The same, row-major", row_major, codes, NUMPY, same_gains, 10, limits=READ),
    Race(
        "S3",
        "Scan `categorical(20k, 20k)`, 3 levels",
        lambda s: (*workloads.categorical(20_000, rows(20_000, s), levels=(3,)), 3),
        codes,
        NUMPY,
        same_gains,
        15,
        limits=READ,
    ),
    Race(
        "S4",
        "Scan `categorical(10M, 50)`, 200 levels, 10 classes",
        s4,
        codes,
        NUMPY,
        same_gains,
        6,
        limits=READ,
    ),
    Race(
        "S4-sorted",
        "The same, sorted",
        lambda s: s4(s, True),
        codes,
        NUMPY,
        same_gains,
        6,
        limits=READ,
    ),
    Race(
        "S5",
        "Scan `strings(5M, 20)`",
        lambda s: text(rows(5_000_000, s)),
        typed,
        {"polars": lambda X, y, frame: group_by(frame)},
        same_gains,
        2,
        limits=READ,
    ),
    Race(
        "S6",
        "Scan `numeric(1M, 28)`",
        lambda s: workloads.numeric(rows(1_000_000, s), 28),
        typed,
        SORT,
        same_gains,
        8,
        limits=READ,
    ),
    Race(
        "A2",
        "mRMR, 50 of `categorical(2000, 5000)`",
        wide,
        selected("mrmr"),
        {"fast-select": fast_select_mrmr},
        same_picks,
        1,
    ),
    Race(
        "A3",
        "CMIM, the same",
        wide,
        selected("cmim"),
        {"our mRMR": selected("mrmr")},
        lambda ours, theirs, *_: same_picks(ours[:1], theirs[:1]),
        3,
        at_most=True,
    ),
    *(
        Race(f"C{n}", f"Scan, {name}", table, codes, NUMPY, same_gains, 1)
        for n, (name, table) in enumerate(AWKWARD_CODES.items(), 1)
    ),
    *(
        Race(f"C{n}", f"Scan, {name} numbers", numbers(change), typed, SORT, same_gains, 1)
        for n, (name, change) in enumerate(AWKWARD_NUMBERS.items(), 5)
    ),
    Race(
        "C8",
        "Scan, pandas object columns",
        lambda s: text(rows(500_000, s), True),
        typed,
        {"pandas factorize": crosstab},
        same_gains,
        1,
    ),
    Race(
        "C18", "Scan, clipped numbers", numbers(lambda X: X.clip(-2, 2)), typed, SORT, same_gains, 1
    ),
    Race(
        "C19",
        "Scan, text of 10,000 levels",
        many_texts,
        typed,
        {"pandas factorize": crosstab},
        same_gains,
        1,
    ),
]
