"""Estimates what each column would gain if the target were shuffled.

A branch of few rows looks purer than the table even by chance. Its *shortfall* is by how much, on
average; a column gains the mean of its branches' shortfalls. A numeric column gains more than that,
since its threshold is the best of many.
"""

from collections.abc import Callable

import numpy as np

from fasttree.arrays import Floats
from fasttree.kernels.histogram.tally import HALF_APART
from fasttree.kernels.scores.chance import N_STEPS, best_over_mean, entropy_shortfalls
from fasttree.scores.class_weights import extra_shortfalls
from fasttree.scores.formulas import Branches
from fasttree.scores.information import no_memory, sizes_in_rows
from fasttree.scores.statistics import ScanStatistics, effective_rows

_LEAST_FACTOR = 1e-12  # A class that is lighter than this counts for nothing anyway.

Shortfall = Callable[[Floats], Floats]  # It takes the sizes of branches.


class Chance:
    def __init__(
        self,
        statistics: ScanStatistics,
        branches: Branches,
        weights: Floats,
        missing: str,
    ) -> None:
        """Takes the weight of each branch as `weights`, and the policy for missing values."""
        self._statistics, self._branches, self._scales = statistics, branches, missing == "scale"
        has_choice = statistics.n_independent != 0
        self._chosen = statistics.numeric[has_choice]
        self._n_independent = statistics.n_independent[has_choice]
        total = weights[branches.column == branches.column[0]].sum()
        self._n, self._shares = effective_rows(total, statistics.all_squares), weights / total
        self._sizes = self._shares * self._n
        if (squares := statistics.squares) is not None:
            categorical = slice(len(squares.weight))  # These columns come first.
            self._sizes[categorical] = weights[categorical] ** 2 / squares.weight

    def of_entropy(self, class_weights: Floats, class_rows: Floats | None = None) -> Floats:
        """Returns each column's expected information gain, in nats.

        With weights, `class_rows` counts the rows of each class.
        """
        shortfall, of_categories = _shortfalls(class_weights, self._n), None
        squares = self._statistics.squares
        if class_rows is not None and squares is not None and len(squares.weight):
            of_categories = self._by_rows(class_weights, class_rows, squares.weight)
        halved = shortfall(np.array([self._n / 2]))[0] if len(self._chosen) else 0.0
        return self._gains(shortfall, 2 * self._n * halved, of_categories)

    def _by_rows(self, class_weights: Floats, class_rows: Floats, squares: Floats) -> Floats:
        """Returns the categorical branches' parts, with each class's mean weight divided out."""
        counts, has_rows = self._branches.counts, class_rows > 0
        shares, total = class_rows / class_rows.sum(), class_weights.sum()
        factors = np.maximum(class_weights / total / np.maximum(shares, 1e-300), _LEAST_FACTOR)
        branch = self._branches.is_first_cell.cumsum() - 1
        even, uneven = (
            np.bincount(branch, counts.weight * factors[counts.label] ** power)[: len(squares)]
            for power in (-1, 1)
        )
        n = max(float(total * (class_weights @ factors / self._statistics.all_squares)), 1.0)
        sizes = np.clip(even * (uneven / squares), 1.0, n)
        extra = extra_shortfalls(sizes, shares[has_rows], factors[has_rows])
        finite = (n - sizes) / max(n - 1, 1.0)  # The rows are drawn without replacement.
        return even / total * (_shortfalls(shares, n)(sizes) + finite * extra)

    def of_gini(self, class_weights: Floats) -> Floats:
        shares = class_weights / class_weights.sum()
        gini, second, third = (shares * (1 - shares)).sum(), (shares**2).sum(), (shares**3).sum()
        return self.of_variance(
            gini, min(gini**2 / max(second - 2 * third + second**2, 1e-300), len(shares))
        )

    def of_variance(self, variance: float, freedom: float = 1.0) -> Floats:
        n = self._n
        return self._gains(lambda sizes: variance * (n / sizes - 1) / max(n - 1, 1.0), freedom)

    def _gains(
        self, shortfall: Shortfall, freedom: float, of_categories: Floats | None = None
    ) -> Floats:
        """Returns each column's expected gain. A split's gain has `freedom` degrees of freedom."""
        branches, n = self._branches, self._n

        def part(shares: Floats, sizes: Floats) -> Floats:
            return shares * shortfall(np.minimum(np.maximum(sizes, 1.0), n))

        parts = part(self._shares, self._sizes)
        if of_categories is not None:
            parts[: len(of_categories)] = of_categories
        known = branches.per_column(self._shares * branches.is_known)
        whole = part(known, known * n)
        within = branches.per_column(parts * branches.is_known) - whole
        if len(numeric := self._chosen):
            # For a continuous column, the sum over its thresholds is an integral in steps of a row.
            integral = (
                2 * np.log(np.maximum(known[numeric] * n, 1.0) * HALF_APART + 1) / HALF_APART - 2
            )
            n_draws = np.where(
                np.isnan(self._n_independent), np.maximum(integral, 1.0), self._n_independent
            )
            halved = part(known[numeric], known[numeric] * n / 2) - whole[numeric]
            within[numeric] = halved * _best_over_mean(n_draws, max(freedom, 1.0))
        if self._scales:
            return np.maximum(within, 0.0)
        return np.maximum(within + whole + branches.per_column(parts * ~branches.is_known), 0.0)


def _shortfalls(class_weights: Floats, n: float) -> Shortfall:
    sizes, remembered = sizes_in_rows(class_weights, n), no_memory(n)

    def shortfall(n_rows: Floats) -> Floats:
        shortfalls = np.empty(len(n_rows))
        entropy_shortfalls(n_rows, sizes, remembered, shortfalls)
        return shortfalls

    return shortfall


def _best_over_mean(n_draws: Floats, freedom: float) -> Floats:
    """Returns the expected largest of so many chi-squared draws, divided by their mean."""
    order, ratios = n_draws.argsort(), np.empty((2, len(n_draws)))
    best_over_mean(n_draws[order], freedom, np.empty((2, N_STEPS)), ratios[0])
    ratios[1, order] = ratios[0]
    return ratios[1]
