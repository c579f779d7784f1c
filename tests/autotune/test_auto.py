"""The trees that tune themselves."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1

import fasttree as ft
import workloads
from fasttree.autotune.trials import ALPHAS, Trial, leaf_from, shrunk
from fasttree.prune.held_out import HeldOut
from tests.conftest import read_real, real_sets
from tests.strategies import cases, tuned, tunings

LEARNERS = [ft.TreeClassifier, ft.TreeRegressor]
some = settings(max_examples=settings().max_examples // 10)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("n_rows", [100, 2000])
def test_random_labels_give_a_single_leaf(learner, n_rows):
    def is_leaf(rng):
        X = {"x": rng.random(n_rows), "z": rng.random(n_rows), "c": rng.integers(0, 40, n_rows)}
        return learner(categorical=["c"]).fit(X, rng.integers(0, 2, n_rows)).get_n_leaves() == 1

    assert sum(is_leaf(np.random.default_rng(seed)) for seed in range(10)) >= 9


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("info", [own for own in real_sets() if own.id in (None, "credit-g")])
def test_an_identifier_and_noise_stay_out(info, seed):
    noise = np.random.default_rng(seed).integers(0, 3000, 1000).astype(str)
    table = read_real(info).with_columns(
        key=pl.format("k{}", pl.int_range(1000)), noise=noise, row=pl.int_range(1000)
    )
    scan, model = ft.scan(table, "class"), ft.TreeClassifier().fit(table, "class")
    assert (
        set(scan["column"][scan["identifier"]])
        == set(model.choices_.ignored)
        == {"key", "noise", "row"}
    )
    assert not {"key", "noise", "row"} & set(scan.to_pandas()["column"][:5])
    assert model.get_n_leaves() > 1
    assert not model.feature_importances_[-3:].any()


def test_many_levels_of_noise_lose_to_a_weak_signal():
    rng = np.random.default_rng(0)
    X = {"plane": rng.integers(0, 2000, 20_000), "hour": rng.integers(0, 24, 20_000)}
    y = rng.random(20_000) < 0.1 + X["hour"] / 150
    assert ft.CARTClassifier(categorical=["plane"], max_depth=1).fit(X, y).tree_.tested_columns == (
        0,
    )
    assert ft.TreeClassifier(categorical=["plane"]).fit(X, y).tree_.tested_columns == (1,)


def test_a_count_that_tells_is_used():
    X = {"year": np.arange(100), "other": np.arange(100) % 7}
    assert ft.TreeClassifier().fit(X, X["year"] > 60).tree_.tested_columns == (0,)


@pytest.mark.parametrize("y", ["a", "ab", "aab", "aaab", "aaaaabbbbbc", "a" * 40 + "b" * 40 + "c"])
def test_tiny_tables_and_classes_of_one_row(y):
    X = np.array([[ord(label)] for label in y])
    model = ft.TreeClassifier().fit(X, list(y))
    assert "".join(model.predict(X)).rstrip("c").startswith(y.rstrip("c"))
    assert model.predict_proba(X).min() > 0
    assert "Chose" in str(model.choices_)


def test_thresholds_are_round_and_ties_go_to_the_widest_gap():
    X = {"near": [1.0, 4.9, 5.0, 9.0], "far": [0.11, 0.137, 0.262, 0.3]}
    assert ft.TreeClassifier().fit(X, list("aabb")).to_dict()["threshold"] == 0.2
    assert ft.CARTClassifier().fit(X, list("aabb")).to_dict()["attribute"] == "near"


@pytest.mark.parametrize("n_rows", [3000, 60_000])
@pytest.mark.parametrize("learner", LEARNERS)
def test_the_estimate_holds_on_new_rows(learner, n_rows, tmp_path):
    X, y = workloads.numeric(2 * n_rows, 8, 2 if learner is ft.TreeClassifier else None)
    model = learner().fit(X[:n_rows], y[:n_rows])
    assert model.choices_.score == pytest.approx(model.score(X[n_rows:], y[n_rows:]), abs=0.04)
    assert model.choices_.score > model.choices_.baseline + 0.15
    assert learner(max_leaf_nodes=6).fit(X[:n_rows], y[:n_rows]).get_n_leaves() <= 6
    model.save(tmp_path / "model.json")
    loaded = ft.load(tmp_path / "model.json")
    assert loaded.estimates is not None
    assert loaded.estimates.tobytes() == model.tree_.estimates.tobytes()


def test_given_rows_take_the_place_of_folds():
    X, y = workloads.numeric(2000, 8)
    model = ft.TreeClassifier().fit(X[:1000], y[:1000], X_val=X[1000:], y_val=y[1000:])
    assert model.choices_.score == pytest.approx(model.score(X[1000:], y[1000:]))


@some
@given(cases(max_levels=15), st.sampled_from(LEARNERS), tunings)
def test_threads_and_sizes_leave_no_trace(case, learner, sizes):
    def fit(n_jobs):
        model = learner(categorical=case.categorical, n_jobs=n_jobs)
        return model.fit(case.columns, case.labels, case.weights).to_text(None)

    plain = fit(1)
    with tuned(**sizes | {"sample_rows": 4096}):
        assert fit(3) == plain


@some
@given(
    cases(), st.sampled_from([ft.CARTClassifier, ft.CARTRegressor]), st.integers(0, len(ALPHAS) - 1)
)
def test_a_trial_has_the_losses_of_the_pruned_tree(case, learner, price):
    data = ft.Dataset(case.columns, case.labels, case.categorical)
    tree = learner().fit(data, sample_weight=np.arange(len(data)) % 2 == 0).tree_
    rows, ones = np.arange(len(data)), np.ones(len(data))
    truths = data.target.values if tree.is_regression else data.target.labels * 1.0
    held = HeldOut(data, rows, truths, np.array(case.weights or ones), ones, rows)
    trial = Trial(lambda: tree, [held], (1.0, 3.0), price % 2 == 0, 1)
    estimates = shrunk(tree.stats, tree.parents, tree.is_regression, 3.0)
    own = tree.replace(estimates=estimates).pruned(leaf_from(tree) <= price)
    if tree.is_regression:
        predicted, right = own.predict(data)[:, None], held.truths[:, None]
        errors = squares = logs = (own.predict(data) - held.truths) ** 2
    else:
        predicted, right = own.predict_proba(data), np.eye(len(tree.classes))[data.target.labels]
        errors, squares = own.answers(data) != held.truths, ((predicted - right) ** 2).sum(axis=1)
        logs = -np.log(np.maximum((predicted * right).sum(axis=1), 1e-6))
    expected = [each @ held.weights for each in (errors, squares, logs)]
    assert trial.losses[price, 1] == pytest.approx(expected, abs=1e-8)
    assert trial.sizes[price] == own.n_leaves
    review = trial.review(price, 3.0, (3.0,))
    assert review.losses[price, 2] == pytest.approx(expected, abs=1e-8)
    products = ((predicted - estimates[0]) * (right - estimates[0])).sum(axis=1)
    assert review.agreements == pytest.approx(products * held.weights, abs=1e-8)


def test_one_outlier_does_not_hide_the_signal():
    X, y = make_friedman1(2500, random_state=0)
    y[0] = 200
    assert ft.TreeRegressor().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.3


def test_the_report_is_frank():
    y = np.arange(60) // 20
    X = np.column_stack([np.arange(60), np.arange(60) % 2])
    choices = ft.TreeClassifier().fit(X, y).choices_
    assert (choices.doubtful, choices.baseline) == (("x0",), pytest.approx(1 / 3))
    model = ft.TreeClassifier().fit(X[:40], y[:40], X_val=X, y_val=y)
    assert model.choices_.score == pytest.approx(model.score(X, y))


def test_the_melons_are_not_shrunk_flat():
    melons = ft.datasets.watermelon("3.0")
    model = ft.TreeClassifier().fit(melons, "好瓜")
    assert model.get_n_leaves() > 1
    assert model.predict_proba(melons).max() > 0.85


@pytest.mark.parametrize("n_classes", [3, 12, None])
def test_folds_grown_together_or_apart_give_the_same_choices(n_classes):
    X, y = workloads.numeric(600, 8, n_classes)
    learner = ft.TreeClassifier() if n_classes else ft.TreeRegressor()
    together = learner.fit(X, y).choices_
    with tuned(forest_bytes=0):
        apart = learner.fit(X, y).choices_
    assert apart.score == pytest.approx(together.score)
    assert str(apart) == str(together)
    assert replace(apart, score=0, small=None) == replace(together, score=0, small=None)
