"""Checks that two ways of working give the same answer."""

import numpy as np

from tests.strategies import tuned


def assert_same_scan(ours, theirs):
    assert list(ours) == list(theirs)
    for field in theirs:
        if theirs[field].dtype == float and field != "threshold":
            np.testing.assert_allclose(
                ours[field], theirs[field], rtol=1e-9, atol=1e-11, err_msg=field
            )
        else:
            assert list(map(str, ours[field])) == list(map(str, theirs[field]))


def assert_same_tree(ours, theirs):
    assert ours.nodes.tobytes() == theirs.nodes.tobytes()
    assert ours.routes.tobytes() == theirs.routes.tobytes()
    np.testing.assert_allclose(ours.stats, theirs.stats, rtol=1e-9, atol=1e-10)
    assert (ours.classes.tolist(), ours.preference.tolist()) == (
        theirs.classes.tolist(),
        theirs.preference.tolist(),
    )
    for mine, other in zip(ours.features, theirs.features, strict=True):
        assert (mine.name, mine.time_type) == (other.name, other.time_type)
        assert np.array_equal(mine.levels, other.levels)
        assert np.array_equal(mine.cuts, other.cuts)


def assert_same_as_sorting_every_row(tree, learner, data, weights):
    """No shortcut of the large nodes may change a tree."""
    with tuned(small_node_rows=data.n_rows):
        expected = learner.fit(data, sample_weight=weights).tree_
    assert tree.nodes.tobytes() == expected.nodes.tobytes()
    np.testing.assert_allclose(tree.stats, expected.stats, rtol=1e-9, atol=1e-12)
