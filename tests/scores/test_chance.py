"""`adjusted_gain`, identifiers, and the scan of a numeric target."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.cluster import contingency_matrix
from sklearn.metrics.cluster._expected_mutual_info_fast import expected_mutual_information

import fasttree as ft
from tests.strategies import cases, tuned, tunings


@pytest.mark.parametrize("missing", ["category", "scale"])
@pytest.mark.parametrize("criterion", ["entropy", "gini", "squared_error"])
def test_it_averages_zero_over_all_shuffles(criterion, missing):
    X = {"a": list("uuuvvw"), "b": ["u", None, None, "v", "v", "u"], "two": [0, 0, 1, 1, 1, None]}
    field = "adjusted_gini" if criterion == "gini" else "adjusted_gain"
    scans = [
        ft.scan(X, y, "auto", missing, criterion)[field]
        for y in set(permutations([0, 0, 0, 1, 1, 5]))
    ]
    assert np.mean(scans, axis=0) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("n_levels", [2, 30, 500])
def test_chance_is_the_expected_mutual_information(n_levels):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, n_levels, 2000), rng.geometric(0.5, 2000)
    scan = ft.scan({"x": x}, y, "all", base=np.e)
    expected = expected_mutual_information(contingency_matrix(x, y, sparse=True), 2000)
    assert scan["gain"] - scan["adjusted_gain"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("target", ["2 classes", "5 classes", "numbers", "weighted"])
@pytest.mark.parametrize("n_levels", [2, 100, 10_000, None])
def test_random_labels_score_about_zero(n_levels, target):
    rng, shape = np.random.default_rng(0), (20_000, 400 if n_levels == 2 else 100)
    X = rng.integers(0, n_levels, shape) if n_levels else rng.random(shape)
    y = (
        rng.normal(size=len(X))
        if target == "numbers"
        else rng.integers(0, 2 + 3 * ("5" in target), len(X))
    )
    weights = rng.random(len(X)) + 0.5 if target == "weighted" else None
    scan = ft.scan(X, y, "all" if n_levels else "auto", sample_weight=weights)
    assert (
        abs(scan["adjusted_gain"].mean())
        < (0.15 if n_levels in (2, None) else 0.05) * scan["gain"].mean()
    )


def test_identifiers_score_zero_and_are_flagged():
    rng, y = np.random.default_rng(0), np.arange(3000) % 3
    X = {
        "key": np.arange(3000).astype(str),
        "row": rng.permutation(3000) + 7,
        "amount": rng.permutation(3000) * 2,
        "signal": (y == 0) | (rng.random(3000) < 0.5),
    }
    for weights in (None, np.full(3000, 3.0)):
        scan = ft.scan(X, y, sample_weight=weights)
        assert scan["identifier"].tolist() == [True, True, False, False]
        assert scan["adjusted_gain"][0] == pytest.approx(0, abs=1e-12)
        assert scan.to_dicts()[0]["column"] == "signal"


def reduction(groups, total):
    """Each group is a list of (target, weight)."""

    def squares(pairs):
        values, weights = np.array(pairs).T
        return weights @ (values - np.average(values, weights=weights)) ** 2

    groups = list(filter(None, groups))
    return (
        (squares([pair for own in groups for pair in own]) - sum(map(squares, groups))) / total
        if groups
        else 0
    )


@given(cases(), tunings, st.sampled_from([0.5, 1e9]))
def test_variance_reduction_is_the_plain_one(case, sizes, offset):
    with tuned(**sizes):
        y = [label + offset for label in case.labels]
        scan = ft.scan(case.columns, y, case.categorical, "scale", "squared_error", case.weights)
    total = sum(row.weight for row in case.rows)
    for j, numeric in enumerate(case.numeric):
        known = [
            (row.cells[j], (row.label, row.weight)) for row in case.rows if row.cells[j] is not None
        ]
        values = {value for value, _ in known}
        splits = [[[pair for x, pair in known if x == value] for value in values]]
        if numeric:
            splits = [
                [[p for x, p in known if (x <= cut) == side] for side in (True, False)]
                for cut in values
            ]
        best = max((reduction(split, total) for split in splits), default=0)
        assert scan["gain"][j] == pytest.approx(best, abs=1e-6 if offset > 1 else 1e-11)


def test_a_target_with_fractions_is_scanned_by_variance():
    scan = ft.scan({"x": ["a", "a", "b", None]}, [0.5, 1.5, 4, 6])
    assert (scan.variance, scan["gain"][0], scan["explained"][0]) == pytest.approx(
        (4.625, 4.5, 36 / 37)
    )
    assert scan.counts("x").to_dicts()[0] == {"value": "a", "total": 2, "mean": 1}
    with pytest.raises(ft.InputError, match="continuous"):
        ft.scan({"x": [0, 1]}, [0.5, 1], criterion="entropy")


def test_a_class_size_that_ends_in_a_half_rounds_alike_in_any_row_order():
    y, weights = np.array([0] * 22 + [1] * 3), np.array([1.0] + [0.1] * 24)
    for order in (np.random.default_rng(seed).permutation(25) for seed in range(20)):
        scan = ft.scan({"c": ["a"] * 25}, y[order], sample_weight=weights[order])
        assert scan["adjusted_gain"].tolist() == [0.0]
