"""A block of a sorted column has few levels, however high, and is counted as a narrow column is."""

import numpy as np
import pytest

from fasttree.data.counts import MISSING, count_levels
from fasttree.data.dataset import Dataset
from tests.strategies import tuned


@pytest.mark.parametrize("block_rows", [128, 1 << 16])
@pytest.mark.parametrize("n_classes", [2, 10])
def test_counts_are_those_of_bincount(block_rows, n_classes):
    rng, n = np.random.default_rng(0), 3000 + 5 * block_rows
    rising, y = np.sort(rng.integers(0, 30, n)) + 220.0, rng.integers(0, n_classes, n)
    rising[:250] = np.arange(250)
    scattered, stretch = rng.random(n) < 0.1, np.arange(n) > n // 2
    X = np.column_stack([rising, rising[::-1], rising, rising])
    X[:, 2:][np.column_stack([scattered, stretch]) & (np.arange(n) >= 250)[:, None]] = np.nan
    data = Dataset(X, y, "all")
    with tuned(block_rows=block_rows):
        counts = count_levels(data.cells, np.arange(4), data.target.labels, n_classes, X[0, :0], 2)
    for j, column in enumerate(X.T):
        own, found = counts.column == j, np.zeros((251, n_classes))
        found[counts.level[own], counts.label[own]] = counts.weight[own]
        cells = np.nan_to_num(column, nan=MISSING).astype(int) % 251 * n_classes + y
        np.testing.assert_array_equal(found.ravel(), np.bincount(cells, minlength=found.size))
