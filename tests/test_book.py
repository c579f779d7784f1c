"""The figures and trees of the watermelon book and of Quinlan's weather tables."""

import re

import numpy as np
import polars as pl
import pytest

import fasttree as ft
from tests.samples import BOOK, BOOK_FOLDER


def table_named(name):
    if name in ("play_tennis", "golf_numeric"):
        return pl.read_csv(BOOK_FOLDER / f"{name}.csv", schema_overrides={"windy": pl.String}).drop(
            "day"
        )
    if name == "table 4.2 training":
        return table_named("2.0").filter(pl.col("编号").is_in(BOOK["table_4.2"]["train"]))
    return ft.datasets.watermelon(name, row_numbers=True)


def compute(figure):
    if figure == "2.0 mean gain of the six attributes":
        return ft.scan(ft.datasets.watermelon("2.0"), "好瓜")["gain"].mean()
    if found := re.fullmatch(r"2.0a weight of rows 8 and 10 in 纹理=(.+)", figure):
        table = ft.datasets.watermelon("2.0a")
        tree = ft.ID3Classifier(max_depth=1).fit(table, "好瓜").tree_
        branch = table["纹理"].dtype.categories.to_list().index(found[1])
        return (tree.node_weights[1 + branch] - (table["纹理"] == found[1]).sum()) / 2

    name, formula, arguments = re.fullmatch(r"(.+) (\w+)\((.+)\)", figure).groups()
    table, (rows, _, column) = table_named(name), arguments.rpartition(",")
    target = table.columns[-1]
    if formula in ("Ent", "Gini"):
        rows = column
    if "=" in rows:
        table = table.filter(pl.col(rows.split("=")[0]) == rows.split("=")[1])
    elif rows.startswith("known"):
        table = table.drop_nulls(column.removeprefix("known "))
    if formula in ("Ent", "Gini"):
        return (ft.entropy if formula == "Ent" else ft.gini)(table[target])
    if found := re.fullmatch("(.+)=(.+) against the rest", column):
        return ft.gini_index(table[found[1]] == found[2], table[target])

    scan = ft.scan(table, target, ["编号"] * ("编号" in table.columns), missing="scale")
    field, function = {
        "Gain": ("gain", ft.information_gain),
        "Gain_ratio": ("gain_ratio", ft.gain_ratio),
        "Gini_index": ("gini_index", ft.gini_index),
        "IV": ("split_info", lambda x, y, missing: ft.split_info(x)),
        "threshold": ("threshold", None),
    }[formula]
    value = scan[field][table.columns.index(column)]
    if function:
        assert function(table[column], table[target], missing="scale") == pytest.approx(
            value, abs=1e-14
        )
    return value


@pytest.mark.parametrize("figure", BOOK["figures"])
def test_figure(figure):
    assert compute(figure) == pytest.approx(BOOK["figures"][figure]["value"], rel=0, abs=1e-12)


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("2.0", BOOK["trees"]["4.4"]["tree"]),
        ("3.0", BOOK["trees"]["4.8"]["tree"]),
        ("2.0a", BOOK["trees"]["4.9"]["tree"]),
        ("3.0a", BOOK["trees"]["4.10"]["tree"]),
        ("play_tennis", BOOK["other_trees"]["play_tennis ID3"]),
        ("golf_numeric", BOOK["other_trees"]["golf_numeric information gain, midpoints"]),
    ],
)
def test_id3_grows_the_tree_in_any_row_order(name, expected, as_text):
    table = table_named(name).drop("编号", strict=False)
    if as_text:
        table = table.cast({pl.selectors.enum(): pl.String})
    rng = np.random.default_rng(0)
    for rows in [table, *(table[rng.permutation(len(table))] for _ in range(20))]:
        assert ft.ID3Classifier().fit(rows, table.columns[-1]).to_dict() == expected


def test_counts_show_the_table_that_a_student_makes():
    counts = ft.scan(ft.datasets.watermelon("2.0a"), "好瓜").counts("色泽")
    assert str(counts).splitlines() == [
        "value      否  是  total  entropy    gini",
        "青绿        2   2      4   1.0000  0.5000",
        "乌黑        2   4      6   0.9183  0.4444",
        "浅白        4   0      4   0.0000  0.0000",
        "(missing)   1   2      3   0.9183  0.4444",
    ]
    assert counts["entropy"][1] == pytest.approx(BOOK["figures"]["2.0a Ent(色泽=乌黑)"]["value"])


def test_an_unknown_version_lists_the_known_ones():
    with pytest.raises(ft.InputError, match=r"'2\.0' or '2\.0a' or '3\.0' or '3\.0a'"):
        ft.datasets.watermelon("4.0")


@pytest.mark.parametrize(
    ("figure", "prune", "n_right"), [("4.5", None, 3), ("4.6", "pre", 5), ("4.7", "post", 5)]
)
def test_validation_pruning_gives_the_books_trees(figure, prune, n_right):
    melons = table_named("2.0")["编号", "脐部", "色泽", "根蒂", "敲声", "纹理", "触感", "好瓜"]
    train, validation = (
        melons.filter(pl.col("编号").is_in(BOOK["table_4.2"][part]))
        for part in ("train", "validation")
    )
    held_out = {"X_val": validation, "y_val": validation["好瓜"]} if prune else {}
    model = ft.ID3Classifier(prune=prune).fit(train.drop("编号"), "好瓜", **held_out)
    assert model.to_dict() == BOOK["trees"][figure]["tree"]
    right = validation["编号"].filter(model.predict(validation) == validation["好瓜"].to_numpy())
    assert right.to_list() == BOOK["trees"][figure]["validation_rows_right"]
    assert model.score(validation, "好瓜") == pytest.approx(n_right / 7)
