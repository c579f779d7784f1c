"""CART on tables large enough for the default thresholds, against brute force and scikit-learn."""

import numpy as np
import pytest
from scipy.special import xlogy
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fasttree as ft
import workloads
from fasttree.kernels.core.records import LEAF
from tests.samples import awkward


def costs(counts, criterion):
    """Impurity times weight, for each row of class weights."""
    if criterion == "squared_error":
        return counts[..., 2] - counts[..., 1] ** 2 / counts[..., 0]
    total = counts.sum(axis=-1, keepdims=True)
    if criterion == "gini":
        return (counts * (1 - counts / total)).sum(axis=-1)
    return -xlogy(counts, counts / total).sum(axis=-1)


def sums_of(y, weights, n_classes):
    """What `costs` adds up for each row: its class's weight, or the powers of its number."""
    return (np.eye(n_classes)[y] if n_classes else np.vander(y.astype(float), 3, True)) * weights[
        :, None
    ]


def learners(n_classes):
    return (
        (ft.CARTClassifier, DecisionTreeClassifier)
        if n_classes
        else (ft.CARTRegressor, DecisionTreeRegressor)
    )


def least_costs(X, classes, criterion, min_rows=1):
    """The cost of every cut of every column, with the gaps on either side. Sorted, least first."""
    found = []
    for column in X.T:
        order, n_gaps = np.argsort(column), np.isnan(column).sum()
        for rows in [order, np.roll(order, n_gaps)][: 1 + bool(n_gaps)]:
            values = column[rows]
            is_cut = (values[:-1] != values[1:]) & ~np.isnan(values[:-1])
            is_cut[: min_rows - 1] = is_cut[len(rows) - min_rows :] = False
            left, right = classes[rows].cumsum(axis=0), classes[rows[::-1]].cumsum(axis=0)[::-1]
            found.append(costs(left[:-1][is_cut], criterion) + costs(right[1:][is_cut], criterion))
    return np.sort(np.concatenate(found))


def inner_nodes(tree, X):
    """Each node that splits, with its rows and which of them go left."""
    waiting = [(0, np.arange(len(X)))]
    while waiting:
        place, rows = waiting.pop()
        node = tree.nodes[place]
        assert tree.node_rows[place] == len(rows)
        if node["column"] != LEAF:
            values = X[rows, node["column"]].astype(float)
            left = np.where(
                np.isnan(values), node["missing_branch"] == 0, values <= node["threshold"]
            )
            yield rows, left
            waiting += [(node["first_child"], rows[left]), (node["first_child"] + 1, rows[~left])]


@pytest.mark.parametrize(
    ("criterion", "n_classes", "hard", "options"),
    [
        ("gini", 2, False, {}),
        ("entropy", 2, True, {"max_depth": 11}),
        ("gini", 5, True, {"max_depth": 9, "min_samples_leaf": 40}),
        ("entropy", 3, False, {"max_depth": 9}),
        ("squared_error", None, False, {"max_depth": 10}),
        ("squared_error", None, True, {"max_depth": 9, "min_samples_leaf": 40}),
    ],
)
def test_every_split_of_100000_rows_is_the_best(criterion, n_classes, hard, options):
    rng = np.random.default_rng(1)
    X, y = workloads.numeric(100_000, 8, n_classes)
    X, weights = (awkward(X, rng), rng.exponential(size=len(y))) if hard else (X, np.ones(len(y)))
    tree = learners(n_classes)[0](criterion=criterion, **options).fit(X, y, weights).tree_
    classes = sums_of(y, weights, n_classes)
    assert tree.n_leaves > 200
    for rows, left in inner_nodes(tree, X):
        own = sum(costs(classes[rows[side]].sum(axis=0), criterion) for side in (left, ~left))
        best = least_costs(X[rows], classes[rows], criterion, options.get("min_samples_leaf", 1))[0]
        assert own == pytest.approx(best, abs=1e-12 * weights[rows].sum())


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [("gini", 2), ("entropy", 2), ("gini", 4), ("entropy", 4), ("squared_error", None)],
)
def test_trees_equal_scikit_learns_wherever_no_scores_tie(criterion, n_classes, weighted):
    X, y = workloads.numeric(20_000, 8, n_classes, seed=2)
    X = (X * 1024).round() / 1024  # scikit-learn cannot part values within 1e-7
    weights = np.random.default_rng(2).random(len(y)) if weighted else np.ones(len(y))
    options = {"criterion": criterion, "min_samples_leaf": 20, "min_impurity_decrease": 1e-5}
    ours, theirs = (
        make(**options, random_state=0).fit(X, y, weights).tree_ for make in learners(n_classes)
    )
    answers = ours.class_shares if n_classes else ours.node_answers
    classes, waiting, n_equal = (
        sums_of(y, weights, n_classes),
        [(0, 0, np.arange(len(y)))],
        0,
    )
    while waiting:
        place, twin, rows = waiting.pop()
        node = ours.nodes[place]
        np.testing.assert_allclose(answers[place], theirs.value[twin, 0], atol=1e-9)
        assert (node["column"] == LEAF) == (theirs.children_left[twin] < 0)
        if node["column"] == LEAF:
            continue
        same_cut = node["threshold"] == pytest.approx(theirs.threshold[twin], rel=2e-7, abs=1e-9)
        if node["column"] != theirs.feature[twin] or not same_cut:
            best, second = least_costs(X[rows], classes[rows], criterion, 20)[:2]
            assert second == pytest.approx(best, rel=1e-11)
            continue
        n_equal += 1
        left = X[rows, node["column"]] <= theirs.threshold[twin]
        waiting.append((node["first_child"], theirs.children_left[twin], rows[left]))
        waiting.append((node["first_child"] + 1, theirs.children_right[twin], rows[~left]))
    assert n_equal > 400


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_scan_finds_every_columns_best_cut(criterion):
    X, y = workloads.numeric(100_000, 12, 3)
    X = X.astype(float)
    X[:, 8], X[:, 9], X[:, 10], X[::999, 11] = (
        X[:, 8] + 1e12,
        X[:, 9] ** 40,
        X[:, 10].round(1),
        np.inf,
    )
    scan = ft.scan(X, y, criterion=criterion, base=np.e)
    best = [least_costs(X[:, [j]], np.eye(3)[y], criterion)[0] / len(y) for j in range(12)]
    field = "gini_index" if criterion == "gini" else "conditional_entropy"
    np.testing.assert_allclose(scan[field], best, rtol=0, atol=1e-13)


@pytest.mark.parametrize("weight", [1, 1e-9, 0.1])
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_one_positive_row_in_a_million_takes_two_splits(criterion, weight):
    x = np.arange(1_000_000.0)[:, None]
    y = x[:, 0] == 400_000
    tree = ft.CARTClassifier(criterion=criterion).fit(x, y, np.where(y, weight, 1)).tree_
    assert tree.n_leaves == 3
    assert tree.nodes["threshold"][0] == 400_000.5


@pytest.mark.parametrize("factor", [1e-40, 1e-3, 3, 1e40])
@pytest.mark.parametrize("learner", [ft.ID3Classifier, ft.CARTClassifier])
def test_the_scale_of_the_weights_changes_nothing(learner, factor):
    X, y = workloads.numeric(5000, 8, 3)
    X[::7, 0] = np.nan
    scaled = learner().fit(X, y, np.full(len(y), factor))
    if learner is ft.ID3Classifier and factor == 3:  # it stops at one row, and these are three
        X, y = X.repeat(3, axis=0), y.repeat(3)
    assert scaled.tree_.nodes.tobytes() == learner().fit(X, y).tree_.nodes.tobytes()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("max_leaf_nodes", [None, 25])
@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 3), ("entropy", 3), ("squared_error", None)]
)
def test_pruning_paths_equal_scikit_learns(criterion, n_classes, max_leaf_nodes, weighted):
    X, y = workloads.numeric(6000, 8, n_classes, seed=3)
    weights = np.random.default_rng(3).random(len(y)) if weighted else None
    options = {"criterion": criterion, "min_samples_leaf": 100, "max_leaf_nodes": max_leaf_nodes}
    ours, theirs = (make(**options, random_state=0) for make in learners(n_classes))
    path, expected = (model.cost_complexity_pruning_path(X, y, weights) for model in (ours, theirs))
    np.testing.assert_allclose(path.ccp_alphas, expected.ccp_alphas, rtol=0, atol=1e-12)
    np.testing.assert_allclose(path.impurities, expected.impurities, rtol=0, atol=1e-12)
    for step in range(0, len(path.ccp_alphas), 4):
        ours.set_params(ccp_alpha=path.ccp_alphas[step]).fit(X, y, weights)
        theirs.set_params(ccp_alpha=expected.ccp_alphas[step]).fit(X, y, weights)
        assert ours.get_n_leaves() == theirs.get_n_leaves() == path.n_leaves[step]
        assert ours.get_depth() == theirs.get_depth()
        np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-12)
        np.testing.assert_allclose(
            ours.feature_importances_, theirs.feature_importances_, atol=1e-12
        )


@pytest.mark.parametrize(("offset", "unit"), [(1e12, 1), (-1e9, 2**-10), (0, 1e-40)])
def test_the_targets_offset_and_unit_change_nothing(offset, unit):
    X, y = workloads.numeric(20_000, 8, None)
    X[:, 7], y = X[:, 7].round(1), np.round(y.astype(float) * 64)
    plain, moved = (
        ft.CARTRegressor(categorical=[7]).fit(X, values) for values in (y, y * unit + offset)
    )
    assert moved.tree_.nodes.tobytes() == plain.tree_.nodes.tobytes()
    assert (moved.predict(X) == y * unit + offset).all()


def test_small_differences_are_found_beside_a_huge_one():
    x = np.arange(6000.0)
    y = np.where(x < 3000, 1e15, np.where(x < 4000, 0.001, 0.002))
    assert ft.CARTRegressor().fit(x[:, None], y).predict([[0], [3999], [4000]]).tolist() == [
        1e15,
        0.001,
        0.002,
    ]


@pytest.mark.parametrize("n_levels", [6, 8, 20])
def test_levels_are_ordered_even_if_their_shares_differ_by_a_trillionth(n_levels):
    """The one row of class 1 is best set apart with its own level alone, by the second column."""
    levels = np.append(np.arange(n_levels), 2)
    X, y = np.column_stack([levels // 2 == 1, levels]), np.arange(n_levels + 1) == n_levels
    learner = ft.CARTClassifier(max_depth=1, categorical="all")
    tree = learner.fit(X, y, sample_weight=np.where(y, 1e-6, 1e6)).tree_
    assert sorted(tree.node_rows[1:]) == [2, n_levels - 1]
