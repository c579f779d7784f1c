"""Inputs and known answers that several test modules use."""

import json

import numpy as np

from tests.conftest import ROOT

BOOK_FOLDER = ROOT / "tests" / "book"
BOOK = json.loads((BOOK_FOLDER / "book.json").read_text("utf-8"))
MELONS = ROOT / "examples" / "watermelon.csv"


def awkward(X, rng):
    """Gives eight numeric columns ties, long tails, an offset, infinities and missing values."""
    X = X.astype(float)
    X[:, 0] = X[:, 0].round(1)
    X[:, 1] **= 40
    X[:, 2] = np.where(rng.random(len(X)) < 0.9, 0.0, X[:, 2])
    X[:, 3] = 1.7e9 + X[:, 3]
    X[:, 4] = np.where(np.abs(X[:, 4]) > 2, X[:, 4] * np.inf, X[:, 4])
    X[rng.random(X.shape) < [0.1, 0, 0.5, 0, 0.01, 0.2, 0, 0]] = np.nan
    return X
