"""F1: an exact tree of depth 10, against one approximate LightGBM tree."""

import lightgbm
import numpy as np
import pytest

import fasttree as ft
from bench import workloads

# Squared error on 0 and 1 orders the splits as Gini does.
LIGHTGBM = {
    "objective": "regression",
    "max_depth": 10,
    "num_leaves": 1024,
    "min_data_in_leaf": 1,
    "learning_rate": 1,
    "num_threads": 2,
    "verbose": -1,
}


def fit_fasttree(X, y):
    return ft.CARTClassifier(max_depth=10, n_jobs=2).fit(X, y)


def fit_lightgbm(X, y):
    return lightgbm.train(LIGHTGBM, lightgbm.Dataset(X, y), num_boost_round=1)


@pytest.fixture(scope="module")
def table(scale):
    X, y = workloads.numeric(int(1_000_000 * scale), 28)
    ours = np.mean(fit_fasttree(X, y).predict(X) == y)
    theirs = np.mean((fit_lightgbm(X, y).predict(X) > 0.5) == y)
    assert ours == pytest.approx(theirs, abs=0.02)
    return X, y


def test_F1_fasttree(timed, table):
    timed("F1", "fasttree", lambda: fit_fasttree(*table), rounds=7)


def test_F1_lightgbm(timed, table):
    timed("F1", "LightGBM", lambda: fit_lightgbm(*table), rounds=5)
