import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree as ft
from fasttree.kernels.records import LEAF, SHARED
from tests.reference import scores, trees
from tests.strategies import cases, tuned, tunings

LEARNERS = {"id3": ft.ID3Classifier, "cart": ft.CARTClassifier}


def options(algorithms=("id3", "cart")):
    return st.builds(
        trees.Options,
        algorithm=st.sampled_from(algorithms),
        criterion=st.sampled_from(["entropy", "gini"]),
        max_depth=st.sampled_from([None, None, None, 1, 3]),
        min_samples_split=st.sampled_from([2, 2, 2, 3, 9]),
        min_samples_leaf=st.sampled_from([1, 1, 1, 2, 5]),
        min_impurity_decrease=st.sampled_from([0.0, 0.0, 0.0, 0.0123]),
    )


def fit(case, options, tuning, n_jobs=3):
    arguments = options._asdict()
    model = LEARNERS[arguments.pop("algorithm")](
        **arguments, categorical=case.categorical, n_jobs=n_jobs
    )
    with tuned(**tuning):
        return model.fit(case.columns, case.labels, sample_weight=case.weights).tree_


def assert_same(tree, place, expected):
    node, split = tree.nodes[place], expected.split
    weights = [expected.weights.get(label, 0.0) for label in tree.classes]
    assert tree.class_weights[place] == pytest.approx(weights, rel=1e-12, abs=0)
    assert tree.node_rows[place] == pytest.approx(expected.n_rows, rel=1e-12)
    assert node["column"] == (LEAF if split is None else split.column)
    if split is None:
        return
    assert node["missing_branch"] == (SHARED if split.missing is None else split.missing)
    assert node["n_children"] == len(expected.children)
    if split.cut:
        assert node["threshold"] == pytest.approx(trees.threshold(split.cut), rel=1e-14, abs=0)
    else:
        levels = tree.features[split.column].levels
        routes = tree.routes[node["first_route"] :][: node["n_routes"]].tolist()
        assert {levels[level]: branch for level, branch in routes} == split.branch_of
    for branch, child in enumerate(expected.children):
        assert_same(tree, node["first_child"] + branch, child)


def new_rows(case):
    """The table's values in new combinations, with more gaps and with unseen levels."""
    rng, columns = np.random.default_rng(0), {}
    for (name, values), numeric in zip(case.columns.items(), case.numeric, strict=True):
        known = [value for value in values if value is not None]
        if numeric:  # off the midpoints, where the last bit of a threshold would decide
            pool = [value + abs(value) * 1e-9 + 1e-30 for value in known]
        else:
            pool = known + [type(value)(99) for value in known[:1]] * 2
        pool += [None] * (len(pool) // 4 + 1)
        columns[name] = [pool[i] for i in rng.integers(0, len(pool), 30)]
    return columns


@given(cases(), options(), tunings)
def test_whole_trees(case, options, tuning):
    tree, expected = fit(case, options, tuning), trees.grow(case.rows, case.numeric, options)
    assert_same(tree, 0, expected)

    X = new_rows(case)
    rows = zip(*X.values(), strict=True)
    shares = np.array([trees.predict_proba(expected, row, tree.classes) for row in rows])
    with tuned(**tuning):
        np.testing.assert_allclose(tree.predict_proba(X, n_jobs=3), shares, rtol=0, atol=1e-12)
        assert tree.predict(X).tolist() == tree.classes[shares.round(11).argmax(axis=1)].tolist()


@given(cases(max_rows=400, max_levels=40), options(), tunings, tunings, st.integers(0, 99))
def test_row_order_threads_and_thresholds_change_nothing(case, options, tuning, other, seed):
    tree, twin = fit(case, options, tuning), fit(case.shuffled(seed), options, other, n_jobs=1)
    assert tree.nodes.tobytes() == twin.nodes.tobytes()
    assert tree.routes.tobytes() == twin.routes.tobytes()
    assert tree.node_labels.tolist() == twin.node_labels.tolist()
    np.testing.assert_allclose(tree.class_weights, twin.class_weights, rtol=1e-11)


@pytest.mark.parametrize(("n_levels", "n_classes"), [(12, 3), (12, 2), (14, 2)])
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_many_level_subsets_score_as_well_as_any(n_levels, n_classes, criterion):
    rng = np.random.default_rng(n_levels)
    x = [*range(n_levels), None] * 4
    y = rng.integers(0, n_classes, len(x)).tolist()
    rows, impurity = (
        [scores.Row((v,), k) for v, k in zip(x, y, strict=True)],
        scores.IMPURITIES[criterion],
    )
    best = max(
        scores.decrease(split.branches, impurity) for split in trees.cart_splits(rows, 0, False)
    )
    model = ft.CARTClassifier(criterion=criterion, max_depth=1, categorical="all").fit({"x": x}, y)
    inside = model.to_dict()["subset"]
    found = scores.group(rows, lambda row: row.cells[0] in inside).values()
    assert scores.decrease(found, impurity) == pytest.approx(best, abs=1e-12)
