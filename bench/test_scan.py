"""S1: a scan of 500 million ready codes, against NumPy's fastest way to count them."""

import numpy as np
import pytest

import fasttree as ft
from bench import workloads


def gains_by_bincount(X, y):
    def information(counts):
        return -(counts * np.log2(np.maximum(counts, 1) / counts.sum(axis=-1, keepdims=True))).sum()

    gains = []
    for column in X.T:
        counts = np.bincount(column * 2 + y)
        table = np.append(counts, [0] * (len(counts) % 2)).reshape(-1, 2)
        gains.append((information(table.sum(axis=0)) - information(table)) / len(y))
    return gains


def gains_by_fasttree(X, y):
    return ft.scan(X, y, categorical="all", n_jobs=2)["gain"]


@pytest.fixture(scope="module")
def table(scale):
    X, y = workloads.categorical(int(10_000_000 * scale), 50)
    np.testing.assert_allclose(gains_by_fasttree(X, y), gains_by_bincount(X, y), rtol=0, atol=1e-12)
    return X, y


def test_S1_fasttree(timed, table):
    timed("S1", "fasttree", lambda: gains_by_fasttree(*table), rounds=15)


def test_S1_bincount(timed, table):
    timed("S1", "np.bincount", lambda: gains_by_bincount(*table), rounds=5)
