"""Counts, survey weights, copies and groups each get their own reading."""

import itertools
import json

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
from tests.commands import run
from tests.strategies import cases, tuned, tunings

LEARNERS = [ft.TreeClassifier, ft.TreeRegressor]


def repeated(table, counts):
    return table.iloc[np.repeat(np.arange(len(table)), counts)]


@st.composite
def frequency_tables(draw):
    """The counts of a sample, as `groupby().size()` gives them."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_classes = draw(st.sampled_from([300, 1500, 6000])), draw(st.integers(2, 3))
    X = {
        f"c{j}": rng.integers(0, draw(st.integers(2, 5)), n_rows)
        for j in range(draw(st.integers(1, 3)))
    }
    noise = rng.integers(0, n_classes, n_rows)
    y = np.where(rng.random(n_rows) < draw(st.sampled_from([0.4, 1])), noise, X["c0"] % n_classes)
    rows = (
        pd.DataFrame(X)
        .astype(float)
        .mask(rng.random((n_rows, len(X))) < draw(st.sampled_from([0, 0.2])))
    )
    if draw(st.booleans()):
        rows["c0"] = rows["c0"].map("v{}".format, na_action="ignore")
    table = rows.assign(y=y).groupby([*rows, "y"], dropna=False).size().reset_index(name="n")
    return table.drop(columns="n"), table["n"].to_numpy()


@settings(max_examples=settings().max_examples // 4)
@given(
    frequency_tables(),
    st.sampled_from(["entropy", "gini", "squared_error"]),
    st.sampled_from(["category", "scale"]),
)
def test_a_scan_of_counts_is_that_of_the_repeated_rows(drawn, criterion, missing):
    table, counts = drawn
    options = {"criterion": criterion, "missing": missing}
    expected = ft.scan(repeated(table, counts), "y", **options)
    parts = dd.from_pandas(table.assign(n=counts), npartitions=3)
    with dask.config.set(scheduler="synchronous"):
        scans = [
            ft.scan(table, "y", sample_weight=counts, **options),
            ft.scan(parts, "y", sample_weight="n", **options),
        ]
    for scan in scans:
        assert scan.repeats == "counts"
        for ours, theirs in zip(scan.to_dicts(), expected.to_dicts(), strict=True):
            assert ours == pytest.approx(theirs, abs=1e-10, nan_ok=True)


@settings(max_examples=settings().max_examples // 10)
@given(frequency_tables(), st.sampled_from(LEARNERS), tunings, st.sampled_from([1, 40]))
def test_a_tree_of_counts_is_that_of_the_repeated_rows(drawn, learner, sizes, leaf):
    table, counts = drawn
    expected = learner(min_samples_leaf=leaf).fit(repeated(table, counts), "y")
    with tuned(**sizes | {"sample_rows": 4096}):
        model = learner(min_samples_leaf=leaf).fit(table, "y", counts)
    assert model.choices_.score == pytest.approx(expected.choices_.score, abs=1e-9)
    assert model.choices_.baseline == pytest.approx(expected.choices_.baseline, abs=1e-9)
    assert model.tree_.nodes.tobytes() == expected.tree_.nodes.tobytes()
    np.testing.assert_allclose(model.tree_.stats, expected.tree_.stats, atol=1e-8)


@given(cases(), st.integers(0, 2**32), st.sampled_from([None, {0: 0.3}]))
def test_id3_with_whole_weights_is_that_of_the_repeated_rows(case, seed, class_weight):
    table = pd.DataFrame(case.columns | {"y": case.labels}, dtype=object)
    counts = np.random.default_rng(seed).integers(1, 5, len(table))
    model = ft.ID3Classifier(
        categorical=case.categorical, class_weight=class_weight if 0 in case.labels else None
    )
    assert (
        model.fit(table, "y", counts).to_dict() == model.fit(repeated(table, counts), "y").to_dict()
    )


def test_the_commands_on_a_frequency_table():
    options = "counts.csv", "--target=result", "--weight=n"
    best = json.loads(run("scan", *options, "--json").stdout)[0]
    assert (best["column"], round(best["adjusted_gain"], 3)) == ("line", 0.098)
    assert "1600 rows (the weights are counts)" in run("scan", *options).stdout
    assert "16 rows (the weights are not counts)" in run("scan", *options, "--repeats=rows").stdout
    fitted = run("fit", *options, "-o", "model.json").stdout
    assert "Estimated accuracy 0.675" in fitted
    assert "read as counts" in fitted
    assert ft.load("model.json").to_dict()["attribute"] == "line"
    assert "other rows" not in run("why", "model.json", "counts.csv", "--weight=n").stdout
    pruned = run("fit", *options, "--prune=cv", "--json")
    assert json.loads(pruned.stdout)["attribute"] == "line"
    assert "0.3250    0.3250" in pruned.stderr
    assert "read as counts" in pruned.stderr


@pytest.mark.parametrize("change", ["dropped column", "row numbers", "no noise", "huge counts"])
def test_other_frequency_tables(change):
    table = pd.read_csv("counts.csv")
    if change == "dropped column":
        del table["shift"]
    elif change == "row numbers":
        table.insert(0, "Unnamed: 0", range(16))
    elif change == "no noise":
        table = table[table["line"].isin(["A", "B"]) == (table["result"] == "ok")]
    else:
        table["n"] *= 10**7
    model = ft.TreeClassifier().fit(table.drop(columns="n"), "result", table["n"])
    assert (model.repeats_, model.to_dict()["attribute"]) == ("counts", "line")
    assert model.choices_.score == pytest.approx(1 if change == "no noise" else 0.675, abs=1e-3)


def test_balanced_classes_are_balanced_by_their_counts():
    table = pd.read_csv("counts.csv")
    parts = dd.from_pandas(table, npartitions=2)
    for model in (
        ft.TreeClassifier(class_weight="balanced").fit(
            table.drop(columns="n"), "result", table["n"]
        ),
        ft.CARTClassifier(class_weight="balanced").fit(parts, "result", "n"),
    ):
        assert model.tree_.class_weights[0] == pytest.approx([800, 800])


def test_c45_counts_rows_as_j48_does():
    assert (
        json.loads(run("fit", "c45-weights.csv", "--weight=n", "--algorithm=c4.5", "--json").stdout)
        == "a"
    )


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("columns", ["continuous", "coarse", "panel"])
def test_whole_survey_weights_are_not_counts(learner, columns):
    def fit(rng):
        X = rng.random((600, 3)) if columns == "continuous" else rng.integers(0, 4, (600, 3))
        X = list(itertools.product(range(30), range(20))) if columns == "panel" else X
        y = rng.integers(0, 2, 600) if learner is ft.TreeClassifier else rng.normal(size=600)
        return learner().fit(X, y, rng.integers(1000, 9000, 600))

    models = [fit(np.random.default_rng(seed)) for seed in range(10)]
    assert {model.repeats_ for model in models} == {"rows"}
    assert sum(model.get_n_leaves() == 1 for model in models) >= 8


def test_rows_three_times_over():
    result = run("fit", "noise-three-times.csv", "-o", "model.json").stdout
    assert ft.load("model.json").n_leaves == 1
    assert "Estimated accuracy 0.5" in result
    assert "copies of others" in result
    assert "accuracy 1.000" in run("fit", "noise-three-times.csv", "--repeats=rows").stdout


def customers(rng, kind, signal=0.0):
    X = pd.DataFrame(rng.random((500, 1 if kind == "one column" else 4))).add_prefix("c")
    y = (rng.random(500) < 0.5 + signal * np.sign(X["c0"] - 0.5)).astype(int)
    if kind == "categories":
        X = (X * 9).astype(int).astype(str)
    if kind == "customer named":
        X["customer"] = [f"k{i}" for i in range(500)]
    table = repeated(X.assign(y=y), 10).sample(frac=1, random_state=0)
    return table.assign(order_id=range(5000)) if kind == "rows numbered" else table


@pytest.mark.parametrize(
    "kind", ["numbers", "one column", "categories", "customer named", "rows numbered"]
)
def test_copies_cannot_be_memorised(kind):
    rngs = map(np.random.default_rng, range(5))
    models = [ft.TreeClassifier().fit(customers(rng, kind), "y") for rng in rngs]
    assert sum(model.get_n_leaves() == 1 for model in models) >= 4
    assert max(model.choices_.score for model in models) < 0.58
    table = customers(np.random.default_rng(0), kind, signal=0.3)
    model = ft.TreeClassifier().fit(table, "y")
    assert model.to_dict()["attribute"] == "c0"
    assert model.choices_.score == pytest.approx(0.8, abs=0.06)
    assert ft.CARTClassifier(prune="cv").fit(table, "y").cv_table_["cv_error"].min() > 0.14


@pytest.mark.parametrize("n_rows", [200, 5000])
@pytest.mark.parametrize("shape", ["two values", "parity", "one-hot", "codes"])
def test_rows_that_repeat_by_nature_are_learnt(shape, n_rows):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (n_rows, 1 if shape == "two values" else 4))
    y = X.sum(axis=1) % 2
    if shape == "one-hot":
        X = np.column_stack([X, 1 - X])
    elif shape == "codes":
        X = (X @ [1, 2, 4, 8])[:, None]
    if shape == "one-hot" and n_rows == 200:  # so few rows could also be copies
        assert ft.TreeClassifier(repeats="rows").fit(X, y).score(X, y) == 1
    else:
        assert ft.TreeClassifier().fit(X, y).score(X, y) == 1


def visits(rng):
    """Each patient's visits are alike without being copies, and the label is the patient's."""
    patient = np.repeat(np.arange(150), 8)
    X = rng.random((150, 3))[patient] + rng.normal(0, 0.001, (1200, 3))
    return pd.DataFrame(X, columns=list("abc")).assign(
        patient=patient, y=rng.integers(0, 2, 150)[patient]
    )


def test_groups_stay_in_one_fold():
    table = visits(np.random.default_rng(0))
    X = table.drop(columns="patient")
    assert ft.TreeClassifier().fit(X, "y").choices_.score > 0.95
    by_name = ft.TreeClassifier().fit(table, "y", groups="patient")
    by_values = ft.TreeClassifier().fit(X, "y", groups=table["patient"].astype(str))
    assert by_name.choices_ == by_values.choices_
    assert by_name.choices_.score < 0.62
    assert by_name.feature_names_in_.tolist() == list("abc")
    assert (
        ft.CARTClassifier(prune="cv").fit(table, "y", groups="patient").cv_table_["cv_error"].min()
        > 0.38
    )
    assert (
        ft.CARTClassifier(prune="post").fit(table, "y", groups="patient").tree_.node_rows[0] % 8
        == 0
    )
    pl.from_pandas(table).write_csv("visits.csv")
    assert str(by_name.choices_) in run("fit", "visits.csv", "--groups=patient").stdout


def test_what_groups_and_repeats_refuse():
    X, y = [[0.5], [1.5], [2.5], [3.5]], list("abab")
    with pytest.raises(ft.InputError, match="in one group"):
        ft.TreeClassifier().fit(X, y, groups=[1] * 4)
    with pytest.raises(ft.InputError, match="groups has 3 values"):
        ft.TreeClassifier().fit(X, y, groups=[1, 2, 3])
    with pytest.raises(ft.InputError, match="whole numbers"):
        ft.TreeClassifier(repeats="counts").fit(X, y, [0.5, 1, 1, 1])
    with pytest.warns(UserWarning, match="groups is not used"):
        ft.CARTClassifier().fit(X, y, groups=[1, 1, 2, 2])


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("attribute", ["state", "price"])
def test_a_category_with_its_attributes_is_no_copy(attribute, noise):
    rng = np.random.default_rng(0)
    city = rng.integers(0, 100, 5000)
    y = rng.integers(0, 2, 100)[city] ^ (rng.random(5000) < noise)
    other = [f"s{k // 5}" for k in city] if attribute == "state" else rng.random(100)[city]
    X = pd.DataFrame({"city": [f"c{k}" for k in city], attribute: other})
    assert ft.TreeClassifier().fit(X, y).score(X, y) == pytest.approx(1 - noise, abs=0.01)


def test_one_respondent_to_a_stratum_is_no_frequency_table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(itertools.product("NSEW", "fm", "abc"), columns=list("rsa"))
    for _ in range(20):
        model = ft.TreeClassifier().fit(X, rng.integers(0, 2, 24), rng.integers(1000, 5000, 24))
        assert model.repeats_ == "rows"


@pytest.mark.parametrize("kind", ["key", "timestamp", "whole numbers", "oversampled"])
def test_other_copies(kind):
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.random((2004, 3)), columns=list("abc")), rng.integers(0, 2, 2004)
    counts = np.where(np.arange(2004) < 200, 5, 0)
    if kind == "whole numbers":
        X, counts = (X * [60, 90_000, 500]).astype(int), np.where(np.arange(2004) < 40, 50, 0)
    elif kind == "oversampled":
        y = np.arange(2004) < 4
        counts = np.where(y, 500, 1)
    table = repeated(X.assign(y=y), counts)
    if kind == "key":
        table = table.assign(order=rng.permutation(1000) * 3 + 5000)
    elif kind == "timestamp":
        table = table.assign(loaded=pd.date_range("2024", periods=1000, freq="37s"))
    model = ft.TreeClassifier().fit(table, "y")
    assert model.repeats_ == "copies"
    assert model.choices_.score < 0.75


def test_a_quantity_that_counts_from_zero_is_kept():
    X = {"temperature": np.arange(101), "noise": np.random.default_rng(0).random(101)}
    y = 2 * X["temperature"] + X["noise"]
    assert ft.TreeRegressor().fit(X, y).score(X, y) > 0.99
    sorted_by_class = {"CustomerNumber": np.arange(1001, 1102), "noise": X["noise"]}
    assert ft.scan(sorted_by_class, np.arange(101) > 50).left_out.sum() == 1
