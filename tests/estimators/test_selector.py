import operator

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree as ft
from tests.reference.selection import pick
from tests.strategies import cases

MELONS = ft.datasets.watermelon("3.0")


@given(cases(), cases(), st.sampled_from(["mrmr", "cmim"]))
def test_picks_are_the_references(case, more, method):
    n = min(len(case.labels), len(more.labels))
    X = {f"c{j}": own[:n] for j, own in enumerate([*case.columns.values(), *more.columns.values()])}
    numeric, y = case.numeric + more.numeric, case.labels[:n]
    categorical = [name for name, own in zip(X, numeric, strict=True) if not own]
    scan = ft.scan(X, y, categorical)
    assume(not scan["identifier"].any())
    sides = list(X.values())
    for j in np.flatnonzero(numeric).tolist():
        first, *_ = rows = scan.bins(j).to_dicts()
        assume(
            sum(row["value"] is not None for row in rows) <= 2
        )  # More intervals are scored net of chance.
        is_below = operator.lt if str(first["value"]).startswith("< ") else operator.le
        sides[j] = [None if x is None else is_below(x, first["upper"]) for x in sides[j]]
    selector = ft.SelectByInformation("all", method, categorical=categorical).fit(X, y)
    assert selector.selected_.tolist() == pick(sides, y, method, len(X))


def test_a_copy_and_an_identifier_are_passed_over():
    a, b = np.random.default_rng(0).integers(0, 2, (2, 200))
    X = {"key": np.arange(200).astype(str), "a": a, "copy": a, "b": b * (np.arange(200) > 50)}
    picks = {
        method: ft.SelectByInformation(2, method).fit(X, 2 * a + b).get_feature_names_out().tolist()
        for method in ("gain", "gain_ratio", "adjusted_gain", "mrmr", "cmim")
    }
    assert list(picks.values()) == [["a", "copy"]] * 3 + [["a", "b"]] * 2


@pytest.mark.parametrize(
    "convert", [lambda own: own, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow]
)
def test_a_dataframe_stays_one(convert):
    X, y = convert(MELONS.drop("好瓜")), MELONS["好瓜"].to_list()
    pipeline = make_pipeline(ft.SelectByInformation(2, "gain"), ft.CARTClassifier()).fit(X, y)
    assert isinstance(pipeline[0].transform(X), pl.DataFrame | pd.DataFrame | pa.Table)
    assert [feature.kind for feature in pipeline[1].tree_.features] == ["categorical", "numeric"]


def test_the_score_function_fits_select_k_best():
    X = np.random.default_rng(0).random((200, 5))
    for y in (X[:, 3] > 0.5, X[:, 3]):
        assert SelectKBest(ft.gain_scores, k=1).fit(X, y).get_support(True).tolist() == [3]


@parametrize_with_checks([ft.SelectByInformation(2), ft.SelectByInformation(2, "cmim")])
def test_scikit_learn_accepts_it(estimator, check):
    # These checks take weights for counts, which nothing in their table shows.
    are_counts = "sample_weight_equivalence" in check.func.__name__
    check(clone(estimator).set_params(repeats="counts") if are_counts else estimator)


@pytest.mark.parametrize("method", ["gain", "gain_ratio", "mrmr", "cmim"])
def test_noise_of_many_levels_is_not_picked_first(method):
    rng = np.random.default_rng(0)
    X = {"plane": rng.integers(0, 400, 2000).astype(str), "hour": rng.integers(0, 4, 2000)}
    y = rng.random(2000) < 0.2 + X["hour"] / 10
    assert ft.scan(X, y)["gain"].argmax() == 0
    assert ft.SelectByInformation(2, method).fit(X, y).selected_.tolist() == [1, 0]


def test_a_target_of_many_whole_numbers():
    X = np.random.default_rng(0).random((300, 5))
    assert ft.gain_scores(X, (X[:, 3] * 1000).round()).argmax() == 3
    amounts, codes = (X[:, 3] * 1000).astype(int), (X[:, 3] * 26).astype(int)
    assert ft.gain_scores(X, amounts).tolist() == ft.gain_scores(X, amounts * 1.0).tolist()
    assert ft.gain_scores(X, codes) == pytest.approx(ft.gain_scores(X, codes.astype(str)))
