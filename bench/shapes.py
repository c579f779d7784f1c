"""The rows I: information in any shape, pairs of columns, and sparse tables."""

from typing import Any

import numpy as np
import pytest
from scipy import sparse

import fasttree as ft
import workloads
from bench.race import Race, rows
from bench.scans import gain_of

Array = Any


def information(X: Any, y: Array) -> Array:
    return ft.scan(X, y, n_jobs=2)["information"]


def mutual_info(X: Array, y: Array) -> Array:
    from sklearn.feature_selection import mutual_info_classif

    return mutual_info_classif(X, y, random_state=0, n_jobs=2) / np.log(2)


def close_estimates(ours: Array, theirs: Array, X: Array, y: Array) -> None:
    np.testing.assert_allclose(ours, theirs, atol=4 / np.sqrt(len(y)))


def with_xor(scale: float) -> tuple[Array, Array]:
    """The last two columns decide half of the labels together, and nothing alone."""
    X, y = workloads.categorical(rows(20_000, scale), max(int(1000 * scale), 30), levels=(3,))
    together = (X[:, -1] + X[:, -2]) % 3 == 0
    return X, np.where(np.arange(len(y)) % 2, together, y).astype(np.uint8)


def pairs(X: Array, y: Array) -> Any:
    return ft.scan_pairs(X, y, "all", n_jobs=2)


def bincount_pairs(X: Array, y: Array) -> Array:
    """It computes in one byte, reuses each first column's part, and leaves out the gains."""
    for a in range(X.shape[1]):
        first = X[:, a] * np.uint8(6) + y
        for b in range(a + 1, X.shape[1]):
            counts = np.bincount(first + 2 * X[:, b], minlength=18)
    return counts.reshape(9, 2)


def fast_interactions(X: Array, y: Array) -> Any:
    utilities = pytest.importorskip("interpret.utils")
    kinds = ["nominal"] * X.shape[1]
    return utilities.measure_interactions(X, y, interactions=1, feature_types=kinds)[0][0]


def same_best_pair(ours: Any, theirs: Any, X: Array, y: Array) -> None:
    last = X.shape[1] - 2, X.shape[1] - 1
    assert (ours["first"][0], ours["second"][0]) == tuple(f"x{j}" for j in last)
    if isinstance(theirs, tuple):
        assert theirs == last
    else:  # Chance takes about 4 nats from all rows together.
        assert abs(ours["information"][0] - gain_of(theirs)) < 8 / len(y)


def sparse_table(as_counts: bool, scale: float) -> tuple[Any, Array]:
    generator, shape = np.random.default_rng(0), (rows(200_000, scale), rows(50_000, scale))
    X = sparse.random_array(shape, density=100 / shape[0], format="csr", rng=generator)
    X.data = np.ceil(-np.log(X.data)) if as_counts else X.data
    return X, (X[:, :500].sum(axis=1) > 0) ^ (generator.random(shape[0]) < 0.1)


def as_when_dense(ours: Array, _: Any, X: Any, y: Array) -> None:
    np.testing.assert_allclose(ours[400:600], information(X[:, 400:600].toarray(), y), atol=1e-12)


RACES = [
    Race(
        "I1",
        "`information` of `numeric(200k, 28)`",
        lambda scale: workloads.numeric(rows(200_000, scale), 28),
        information,
        {"mutual_info_classif": mutual_info},
        close_estimates,
        200,
    ),
    Race(
        "I2",
        "All pairs of `categorical(20k, 1000)`, 3 levels",
        with_xor,
        pairs,
        {"np.bincount": bincount_pairs, "interpret": fast_interactions},
        same_best_pair,
        50,
    ),
    *(
        Race(
            name,
            f"Scan 200,000 by 50,000, with 5M stored {cells}",
            lambda scale, cells=cells: sparse_table(cells == "counts", scale),
            information,
            {"tocsc": lambda X, y: X.tocsc()},
            as_when_dense,
            5,
            at_most=True,
        )
        for name, cells in (("I3", "counts"), ("I3-fractions", "fractions"))
    ),
]
