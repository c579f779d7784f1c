"""SQL, Python and ONNX, executed, give what `predict` gives."""

import datetime as dt
import math
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
from fasttree.data.cleaning import Cleaning
from tests.conftest import read_real, real_sets
from tests.export import engines
from tests.export.engines import check_all
from tests.saving.models import KINDS, table
from tests.strategies import AWKWARD, cases

CLASSIFIERS = [ft.ID3Classifier, ft.C45Classifier, ft.CARTClassifier, ft.TreeClassifier]
REGRESSORS = [ft.CARTRegressor, ft.TreeRegressor]


@pytest.mark.parametrize("info", real_sets() + real_sets("regression"))
def test_real_sets(info, forms):
    frame = read_real(info).sample(fraction=1, shuffle=True, seed=0)[:1200]
    frame = frame.rename(lambda name: name.replace("maxis", "minor"))  # vehicle also has Maxis
    X = frame.drop(info["target"])
    holes = np.random.default_rng(0).random((X.width, 100)) < 0.1
    holed = pl.DataFrame(
        [c.scatter(np.flatnonzero(h[: len(c)]), None) for c, h in zip(X[:100], holes, strict=True)]
    )
    for learner in REGRESSORS if info["task"] == "regression" else CLASSIFIERS:
        tree = learner().fit(frame[: len(frame) * 2 // 3], info["target"]).tree_
        check_all(tree, pl.concat([X, holed]), forms)


@settings(max_examples=settings().max_examples // 3)
@given(
    cases(max_levels=40),
    st.sampled_from(CLASSIFIERS + REGRESSORS),
    st.permutations(AWKWARD),
    st.data(),
)
def test_random_tables(forms, case, learner, words, data):
    def renamed(value):
        if not isinstance(value, str):
            return value
        return words[int(value[1:]) % len(words)] + "x" * (int(value[1:]) // len(words))

    scale = data.draw(st.sampled_from([1.0, 1 / 3, 1e-290, 1e290]))
    columns = [
        pl.Series(name, list(map(renamed, values)), pl.Float64 if numeric else None)
        for name, values, numeric in zip(words, case.columns.values(), case.numeric, strict=False)
    ]
    columns = [
        c * scale if c.dtype == pl.Float64 else c.cast(pl.String) if c.dtype == pl.Null else c
        for c in columns
    ]
    X, half = pl.DataFrame(columns), (len(case.labels) + 1) // 2
    y = [k / 7 if learner in REGRESSORS else words[k] for k in case.labels]
    categorical = [name for name, numeric in zip(words, case.numeric, strict=False) if not numeric]
    model = learner(categorical=categorical).fit(
        X[:half], y[:half], case.weights and case.weights[:half]
    )

    rng, probes = np.random.default_rng(0), []
    for j, column in enumerate(columns):
        cuts = model.tree_.nodes["threshold"][model.tree_.nodes["column"] == j]
        edges = [*cuts, *np.nextafter(cuts, np.inf), np.nan, np.inf, -np.inf]
        pool = [*column, None, *(map(float, edges) if column.dtype == pl.Float64 else ())]
        probes.append(
            pl.Series(
                column.name, [pool[i] for i in rng.integers(len(pool), size=60)], column.dtype
            )
        )
    check_all(model.tree_, pl.concat([X, pl.DataFrame(probes)]), forms)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_column(kind, forms):
    columns, y = table()
    del columns["price"]
    frame = pl.DataFrame(columns)
    check_all(KINDS[kind](frame[:80], y[:80]).tree_, frame, forms)


@pytest.mark.parametrize("categorical", ["auto", "all"])
@pytest.mark.parametrize(
    "values",
    [
        [20260303, 20260304],
        [2**62, 2**62 + 1],
        [1 + 2.0**-52, 1 + 2.0**-51],
        [-math.inf, 5e-324, 1.7e308, math.inf],
        pl.Series([0.1, 0.2, 0.3], dtype=pl.Float32),
        [False, True],
        [dt.date(999, 1, 1), dt.date(2024, 1, 1), dt.date(2024, 1, 2)],
        [dt.datetime(2024, 1, 1, 0, 0, 59, n) for n in (0, 1, 2, 500000, 999999)],
        [dt.datetime(2024, 1, 1, 0, 0, 0, n, dt.UTC) for n in (0, 1, 10)],
        [dt.time(1), dt.time(1, 0, 0, 1), dt.time(23)],
        ["x,y", "x", "y", 'it\'s "q"', "<b>"],
    ],
)
def test_values_that_lie_close_stay_apart(values, categorical, forms):
    frame = pl.DataFrame({"x": pl.Series(values).extend_constant(None, 1)})
    labels = [str(value) for value in values]
    for learner in (ft.CARTClassifier, ft.ID3Classifier):
        tree = learner(categorical=categorical).fit(frame[:-1], labels).tree_
        assert tree.predict(frame[:-1]).tolist() == labels
        check_all(tree, frame, forms)


def test_what_a_form_cannot_hold_is_refused(forms):
    columns, y = table()
    for column in (columns["price"], [dt.timedelta(int(k)) for k in y]):
        frame = pl.DataFrame({"x": column})
        tree = ft.CARTClassifier().fit(frame, y).tree_
        with pytest.raises(ft.InputError, match=r"'x' has .* sqlite cannot compare"):
            tree.to_sql()
        check_all(tree, frame, forms, but=(engines.sqlite, engines.check_onnx))
    with pytest.raises(ft.InputError, match="no ONNX type holds"):
        ft.CARTClassifier().fit({"x": columns["price"]}, y).to_onnx()
    with pytest.raises(ft.InputError, match="'a' and 'A' for one"):
        ft.CARTClassifier().fit({"a": [0, 0, 1, 1], "A": [0, 1, 0, 1]}, [0, 1, 1, 0]).to_sql()


def test_no_form_shows_an_infinity_for_is_missing(forms):
    frame = pl.DataFrame({"x": [1, 2, None, math.nan]}, strict=False)
    tree = ft.CARTClassifier().fit(frame, list("AABB")).tree_
    check_all(tree, frame, forms)
    forms = [tree.to_text(), tree.to_rules(), tree.to_svg(), tree.to_dot(), tree.to_html()]
    for form in [*forms, tree.to_sql(), tree.to_dict(), tree.to_python().replace("tzinfo", "")]:
        assert "inf" not in str(form).lower()


def test_a_gap_blends_the_branches_in_sql():
    tree = ft.C45Classifier().fit({"x": ["north"] * 6 + ["south"] * 4}, list("PPPPPPQQQQ")).tree_
    gap = pl.DataFrame({"x": [None]}, {"x": pl.String})
    assert engines.sqlite(tree, gap) == (["P"], [pytest.approx((0.6, 0.4))], [0])


@pytest.mark.parametrize("learner", [ft.CARTClassifier, ft.ID3Classifier])
@pytest.mark.parametrize("shape", ["deep", "bushy", "wide", "many classes"])
def test_trees_past_the_limits_of_parsers(learner, shape, forms):
    i = np.arange(4096 if shape == "bushy" else 1500)
    X, y = {"x": i * 1.0}, i % 2
    if shape == "bushy":
        X, y = {f"b{bit}": (i >> bit & 1) * 1.0 for bit in range(12)}, np.bitwise_count(i) % 2
    elif shape == "wide":
        X = {"x": i.astype(str)}
    elif shape == "many classes":
        y = i // 10
    frame = pl.DataFrame(X)
    gaps = pl.DataFrame([column.scatter(0, None) for column in frame[:1]])
    check_all(learner().fit(frame, y).tree_, pl.concat([frame[::7], gaps]), forms)


def test_sqlite_on_a_table_of_imported_text():
    model = ft.CARTClassifier().fit({"x": [2, 10, None]}, ["low", "high", "gap"])
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE 'my table' (x TEXT)")
        database.execute("INSERT INTO 'my table' VALUES ('2'), ('10.0'), (''), ('NA')")
        rows = database.execute(model.to_sql(table="main.my table", probabilities=False)).fetchall()
        assert rows == [("low",), ("high",), ("gap",), ("gap",)]
        database.execute("CREATE TABLE t (other)")
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            database.execute(model.to_sql())


def test_python_needs_only_the_standard_library(tmp_path):
    columns, y = table()
    model = KINDS["id3"](columns, y)
    call = "\nprint(ascii(predict([None] * 9)))"
    (tmp_path / "tree.py").write_text(model.to_python() + call, "utf-8")
    done = subprocess.run(
        [sys.executable, "-S", "-I", tmp_path / "tree.py"], capture_output=True, text=True
    )
    assert done.stdout.strip() == ascii(model.predict([[None] * 9]).tolist()[0])


def test_python_takes_rows_of_pandas_and_refuses_the_wrong_type():
    frame = pd.DataFrame({"at": pd.to_datetime([0, 1, 2, None]), "n": pd.array([1, 1, None, 2])})
    model, module = ft.CARTClassifier().fit(frame, list("abcd")), {}
    exec(model.to_python(), module)
    assert [module["predict"](row) for _, row in frame.iterrows()] == list("abcd")
    with pytest.raises(TypeError, match="'at' must hold dates"):
        module["predict"]({"at": "2024-01-01", "n": 1})


def test_onnx_takes_one_matrix_if_the_tree_was_fitted_on_one():
    X = np.random.default_rng(0).random((50, 3))
    model = ft.CARTClassifier().fit(X, X[:, 1] > X[:, 2])
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert session.run(["prediction"], {"X": X})[0].tolist() == model.predict(X).tolist()


def test_words_that_a_loader_took_for_booleans(forms):
    tree = ft.CARTClassifier().fit({"x": ["Yes", "no", "no"]}, list("PQQ")).tree_
    frame = pl.DataFrame({"x": [True, False, None]})
    for engine in forms:
        if engine not in (engines.sqlite, engines.python, engines.check_onnx):
            assert engine(tree, frame)[0] == list("PQQ")
    check_all(tree, pl.DataFrame({"x": ["Yes", "true", "no"]}), forms)


def test_the_gap_marks_of_a_file_stay_gaps(forms):
    known = pl.DataFrame(
        {"age": [None, 10, 20, 60, 70, 15], "town": ["a", "a", "a", "a", "a", None]}
    )
    marked = known.with_columns(pl.col("age").fill_null(-999), pl.col("town").fill_null(""))
    for learner, X in (
        (ft.CARTClassifier, known[:, :1]),
        (ft.ID3Classifier, known[:, 1:].fill_null("b")),
    ):
        tree = learner().fit(X, list("QPPQQP")).tree_.replace(cleaning=Cleaning(("-999",)))
        for run in engines.taking_raw_cells(forms):
            predictions, shares, _ = run(tree, marked)
            assert predictions == tree.predict(known).tolist()
            np.testing.assert_allclose(shares, tree.predict_proba(known))


def test_onnx_refuses_a_category_that_looks_like_a_gap():
    with pytest.raises(ft.InputError, match="could not tell from a missing value"):
        ft.CARTClassifier().fit({"garage": ["None", "Attached"]}, [0, 1]).to_onnx()


def test_whether_a_sparse_text_is_there(forms, tmp_path):
    frame = pl.DataFrame(
        {"note": [None if i % 5 else f"note {i}" for i in range(600)], "x": np.arange(600) % 7}
    )
    y = frame["note"].is_not_null()
    ft.TreeClassifier().fit(frame[:300], y[:300]).save(tmp_path / "model.json")
    tree = ft.load(tmp_path / "model.json")
    assert tree.predict(frame).tolist() == y.to_list()
    assert [rule.conditions for rule in tree.to_rules()] == [
        ("note is known",),
        ("note is missing",),
    ]
    assert list(tree.to_dict()["children"]) == ["known", "missing"]
    assert tree.why(frame[:300], y[:300]).to_dicts()[0]["split"] == "is known"
    check_all(tree, frame, forms)
