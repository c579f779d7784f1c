"""Gathers all that a scan takes from the rows. Its scores follow from these statistics alone."""

from dataclasses import dataclass, field, replace

import numpy as np

from fasttree.arrays import MEAN, Bytes, Codes, Floats, Floats2D, Ints, Stats
from fasttree.criteria import CRITERIA, is_regression
from fasttree.data.counts import Counts, count_levels, sum_levels
from fasttree.data.dataset import Dataset
from fasttree.data.description import Description
from fasttree.histogram.counting import all_rows
from fasttree.histogram.quantiles import Quantiles, ValueRuns
from fasttree.kernels.core.stats import TINY
from fasttree.kernels.split.scanning import Thresholds
from fasttree.scores.formulas import class_weights_in
from fasttree.scores.identifiers import Numbering
from fasttree.scores.information import Estimator, Information, target_bits
from fasttree.scores.numeric import best_thresholds, no_thresholds, scanned_rows, with_quantiles
from fasttree.scores.repeats import COUNTS, ROWS

SCAN_CRITERIA = ("entropy", "gini", "squared_error")


@dataclass(frozen=True)
class ScanStatistics:
    criterion: str
    n_rows: int  # not counting those of weight 0
    counts: Counts  # by level, or by side of the best threshold
    numeric: Ints  # the numeric columns, and for each of them
    cuts: Floats2D  # the stored values on either side of its threshold, or NaN,
    n_independent: Floats  # and its number of independent thresholds: kernels/histogram/tally.py
    moments: Stats  # the stats of a numeric target. `counts` has deviations from its mean
    # With weights: the sums of their squares, per level of the categorical columns and in all.
    squares: Counts | None
    all_squares: float
    information: Information | None  # It is left out where only the textbook's scores are wanted.
    numberings: dict[int, Numbering] = field(default_factory=dict)  # of likely identifiers
    class_rows: Floats | None = None  # With weights, it counts the rows of each class.
    repeats: str = ""  # how the weights are read, if there are any: COUNTS or ROWS

    def read_as(self, are_counts: bool, total: float) -> "ScanStatistics":
        """Notes how any weights are read. Counts stand for so many repeats of their rows."""
        if not are_counts:
            return self if self.squares is None else replace(self, repeats=ROWS)
        return replace(self, n_rows=round(total), squares=None, all_squares=total, repeats=COUNTS)

    def row_weight(self, total: float) -> float:
        """Returns the weight of one effective row."""
        return total / effective_rows(total, self.all_squares)


def effective_rows(total: float, all_squares: float) -> float:
    """Uneven weights leave fewer rows in effect: Kish's sample size."""
    return max(total * (total / all_squares), 1.0)


def squared(weights: Floats) -> Floats:
    return np.maximum(weights**2, TINY) * (weights > 0)


def count_categories(
    data: Dataset, weights: Floats, regression: bool, n_threads: int
) -> tuple[Counts, Stats, Counts | None, float]:
    """Returns the counts, moments, squares and all_squares of ScanStatistics, for categories."""
    columns, moments = np.flatnonzero(~data.is_numeric), np.empty(0)
    if regression:
        moments = all_rows(data, weights, regression)[1]
        deviations = data.target.values - moments[MEAN]
        counts = sum_levels(data.cells, columns, deviations, weights, n_threads)
    else:
        labels, n_classes = data.target.labels, len(data.target.classes)
        counts = count_levels(data.cells, columns, labels, n_classes, weights, n_threads)
    if len(weights) == 0:
        return counts, moments, None, float(data.n_rows)
    one_class, of_rows = np.zeros(data.n_rows, np.uint8), squared(weights)
    squares = count_levels(data.cells, columns, one_class, 1, of_rows, n_threads)
    return counts, moments, squares, of_rows.sum()


def estimator_for(
    target: Floats | ValueRuns, n_rows: int, all_squares: float | None, missing: str
) -> tuple[Estimator, Quantiles | None]:
    """Takes the weights of the classes, or a numeric target's values, whose quantiles it returns.

    `all_squares` is None if each weight is a number of rows.
    """
    total = float((target.weights if isinstance(target, ValueRuns) else target).sum())
    n = total if all_squares is None else effective_rows(total, all_squares)
    quantiles = target.quantiles(target_bits(n)) if isinstance(target, ValueRuns) else None
    class_weights = quantiles.class_weights if quantiles else np.asarray(target)
    are_whole, are_even = all_squares is None, n > n_rows * (1 - 1e-9)
    return Estimator(class_weights, n, are_whole, are_even, bool(quantiles), missing), quantiles


def classes_of(
    data: Description,
    weights: Floats,
    class_weights: Floats,
    all_squares: float,
    are_counts: bool,
    regression: bool,
    missing: str,
) -> tuple[Estimator, Bytes]:
    """Works as `estimator_for` on a table in memory, and gives each row's quantile, if any."""
    target = ValueRuns.of(data.target.values, weights) if regression else class_weights
    is_weighted, n_rows = len(weights) and not are_counts, int(np.count_nonzero(weights))
    estimator, quantiles = estimator_for(
        target, n_rows, all_squares if is_weighted else None, missing
    )
    return estimator, quantiles.labels_of(data.target.values) if quantiles else np.empty(
        0, np.uint8
    )


def gather(
    data: Dataset,
    weights: Floats,
    criterion: str,
    n_threads: int,
    are_counts: bool = False,
    missing: str | None = None,
) -> ScanStatistics:
    """With a policy for `missing` values, it also estimates each column's information."""
    regression, numeric = is_regression(criterion), data.is_numeric.nonzero()[0]
    counts, moments, squares, all_squares = count_categories(data, weights, regression, n_threads)
    n_rows, found, information = data.rows_with(weights), no_thresholds(0, 3), None
    rows = (
        scanned_rows(data, CRITERIA[criterion], weights, are_counts, n_threads)
        if len(numeric)
        else None
    )
    if missing is None and rows:
        found = best_thresholds(data, rows, weights, None, n_threads)
    elif missing is not None:
        n_classes = 0 if regression else len(data.target.classes)
        totals = rows.stats[:-1] if rows else class_weights_in(counts, n_classes)
        estimator, quantiles = classes_of(
            data, weights, totals, all_squares, are_counts, regression, missing
        )
        by_class, columns = counts, np.flatnonzero(~data.is_numeric)
        if regression:
            by_class = count_levels(
                data.cells, columns, quantiles, estimator.width, weights, n_threads
            )
            rows = rows and with_quantiles(rows, quantiles, weights)
        found = best_thresholds(data, rows, weights, estimator, n_threads) if rows else found
        nats = estimator.of_categories(by_class, None if are_counts else squares, data.n_columns)
        information = Information.of(nats, numeric, found, regression, estimator.are_even)
    return ScanStatistics(
        criterion,
        n_rows,
        with_thresholds(counts, data, found, regression),
        numeric,
        found.beside,
        found.n_independent,
        moments,
        squares,
        all_squares,
        information,
        class_rows=None if regression else rows_by_class(data.target.labels, weights),
    )


def rows_by_class(labels: Codes, weights: Floats) -> Floats | None:
    return np.bincount(labels, weights > 0).astype(np.float64) if len(weights) else None


def with_thresholds(
    counts: Counts, data: Description, found: Thresholds, regression: bool
) -> Counts:
    """Adds the numeric columns' counts to those of the categorical ones."""
    if len(found.branches) == 0:
        return counts
    return Counts.joined(
        [counts, Counts.of_tables(data.is_numeric.nonzero()[0], found.branches, regression)]
    )
