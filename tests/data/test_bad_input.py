import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import fasttree as ft

TABLE = {"a": [1, 2, 3], "b": ["u", "v", "u"]}
Y = [0, 1, 0]


@pytest.mark.parametrize(
    "call", [ft.scan, lambda *args, **kwargs: ft.CARTClassifier().fit(*args, **kwargs)]
)
@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        ([], [], None, "0 rows. Pass at least one"),
        (pl.DataFrame({"a": [], "y": []}), "y", None, "0 rows"),
        (np.empty((3, 0)), Y, None, "no columns besides the target"),
        ({"y": Y}, "y", None, "no columns besides the target"),
        (TABLE, [0, 1], None, "'y' has 2 values, but X has 3 rows"),
        ({"a": [1, 2, 3], "b": [1]}, Y, None, "'b' has 1 values, but column 'a' has 3"),
        ([[1, 2], [3], [4, 5]], Y, None, "Row 1 has 1 values.*None for a missing value"),
        (np.arange(3), Y, None, "Reshape"),
        (["abc", "def", "ghi"], Y, None, "rows is a str"),
        (pd.DataFrame([[1, 2]] * 3, columns=["a", "a"]), Y, None, "named 'a'. Rename"),
        (pa.table([[1] * 3] * 2, ["a", "a"]), Y, None, "named 'a'. Rename"),
        (TABLE, None, None, "target y is None"),
        (TABLE, "c", None, "no column 'c' to use as the target. The columns are 'a', 'b'"),
        (
            TABLE | {"t": ["p", None, "q"]},
            "t",
            None,
            "'t' is missing in 1 of 3 rows, first in row 1.*Drop",
        ),
        (TABLE, [0, 1, np.nan], None, "missing in 1 of 3 rows"),
        (TABLE, np.zeros((3, 2)), None, "one value per row"),
        (TABLE, Y, [1, -1, 1], "sample_weight is -1.0 in row 1.*not negative"),
        (TABLE, Y, [1, 1, np.nan], "sample_weight is nan in row 2"),
        (TABLE, Y, pl.Series([1, None, 1]), "sample_weight is nan in row 1"),
        (TABLE, Y, [np.inf, 1, 1], "must be finite"),
        (TABLE, Y, [1e308] * 3, "Scale the weights"),
        (TABLE, Y, [0, 0, 0], "zero in every row"),
        (TABLE, Y, [1, 1], "sample_weight has 2 values"),
        (TABLE, Y, ["a", "b", "c"], "must hold numbers"),
        (
            pd.DataFrame({"tags": [[1], [2], [3]]}),
            Y,
            None,
            "'tags' holds values of type list.*drop it",
        ),
        (
            pl.DataFrame({"tags": [[1], [2], [3]]}),
            Y,
            None,
            "'tags' holds values of type List.*drop it",
        ),
        (pa.table({"tags": [{"k": 1}] * 3}), Y, None, "'tags' holds values of type dict"),
        ([[1, [2]], [1, [2]], [1, [3]]], Y, None, "'x1' holds values of type list"),
        (np.ones((3, 1), complex), Y, None, "'x0' holds values of type complex"),
        ({"t": [pd.Timestamp(1), dt.date(9999, 1, 1), None]}, Y, None, "'t' has 9999-01-01.*Round"),
        (sparse.eye(3, dtype=complex).tocsr(), Y, None, "toarray|complex128 matrix"),
        (pl.LazyFrame(TABLE), Y, None, "collect|must be the name of a column"),
        ("melons.csv", Y, None, "Read the file first|must be the name of a column"),
    ],
)
def test_bad_tables(call, X, y, weights, message):
    with pytest.raises(ft.InputError, match=message):
        call(X, y, sample_weight=weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categorical": ["c"]}, "no column 'c' to treat as categorical"),
        ({"categorical": [2]}, "no column 2"),
        ({"categorical": [True, False]}, "no column True"),
        ({"categorical": "a"}, "Put a single column in a list"),
        ({"missing": "drop"}, "missing must be 'category' or 'scale'"),
        ({"criterion": "chi2"}, "criterion must be .*'entropy' or 'gini'"),
        ({"base": 1}, "base must be above 1"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_scan_options(options, message):
    with pytest.raises(ft.InputError, match=message):
        ft.scan(TABLE, Y, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "mse"},
        {"max_depth": 0},
        {"max_depth": 2.5},
        {"min_samples_split": 1},
        {"min_samples_leaf": 0},
        {"min_samples_leaf": 1.5},
        {"min_impurity_decrease": -1},
        {"max_leaf_nodes": 1},
        {"max_features": "all"},
        {"prune": True},
        {"ccp_alpha": -1},
        {"validation_fraction": 1},
        {"cv_folds": 1},
        {"min_weight_fraction_leaf": 0.6},
        {"confidence": 0.9},
        {"class_weight": {0: -1}},
        {"random_state": "x"},
        {"min_impurity_decrease": float("nan")},
    ],
)
def test_bad_fit_options(options):
    with pytest.raises(ft.InputError, match=f"{next(iter(options))} must be"):
        ft.CARTClassifier(**options).fit(TABLE, Y)


def test_a_dataset_is_not_silently_overridden():
    data = ft.Dataset(TABLE, Y)
    with pytest.raises(ft.InputError, match="holds its own target"):
        ft.scan(data, Y)
    with pytest.raises(ft.InputError, match="'a' is numeric in this Dataset"):
        ft.scan(data, categorical="all")


def test_bad_single_columns():
    with pytest.raises(ft.InputError, match="y is empty"):
        ft.entropy([])
    with pytest.raises(ft.InputError, match="y has 2 values, but x has 3"):
        ft.information_gain([1, 2, 3], [0, 1])
    with pytest.raises(ft.InputError, match="x holds categories"):
        ft.information_gain(TABLE["b"], Y, categorical=False)


@pytest.mark.parametrize("learner", [ft.TreeClassifier, ft.ID3Classifier, ft.CARTClassifier])
def test_a_classifier_refuses_a_continuous_target(learner):
    with pytest.raises(ft.InputError, match=r"'y' is continuous.*Group it"):
        learner().fit(TABLE, [0.5, 1.5, 2])
