"""The search for a small tree beside solvers that were made for it: the rows O.

ConTree proves its trees optimal, and LicketySPLIT is a quick search like ours.
"""

import json
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from bench import real
from bench.race import Race, rows

_FILES = {
    "diabetes": "diabetes",
    "vehicle": "vehicle",
    "segment": "segment-challenge",
    "letter": "letter",
}
_FEW_THRESHOLDS = 256


def _table(name: str, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns the numeric columns, since ConTree takes no others."""
    if name == "diamonds":
        X, y = real.read(real.TABLES["cut"])
    elif folder := os.environ.get("FASTTREE_DATA"):
        about = json.loads(Path(folder, "index.json").read_text("utf-8"))[_FILES[name]]
        X = pd.read_csv(Path(folder, about["file"]))
        y = X.pop(about["target"])
    else:
        pytest.skip("set FASTTREE_DATA to the folder of the public data sets")
    step = len(y) // min(rows(len(y), scale), len(y))
    return X.select_dtypes("number").to_numpy(float)[::step], pd.factorize(y[::step])[0]


def _ours(depth: int, X: np.ndarray, y: np.ndarray) -> Any:
    model = ft.CARTClassifier(splitter="search", max_depth=depth, n_jobs=2).fit(X, y)
    return partial(model.predict, X)


def _contree(depth: int, X: np.ndarray, y: np.ndarray) -> Any:
    model = pytest.importorskip("pycontree").ConTree(max_depth=depth)
    model.fit(X, y)
    return partial(model.predict, X)


def _licketysplit(depth: int, X: np.ndarray, y: np.ndarray) -> Any:
    """It takes columns of yes and no: all thresholds if they are few, or else those it guesses."""
    peer, values = pytest.importorskip("licketysplit"), [np.unique(column)[:-1] for column in X.T]
    if sum(map(len, values)) <= _FEW_THRESHOLDS:
        tests = np.hstack([X[:, [j]] <= each for j, each in enumerate(values)])
    else:
        tests = peer.ThresholdGuessBinarizer(column_elimination=False).fit(X, y).transform(X)
    model = peer.LicketySPLITClassifier(lambda_leaf=0.0, depth_budget=depth).fit(tests, y)
    return partial(model.predict, tests)


def _has_few_errors(fewest: float, most: float, mine: Any, theirs: Any, X: Any, y: Any) -> None:
    assert fewest <= np.sum(mine() != y) / np.sum(theirs() != y) <= most


RACES = [
    Race(
        f"O{depth}-{name}",
        f"Search to depth {depth} on {name}: {promise}",
        partial(_table, name),
        partial(_ours, depth),
        {peer: partial(run, depth)},
        partial(_has_few_errors, *shares),
        target,
    )
    for depth, promise, peer, run, shares, target in [
        (2, "the fewest errors", "ConTree", _contree, (1, 1), None),
        (3, "within 2% of the fewest errors", "ConTree", _contree, (1, 1.02), 10),
        (4, "no more errors than the peer", "LicketySPLIT", _licketysplit, (0, 1), None),
    ]
    for name in [*_FILES, "diamonds"]
]
