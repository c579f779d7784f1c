"""All that a scan takes from the rows. Its scores follow from this alone."""

from dataclasses import dataclass, field, replace

import numpy as np

from fasttree.arrays import MEAN, Array
from fasttree.criteria import (
    CRITERIA,
    is_regression,
)
from fasttree.data.counts import Counts, count_levels, sum_levels
from fasttree.data.dataset import Dataset
from fasttree.data.tally import Tally
from fasttree.histogram.counting import all_rows
from fasttree.kernels.core.stats import TINY
from fasttree.scores.identifiers import Numbering
from fasttree.scores.numeric import cut_columns
from fasttree.scores.repeats import COUNTS


@dataclass(frozen=True)
class ScanStatistics:
    criterion: str
    n_rows: int  # that have weight
    counts: Counts  # by level, or by side of the best cut
    cuts: dict[int, Array]  # the stored values on either side
    tallies: dict[int, Tally]
    moments: Array  # the stats of a numeric target. `counts` has deviations from its mean
    # With weights: the sums of their squares, per level of the categorical columns and in all.
    squares: Counts | None
    all_squares: float
    numberings: dict[int, Numbering] = field(default_factory=dict)  # of likely identifiers
    repeats: str = ""  # how the weights are read, if there are any: COUNTS or ROWS

    def as_counts(self, total: float) -> "ScanStatistics":
        """As if each row were repeated as often as its weight says."""
        return replace(self, n_rows=round(total), squares=None, all_squares=total, repeats=COUNTS)


def count_categories(
    data: Dataset, weights: Array, regression: bool, n_threads: int
) -> tuple[Counts, Array, Counts | None, float]:
    """The counts, moments, squares and all_squares of Evidence."""
    columns, moments = np.flatnonzero(~data.is_numeric), np.empty(0)
    if regression:
        moments = all_rows(data, weights, regression)[1]
        counts = sum_levels(
            data.cells, columns, data.target.values - moments[MEAN], weights, n_threads
        )
    else:
        labels, n_classes = data.target.labels, len(data.target.classes)
        counts = count_levels(data.cells, columns, labels, n_classes, weights, n_threads)
    if len(weights) == 0:
        return counts, moments, None, float(data.n_rows)
    squared, one_class = (
        np.maximum(weights**2, TINY) * (weights > 0),
        np.zeros(data.n_rows, np.uint8),
    )
    return (
        counts,
        moments,
        count_levels(data.cells, columns, one_class, 1, squared, n_threads),
        squared.sum(),
    )


def gather(data: Dataset, weights: Array, criterion: str, n_threads: int) -> ScanStatistics:
    counts, moments, squares, all_squares = count_categories(
        data, weights, is_regression(criterion), n_threads
    )
    cuts = cut_columns(data, CRITERIA[criterion], weights, n_threads)
    n_rows = data.rows_with(weights)
    counts = Counts.joined([counts, *cuts.histograms]) if cuts.histograms else counts
    return ScanStatistics(
        criterion, n_rows, counts, cuts.beside, cuts.tallies, moments, squares, all_squares
    )
