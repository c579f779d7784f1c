"""CART with splitter="search"."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
import workloads
from fasttree.search import searching
from tests.commands import run
from tests.conftest import read_real, real_sets
from tests.reference.optimal import least_loss
from tests.strategies import cases, tuned, tunings

LEARNERS = st.sampled_from([ft.CARTClassifier, ft.CARTRegressor])
LIMITS = st.fixed_dictionaries(
    {"min_samples_leaf": st.sampled_from([1, 1, 3]), "min_samples_split": st.sampled_from([2, 9])}
).flatmap(
    lambda limits: st.sampled_from(
        [
            {"max_depth": 3},
            {"max_depth": 5},
            {"max_leaf_nodes": 7},
            {"max_depth": 3, "max_leaf_nodes": 5},
        ]
    ).map(limits.__or__)
)
some = settings(max_examples=settings().max_examples // 5)
NO_EFFORT = replace(searching._THOROUGH, n_rounds=0, most_depth=-1)


def fitted(learner, case, splitter="search", **options):
    model = learner(splitter=splitter, categorical=case.categorical, **options)
    return model.fit(case.table, case.labels, case.weights)


def loss_of(model, X, y, weights=None):
    errors = model.predict(X) - np.asarray(y)
    losses = errors**2.0 if model.tree_.is_regression else errors != 0
    return float(losses @ np.array(weights or np.ones(len(y))))


@some
@given(
    cases(max_rows=30, max_levels=4, max_columns=3),
    LEARNERS,
    st.sampled_from([(1, 2), (2, 3), (2, 4), (2, 4)]),
    st.sampled_from([1, 1, 3]),
    st.sampled_from([NO_EFFORT, searching._THOROUGH]),
)
def test_two_levels_are_optimal(case, learner, size, fewest, effort):
    depth, n_leaves = size
    with pytest.MonkeyPatch.context() as patch:  # Without rollouts, branch and bound must find it.
        patch.setattr(searching, "_THOROUGH", effort)
        options = {"max_depth": depth, "max_leaf_nodes": n_leaves, "min_samples_leaf": fewest}
        model = fitted(learner, case, **options)
    least = least_loss(case.rows, case.numeric, model.tree_.is_regression, *size, fewest)
    assert loss_of(model, case.table, case.labels, case.weights) == pytest.approx(least, abs=1e-7)


def test_a_root_with_too_small_a_side_does_not_hide_the_best_of_three_leaves():
    rng = np.random.default_rng(15)
    X = rng.normal(size=(200, 3))
    y = rng.standard_t(2, 200) + X[:, 0]
    model = ft.CARTRegressor(splitter="search", max_leaf_nodes=3, min_samples_leaf=20).fit(X, y)
    assert loss_of(model, X, y) == pytest.approx(647.183, abs=1e-3)


@some
@given(cases(max_levels=15), LEARNERS, LIMITS)
def test_it_keeps_the_limits_and_never_loses_to_greed(case, learner, limits):
    searched, greedy = (fitted(learner, case, each, **limits) for each in ("search", "best"))
    rows = case.table, case.labels, case.weights
    assert loss_of(searched, *rows) <= loss_of(greedy, *rows) + 1e-7
    tree = searched.tree_
    assert tree.depth <= limits.get("max_depth", 6)
    assert tree.n_leaves <= limits.get("max_leaf_nodes", 32)
    is_split = tree.nodes["n_children"] > 0
    assert (tree.node_rows[1:] >= limits["min_samples_leaf"]).all()
    assert (tree.node_rows[is_split] >= limits["min_samples_split"]).all()
    ends = searched.apply(case.table)[np.array(case.weights or np.ones(len(case.labels))) > 0]
    reached = np.bincount(ends, minlength=tree.n_nodes)
    assert reached[~is_split].tolist() == tree.node_rows[~is_split].tolist()


@some
@given(cases(max_levels=15), LEARNERS, LIMITS | st.just({"max_depth": 2}), tunings)
def test_row_order_threads_and_sizes_leave_no_trace(case, learner, limits, sizes):
    plain = fitted(learner, case, n_jobs=1, **limits).tree_
    with tuned(**sizes):
        other = fitted(learner, case.shuffled(1), n_jobs=3, **limits).tree_
    assert other.nodes.tobytes() == plain.nodes.tobytes()
    assert other.routes.tobytes() == plain.routes.tobytes()


@pytest.mark.parametrize("n_classes", [2, 5, None])
@pytest.mark.parametrize("limits", [{"max_depth": 2}, {"max_leaf_nodes": 6}])
def test_a_table_larger_than_the_sample_gets_exact_thresholds(n_classes, limits, monkeypatch):
    X, y = workloads.numeric(24_000, 8, n_classes)
    y = y * 1.0 if n_classes is None else y.astype(int)
    learner = (ft.CARTClassifier if n_classes else ft.CARTRegressor)(splitter="search", **limits)
    on_all = loss_of(learner.fit(X, y), X, y)
    monkeypatch.setattr(searching, "_THOROUGH", replace(searching._THOROUGH, sampled_cells=0))
    tree = learner.fit(X, y).tree_
    assert loss_of(learner, X, y) == pytest.approx(
        on_all, rel=1e-9 if "max_depth" in limits else 0.02
    )
    assert learner.fit(X[::-1], y[::-1]).tree_.nodes.tobytes() == tree.nodes.tobytes()
    # No other place for the root's threshold does better.
    root, values = tree.nodes[0], X[:, tree.nodes[0]["column"]]
    losses = []
    for threshold in (np.inf, -np.inf):
        nodes = tree.nodes.copy()
        nodes["threshold"][0] = threshold
        errors = tree.replace(nodes=nodes).predict(X) - y
        losses.append(errors != 0 if n_classes else errors**2)
    savings = (losses[1] * 1.0 - losses[0])[values.argsort()].cumsum()
    assert savings[np.count_nonzero(values <= root["threshold"]) - 1] == pytest.approx(
        savings.max()
    )


def test_it_finds_an_exclusive_or_of_levels_and_gaps_among_noise():
    rng = np.random.default_rng(0)
    X = {f"noise{j}": rng.normal(size=2000) for j in range(20)}
    X["city"] = rng.choice(list("abcdefghijklmnopqrst"), 2000)
    X["age"] = np.where(rng.random(2000) < 0.5, np.nan, rng.random(2000))
    y = np.isin(X["city"], list("acegikmoqs")) ^ np.isnan(X["age"])
    model = ft.CARTClassifier(splitter="search", max_leaf_nodes=8).fit(X, y)
    assert (model.score(X, y), model.get_n_leaves()) == (1.0, 4)


def test_a_column_of_a_thousand_levels_is_used():
    rng = np.random.default_rng(0)
    X = {"shop": rng.integers(0, 1000, 8000), "x": rng.random(8000)}
    y = (X["shop"] % 2 == 0) & (X["x"] > 0.3)
    model = ft.CARTClassifier(splitter="search", max_depth=2, categorical=["shop"])
    assert model.fit(X, y).score(X, y) == 1


# ConTree proves these to be the fewest errors at depths 2 and 3.
OPTIMA = {"diabetes": (171, 151), "vehicle": (317, 242), "segment-challenge": (629, 185)}


@pytest.mark.parametrize("info", [own for own in real_sets() if own.id in (None, *OPTIMA)])
def test_public_tables_come_close_to_their_optima(info):
    table, target = read_real(info), info["target"]
    for depth, least in enumerate(OPTIMA[info["file"].removesuffix(".csv")], 2):
        model = ft.CARTClassifier(splitter="search", max_depth=depth).fit(table, target)
        errors = (model.predict(table) != table[target].to_numpy()).sum()
        assert least <= errors <= least * (1.02 if depth == 3 else 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Set max_depth or max_leaf_nodes"),
        ({"max_depth": 2, "max_features": 1}, "max_features is for splitter='best'"),
        ({"max_depth": 2, "splitter": "random"}, "splitter must be"),
    ],
)
def test_options_that_make_no_sense_are_named(options, message):
    with pytest.raises(ft.InputError, match=message):
        ft.CARTClassifier(**{"splitter": "search"} | options).fit([[0], [1]], [0, 1])


def test_the_command_searches_and_the_model_says_so(tmp_path):
    penguins, saved = "examples/penguins.csv", tmp_path / "model.json"
    result = run(
        "fit", penguins, "--target=species", "--splitter=search", "--max-depth=2", "-o", saved
    )
    assert "the algorithm is cart" in result.stderr
    table = ft.read_table(penguins)
    model = ft.CARTClassifier(splitter="search", max_depth=2).fit(table, "species")
    assert ft.load(saved).to_text() == model.to_text()
    assert "found by search" in str(ft.load(saved).why(table, "species"))
    assert "is for CART" in run("fit", penguins, "--algorithm=id3", "--splitter=search").stderr
