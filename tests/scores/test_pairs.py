"""The scan of pairs of columns."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
from tests.commands import run
from tests.reference import information as reference
from tests.strategies import tuned

SCORES = "information", "interaction", "redundancy"


@settings(max_examples=settings.default.max_examples // 3)
@given(
    st.integers(0, 2**32),
    st.integers(1, 200),
    st.lists(st.sampled_from([1, 2, 3, 5, 13]), min_size=3, max_size=6),
    st.sampled_from([1e-9, 3.0, 1e9]),
)
def test_against_the_reference(seed, n_rows, n_levels, words_per_row):
    generator = np.random.default_rng(seed)
    y, *columns = (generator.integers(0, n, n_rows).tolist() for n in n_levels)
    columns[0] = [code or None for code in columns[0]]
    with tuned(words_per_row=words_per_row, span_cells=2000, thread_cells=1):
        found = ft.scan_pairs(dict(enumerate(columns)), y, "all", None)
        best = ft.scan_pairs(dict(enumerate(columns)), y, "all", 2, n_jobs=3)
    scores = {
        (int(row["first"]), int(row["second"])): [row[field] for field in SCORES]
        for row in found.to_dicts()
    }
    expected = reference.pairs(columns, y)
    assert scores == {pair: pytest.approx(own, abs=5e-3 / n_rows) for pair, own in expected.items()}
    assert (np.diff(found["interaction"]) <= 1e-10).all()
    assert best.to_dicts() == found.to_dicts()[:2]


@pytest.mark.parametrize("kind", ["levels", "numbers", "amount"])
def test_an_xor_among_a_thousand_columns_ranks_first(kind):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(2000, 1000))
    y = (X[:, 123] > 0) ^ (X[:, 877] > 0) ^ (generator.random(2000) < 0.2)
    y = y + generator.normal(size=2000) / 2 if kind == "amount" else y
    first, second = ft.scan_pairs(X > 0 if kind == "levels" else X, y, top=2).to_dicts()
    assert (first["first"], first["second"]) == ("x123", "x877")
    assert first["interaction"] > 2 * second["interaction"]
    assert abs(first["redundancy"]) < 0.01


def test_copies_are_redundant_and_row_order_changes_nothing():
    generator = np.random.default_rng(0)
    x, many = generator.normal(size=3000), generator.zipf(1.3, 3000)
    frame = pl.DataFrame({"x": x, "twice": 2 * x, "many": many.astype(str) + "u", "y": x > 0.3})
    found = ft.scan_pairs(frame, "y").to_dicts()
    assert (found[-1]["first"], found[-1]["second"]) == ("x", "twice")
    assert found[-1]["redundancy"] == pytest.approx(3, abs=0.01)
    assert found[-1]["interaction"] == pytest.approx(-found[-1]["information"])
    assert ft.scan_pairs(frame.reverse(), "y").to_dicts() == list(map(pytest.approx, found))


def test_the_command(tmp_path):
    a, b, c = np.indices([2, 2, 25]).reshape(3, -1)
    pl.DataFrame({"c": c % 3, "a": a, "b": b, "y": a ^ b}).write_csv(path := tmp_path / "t.csv")
    (best,) = json.loads(run("scan", path, "--pairs", "--top=1", "--json").stdout)
    assert (best["first"], best["second"]) == ("a", "b")
    assert best["interaction"] == pytest.approx(1, abs=0.02)
    assert "--weight does not apply" in run("scan", path, "--pairs", "--weight=c").stderr
    assert "a pair needs two" in run("scan", path, "--pairs", "--drop=a", "--drop=b").stderr


def test_many_levels_neither_vanish_nor_win_by_luck():
    y = np.arange(13_000) % 65
    assert ft.scan_pairs({"a": y % 9, "b": y // 9}, y.astype(str), "all")["information"][0] > 5.9
    n_found = 0
    for seed in range(10):
        generator = np.random.default_rng(seed)
        X = generator.integers(0, [2, 2, *[50] * 6], (1000, 8))
        y = X[:, 0] ^ X[:, 1] ^ (generator.random(1000) < 0.36)
        n_found += ft.scan_pairs(X, y, "all")["second"][0] == "x1"
    assert n_found >= 9
