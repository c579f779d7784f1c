import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree as ft
from tests.reference import scores as reference
from tests.strategies import cases, tuned, tunings

policies = st.sampled_from(["category", "scale"])


def close(expected):
    return pytest.approx(expected, abs=1e-12)


@given(cases(max_rows=300, max_levels=40), tunings, policies, st.sampled_from(["entropy", "gini"]))
def test_scan(case, tuning, missing, criterion):
    with tuned(**tuning):
        scan = ft.scan(
            case.columns, case.labels, case.categorical, missing, criterion, case.weights, n_jobs=3
        )
    assert scan.entropy == close(reference.entropy(case.rows))
    assert scan.gini == close(reference.gini(case.rows))
    for j, numeric in enumerate(case.numeric):
        expected = reference.scan_column(case.rows, j, numeric, missing, criterion)
        cut = expected.pop("cut")
        if scan.repeats == "counts":
            expected["missing"] = sum(row.weight for row in case.rows if row.cells[j] is None)
        assert {field: scan[field][j] for field in expected} == close(expected)
        assert scan["threshold"][j] == pytest.approx(
            sum(cut) / 2 if cut else math.nan, 1e-14, 0, True
        )


@given(cases(), policies, st.sampled_from([2, math.e, 10]))
def test_single_column_functions(case, missing, base):
    x, y, rows, bit = case.columns["c0"], case.labels, case.rows, math.log(2, base)
    weights = {"sample_weight": case.weights}
    assert ft.entropy(y, base=base, **weights) == close(reference.entropy(rows) * bit)
    assert ft.gini(y, **weights) == close(reference.gini(rows))
    by_value = reference.scan_column(rows, 0, False, missing, "entropy")
    assert ft.split_info(x, base=base, **weights) == close(by_value["split_info"] * bit)

    options = {"missing": missing, **weights}
    assert ft.information_gain(x, y, categorical=True, **options) == close(by_value["gain"])
    expected = reference.scan_column(rows, 0, case.numeric[0], missing, "entropy")
    assert ft.information_gain(x, y, base=base, **options) == close(expected["gain"] * bit)
    assert ft.conditional_entropy(x, y, base=base, **options) == close(
        expected["conditional_entropy"] * bit
    )
    assert ft.gain_ratio(x, y, base=base, **options) == close(expected["gain_ratio"])
    by_gini = reference.scan_column(rows, 0, case.numeric[0], missing, "gini")
    assert ft.gini_index(x, y, **options) == close(by_gini["gini_index"])


@given(
    tunings,
    st.integers(1, 700),
    st.lists(
        st.sampled_from([[0], [0, 1], [1, 2, 7], [0, 3, 255], [254, 255], range(256)]),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from([1, 2, 3, 9, 256, 300]),
    st.sampled_from(["C", "F", "reversed"]),
    st.randoms(),
)
def test_ready_codes_are_counted_exactly(tuning, n_rows, alphabets, n_classes, order, random):
    rng = np.random.default_rng(random.getrandbits(32))
    X = np.stack([rng.choice(alphabet, n_rows) for alphabet in alphabets], axis=1).astype(np.uint8)
    X = X[::-1, ::-1] if order == "reversed" else np.asarray(X, order=order)
    y = rng.integers(0, n_classes, n_rows)
    with tuned(**tuning):
        scan = ft.scan(X, y, categorical="all", criterion="entropy", n_jobs=3)
    for j in range(X.shape[1]):
        table = scan.counts(j)
        assert table["value"].tolist() == np.unique(X[:, j]).tolist()
        for label in np.unique(y)[:10]:
            expected = np.bincount(X[y == label, j], minlength=256)[np.unique(X[:, j])]
            assert table[str(label)].tolist() == expected.tolist()


@given(tunings, st.integers(1, 400), st.sampled_from([16, 17, 31, 35]))
def test_row_major_codes_are_counted_as_column_major_ones(tuning, n_rows, n_columns):
    rng = np.random.default_rng(n_rows)
    X, y = rng.integers(0, 5, (n_rows, n_columns + 1), np.uint8)[:, 1:], rng.integers(0, 2, n_rows)
    with tuned(**tuning):
        gains = ft.scan(X, y, categorical="all")["gain"]
    assert gains.tolist() == ft.scan(np.asfortranarray(X), y, categorical="all")["gain"].tolist()
