"""Small calls, wide tables, many missing values and many classes: U1 to U6."""

from functools import cache, partial
from typing import Any

import numpy as np
import pytest

import fasttree as ft
import workloads
from bench import fits, peers, scans
from bench.race import Race, rows

Array = Any
_SMALL_CALLS = 1000


def _entropy_of(counts: Array) -> float:
    shares = counts[counts > 0] / counts.sum()
    return -(shares * np.log2(shares)).sum()


def _gain(x: Array, y: Array) -> float:
    n_classes = y.max() + 1
    table = np.bincount(x * n_classes + y, minlength=(x.max() + 1) * n_classes)
    by_level = table.reshape(-1, n_classes)
    return _entropy_of(by_level.sum(0)) + _entropy_of(by_level.sum(1)) - _entropy_of(table)


def _integers(n: int, scale: float) -> tuple[Array, Array]:
    rng, n = np.random.default_rng(0), rows(n, scale)
    return rng.integers(0, 5, n), rng.integers(0, 2, n)


def _same_number(mine: float, theirs: float, *_: Any) -> None:
    assert mine == pytest.approx(theirs, abs=1e-12)


def _formula(name: str, ours: Any, theirs: Any, n: int, target: float) -> Race:
    n_calls = _SMALL_CALLS if n < 1000 else 1

    def repeated(function: Any) -> Any:
        return lambda x, y: [function(x, y) for _ in range(n_calls)][-1]

    return Race(
        f"U1-{name.rpartition('_')[2]}{'' if n_calls > 1 else '-1M'}",
        f"`{name}` of {n:,} integers" + f", {n_calls:,} times" * (n_calls > 1),
        partial(_integers, n),
        repeated(ours),
        {"np.bincount": repeated(theirs)},
        _same_number,
        target,
    )


def _wide(n_columns: int, scale: float) -> tuple[Array, Array]:
    return workloads.numeric(200, max(int(n_columns * scale), 8))


def _has_the_best_gains(gains: Array, _: Any, X: Array, y: Array, *rest: Any) -> None:
    for gain, column in zip(gains[:20], X.T, strict=False):
        tables = (
            [np.bincount(y[side], minlength=2) for side in (column <= cut, column > cut)]
            for cut in column
        )
        assert gain == pytest.approx(
            max(scans.gain_of(np.array(each)) for each in tables), abs=1e-11
        )


def _explained(scale: float) -> tuple[Any, ...]:
    X, y = _wide(4000, scale)
    return X, y, ft.CARTClassifier(criterion="entropy").fit(X, y)


def _same_gains(mine: Array, theirs: Array, *_: Any) -> None:
    np.testing.assert_allclose(mine, theirs, atol=1e-11)


@cache
def _half_missing(n_rows: int) -> tuple[Array, Array, int]:
    """Also returns the number of nodes in the table's tree."""
    X, y = workloads.numeric(n_rows, 10)
    X = np.where(fits.chances(X.shape) < 0.5, np.nan, X)
    return X, y, _ID3(X, y).__self__.tree_.n_nodes


def _as_many_nodes(large: Any, small: Any) -> Any:
    return [_ID3(*small[:2]) for _ in range(max(round(large[2] / small[2]), 1))][-1]


def _fit_their_rows(mine: Any, theirs: Any, large: Any, small: Any) -> None:
    assert min(np.mean(mine(large[0]) == large[1]), np.mean(theirs(small[0]) == small[1])) > 0.8


def many_classes(n_classes: int, scale: float) -> tuple[Array, Array]:
    X, score = fits.numeric(scale, 20_000, 10, None)
    return X, score.argsort().argsort() * max(int(n_classes * scale), 10) // len(score)


def _beats_guessing(mine: Any, theirs: Any, X: Array, y: Array) -> None:
    """The peer's tree learns its rows by heart, so its accuracy on them is no yardstick."""
    choices = mine.__self__.choices_
    assert choices.score >= choices.baseline - 0.05
    assert np.mean(mine(X) == y) >= choices.baseline - 0.05
    assert np.mean(theirs(X) == y) == 1


_ID3, _TUNED = fits.ours("ID3Classifier"), fits.ours("TreeClassifier")
_ONE_TREE = {"scikit-learn, one full tree": peers.scikit_learn}

RACES = [
    *(
        _formula(name, ours, theirs, n, target)
        for n, target in [(100, 0.5), (1_000_000, 2)]
        for name, ours, theirs in [
            ("information_gain", ft.information_gain, _gain),
            ("entropy", lambda x, y: ft.entropy(x), lambda x, y: _entropy_of(np.bincount(x))),
        ]
    ),
    Race(
        "U2",
        "Scan `numeric(150, 20)`",
        partial(fits.numeric, n_rows=150, n_columns=20),
        scans.typed,
        {"our CART": fits.ours()},
        _has_the_best_gains,
        1,
    ),
    Race(
        "U2-wide",
        "Scan `numeric(200, 20k)`",
        partial(_wide, 20_000),
        scans.typed,
        {"argsort": lambda X, y: np.argsort(X, axis=0)},
        _has_the_best_gains,
        0.5,
    ),
    Race(
        "U3",
        "`why` on `numeric(200, 4000)`",
        _explained,
        lambda X, y, model: model.why(X, y)["gain"],
        {"our scan": scans.typed},
        _same_gains,
        3,
        at_most=True,
    ),
    Race(
        "U4",
        "ID3, `numeric(15k, 10)`, half missing",
        lambda scale: (_half_missing(rows(15_000, scale)), _half_missing(2000)),
        lambda large, small: _ID3(*large[:2]),
        {"as many nodes from 2,000 rows": _as_many_nodes},
        _fit_their_rows,
        1.5,
        at_most=True,
    ),
    *(
        Race(
            f"U5-{n_classes}",
            f"`TreeClassifier`, `numeric(20k, 10)`, {n_classes:,} classes",
            partial(many_classes, n_classes),
            _TUNED,
            _ONE_TREE,
            _beats_guessing,
            5,
            at_most=True,
        )
        for n_classes in (200, 2000)
    ),
    *(
        Race(
            f"U6-{n_rows}",
            f"`TreeClassifier`, `numeric({n_rows}, 20)`",
            partial(fits.numeric, n_rows=n_rows, n_columns=20),
            _TUNED,
            _ONE_TREE,
            _beats_guessing,
            target,
            at_most=True,
        )
        for n_rows, target in [(150, 10), (1000, 3)]
    ),
]
