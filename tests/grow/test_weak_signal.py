"""Large nodes in which no cut stands out go over to finer bins, which must change no result."""

import numpy as np
import pytest

import fasttree as ft
import workloads
from fasttree.grow import memory
from tests.comparing import assert_same_as_sorting_every_row
from tests.samples import awkward
from tests.strategies import tuned

N_ROWS = 60_000


@pytest.fixture
def made(monkeypatch):
    """The finer bins that fits have made."""
    results, bin_table = [], memory.bin_table

    def spy(*arguments):
        binned = bin_table(*arguments)
        results.extend([binned] if binned.bins.dtype == np.uint16 else [])
        return binned

    monkeypatch.setattr(memory, "bin_table", spy)
    return results


@pytest.mark.parametrize(
    ("learner", "n_classes", "weighted"),
    [
        (ft.CARTClassifier(max_depth=6), 2, False),
        (ft.CARTClassifier(max_depth=6, criterion="entropy", min_samples_leaf=500), 3, True),
        (ft.CARTClassifier(max_leaf_nodes=12, max_features=4, random_state=0), 2, False),
        (ft.CARTRegressor(max_depth=6), None, False),
        (ft.ID3Classifier(max_depth=4, criterion="gain_ratio"), 2, False),
    ],
)
def test_the_tree_is_that_of_sorting_every_row(made, learner, n_classes, weighted):
    rng = np.random.default_rng(0)
    X, y = workloads.numeric(N_ROWS, 8, n_classes)
    columns = {f"x{j}": column for j, column in enumerate(awkward(X, rng).T)}
    columns |= {"few": rng.integers(0, 3, N_ROWS), "twin": np.exp(X[:, 7].astype(float))}
    data = ft.Dataset(columns, rng.permutation(y), ["few"])
    weights = rng.random(N_ROWS) if weighted else None
    with tuned(fine_rows=4000, opened_share=0):
        tree = learner.fit(data, sample_weight=weights).tree_
    assert len(made) == 1
    assert made[0].bins.max() > 256
    assert_same_as_sorting_every_row(tree, learner, data, weights)


def test_noise_gets_finer_bins_and_a_clear_signal_does_not(made):
    X, y = workloads.numeric(1_000_000, 8)
    ft.CARTClassifier(max_depth=3).fit(X, y)
    assert made == []
    ft.CARTClassifier(max_depth=3).fit(X, np.random.default_rng(0).permutation(y))
    assert len(made) == 1


def test_columns_that_share_a_mark_are_told_apart():
    X, y = workloads.numeric(6000, 70)
    learner, y = ft.CARTClassifier(max_depth=4), np.random.default_rng(0).permutation(y)
    nodes = learner.fit(X, y).tree_.nodes
    with tuned(small_node_rows=len(y)):
        assert learner.fit(X, y).tree_.nodes.tobytes() == nodes.tobytes()
