"""What is past the stated limits is refused at once, with the cause."""

import numpy as np
import pytest

import fasttree as ft
import workloads
from fasttree import limits
from tests.strategies import tuned


@pytest.mark.parametrize("learner", [ft.CARTClassifier, ft.C45Classifier, ft.TreeClassifier])
def test_too_many_classes(learner):
    X, y = np.arange(20_002.0)[:, None], np.arange(20_002) // 2
    with pytest.raises(ValueError, match="'y' has 10,001 classes, and a tree takes up to 10,000"):
        learner().fit(X, y)


def test_the_most_classes_are_fitted_and_a_scan_takes_more():
    X, y = np.arange(10_001.0)[:, None], np.arange(10_001)
    assert ft.CARTClassifier(max_depth=1).fit(X[1:], y[1:]).get_n_leaves() == 2
    assert ft.scan(X, y, criterion="entropy")["gain"][0] == pytest.approx(1, abs=1e-6)


def test_too_many_columns():
    X = np.broadcast_to(np.float32(0), (2, limits.MOST_COLUMNS + 1))
    with pytest.raises(ValueError, match=r"10,000,001 columns.*transpose"):
        ft.scan(X, [0, 1])


def test_too_many_levels_for_so_many_classes():
    rows = np.arange(200_000)
    with pytest.raises(ValueError, match=r"'x0' has 200,000 levels.* up to 107,374"):
        ft.CARTClassifier(categorical="all").fit(rows[:, None], rows % 10_000)


def test_a_tree_too_large_for_memory(monkeypatch):
    monkeypatch.setattr(limits, "MOST_CLASS_COUNTS", 2000)
    with tuned(fragment_bytes=10_000), pytest.raises(ValueError, match=r"too many.*max_depth"):
        ft.CARTClassifier().fit(*workloads.numeric(50_000, 8))
