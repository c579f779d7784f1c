"""Gathers all that a scan takes from the rows. Its scores follow from these statistics alone."""

from dataclasses import dataclass, field, replace

import numpy as np

from fasttree.arrays import MEAN, Floats, Floats2D, Ints, Stats
from fasttree.criteria import CRITERIA, is_regression
from fasttree.data.counts import Counts, count_levels, sum_levels
from fasttree.data.dataset import Dataset
from fasttree.data.description import Description
from fasttree.histogram.counting import all_rows
from fasttree.kernels.core.stats import TINY
from fasttree.kernels.split.scanning import Thresholds
from fasttree.scores.identifiers import Numbering
from fasttree.scores.numeric import best_thresholds
from fasttree.scores.repeats import COUNTS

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
    numberings: dict[int, Numbering] = field(default_factory=dict)  # of likely identifiers
    repeats: str = ""  # how the weights are read, if there are any: COUNTS or ROWS

    def as_counts(self, total: float) -> "ScanStatistics":
        """Returns the statistics as if each row were repeated as often as its weight says."""
        return replace(self, n_rows=round(total), squares=None, all_squares=total, repeats=COUNTS)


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
    squared = np.maximum(weights**2, TINY) * (weights > 0)
    one_class = np.zeros(data.n_rows, np.uint8)
    squares = count_levels(data.cells, columns, one_class, 1, squared, n_threads)
    return counts, moments, squares, squared.sum()


def gather(
    data: Dataset, weights: Floats, criterion: str, n_threads: int, are_counts: bool = False
) -> ScanStatistics:
    regression = is_regression(criterion)
    counts, moments, squares, all_squares = count_categories(data, weights, regression, n_threads)
    found = best_thresholds(data, CRITERIA[criterion], weights, are_counts, n_threads)
    counts, n_rows = with_thresholds(counts, data, found, regression), data.rows_with(weights)
    return ScanStatistics(
        criterion,
        n_rows,
        counts,
        data.is_numeric.nonzero()[0],
        found.beside,
        found.n_independent,
        moments,
        squares,
        all_squares,
    )


def with_thresholds(
    counts: Counts, data: Description, found: Thresholds, regression: bool
) -> Counts:
    """Adds the numeric columns' counts to those of the categorical ones."""
    if len(found.branches) == 0:
        return counts
    return Counts.joined(
        [counts, Counts.of_tables(data.is_numeric.nonzero()[0], found.branches, regression)]
    )
