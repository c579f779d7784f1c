"""The self-tuning tree is small, honest about small leaves, and finds what greed would miss."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import fasttree as ft
import workloads
from fasttree.autotune.trials import shrunk
from workloads import rare


@pytest.mark.parametrize("seed", range(10))
def test_an_exclusive_or_is_found_among_fifty_columns_of_noise(seed):
    X = np.random.default_rng(seed).normal(size=(10_000, 52))
    y = (X[:, 7] > 0) ^ (X[:, 31] > 0)
    model = ft.TreeClassifier().fit(X[:5000], y[:5000])
    assert model.tree_.tested_columns == (7, 31)
    assert model.score(X[5000:], y[5000:]) > 0.99
    assert model.get_n_leaves() <= 6
    assert model.choices_.splitter == "search"


@pytest.mark.parametrize(("n_rows", "n_seeds"), [(3000, 8), (20_000, 2)])
def test_a_rare_class_gets_a_tree_that_ranks_as_well_as_a_plain_one(n_rows, n_seeds):
    plain = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=8, min_samples_leaf=0.05, random_state=0
    )
    new, truths = rare(30_000, 100)

    def auc(model, seed):
        return roc_auc_score(truths, model.fit(*rare(n_rows, seed)).predict_proba(new)[:, 1])

    ours, theirs = (
        [auc(each, seed) for seed in range(n_seeds)] for each in (ft.TreeClassifier(), plain)
    )
    assert min(ours) > 0.6
    assert np.mean(ours) >= np.mean(theirs)


def test_a_rare_class_at_random_gives_a_single_leaf():
    sizes = [ft.TreeClassifier().fit(*rare(3000, seed, 0.0)).get_n_leaves() for seed in range(10)]
    assert sizes.count(1) >= 9


def test_a_rare_class_that_a_rule_settles_is_found_exactly():
    X = np.random.default_rng(0).random((8000, 5))
    y = (X[:, 0] > 0.9) & (X[:, 1] > 0.8)
    assert ft.TreeClassifier().fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]) > 0.998


def test_the_report_shows_what_a_tree_for_a_rare_class_is_worth():
    model, (new, truths) = ft.TreeClassifier().fit(*rare(60_000)), rare(30_000, 1)
    choices, chances = model.choices_, model.predict_proba(new)[:, 1]
    assert choices.auc == pytest.approx(roc_auc_score(truths, chances), abs=0.03)
    assert choices.log_loss == pytest.approx(log_loss(truths, chances), rel=0.03)
    assert choices.baseline_log_loss == pytest.approx(log_loss(truths, [0.026] * 30_000), rel=0.01)
    assert f"AUC is {choices.auc:.3f}" in str(choices)
    assert model.tree_.origin.curve.measure == "log loss"


@pytest.mark.parametrize("seed", range(3))
def test_balancing_the_classes_does_not_let_many_levels_of_noise_win(seed):
    rng = np.random.default_rng(seed)
    X = {"x": rng.normal(size=4000), "zip": rng.integers(0, 200, 4000).astype(str)}
    y = rng.random(4000) < np.where(X["x"] > 1, 0.12, 0.01)
    tree = ft.TreeClassifier(class_weight="balanced").fit(X, y).tree_
    assert tree.nodes["column"][0] == 0


def test_a_leaf_is_shrunk_by_its_own_rows():
    stats = np.array([[9000.0, 1000, 10_000], [9000, 998, 9998], [0, 2, 2]])
    estimates = shrunk(stats, np.array([-1, 0, 0]), False, 2.0)
    assert estimates[2, 1] == pytest.approx(0.1 + 0.9 / (1 + 2 / 2 + 3 * 2 / 10_000))


def test_small_leaves_are_not_overconfident():
    said = was_right = n_rows = 0
    for seed in range(6):
        X, y = make_classification(
            6000, 8, n_informative=6, n_classes=6, flip_y=0.1, random_state=seed
        )
        model = ft.TreeClassifier().fit(X[:1000], y[:1000])
        is_small = model.tree_.node_rows[model.apply(X[1000:])] < 10
        new, truths = X[1000:][is_small], y[1000:][is_small]
        if len(new):
            said += model.predict_proba(new).max(axis=1).sum()
            was_right, n_rows = was_right + (model.predict(new) == truths).sum(), n_rows + len(new)
    assert n_rows > 1000
    assert said / n_rows < was_right / n_rows + 0.05


def test_a_target_without_noise_is_not_shrunk():
    x = np.arange(200) % 10
    y = np.where(x < 3, 100.0, 250.0)
    assert ft.TreeRegressor().fit(x[:, None], y).predict(x[:, None]).tolist() == y.tolist()


def test_a_skewed_target_is_not_taken_for_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 3))
    y = np.exp(1.5 * X[:, 0] + 0.2 * rng.normal(size=150))
    assert ft.TreeRegressor().fit(X, y).get_n_leaves() > 1


@pytest.mark.parametrize("n_classes", [2, None])
def test_the_report_offers_a_tree_for_a_slide(n_classes):
    X, y = workloads.numeric(16_000, 8, n_classes)
    learner = ft.TreeClassifier if n_classes else ft.TreeRegressor
    choices = learner().fit(X[:6000], y[:6000]).choices_
    size = choices.small.n_leaves
    assert 1 < size <= 8 < choices.n_leaves
    assert f"max_leaf_nodes={size} or --max-leaf-nodes {size}" in str(choices)
    small = learner(max_leaf_nodes=size).fit(X[:6000], y[:6000])
    assert small.choices_.small is None
    assert -0.02 < small.score(X[6000:], y[6000:]) - choices.small.score < 0.08


def test_search_takes_counts_as_the_repeated_rows():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (3000, 4)).astype(float)
    y = ((X[:, 0] > 1) ^ (X[:, 1] > 1)) ^ (rng.random(3000) < 0.1)
    cells, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    rows = np.repeat(cells, counts, axis=0)
    counted = ft.TreeClassifier(repeats="counts").fit(cells[:, :4], cells[:, 4], counts)
    repeated = ft.TreeClassifier().fit(rows[:, :4], rows[:, 4])
    assert counted.choices_.splitter == "search"
    assert counted.to_text() == repeated.to_text()
