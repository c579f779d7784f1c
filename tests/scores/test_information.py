"""`information` and the intervals behind it: against the reference, and by every route."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import entr

import fasttree as ft
from fasttree.partitioned.parts import Stream
from tests.commands import run
from tests.comparing import assert_same_scan
from tests.reference import information as reference
from tests.strategies import tuned

SHAPES = [
    lambda u: u,
    lambda u: np.abs(2 * u - 1),
    lambda u: np.sin(20 * u) ** 2,
    lambda u: u > 0.3,
]
BINNED = {"sorted_scan_rows": 0, "max_bins": 20}
FINE = {"sorted_scan_rows": 0, "fine_rows": 0}


@st.composite
def tables(draw, most_rows=120):
    """Draws columns with ties, zeros and gaps, and a target that follows the first more or less."""
    generator = np.random.default_rng(draw(st.integers(0, 2**32)))
    u = generator.random((draw(st.integers(2, most_rows)), 2))
    noise = draw(st.sampled_from([0, 0.1, 0.5])) * generator.normal(size=len(u))
    y = draw(st.sampled_from(SHAPES))(u[:, 0]) + noise
    X = np.floor(u * draw(st.sampled_from([3, 10, 40, 10**6]))) - draw(st.sampled_from([0, 2]))
    for value in draw(st.lists(st.sampled_from([0.0, np.nan, np.inf, -np.inf]), max_size=2)):
        X[generator.random(X.shape) < draw(st.sampled_from([0.05, 0.5, 0.9]))] = value
    if draw(st.booleans()):
        return X, y.round(draw(st.sampled_from([0, 1, 9]))), "squared_error"
    return X, np.digitize(y, np.linspace(0, 1, draw(st.integers(3, 6)))[1:-1]), "entropy"


def few(divisor):
    return settings(max_examples=settings.default.max_examples // divisor)


@few(2)
@given(tables(), st.booleans())
def test_against_the_reference(table, is_numeric):
    X, y, criterion = table
    regression = criterion == "squared_error"
    scan = ft.scan(X, y, "auto" if is_numeric else [0, 1], criterion=criterion, base=math.e)
    for j, column in enumerate(X.T.tolist()):
        x = [None if math.isnan(value) else value for value in column]
        expected, stands_out = reference.information(x, y.tolist(), is_numeric, regression)
        if is_numeric and not regression:
            expected = max(expected if stands_out else -math.inf, scan["adjusted_gain"][j])
        # Where a class expects 30 rows or more, chance is a series that is good to 0.1%.
        assert scan["information"][j] == pytest.approx(expected, abs=2e-3 / len(y))


def assert_same_bins(ours, theirs):
    assert_same_scan(ours, theirs)
    for j in range(len(ours["column"])):
        expected = [pytest.approx(row, nan_ok=True, abs=1e-9) for row in theirs.bins(j).to_dicts()]
        assert ours.bins(j).to_dicts() == expected


# With the JIT off, NumPy warns of the arithmetic that kernels do on infinity.
@pytest.mark.filterwarnings("ignore:invalid value encountered in scalar")
@few(3)
@given(tables(600), st.sampled_from(["category", "scale"]), st.sampled_from([None, 0.37, 1]))
def test_every_route_gives_one_result(table, missing, unit):
    (X, y, criterion), generator = table, np.random.default_rng(0)
    weights = None if unit is None else unit * np.append(2, generator.integers(0, 4, len(y) - 1))
    options = {"missing": missing, "criterion": criterion}
    expected = ft.scan(X, y, sample_weight=weights, **options)
    for sizes in (BINNED, FINE):
        order = generator.permutation(len(y))
        with tuned(**sizes):
            shuffled = None if weights is None else weights[order]
            assert_same_bins(
                ft.scan(X[order], y[order], sample_weight=shuffled, **options), expected
            )
    assert_same_bins(ft.scan(sparse.csr_array(X), y, sample_weight=weights, **options), expected)
    frame = pl.DataFrame({"x0": X[:, 0], "x1": X[:, 1], "y": y})
    if weights is not None:
        frame, options["sample_weight"] = frame.with_columns(w=weights), "w"
    for sizes in (
        {},
        {"grid_bins": 30, "max_bins": 1},
        {"grid_bins": 4, "max_bins": 1, "fetched_cells": 5},
    ):
        with tuned(**sizes):
            parts = Stream(lambda: frame.iter_slices(len(y) // 3 + 1), 1)
            assert_same_bins(ft.scan(parts, "y", **options), expected)


@few(5)
@given(tables())
def test_counts_stand_for_repeated_rows(table):
    X, y, criterion = table
    counts = np.random.default_rng(0).integers(1, 6, len(y))
    weighted = ft.scan(X, y, criterion=criterion, sample_weight=counts, repeats="counts")
    repeated = ft.scan(X.repeat(counts, axis=0), y.repeat(counts), criterion=criterion)
    np.testing.assert_allclose(weighted["information"], repeated["information"], atol=1e-11)


@few(3)
@given(tables(600))
def test_bins_hold_the_rows_that_their_limits_say(table):
    X, y, criterion = table
    bins, x = ft.scan(X, y, criterion=criterion).bins(0), X[:, 0]
    left = ~np.isnan(x)
    for row in bins.to_dicts():
        if row["value"] is None:
            inside = np.isnan(x)
        elif math.isnan(row["upper"]):
            inside = left
        else:
            is_strict = row["value"].startswith("< ") or row["value"].endswith(")")
            inside = left & (x < row["upper"] if is_strict else x <= row["upper"])
        left = left & ~inside
        assert row["rows"] == inside.sum() > 0
        if criterion == "squared_error":
            assert row["mean"] == pytest.approx(y[inside].mean(), abs=1e-9)
        else:
            assert all(row[str(k)] == (y[inside] == k).sum() for k in np.unique(y))


def test_a_large_numeric_target_has_the_same_quantiles_in_any_parts():
    generator = np.random.default_rng(0)
    x = generator.normal(size=150_000)
    y = np.append(1e40, 1e9 + x[1:] + generator.normal(size=len(x) - 1))
    frame = pl.DataFrame({"x": x, "sign": x > 0, "y": y})
    streamed = ft.scan(Stream(lambda: frame.sort("x").iter_slices(40_000), 2), "y")["information"]
    np.testing.assert_allclose(streamed, ft.scan(frame, "y")["information"], rtol=1e-9)
    assert streamed[0] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("n_rows", [2000, 100_000])
def test_a_wave_outranks_a_weaker_slope(n_rows):
    generator = np.random.default_rng(0)
    X = generator.random((n_rows, 3))
    rates = 0.5 + 0.3 * np.sin(12 * np.pi * X[:, 2]) + 0.4 * (X[:, 1] - 0.5)
    scan = ft.scan(X, generator.random(n_rows) < rates)
    assert [row["column"] for row in scan.to_dicts()] == ["x2", "x1", "x0"]
    wave = 0.5 + 0.3 * np.sin(np.linspace(0, 2 * np.pi, 999))
    truth = 1 - (entr(wave) + entr(1 - wave)).mean() / math.log(2)
    assert scan["information"][2] == pytest.approx(truth, abs=1.5 / math.sqrt(n_rows))


@pytest.mark.parametrize("n_rows", [60, 500, 50_000])
@pytest.mark.parametrize("n_values", [2, 10, 10**6])
def test_a_copy_of_the_target_ranks_first(n_rows, n_values):
    generator = np.random.default_rng(1)
    y = generator.integers(0, n_values, n_rows)
    near = y + n_values / 5 * generator.normal(size=n_rows)
    X = {"halves": (y >= n_values / 2) ^ (np.arange(n_rows) == 0), "near": near, "copy": y}
    assert ft.scan(X, y).to_dicts()[0]["column"] == "copy"
    assert ft.SelectByInformation(1).fit(X, y).selected_.tolist() == [2]
    assert ft.gain_scores(X, y).argmax() == 2


@pytest.mark.parametrize("n_values", [2, 7, 10**6])
@pytest.mark.parametrize("categorical", [False, True])
def test_noise_averages_about_zero(n_values, categorical):
    generator = np.random.default_rng(0)
    X, y = generator.random((500, 400)), generator.integers(0, n_values, 500)
    X = (X * 40).astype(int).astype(str).astype(object) + "u" if categorical else X
    assert abs(ft.scan(X, y)["information"].mean()) < 0.003


def steps():
    x = np.repeat([1.0, 2.0, 3.0, np.nan], 100)
    return {
        "x": x,
        "y": ["bad" if i % 100 < (10, 50, 10, 0)[i // 100] else "ok" for i in range(400)],
    }


def test_rates_and_weights_of_evidence():
    scan = ft.scan(steps(), "y")
    bins = scan.bins("x")
    assert bins["value"].tolist() == ["<= 1", "(1, 2]", "> 2", None]
    assert bins["rate"].tolist() == [0.1, 0.5, 0.1, 0]
    good, bad = np.array([90, 50, 90, 100.5]) / 330, np.array([10, 50, 10, 0.5]) / 70
    np.testing.assert_allclose(bins["woe"], np.log(good / bad))
    assert scan["information_value"][0] == pytest.approx((good - bad) @ np.log(good / bad))
    np.testing.assert_allclose(scan.bins("x", positive="ok")["woe"], -bins["woe"])
    with pytest.raises(ft.InputError, match="no class 'fine'"):
        scan.bins("x", positive="fine")


def test_thresholds_print_short_but_divide_the_rows_alike():
    x = np.array([0.123456789, 0.2, 0.987654321, 1.5])
    scan = ft.scan({"x": x, "far": 1e6 + x / 100}, [0, 0, 1, 1])
    assert " 0.5938 " in repr(scan)
    assert " 1000000.006 " in repr(scan)


def test_the_report_draws_each_column_and_keeps_text_inert(tmp_path):
    table = pl.DataFrame(steps()).with_columns(pl.lit("<script>$a$").alias("<b>"))
    table.write_csv(tmp_path / "t.csv")
    run("scan", tmp_path / "t.csv", "--target=y", "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<svg") == 4
    assert "<title>(1, 2]: 100 rows, 50%</title>" in page
    assert "<script" not in page
    assert "<b>" not in page
    assert "$a$" not in ft.scan(table, "y")._repr_html_()
    assert ".html" in run("scan", tmp_path / "t.csv", "-o", tmp_path / "report.pdf").stderr


def test_the_selectors_use_intervals_weights_and_sparse_tables():
    generator = np.random.default_rng(0)
    X = generator.random((3000, 4)) * (generator.random((3000, 4)) < 0.6)
    X[:, 3] = 2 * X[:, 1]
    amount = np.sin(14 * X[:, 1]) + 0.7 * (X[:, 2] > 0.5) + 0.2 * generator.normal(size=3000)
    first_half = 1.5 * (np.arange(3000) < 1500)
    for y in (amount, amount > 0.5):
        for table in (X, sparse.csr_matrix(X)):
            for method in ("mrmr", "cmim"):
                selector = ft.SelectByInformation(2, method)
                assert selector.fit(table, y).selected_.tolist() == [1, 2]
                assert selector.fit(table, y, first_half).selected_.tolist() == [1, 2]
            assert type(selector.transform(table)) is type(table)
            weighted = ft.gain_scores(table, y, sample_weight=first_half)
            np.testing.assert_allclose(weighted, ft.gain_scores(X[:1500], y[:1500]), atol=1e-11)


@few(5)
@given(tables(), st.sampled_from(["mrmr", "cmim"]), st.booleans())
def test_a_sparse_table_gives_the_same_picks(table, method, is_weighted):
    X, y, _ = table
    X, weights = (
        np.c_[X, X.clip(0), X[::-1]],
        np.arange(1, len(y) + 1) % 3 * 0.7 if is_weighted else None,
    )
    picks = [
        ft.SelectByInformation(4, method).fit(each, y, weights).selected_.tolist()
        for each in (X, sparse.csc_array(X))
    ]
    assert picks[0] == picks[1]


def test_a_sparse_matrix_of_any_form():
    rows, columns = np.arange(60) % 40, np.arange(60) % 2
    with_repeats = sparse.coo_array((np.arange(60) % 7, (rows, columns)), (40, 3))
    y, dense = np.arange(40) % 3, with_repeats.toarray()
    for form in (with_repeats, with_repeats.todok(), sparse.lil_matrix(dense)):
        assert_same_scan(ft.scan(form, y), ft.scan(dense, y))
    numbered = np.c_[np.arange(40), dense]
    assert ft.scan(sparse.csr_array(numbered), np.sort(y))["identifier"][0]
    with pytest.raises(ft.InputError, match="sparse matrix are numbers"):
        ft.scan(with_repeats, y, "all")


def test_a_long_sparse_frequency_table_is_recognised():
    *columns, y = np.indices([6] * 4 + [2]).reshape(5, -1)
    X, counts = np.column_stack(columns), columns[0] + y + 1
    found = ft.scan(sparse.csr_array(X), y, sample_weight=counts)
    assert found.repeats == ft.scan(X, y, sample_weight=counts).repeats == "counts"


@pytest.mark.parametrize("n_levels", [20, 200, 2000])
@pytest.mark.parametrize("kind", ["balanced", "lognormal", "both"])
def test_weights_do_not_make_noise_look_good(kind, n_levels):
    generator = np.random.default_rng(0)
    y = np.arange(5000) < 50
    weights = np.where(y, 99.0, 1.0) if kind != "lognormal" else np.ones(5000)
    weights *= generator.lognormal(0, 0.7 * (kind != "balanced"), 5000)
    X = np.c_[generator.integers(0, n_levels, (5000, 40)), generator.normal(size=(5000, 41))]
    X[:, -1] += 2 * y
    scan = ft.scan(X, y, list(range(40)), sample_weight=weights)
    for noise in (slice(40), slice(40, 80)):
        # Kish's size errs on the safe side in levels of a few rows.
        assert -0.05 < scan["information"][noise].mean() / scan.entropy < 0.01
    for method in ("information", "mrmr"):
        selector = ft.SelectByInformation(1, method, categorical=list(range(40)))
        assert selector.fit(X, y, weights).selected_.tolist() == [80]


def test_a_class_without_weight_has_no_weight_of_evidence():
    y = np.arange(50) % 2
    assert np.isnan(ft.scan({"x": np.arange(50) / 2}, y, sample_weight=y).bins("x")["woe"]).all()
