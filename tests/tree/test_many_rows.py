"""Long tables take other ways to a prediction than short ones, and must get the same answers."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fasttree as ft
from fasttree.tree import walking
from tests.strategies import tuned

N_ROWS = 4000
LIBRARIES = {
    "pandas": lambda columns: pd.DataFrame(columns).astype({"text": "str"}),
    "objects": pd.DataFrame,
    "polars": lambda columns: pl.from_arrow(pa.table(columns)),
    "arrow": pa.table,
}


def table(words, seed):
    rng = np.random.default_rng(seed)
    picked, number = rng.integers(0, len(words), N_ROWS), rng.standard_normal(N_ROWS)
    columns = {
        "text": pd.Series(np.array(words, object)[picked], dtype=object),
        "number": np.where(rng.random(N_ROWS) < 0.1, np.nan, number),
        "count": rng.integers(-3, 2**25, N_ROWS),
    }
    return columns, (picked % 3 + (number > 0) + (rng.random(N_ROWS) < 0.2)) % 3


def by_single_rows(tree, X):
    """`trace` follows one row at a time, by the routes alone."""
    walker = tree.walker(X, 1)
    return walker.blend(np.arange(N_ROWS), tree.class_shares)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("learner", [ft.CARTClassifier, ft.ID3Classifier])
@pytest.mark.parametrize(("n_levels", "n_new"), [(5, 0), (5, 3), (5, 900), (200, 60), (600, 5)])
def test_known_new_and_missing_texts(monkeypatch, library, learner, n_levels, n_new):
    words = [f"Word {i} 值" + "x" * (i % 30) for i in range(n_levels)]
    tree = learner(max_depth=4).fit(*table([*words, None], 0)).tree_
    new = [f"new {i}" for i in range(n_new)] + [f" {words[0].upper()}", ""] * bool(n_new)
    X = LIBRARIES[library](table([*words, *new, None], 1)[0])
    with tuned(hashed_rows=N_ROWS + 1):
        expected = by_single_rows(tree, X)
    np.testing.assert_allclose(tree.predict_proba(X), expected, atol=1e-12)
    # Without room for tables or copies, every step searches the routes and reads the cell itself.
    for name in ("_TABLE_BYTES", "_TABLE_BYTES_PER_ROUTE", "_MOST_COPIED"):
        monkeypatch.setattr(walking, name, 0)
    np.testing.assert_allclose(tree.replace().predict_proba(X), expected, atol=1e-12)
