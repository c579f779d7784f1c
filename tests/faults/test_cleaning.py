"""One model gives one answer on a raw table, in whichever form it runs."""

import csv
import datetime as dt
import sqlite3
from contextlib import closing
from functools import partial
from unicodedata import normalize

import dask.dataframe as dd
import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import psycopg
import pytest
from onnx.reference import ReferenceEvaluator

import fasttree as ft
from tests.commands import predictions, run, write
from tests.export import engines

WORDS = ["Rent", "Own", "Café", "Москва", "Straße", "it's", "N1", "n1", "纹理清晰", "A b", "none"]
REFUSALS = (ft.InputError, TypeError, sqlite3.Error, duckdb.Error, psycopg.DataError)


def messy_word(rng, word):
    wide = "".join(chr(ord(c) + 0xFEE0) if c.isascii() and c.isalpha() else c for c in word)
    forms = [word, word, word.upper(), word.lower(), normalize("NFD", word), wide]
    return forms[rng.integers(len(forms))] if len(word) > 2 else word


def messy_table(seed):
    """Text as people type it, its delimiter, and whether its dates are ISO."""
    rng, n = np.random.default_rng(seed), 400
    words = [WORDS[k] for k in rng.choice(len(WORDS), 5, replace=False)]
    home, amount, days = (
        rng.integers(0, 5, n),
        rng.integers(-20_000, 400_000, n) / 4,
        rng.integers(0, 300, n),
    )
    is_german = rng.random() < 0.4
    spell_amount = ["{:.2f}", "${:,.2f}", "{:,.2f} €", "{:.2f}%"][rng.integers(4)].format
    day_format = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y-%m-%d 10:30:00+0100"][
        rng.integers(5)
    ]

    def number(value):
        text = "-" * (value < 0) + spell_amount(abs(value))
        return text.translate(str.maketrans(".,", ",.")) if is_german else text

    def typed_in(text, marks):
        text = marks[rng.integers(len(marks))] if rng.random() < 0.06 else text
        return ["", "", " ", "\xa0"][rng.integers(4)] + text + ["", "", " ", "\t"][rng.integers(4)]

    y = np.array(list("PQR"))[(home + (amount > 40_000) + (days > 150) + (rng.random(n) < 0.1)) % 3]
    start = dt.date(2024, 1, 1)
    raw = {
        "home": [typed_in(messy_word(rng, words[k]), ["", "-999"]) for k in home],
        "amount": [typed_in(number(value), ["", "NA", "?", "-999"]) for value in amount.tolist()],
        "day": [
            typed_in(f"{start + dt.timedelta(k):{day_format}}", ["", "n/a"]) for k in days.tolist()
        ],
        "y": y,
    }
    return pl.DataFrame(raw), ";" if is_german else ",", day_format.startswith("%Y")


def save(table, name, delimiter):
    with open(name, "w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([table.columns, *table.rows()])


def onnx_runners(tree):
    model = tree.to_onnx()
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.get_inputs(), (session, ReferenceEvaluator(model))


def fit_messy_table(seed):
    """The tree, the table as written and as read_table gives it, and whether its dates are ISO."""
    raw, delimiter, has_iso_dates = messy_table(seed)
    save(raw[:300], "train.csv", delimiter)
    save(raw, "all.csv", delimiter)
    algorithm = ["auto", "cart", "id3", "c4.5"][seed % 4]
    fitted = run(
        "fit", "train.csv", "--algorithm", algorithm, "--missing-value=-999", "-o", "model.json"
    )
    assert fitted.exit_code == 0, fitted.stderr
    clean = ft.read_table("all.csv", missing_value=["-999"])
    return ft.load("model.json"), raw, clean, has_iso_dates


def check_database(engine, tree, raw, clean, has_iso_dates):
    engines.check(engine, tree, clean)
    if has_iso_dates or 2 not in tree.tested_columns:
        engines.check(engine, tree, raw)
    else:
        engines.check(engine, tree, raw.with_columns(clean["day"]))
        with pytest.raises(REFUSALS, match="day needs ISO dates"):
            engine(tree, raw)


@pytest.mark.filterwarnings("ignore::fasttree.Notice")
@pytest.mark.parametrize("seed", range(24))
def test_postgresql_scores_a_messy_table_alike(seed, server):
    check_database(partial(engines.postgres, database=server), *fit_messy_table(seed))


@pytest.mark.filterwarnings("ignore::fasttree.Notice")
@pytest.mark.parametrize("seed", range(24))
def test_every_embedded_form_scores_a_messy_table_alike(seed):
    tree, raw, clean, has_iso_dates = fit_messy_table(seed)
    expected = predictions("model.json", "all.csv")

    # The fit saw the table as read_table gives it.
    assert tree.predict(clean).tolist() == expected
    assert tree.predict(raw).tolist() == tree.predict(raw.to_pandas()).tolist() == expected
    assert [tree.predict(raw[i]).item() for i in range(0, 400, 20)] == expected[::20]
    engines.check(engines.python, tree, raw)
    for engine in (engines.sqlite, engines.duck):
        check_database(engine, tree, raw, clean, has_iso_dates)

    # ONNX's inputs have types, so only text can come raw. It refuses a gap that ID3 would share.
    mixed = clean.with_columns(raw["home"])
    rows = np.delete(np.arange(400), tree.walker(raw, 1).ends()[1])
    inputs, runners = onnx_runners(tree)
    feed = {own.name: engines.feed(mixed[own.name], own.type)[rows] for own in inputs}
    for runner in runners:
        assert runner.run(["prediction"], feed)[0].tolist() == [expected[i] for i in rows]


@pytest.mark.filterwarnings("ignore::fasttree.Notice")
@pytest.mark.parametrize("by_command", [True, False])
def test_a_prediction_does_not_depend_on_its_neighbours(by_command):
    write("a.csv", "home,y\n" + "Rent,P\nOwn,Q\nOwn,Q\n" * 5)
    run("fit", "a.csv", "-o", "model.json")
    tree = (
        ft.load("model.json")
        if by_command
        else ft.TreeClassifier().fit(ft.read_table("a.csv"), "y")
    )
    for others in ("", "RENT\nRENT\n", "ＲＥＮＴ\nＲＥＮＴ\n"):  # noqa: RUF001
        assert set(tree.predict(ft.read_table(write("b.csv", f"home\nRent\n{others}")))) == {"P"}


@pytest.mark.parametrize(
    ("training", "row", "neighbour", "option"),
    [
        (
            "20/01/2024,P\n13/01/2024,P\n25/03/2024,Q\n",
            "01/03/2024",
            "01/25/2024",
            "--dates=month-first",
        ),
        ("150.5,P\n170,P\n0.5,Q\n", "1.100", "1,5", "--decimal=,"),
        ("2,Q\n3,Q\n500,P\n", "1.234", "1,5", "--decimal=,"),
    ],
)
def test_a_neighbour_in_another_style_is_refused(training, row, neighbour, option):
    run("fit", write("a.csv", f"x,y\n{training}"), "--algorithm=cart", "-o", "model.json")
    assert predictions("model.json", write("b.csv", f"x\tn\n{row}\t1\n")) == ["Q"]
    write("b.csv", f"x\tn\n{row}\t1\n{neighbour}\t1\n")
    assert "in doubt" in run("predict", "model.json", "b.csv").stderr
    assert predictions("model.json", "b.csv", option)[0] == "P"
    with pytest.raises(ft.InputError, match="in doubt"):
        ft.load("model.json").predict({"x": [row, neighbour]})


@pytest.mark.parametrize("text", ["lots", "1,5,5", "12 kg", "1.5,000"])
def test_text_that_is_no_number_fails_everywhere(text, forms):
    run("fit", write("a.csv", "x,y\n1.5,P\n9.5,Q\n"), "-o", "model.json")
    tree, frame = ft.load("model.json"), pl.DataFrame({"x": [text]})
    for form in [ft.Tree.predict, *engines.taking_raw_cells(forms)]:
        with pytest.raises(REFUSALS, match="numbers"):
            form(tree, frame)


def test_sqlite_refuses_a_formatted_number_that_the_fit_did_not_see():
    with pytest.raises(sqlite3.OperationalError, match="needs numbers"):
        engines.sqlite(
            ft.CARTClassifier().fit([[1], [9]], list("PQ")), pl.DataFrame({"x0": ["$84,000"]})
        )


def test_codes_and_levels_that_differ_in_case_stay_apart(forms):
    frame = pl.DataFrame({"c": ["Rent", "RENT", "aa", "AA", "Own"]})
    tree = ft.ID3Classifier().fit(frame, list("PQRST")).tree_
    probes = pl.DataFrame({"c": ["Rent", "RENT ", "rent", "Aa", " aa", "oWN", "", "Österreich"]})
    assert tree.apply(probes).tolist() == [4, 3, 0, 0, 5, 2, 0, 0]
    engines.check_all(tree, probes, forms)


def test_the_first_level_is_in_its_set_in_every_onnx_runtime():
    _, runners = onnx_runners(ft.CARTClassifier().fit({"c": list("abc")}, list("PQR")))
    for runner in runners:
        assert runner.run(["prediction"], {"c": np.array(list("abc"), object)})[0].tolist() == list(
            "PQR"
        )


def test_onnx_refuses_a_text_that_is_both_a_gap_and_a_level():
    run("fit", write("a.csv", "c,y\nnone,P\nsome,Q\n"), "-o", "model.json")
    for runner in onnx_runners(ft.load("model.json"))[1]:
        assert runner.run(["prediction"], {"c": np.array(["NONE"], object)})[0].tolist() == ["P"]
        with pytest.raises(Exception, match="out of"):
            runner.run(["prediction"], {"c": np.array(["None"], object)})


def scored(database, column, values, y):
    """The labels that a tree learns from what the driver returns, and those of its query."""
    database.execute(f"CREATE TEMPORARY TABLE cells (k integer, c {column})")
    database.execute(
        f"INSERT INTO cells VALUES {', '.join(f'({k}, {v})' for k, v in enumerate(values))}"
    )
    X = {"c": [c for (c,) in database.execute("SELECT c FROM cells ORDER BY k").fetchall()]}
    tree = ft.C45Classifier(prune=None, min_samples_leaf=1).fit(X, y).tree_
    dialect = "postgres" if isinstance(database, psycopg.Connection) else "duckdb"
    rows = database.execute(tree.to_sql(dialect, "cells", False, ["k"])).fetchall()
    assert (
        [label for label, _ in sorted(rows, key=lambda row: row[1])]
        == tree.predict(X).tolist()
        == y
    )


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("char(5)", ["'a'", "'bb'", "'ccccc'"]),
        ("text COLLATE blind", ["'a'", "'A'", "'á'"]),
        ("real", ["0.1", "0.7", "0.9"]),
    ],
)
def test_postgresql_compares_what_its_driver_returns(column, values, server):
    with server.transaction(force_rollback=True):
        server.execute(
            "CREATE COLLATION blind "
            "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
        scored(server, column, values * 3, list("PQR") * 3)


@pytest.mark.parametrize("column", ["text COLLATE NOCASE", "text COLLATE NOACCENT", "text", "real"])
def test_duckdb_compares_what_its_driver_returns(column):
    values = ["0.1", "0.7", "0.9"] if column == "real" else ["'a'", "'A'", "'á'"]
    with duckdb.connect() as database:
        database.execute("SET default_collation = 'nocase'" if column == "text" else "SELECT 1")
        scored(database, column, values * 3, list("PQR") * 3)


@pytest.mark.parametrize("zone", ["+0000", "+00", "+00:00", "Z", " UTC", ".000+0000"])
def test_sqlite_reads_every_way_to_write_a_zone(zone):
    times = [dt.datetime(2024, 1, 1, hour, tzinfo=dt.UTC) for hour in (1, 9)]
    tree = ft.CARTClassifier().fit({"at": [*times, None]}, list("PQR"))
    texts = [
        f"2024-01-01 01:00:00{zone}",
        f"2024-01-01T09:00:00{zone}",
        "2024-01-01 09:00:00+0530",
        "2024-01-01 01:00:00-08",
    ]
    assert engines.sqlite(tree, pl.DataFrame({"at": texts}))[0] == list("PQPQ")


def test_a_column_named_true(forms):
    frame = pl.DataFrame({"true": [True, False, None], "false": [True, True, False]})
    engines.check_all(ft.CARTClassifier().fit(frame, [False, True, False]).tree_, frame, forms)


def names_of_outputs(database, dialect):
    labels = ["é" * 30 + "1", "é" * 30 + "2", "a", "A"]
    query = (
        ft.CARTClassifier().fit({"x": [0, 1, 2, 3]}, labels).to_sql(dialect, keep=["prediction"])
    )
    cursor = database.execute(f"WITH t AS (SELECT 1 AS x, 2 AS prediction) {query}")
    return [column[0] for column in cursor.description]


@pytest.mark.parametrize(("dialect", "driver"), [("sqlite", sqlite3), ("duckdb", duckdb)])
def test_outputs_of_a_query_have_names_that_differ_beyond_case(dialect, driver):
    with closing(driver.connect(":memory:")) as database:
        assert len({name.lower() for name in names_of_outputs(database, dialect)}) == 6


def test_outputs_of_a_postgresql_query_have_distinct_names(server):
    assert len(set(names_of_outputs(server, "postgres"))) == 6


def test_booleans_that_dask_took_for_text(forms):
    frame = pd.DataFrame({"flag": [True, False, None, True] * 5, "y": list("PQRP") * 5})
    model = ft.CARTClassifier().fit(dd.from_pandas(frame, npartitions=2), "y")
    assert model.predict(frame).tolist() == frame["y"].tolist()
    engines.check_all(model.tree_, pl.from_pandas(frame), forms, but=[engines.check_onnx])


@pytest.mark.parametrize(
    ("low", "high", "mark"),
    [
        ("2024-01-01", "2024-06-01", "9999-12-31"),
        ("13/01/2024", "13/06/2024", "31/12/9999"),
        ("1,5", "7,5", "-99,9"),
    ],
)
def test_a_missing_value_is_missing_in_a_typed_column_too(low, high, mark):
    rows = [f"{low};L"] * 10 + [f"{high};H"] * 12 + [f"{mark};G"] * 8
    write("t.csv", "\n".join(["x;y", *rows, ""]))
    run("fit", "t.csv", f"--missing-value={mark}", "-o", "m.json")
    tree, typed = ft.load("m.json"), ft.read_table("t.csv")
    expected = typed["y"].to_list()
    typed.write_parquet("t.parquet")
    assert predictions("m.json", "t.parquet") == tree.predict(typed).tolist() == expected
    assert tree.predict({"x": typed["x"].to_list()}).tolist() == expected
    exec(tree.to_python(), module := {})
    assert [module["predict"](row) for row in typed.to_dicts()] == expected
    answers = duckdb.sql(tree.to_sql(dialect="duckdb", table="typed")).fetchall()
    assert [row[0] for row in answers] == expected
    x = typed["x"].dt.epoch("us") if typed["x"].dtype.is_temporal() else typed["x"]
    labels = ReferenceEvaluator(tree.to_onnx()).run(None, {"x": x.to_numpy()})[0]
    assert labels.tolist() == expected


@pytest.mark.parametrize("text", ["2024-02-30", "2024-01-13 12:00+05:00"])
def test_sqlite_refuses_the_dates_that_predict_refuses(text):
    write("t.csv", "x,y\n" + "2024-01-01,L\n2024-06-01,H\n" * 10)
    run("fit", "t.csv", "-o", "m.json")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t AS SELECT ? AS x", [text])
        with pytest.raises(sqlite3.Error):
            database.execute(ft.load("m.json").to_sql(dialect="sqlite", table="t")).fetchall()
