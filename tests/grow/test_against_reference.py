import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
import workloads
from fasttree.kernels.core.records import LEAF, SHARED
from tests.reference import c45, pruning, scores, trees
from tests.strategies import cases, large_node_tunings, tuned, tunings

LEARNERS = {"id3": ft.ID3Classifier, "cart": ft.CARTClassifier}
KINDS = [("id3", c) for c in ("entropy", "gain_ratio", "gini")] + [
    ("cart", c) for c in ("entropy", "gini", "squared_error")
]
any_tunings = large_node_tunings | tunings


@st.composite
def options(draw):
    return trees.Options(
        *draw(st.sampled_from(KINDS)),
        max_depth=draw(st.sampled_from([None, None, None, 1, 3])),
        min_samples_split=draw(st.sampled_from([2, 2, 2, 3, 9])),
        min_samples_leaf=draw(st.sampled_from([1, 1, 1, 2, 5])),
        min_impurity_decrease=draw(st.sampled_from([0.0, 0.0, 0.0, 0.0123])),
        min_weight_fraction_leaf=draw(st.sampled_from([0.0, 0.0, 0.0, 0.1037])),
    )


def make(case, options, **further):
    arguments = options._asdict() | further
    learner = LEARNERS[arguments.pop("algorithm")]
    learner = ft.CARTRegressor if options.criterion == "squared_error" else learner
    return learner(**{"n_jobs": 2} | arguments, categorical=case.categorical)


def fit(case, options, tuning, **further):
    with tuned(**tuning):
        return make(case, options, **further).fit(case.table, case.labels, case.weights).tree_


def classes_of(tree):
    return None if tree.is_regression else tree.classes.tolist()


def assert_same(tree, place, expected):
    node, split = tree.nodes[place], expected.split
    if tree.is_regression:
        own = [
            sum(expected.weights.values()),
            trees.mean(expected),
            pruning.risk(expected, "squared_error"),
        ]
        assert tree.stats[place, :-1] == pytest.approx(own, rel=1e-12, abs=1e-13)
    else:
        own = [expected.weights.get(label, 0.0) for label in tree.classes]
        assert tree.class_weights[place] == pytest.approx(own, rel=1e-12, abs=0)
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
    shares = np.array([trees.predict_proba(expected, row, classes_of(tree)) for row in rows])
    with tuned(**tuning):
        if tree.is_regression:
            np.testing.assert_allclose(tree.predict(X, n_jobs=3), shares[:, 0], rtol=0, atol=1e-12)
            return
        np.testing.assert_allclose(tree.predict_proba(X, n_jobs=3), shares, rtol=0, atol=1e-12)
        assert tree.predict(X).tolist() == tree.classes[shares.round(11).argmax(axis=1)].tolist()


@given(
    cases(max_rows=150),
    any_tunings,
    st.sampled_from([1, 2, 2, 6]),
    st.sampled_from([0.25, 0.5, 0.125]),
    st.booleans(),
    st.booleans(),
)
def test_c45(case, tuning, leaf, confidence, prune, raising):
    model = ft.C45Classifier(min_samples_leaf=leaf, confidence=confidence, subtree_raising=raising)
    model.set_params(prune="pessimistic" if prune else None, categorical=case.categorical, n_jobs=3)
    with tuned(**tuning):
        model.fit(case.table, case.labels, case.weights)
    assert_same(model.tree_, 0, c45.fit(case.rows, case.numeric, leaf, confidence, prune, raising))


@pytest.mark.parametrize("seed", range(3))
def test_c45_hands_its_small_nodes_to_other_threads(seed):
    X, y = workloads.numeric(150, 8, 3, seed)
    rows = list(map(scores.Row, map(tuple, X.tolist()), y.tolist()))
    with tuned(thread_cells=1, piece_cells=1):
        tree = ft.C45Classifier(n_jobs=3).fit(X, y).tree_
    assert_same(tree, 0, c45.fit(rows, [True] * 8, 2, 0.25, True, True))


@settings(max_examples=settings().max_examples // 3)
@given(cases(max_rows=300, max_columns=7, max_levels=9), options(), large_node_tunings)
def test_trees_of_large_nodes(case, options, tuning):
    options = options._replace(max_depth=options.max_depth or 4)
    assert_same(fit(case, options, tuning), 0, trees.grow(case.rows, case.numeric, options))


@given(cases(), options(), any_tunings, st.sampled_from(["pre", "post"]), st.integers(0, 99))
def test_validation_pruning(case, options, tuning, prune, seed):
    # The table's own rows, a third of them with another row's label.
    rng = np.random.default_rng(seed)
    y = np.where(
        rng.random(len(case.labels)) < 0.3, rng.permutation(case.labels), case.labels
    ).tolist()
    X = {
        name: [value and value * (1 + 1e-9) if numeric else value for value in values]
        for (name, values), numeric in zip(case.columns.items(), case.numeric, strict=True)
    }
    with tuned(**tuning):
        model = make(case, options, prune=prune).fit(case.table, case.labels, case.weights, X, y)
    tree = model.tree_
    expected = trees.grow(case.rows, case.numeric, options)
    rows = list(map(scores.Row, zip(*X.values(), strict=True), y))
    (pruning.pre_prune if prune == "pre" else pruning.post_prune)(expected, rows, classes_of(tree))
    assert_same(tree, 0, expected)


@given(
    cases(),
    options(),
    any_tunings,
    st.sampled_from(["ccp_alpha", "cp"]),
    st.sampled_from([0.00314, 0.0171, 0.0793]),
)
def test_cost_complexity_pruning(case, options, tuning, option, alpha):
    tree = fit(case, options, tuning, **{option: alpha})
    expected = trees.grow(case.rows, case.numeric, options)
    measure = options.criterion if option == "ccp_alpha" or tree.is_regression else "error"
    if option == "cp":
        alpha *= pruning.risk(expected, measure) / scores.weight(case.rows)
    pruning.prune_weakest_links(expected, alpha, measure)
    assert_same(tree, 0, expected)


@given(cases(), options(), tunings, st.sampled_from([2, 3, 5, 9]))
def test_best_first_growth(case, options, tuning, max_leaves):
    options = options._replace(max_leaf_nodes=max_leaves)
    expected = trees.grow(case.rows, case.numeric, options)
    pruning.keep_best(expected, max_leaves, options.criterion)
    assert_same(fit(case, options, tuning), 0, expected)


@given(
    cases(max_rows=400, max_levels=40),
    options(),
    tunings,
    tunings,
    st.integers(0, 99),
    st.sampled_from([None, None, 1, 2]),
)
def test_row_order_threads_and_thresholds_change_nothing(case, options, tuning, other, seed, drawn):
    tree = fit(case, options, tuning, max_features=drawn)
    twin = fit(case.shuffled(seed), options, other, max_features=drawn, n_jobs=1)
    assert tree.nodes.tobytes() == twin.nodes.tobytes()
    assert tree.routes.tobytes() == twin.routes.tobytes()
    np.testing.assert_allclose(tree.node_answers, twin.node_answers, rtol=0, atol=1e-12)
    np.testing.assert_allclose(tree.stats, twin.stats, rtol=1e-11, atol=1e-12)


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
