"""The check that a shortcut of the large nodes changes no tree."""

import numpy as np

from tests.strategies import tuned


def assert_same_as_sorting_every_row(tree, learner, data, weights):
    with tuned(small_node_rows=data.n_rows):
        expected = learner.fit(data, sample_weight=weights).tree_
    assert tree.nodes.tobytes() == expected.nodes.tobytes()
    np.testing.assert_allclose(tree.stats, expected.stats, rtol=1e-9, atol=1e-12)
