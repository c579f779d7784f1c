import copy
import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fasttree as ft


@pytest.fixture(scope="module")
def melons():
    return ft.datasets.watermelon("3.0")


@pytest.fixture(scope="module")
def tree(melons):
    return ft.ID3Classifier().fit(melons, "好瓜").tree_


def test_size(tree):
    assert (tree.n_nodes, tree.n_leaves, tree.depth, tree.classes.tolist()) == (
        8,
        5,
        2,
        ["否", "是"],
    )


def test_columns_match_by_name_and_categories_by_value(tree, melons):
    other = melons.to_pandas().iloc[:, ::-1].assign(extra=1)
    other["纹理"] = other["纹理"].cat.reorder_categories(["模糊", "清晰", "稍糊"])
    for X in (other, melons["触感", "密度", "纹理"], melons.drop("好瓜").rows(), melons.to_dicts()):
        assert tree.predict(X).tolist() == melons["好瓜"].to_list()


def test_no_rows_give_no_predictions(tree, melons):
    assert tree.predict(melons[:0]).shape == (0,)
    assert tree.predict_proba(melons[:0]).shape == (0, 2)


def test_a_row_of_gaps_gets_the_shares_of_the_whole_table(tree):
    assert tree.predict_proba([[None] * 8])[0] == pytest.approx([9 / 17, 8 / 17])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.drop("纹理"), "no column '纹理' in X, and the tree tests it"),
        (lambda m: m.rows(), "X has 9 features, but the tree is expecting 8"),
        (lambda m: m.cast({"密度": pl.String}), "'密度' holds text, but it held numbers"),
        (lambda m: m.with_columns(纹理=1), "'纹理' holds numbers, but it held text"),
        (
            lambda m: m.with_columns(密度=dt.date(2024, 1, 1)),
            "'密度' holds dates, but it held numbers",
        ),
    ],
)
def test_a_table_that_does_not_fit_is_refused(tree, melons, change, message):
    with pytest.raises(ft.InputError, match=message):
        tree.predict(change(melons))


def test_dates_compare_across_units_and_libraries():
    model = ft.CARTClassifier().fit({"day": [dt.date(2024, 1, 1), dt.date(2024, 1, 5)]}, ["A", "B"])
    moments = np.array(["2024-01-03", "2024-01-03T00:00:00.000000001", "NaT"], "M8[ns]")
    assert model.predict({"day": moments}).tolist() == ["A", "B", "B"]
    assert model.predict({"day": [dt.date(1, 1, 1), dt.date(9999, 1, 1)]}).tolist() == ["A", "B"]
    with pytest.raises(ft.InputError, match="holds dates with a time zone, but it held dates"):
        model.predict({"day": pd.to_datetime(["2024-01-01"], utc=True)})


def test_large_integers_and_floats_compare_exactly():
    on_floats = ft.CARTClassifier().fit({"x": [2.0**59, 3 * 2.0**59]}, ["A", "B"])
    threshold = int(on_floats.to_dict()["threshold"])
    assert on_floats.predict({"x": [threshold, threshold + 1]}).tolist() == ["A", "B"]
    on_integers = ft.CARTClassifier().fit({"x": [2**60 - 1, 2**60]}, ["A", "B"])
    assert on_integers.predict({"x": [0.5, 2.0**60, -np.inf]}).tolist() == ["A", "B", "A"]


def test_cart_sends_unseen_levels_where_gaps_go():
    unseen = {"x": ["new", None]}
    heavier = ft.CARTClassifier().fit({"x": ["a", "a", "b"]}, ["A", "A", "B"])
    assert heavier.predict(unseen).tolist() == ["A", "A"]
    learned = ft.CARTClassifier().fit({"x": ["a", "a", "a", "b", None]}, ["A", "A", "A", "B", "B"])
    assert learned.predict(unseen).tolist() == ["B", "B"]


def test_rows_of_weight_zero_take_no_part():
    X, y = {"x": ["a", "b", "c"], "n": [1, 2, 3]}, ["A", "B", "C"]
    assert ft.ID3Classifier().fit(X, y, [1, 0, 1]).to_dict()["children"] == {"a": "A", "c": "C"}
    assert ft.ID3Classifier().fit({"n": X["n"]}, y, [1, 0, 1]).to_dict()["threshold"] == 2


@pytest.mark.parametrize(
    "clone", [lambda tree: tree, copy.deepcopy, lambda tree: pickle.loads(pickle.dumps(tree))]
)
def test_a_tree_is_frozen(tree, melons, clone):
    twin = clone(tree)
    assert (twin.predict_proba(melons) == tree.predict_proba(melons)).all()
    with pytest.raises(ValueError, match="WRITEABLE"):
        twin.nodes.flags.writeable = True
    with pytest.raises(AttributeError, match="frozen"):
        twin.nodes = twin.nodes[:1]


def test_a_dataset_can_be_predicted(tree, melons):
    assert (
        tree.predict(ft.Dataset(melons.cast({"纹理": pl.String}), "好瓜")) == tree.predict(melons)
    ).all()


def test_rows_that_carry_names_are_matched_by_them():
    frame = pd.DataFrame({"a": [1, 2, 3, 4], "b": [9, 1, 9, 1]})
    model, swapped = ft.CARTClassifier().fit(frame, list("aabb")), frame[["b", "a"]]
    for rows in ([row for _, row in swapped.iterrows()], list(swapped.itertuples())):
        assert model.predict(rows).tolist() == list("aabb")


def test_a_category_is_the_same_in_float32_and_float64():
    for fitted, given in [("f4", "f8"), ("f8", "f4")]:
        model = ft.ID3Classifier(categorical="all").fit(
            np.array([[0.1], [0.2]], fitted), ["a", "b"]
        )
        assert model.predict(np.array([[0.1], [0.2]], given)).tolist() == ["a", "b"]


def test_numbers_among_text_are_not_silently_unseen():
    with pytest.raises(ft.InputError, match="holds mixed values, but it held text"):
        ft.ID3Classifier().fit({"x": ["1", "2"]}, ["a", "b"]).predict({"x": [1, 2, "z"]})


def test_a_date_cut_depends_on_its_two_neighbours_alone():
    x = [dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 2), dt.datetime(2020, 1, 5, 12, 0, 1)]
    assert (
        ft.CARTClassifier().fit({"x": x}, list("abb"), [1, 1, 0]).to_dict()["threshold"]
        == "2020-01-01"
    )
