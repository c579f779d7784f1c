"""Estimates what each column would gain if the target were shuffled.

A branch of few rows looks purer than the table even by chance. Its *shortfall* is by how much, on
average; a column gains the mean of its branches' shortfalls. A numeric column gains more than that,
since its threshold is the best of many.
"""

import math
from collections.abc import Callable

import numpy as np

from fasttree.arrays import Floats
from fasttree.data.tally import Tally
from fasttree.scores.formulas import Branches
from fasttree.scores.statistics import ScanStatistics

_EXACT_BELOW, _TERMS = 30, 90  # Below this expected count, so many exact terms are summed.
_PAIRS_AT_ONCE = 1 << 14
# Two thresholds this far apart in log odds count as one and a half. This was fitted to shuffles.
_HALF_APART = 0.28


class Chance:
    def __init__(
        self, statistics: ScanStatistics, branches: Branches, weights: Floats, missing: str
    ) -> None:
        """Takes the weight of each branch as `weights`, and the policy for missing values."""
        self._statistics, self._branches, self._scales = statistics, branches, missing == "scale"
        total = weights[branches.column == branches.column[0]].sum()
        # Uneven weights leave fewer rows in effect: Kish's sample size.
        self._n, self._shares = max(total**2 / statistics.all_squares, 1.0), weights / total
        self._sizes = self._shares * self._n
        if (squares := statistics.squares) is not None:
            categorical = slice(len(squares.weight))  # These columns come first.
            self._sizes[categorical] = weights[categorical] ** 2 / squares.weight

    def of_entropy(self, class_weights: Floats) -> Floats:
        """Returns each column's expected information gain, in nats."""
        # A size that ends in a half must round alike in whatever order the weights were summed.
        sizes = np.rint((class_weights / class_weights.sum() * self._n).round(6))

        def shortfall(n_rows: Floats) -> Floats:
            return _entropy_shortfall(n_rows, sizes[sizes > 0])

        halved = shortfall(np.array([self._n / 2]))[0] if self._statistics.tallies else 0.0
        return self._gains(shortfall, 2 * self._n * halved)

    def of_gini(self, class_weights: Floats) -> Floats:
        shares = class_weights / class_weights.sum()
        gini, second, third = (shares * (1 - shares)).sum(), (shares**2).sum(), (shares**3).sum()
        return self.of_variance(
            gini, min(gini**2 / max(second - 2 * third + second**2, 1e-300), len(shares))
        )

    def of_variance(self, variance: float, freedom: float = 1.0) -> Floats:
        n = self._n
        return self._gains(lambda sizes: variance * (n / sizes - 1) / max(n - 1, 1.0), freedom)

    def _gains(self, shortfall: Callable[[Floats], Floats], freedom: float) -> Floats:
        """Returns each column's expected gain. A split's gain has `freedom` degrees of freedom."""
        branches, n = self._branches, self._n

        def part(shares: Floats, sizes: Floats) -> Floats:
            return shares * shortfall(np.clip(sizes, 1.0, n))

        parts = part(self._shares, self._sizes)
        known = branches.per_column(self._shares * branches.is_known)
        whole = part(known, known * n)
        within = branches.per_column(parts * branches.is_known) - whole
        tallies = self._statistics.tallies
        if numeric := [j for j, t in tallies.items() if t.counts is None or len(t.counts) > 2]:
            n_draws = np.array([_independent_thresholds(tallies[j], known[j] * n) for j in numeric])
            halved = part(known[numeric], known[numeric] * n / 2) - whole[numeric]
            within[numeric] = halved * _best_over_mean(n_draws, max(freedom, 1.0))
        if self._scales:
            return np.maximum(within, 0.0)
        return np.maximum(within + whole + branches.per_column(parts * ~branches.is_known), 0.0)


def _entropy_shortfall(n_rows: Floats, class_sizes: Floats) -> Floats:
    """Returns the shortfall of branches of these sizes, interpolating between whole numbers."""
    n, (sizes, repeats) = class_sizes.sum(), np.unique(class_sizes, return_counts=True)
    if len(sizes) == 0:
        return np.zeros(len(n_rows))
    n_rows = np.clip(n_rows, 1.0, n)
    low, high = np.floor(n_rows + 1e-9).astype(np.int64), np.ceil(n_rows - 1e-9).astype(np.int64)
    is_dense = high.max() - low.min() < len(n_rows) // 4  # Then a lookup beats sorting.
    whole = np.arange(low.min(), high.max() + 1.0) if is_dense else np.union1d(low, high) * 1.0
    parts = np.array_split(whole, min(len(whole) * len(sizes) // _PAIRS_AT_ONCE + 1, len(whole)))
    totals = [_expected_excess(part[:, None], sizes, n) @ repeats for part in parts]
    below, above = (
        np.concatenate(totals)[end - low.min() if is_dense else np.searchsorted(whole, end)]
        for end in (low, high)
    )
    return (below + (above - below) * (n_rows - low)) / n_rows


def _expected_excess(drawn: Floats, size: Floats, n: float) -> Floats:
    """Returns the mean of k log(k / its mean), for the k drawn rows that are in a class."""
    drawn, size = np.broadcast_arrays(drawn, size)
    share = size / n
    mean = drawn * share
    variance = mean * (1 - share) * (n - drawn) / max(n - 1, 1.0)
    skew = variance * (1 - 2 * share) * (n - 2 * drawn) / max(n - 2, 1.0)
    excess = variance / (2 * mean) - skew / (6 * mean**2) + variance**2 / (4 * mean**3)

    few = mean < _EXACT_BELOW
    drawn, size, mean = drawn[few, None], size[few, None], mean[few, None]
    k = np.maximum(drawn + size - n, 0) + np.arange(_TERMS)
    steps = np.maximum(drawn - k, 0) * np.maximum(size - k, 0)
    steps = steps / ((k + 1) * (n - drawn - size + k + 1))
    odds = np.ones(k.shape)
    odds[:, 1:] = steps[:, :-1].cumprod(axis=1)
    excess[few] = (odds * k * np.log(np.maximum(k, 1) / mean)).sum(axis=1) / odds.sum(axis=1)
    return excess


def _independent_thresholds(tally: Tally, n_rows: float) -> float:
    """Returns how many independent thresholds a column's are worth, as near ones nearly agree."""
    if tally.counts is None:  # This is the sum below as an integral, for steps of one row.
        return max(2 * math.log(max(n_rows, 1.0) * _HALF_APART + 1) / _HALF_APART - 2, 1.0)
    below = tally.counts.cumsum()
    apart = np.diff(np.log(below[:-1] / (below[-1] - below[:-1])))
    return 1 + float((apart / (apart + _HALF_APART)).sum())


def _best_over_mean(n_draws: Floats, freedom: float) -> Floats:
    """Returns the expected largest of so many chi-squared draws, divided by their mean."""
    centre = math.sqrt(freedom)
    edges = np.linspace(max(centre - 6, 0), centre + 7, 261)
    roots = (edges[1:] + edges[:-1]) / 2
    density = np.exp((freedom - 1) * np.log(roots / centre) - (roots**2 - freedom) / 2)
    below = np.append(0.0, density.cumsum() / density.sum())
    distinct, position = np.unique(n_draws, return_inverse=True)
    return (np.diff(below ** distinct[:, None]) @ roots**2 / (np.diff(below) @ roots**2))[position]
