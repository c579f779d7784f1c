"""Opened bins are counted again on a grid before they are sorted, which must change no result."""

import numpy as np
import pytest

import fasttree as ft
import workloads
from tests.comparing import assert_same_as_sorting_every_row
from tests.samples import awkward
from tests.strategies import tuned

N_ROWS = 40_000


@pytest.mark.parametrize("max_bins", [2, 16, 255])
@pytest.mark.parametrize(
    ("learner", "n_classes", "weighted"),
    [
        (ft.CARTClassifier(max_depth=6), 2, False),
        (ft.CARTClassifier(max_depth=6, criterion="entropy", min_samples_leaf=500), 5, True),
        (ft.CARTClassifier(max_leaf_nodes=12, max_features=4, random_state=0), 2, False),
        (ft.CARTRegressor(max_depth=6), None, False),
        (ft.CARTRegressor(max_depth=6, min_samples_leaf=700), None, True),
        (ft.ID3Classifier(max_depth=4, criterion="gain_ratio"), 3, False),
    ],
)
def test_the_tree_is_that_of_sorting_every_row(learner, n_classes, weighted, max_bins):
    rng = np.random.default_rng(0)
    X, y = workloads.numeric(N_ROWS, 8, n_classes)
    twin = np.exp(X[:, 0].astype(float))
    data = ft.Dataset(np.column_stack([awkward(X, rng), twin]), y)
    weights = rng.random(N_ROWS) if weighted else None
    with tuned(max_bins=max_bins, narrowed_items=32, fine_rows=N_ROWS + 1):
        tree = learner.fit(data, sample_weight=weights).tree_
    assert_same_as_sorting_every_row(tree, learner, data, weights)
