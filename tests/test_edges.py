"""Small inputs of the kinds that break other tree libraries."""

import math
import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris

import fasttree as ft
import workloads
from tests.kernels.outcomes import small_table
from tests.strategies import tuned

learners = pytest.mark.parametrize("learner", [ft.ID3Classifier, ft.CARTClassifier])


@learners
@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_values_that_are_equal_as_float32_stay_apart(learner, dtype):
    X, y = np.array([[20260303]] * 3 + [[20260304]] * 3, dtype), list("AAABBB")
    model = learner().fit(X, y)
    assert model.to_dict()["threshold"] == 20260303.5
    assert model.predict(X).tolist() == y


@learners
def test_tiny_values_are_cut_in_the_middle(learner):
    x, y = [1e-9, 2e-9, 3e-9, 4e-9], list("AABB")
    assert learner().fit({"x": x}, y).to_dict()["threshold"] == 2.5e-9
    assert ft.information_gain(x, y) == 1


@learners
def test_neighbouring_floats_are_cut_at_the_lower(learner):
    X = {"x": [1 + 2**-52, 1 + 2**-51]}
    model = learner().fit(X, ["A", "B"])
    assert model.to_dict()["threshold"] == 1 + 2**-52
    assert model.predict(X).tolist() == ["A", "B"]


@learners
def test_the_threshold_shown_is_the_one_used(learner):
    model = learner().fit({"x": [0.1, 0.2]}, ["A", "B"])
    assert model.to_dict()["threshold"] == 0.15
    assert model.predict({"x": [0.15, math.nextafter(0.15, 1)]}).tolist() == ["A", "B"]


@learners
@pytest.mark.parametrize(
    "x",
    [
        [-math.inf, 3.0],
        [3.0, math.inf],
        [-math.inf, math.inf],
        [-math.inf, -5.0],
        [1e308, 1.7e308],
        [0.0, 5e-324],
    ],
)
def test_extreme_values_get_a_finite_threshold(learner, x):
    model = learner().fit({"x": x}, ["A", "B"])
    assert math.isfinite(model.to_dict()["threshold"])
    assert model.predict({"x": x}).tolist() == ["A", "B"]


@learners
def test_negative_zero_is_zero(learner):
    assert learner().fit({"x": [-0.0, 0.0]}, ["A", "B"]).tree_.n_nodes == 1


def test_cart_splits_on_is_missing():
    model = ft.CARTClassifier().fit({"x": [1, 2, None, None]}, list("AABB"))
    assert model.to_dict() == {"attribute": "x", "children": {"known": "A", "missing": "B"}}
    assert "inf" not in model.to_text()
    assert model.predict({"x": [99, math.inf, None]}).tolist() == ["A", "A", "B"]


@learners
def test_the_first_of_two_identical_columns_wins(learner):
    rng = np.random.default_rng(0)
    x, y = rng.random(3000), rng.integers(0, 2, 3000)
    for order in (rng.permutation(3000) for _ in range(3)):
        tree = learner().fit({"a": x[order], "b": x[order]}, y[order]).tree_
        assert set(tree.nodes["column"]) == {-1, 0}


@learners
@pytest.mark.parametrize("categorical", ["auto", "all"])
def test_xor_is_learned_past_a_constant(learner, categorical):
    X, y = [[7, 0, 0], [7, 0, 1], [7, 1, 0], [7, 1, 1]], [0, 1, 1, 0]
    model = learner(categorical=categorical).fit(X, y)
    assert model.tree_.n_leaves == 4
    assert model.predict(X).tolist() == y
    assert 0 not in model.tree_.nodes["column"]


def test_id3_answers_an_unseen_value_with_the_nodes_own_shares():
    model = ft.ID3Classifier().fit({"colour": ["red"] * 3 + ["blue"] * 2}, ["yes"] * 3 + ["no"] * 2)
    assert model.predict({"colour": ["green"]}).tolist() == ["yes"]
    assert model.predict_proba({"colour": ["green"]}).tolist() == [[0.4, 0.6]]


@learners
def test_awkward_levels_get_pure_leaves(learner):
    levels = ["x,y", "x", "y", 'it\'s "q"', "<b>"]
    assert learner().fit({"x": levels}, levels).predict({"x": levels}).tolist() == levels


@pytest.mark.parametrize("value", ["u", 1.5, None])
@pytest.mark.parametrize("missing", ["category", "scale"])
def test_a_constant_or_empty_column_gains_nothing(value, missing):
    scan = ft.scan({"x": [value] * 10_000}, np.arange(10_000) < 10, missing=missing)
    assert (scan["gain"][0], scan["gain_ratio"][0], scan["split_info"][0]) == (0, 0, 0)
    assert scan["conditional_entropy"][0] == scan.entropy == pytest.approx(0.011408, abs=1e-6)
    assert scan["gini_index"][0] == scan.gini


def test_large_counts_do_not_overflow():
    x, y = np.repeat(["u", "v"], 100_000), np.repeat(["A", "B"], [150_000, 50_000])
    scores = [
        ft.entropy(y),
        ft.conditional_entropy(x, y),
        ft.information_gain(x, y),
        ft.gain_ratio(x, y),
    ]
    assert scores == pytest.approx([0.811278, 0.5, 0.311278, 0.311278], abs=1e-6)


def test_a_gap_changes_only_its_own_column():
    X, y = {"x": ["u", "u", "v", None], "other": ["p", "q", "q", "q"]}, list("AABB")
    default, scaled = ft.scan(X, y)["gain"], ft.scan(X, y, missing="scale")["gain"]
    assert (default[0], scaled[0]) == pytest.approx((1.0, 0.688722), abs=1e-6)
    assert default[1] == pytest.approx(scaled[1], abs=1e-15)


@learners
def test_a_very_deep_tree(learner):
    X, y = np.arange(5000.0)[:, None], np.arange(5000) % 2
    model = pickle.loads(pickle.dumps(learner().fit(X, y)))
    assert model.tree_.depth == 4999
    assert (model.predict(X) == y).all()
    assert model.to_text(max_depth=None).count("─") == 9998
    assert "Cut at depth 99 of 4999" in model.to_text()
    assert model.to_dict()["threshold"] == 0.5
    assert model.predict_proba([[None]]).sum() == pytest.approx(1)


@pytest.fixture(scope="module")
def with_identifier():
    X, y = workloads.categorical(1_000_000, 20)
    return pl.DataFrame(X).with_columns(key=pl.format("k{}", pl.int_range(len(y)))), y


def holed(table):
    return table.with_columns(key=pl.when(pl.int_range(len(table)) % 100 > 0).then("key"))


@learners
def test_a_million_levels(learner, with_identifier):
    table, y = with_identifier
    model = learner().fit(table, y)
    assert model.tree_.depth == 1
    assert (model.predict(table) == y).all()


def test_a_million_levels_with_gaps(with_identifier):
    table, y = holed(with_identifier[0]), with_identifier[1]
    assert ft.scan(table, y)["levels"][-1] == 990_000
    assert np.mean(ft.CARTClassifier().fit(table, y).predict(table) == y) > 0.999
    assert ft.C45Classifier(max_depth=3).fit(table, y).tree_.n_leaves < 1000
    assert ft.ID3Classifier(max_depth=1).fit(table, y).tree_.n_leaves == 990_000
    with pytest.raises(ft.InputError, match=r"column 'key' would share 10000 rows.*Drop"):
        ft.ID3Classifier().fit(table, y)


def test_as_many_classes_as_rows():
    x = np.arange(200_000)
    assert ft.information_gain(x, x[::-1]) == pytest.approx(math.log2(len(x)), abs=1e-11)
    assert ft.information_gain(x[:20_000] / 2, x[:20_000]) == pytest.approx(1, abs=1e-11)


def test_gains_in_nats():
    melons = ft.datasets.watermelon("3.0")
    gains = [
        ft.information_gain(x, melons["触感"], base=math.e, categorical=True)
        for x in ([0] * 10 + [1] * 7, [0] * 10 + [1] * 4 + [2] * 3, melons["密度"])
    ]
    assert gains == pytest.approx([0.000119255805, 0.001825375613, 0.605797499372], abs=1e-12)


def test_labels_that_differ_by_spaces_stay_apart_with_a_warning():
    melons = ft.datasets.watermelon("3.0")
    labels = [f"{label} " for label in melons["好瓜"][:-1]] + [melons["好瓜"][-1]]
    with pytest.warns(UserWarning, match="'否' and '否 '|'否 ' and '否'"):
        assert len(ft.scan(melons.drop("好瓜"), labels).classes) == 3


def test_regression_gives_the_missing_rows_a_leaf():
    model = ft.CARTRegressor().fit({"x": [10, 20, 30, None, None]}, [1, 2, 3, 7, 9])
    assert model.get_n_leaves() == 4
    assert model.predict({"x": [10, 20, 30, None]}).tolist() == [1, 2, 3, 8]


def test_c45_blends_a_missing_value():
    model = ft.C45Classifier(prune=None, min_samples_leaf=1).fit(
        {"x": ["north"] * 6 + ["south"] * 4}, list("PPPPPPQQQQ")
    )
    assert model.predict_proba({"x": [None]})[0] == pytest.approx([0.6, 0.4])


def test_c45_parts_values_of_any_size():
    X, y = load_iris(return_X_y=True)
    assert [ft.C45Classifier().fit(X * unit, y).score(X * unit, y) for unit in (1, 1e-6)] == [
        0.98
    ] * 2


def test_the_depth_limit_holds_in_best_first_growth():
    x = np.arange(1, 9)[:, None]
    assert (
        ft.CARTRegressor(max_depth=1, max_leaf_nodes=50).fit(x, x.ravel() ** 2).tree_.n_nodes == 3
    )


def test_a_level_is_not_listed_below_the_split_that_removed_it():
    model = ft.CARTRegressor().fit({"size": ["S", "M", "L", "XL"]}, [0, 1, 10, 100])
    assert [line for line in model.to_text().splitlines() if "XL" in line] == [
        "├─ size = XL: 100  (1 row: mean 100, sd 0)"
    ]


@pytest.mark.timeout(20)
def test_weights_so_far_apart_that_costs_underflow():
    """The bounds then promise more than any split gains, and the winner must still be written."""
    data, weights = small_table(104)
    with tuned(small_node_rows=4, max_bins=8):
        tree = ft.CARTClassifier(prune="cv").fit(data, sample_weight=weights).tree_
    assert (tree.stats[:, -1] > 0).all()


def test_a_limit_on_leaves_beyond_any_integer_type():
    tree = ft.CARTClassifier(max_leaf_nodes=2**70).fit([[0], [1], [2]], [0, 1, 0])
    assert tree.get_n_leaves() == 3


def test_validation_rows_whose_classes_weigh_nothing():
    X, y = np.arange(30.0)[:, None], np.arange(30) % 3
    with pytest.raises(ft.InputError, match="class weight of 0"):
        ft.TreeClassifier(class_weight={0: 0}).fit(X, y, X_val=X[:1], y_val=y[:1])
