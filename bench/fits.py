"""Fits and predictions: F1 to F8, P1, one real table, and awkward tables."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
import workloads
from bench import peers, scans
from bench.flights import read_flights
from bench.race import CHECKED_ROWS, Race, rows

Array = Any


def ours(learner: str = "CARTClassifier", **options: Any) -> Any:
    return lambda X, y, *weights: (
        getattr(ft, learner)(n_jobs=2, **options).fit(X, y, *weights).predict
    )


def as_accurate(mine: Any, theirs: Any, X: Array, y: Array) -> None:
    """A peer that bins its columns grows another tree, but it must not fit the rows much better."""
    if isinstance(theirs, float):  # J48's accuracy. It skips cuts that we take: docs/migrating.md
        assert np.mean(mine(X) == y) == pytest.approx(theirs, abs=0.01)
        return
    X, y = X[:CHECKED_ROWS], np.asarray(y[:CHECKED_ROWS])
    assert np.mean(mine(X) == y) > np.mean(theirs(X) == y) - 0.02


def numeric(scale: float, n_rows: int = 1_000_000, n_columns: int = 28, n_classes: Any = 2) -> Any:
    return workloads.numeric(rows(n_rows, scale), n_columns, n_classes)


def categorical(scale: float, n_rows: int = 2_000_000) -> Any:
    return workloads.categorical(rows(n_rows, scale), 30)


F1, F3 = ours(max_depth=10), ours(max_depth=10, categorical="all")


def variant(name: str, change: Any, fit: Any = F1) -> Race:
    """F1 on a changed table, against F1 itself."""

    def table(scale: float) -> Any:
        return numeric(scale), change(scale, *numeric(scale))

    def check(mine: Any, _: Any, plain: Any, changed: Any) -> None:
        X, y = changed[0][:CHECKED_ROWS], changed[1][:CHECKED_ROWS]
        assert np.corrcoef(mine(X), y)[0, 1] > 0.4

    return Race(
        f"F7-{name.split()[-1]}",
        f"F1 with {name}",
        table,
        lambda _, changed: fit(*changed),
        {"F1": lambda plain, _: F1(*plain)},
        check,
        3,
        at_most=True,
    )


def chances(shape: Any) -> Array:
    return np.random.default_rng(0).random(shape)


_FULL_TREES: dict[int, Any] = {}  # by rows. scikit-learn's takes minutes, so F2 leaves it for P1


def full_scikit_learn(X: Array, y: Array) -> Any:
    _FULL_TREES[len(X)] = peers.scikit_learn(X, y)
    return _FULL_TREES[len(X)]


def fitted(scale: float) -> Any:
    X, y = numeric(scale)
    return X, ours()(X, y), _FULL_TREES.get(len(X)) or full_scikit_learn(X, y)


def one_by_one(predict: Any, X: Array) -> Array:
    return np.concatenate([predict(X[i : i + 1]) for i in range(1000)])


def same_labels(mine: Array, theirs: Array, *_: Any) -> None:
    assert np.mean(mine == theirs) > 0.9999  # scikit-learn cannot part values within 1e-7


def on_new_rows(mine: Any, theirs: Any, X: Array, y: Array) -> None:
    """At full size it must also beat scikit-learn's tree of depth 10, which scores 0.751."""
    new, truths = workloads.numeric(200_000, X.shape[1], seed=1)
    accuracy = np.mean(mine(new) == truths)
    assert accuracy > max(np.mean(theirs(new) == truths), 0.751 * (len(y) >= 1_000_000))


def flights(scale: float) -> Any:
    """Arriving over 15 minutes late, from the columns known beforehand."""
    table = read_flights()
    table = table.dropna(subset="arr_delay")[: rows(len(table), scale)]
    names = [
        "month",
        "day",
        "sched_dep_time",
        "sched_arr_time",
        "carrier",
        "origin",
        "dest",
        "distance",
    ]
    return table[names], (table["arr_delay"] > 15).to_numpy()


def lightgbm_on_text(X: pd.DataFrame, y: Array) -> Any:
    text = dict.fromkeys(["carrier", "origin", "dest"], "category")
    predict = peers.lightgbm(X.astype(text), y)
    return lambda frame: predict(frame.astype(text))


def faint(share: float) -> Any:
    """Only this share of the labels depends on the columns."""

    def table(scale: float) -> Any:
        X, y = numeric(scale, 4_000_000, 16)
        return X, np.where(chances(len(y)) < share, y, np.random.default_rng(1).permutation(y))

    return table


def best_at_the_root(mine: Any, _: Any, X: Array, y: Array) -> None:
    """Fitting noise better says nothing of a tree, so the first split is checked by sorting."""
    n, total, root = len(y), y.sum(), mine.__self__.tree_.nodes[0]

    def gini_gains(n_left: Any, positives: Any) -> Any:
        return (positives - n_left * (total / n)) ** 2 / (n_left * (n - n_left))

    best = 0.0
    for column in X.T:
        order = np.argsort(column)
        gains = gini_gains(np.arange(1, n), np.cumsum(y[order])[:-1])
        best = max(best, gains[np.diff(column[order]) > 0].max())
    left = X[:, root["column"]] <= root["threshold"]
    assert gini_gains(left.sum(), y[left].sum()) == pytest.approx(best, rel=1e-9)


def many_levels(scale: float) -> Any:
    X, y = workloads.categorical(rows(500_000, scale), 8, levels=(100,))
    return X + 100 * np.roll(X, 1, axis=1).astype(np.int32), y


LIGHTGBM, ON_CODES = (
    {"LightGBM": peers.lightgbm},
    {"LightGBM": partial(peers.lightgbm, categorical=True)},
)
SKLEARN, J48 = {"scikit-learn": peers.scikit_learn}, {"Weka J48": peers.j48, "C5.0": peers.c50}
SKLEARN_10 = {"scikit-learn": partial(peers.scikit_learn, max_depth=10)}
F1_PEERS = LIGHTGBM | {"XGBoost": peers.xgboost, "YDF": peers.ydf} | SKLEARN_10
F2_PEERS = {
    "scikit-learn-intelex": peers.intelex,
    "YDF": partial(peers.ydf, max_depth=0),
    "scikit-learn": full_scikit_learn,
}
F3_PEERS = ON_CODES | {
    "XGBoost": partial(peers.xgboost, categorical=True),
    "YDF": partial(peers.ydf, categorical=True),
    "scikit-learn": peers.scikit_learn_on_codes,
}
F4_PEERS = {"XGBoost": partial(peers.xgboost, max_depth=0, categorical=True)}

RACES = [
    Race("F1", "CART, depth 10, `numeric(1M, 28)`", numeric, F1, F1_PEERS, as_accurate, 6),
    Race("F2", "CART, full, `numeric(1M, 28)`", numeric, ours(), F2_PEERS, as_accurate, 8),
    Race("F3", "CART, depth 10, `categorical(2M, 30)`", categorical, F3, F3_PEERS, as_accurate, 8),
    Race(
        "F4",
        "ID3, full, `categorical(2M, 30)`",
        categorical,
        ours("ID3Classifier", categorical="all"),
        F4_PEERS,
        as_accurate,
        10,
    ),
    Race(
        "F5",
        "C4.5, `categorical(1M, 30)`",
        partial(categorical, n_rows=1_000_000),
        ours("C45Classifier", categorical="all"),
        J48,
        as_accurate,
        30,
    ),
    Race(
        "F6",
        "C4.5, `numeric(200k, 28)`",
        partial(numeric, n_rows=200_000),
        ours("C45Classifier"),
        J48,
        as_accurate,
        60,
    ),
    variant("10 classes", lambda scale, X, y: numeric(scale, n_classes=10)),
    variant(
        "regression",
        lambda scale, X, y: numeric(scale, n_classes=None),
        ours("CARTRegressor", max_depth=10),
    ),
    variant("random weights", lambda scale, X, y: (X, y, chances(len(y)))),
    variant("10% gaps", lambda scale, X, y: (np.where(chances(X.shape) < 0.1, np.nan, X), y)),
    variant("float64", lambda scale, X, y: (X.astype(float), y)),
    Race(
        "F8",
        "CART, full, `numeric(2000, 20)`",
        partial(numeric, n_rows=2000, n_columns=20),
        ours(),
        SKLEARN,
        as_accurate,
        8,
    ),
    Race(
        "F8-tiny",
        "CART, full, `numeric(150, 8)`",
        partial(numeric, n_rows=150, n_columns=8),
        ours(),
        SKLEARN,
        as_accurate,
        1,
    ),
    Race(
        "P1",
        "Predict 1M rows with F2's tree",
        fitted,
        lambda X, mine, _: mine(X),
        {"scikit-learn": lambda X, _, theirs: theirs(X)},
        same_labels,
        4,
    ),
    Race(
        "P1-row",
        "Predict 1,000 rows, one at a time",
        fitted,
        lambda X, mine, _: one_by_one(mine, X),
        {"scikit-learn": lambda X, _, theirs: one_by_one(theirs, X)},
        same_labels,
        1,
    ),
    Race(
        "A1",
        "`TreeClassifier`, tuning included, `numeric(1M, 28)`",
        numeric,
        ours("TreeClassifier"),
        {"scikit-learn, one full tree": peers.scikit_learn},
        on_new_rows,
        30,
    ),
    Race(
        "R1",
        "CART, depth 10, nycflights13",
        flights,
        F1,
        {"LightGBM": lightgbm_on_text},
        as_accurate,
        1,
    ),
    *(
        Race(
            f"C{n}",
            f"CART, depth 10, {name} numbers",
            scans.numbers(change),
            F1,
            LIGHTGBM,
            as_accurate,
            1,
        )
        for n, (name, change) in enumerate(scans.AWKWARD_NUMBERS.items(), 9)
    ),
    Race(
        "C12",
        "CART, depth 10, int64 codes",
        lambda s: (categorical(s / 4)[0].astype(np.int64), categorical(s / 4)[1]),
        F3,
        ON_CODES,
        as_accurate,
        1,
    ),
    Race(
        "C13",
        "CART, depth 10, 100 classes",
        partial(numeric, n_rows=100_000, n_columns=16, n_classes=100),
        F1,
        SKLEARN_10,
        as_accurate,
        1,
    ),
    Race(
        "C14",
        "CART, depth 10, 5,000 columns",
        lambda s: workloads.numeric(5000, max(int(5000 * s), 8)),
        F1,
        LIGHTGBM,
        as_accurate,
        1,
    ),
    Race("C15", "CART, depth 10, 10,000 levels", many_levels, F3, ON_CODES, as_accurate, 1),
    Race("C16", "CART, depth 10, 4M rows of noise", faint(0), F1, LIGHTGBM, best_at_the_root, 1),
    Race("C17", "The same, with a faint signal", faint(0.03), F1, LIGHTGBM, best_at_the_root, 1),
]
