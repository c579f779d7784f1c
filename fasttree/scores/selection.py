"""Picks the most informative columns: by their own scores, or each for what it adds."""

import math
from dataclasses import replace

import numpy as np

from fasttree.arrays import AnyArray, Floats, Ints, Mask
from fasttree.criteria import is_regression
from fasttree.data.counts import Counts
from fasttree.data.dataset import Dataset
from fasttree.data.encode.categories import code_type
from fasttree.data.sparse import SparseTable
from fasttree.histogram.quantiles import ValueRuns
from fasttree.scores.chance import Chance
from fasttree.scores.formulas import Branches, class_weights_in, score_classes
from fasttree.scores.information import target_bits
from fasttree.scores.interval_codes import interval_codes
from fasttree.scores.scan import Scan, ranking
from fasttree.scores.statistics import ScanStatistics, rows_by_class, squared

BY_OWN_SCORE = "information", "gain", "adjusted_gain", "gain_ratio"
METHODS = (*BY_OWN_SCORE, "mrmr", "cmim")
_TIE = 1e-11  # bits
_MANY_LEVELS = 32  # With more, so much of a gain is chance that the adjusted gain is used.
_TARGET_BITS = 3


def pick(
    data: Dataset | SparseTable,
    weights: Floats,
    statistics: ScanStatistics,
    scan: Scan,
    method: str,
    k: int,
    n_threads: int,
) -> Ints:
    """Returns k column positions, in the order picked. Identifiers wait until no other is left."""
    is_wide = ((scan["levels"] > _MANY_LEVELS) | scan["identifier"]) & ~data.is_numeric
    is_last = scan.numbers_rows | (scan.left_out & scan.says_little(scan["adjusted_gain"]))
    if method not in BY_OWN_SCORE:
        return _Picker(data, weights, statistics, is_wide, n_threads).pick(method, k, is_last)
    gains = np.where(is_wide | (method == "adjusted_gain"), scan["adjusted_gain"], scan["gain"])
    if method == "gain_ratio":
        gains = gains / np.maximum(scan["split_info"], 1e-300)
    order = scan.ranked() if method == "information" else ranking(-gains, np.abs(gains).max())
    return order[np.argsort(is_last[order], kind="stable")][:k]


class _Picker:
    """Takes one column at a time. A numeric one counts as its intervals."""

    def __init__(
        self,
        data: Dataset | SparseTable,
        weights: Floats,
        statistics: ScanStatistics,
        is_wide: Mask,
        n_threads: int,
    ) -> None:
        assert statistics.information is not None
        self._codes, self._weights = interval_codes(data, statistics, n_threads), weights
        self._n_columns, self._adjusts = data.n_columns, is_wide.copy()
        intervals = statistics.information.intervals
        self._adjusts[intervals.columns[intervals.n_intervals > 2]] = True
        if is_regression(statistics.criterion):
            n_bits = min(target_bits(statistics.n_rows), _TARGET_BITS)
            quantiles = ValueRuns.of(data.target.values, weights).quantiles(n_bits)
            self._labels: AnyArray = quantiles.labels_of(data.target.values)
            self._adjusts[:] = True
        else:
            self._labels = data.target.labels
        squares = statistics.squares
        if squares is not None:
            squares = self._codes.count(np.zeros(len(weights), np.uint8), 1, squared(weights))
        no_choice = np.zeros(len(statistics.numeric))
        self._statistics = replace(statistics, n_independent=no_choice, squares=squares)

    def pick(self, method: str, k: int, is_last: Mask) -> Ints:
        """mRMR takes the most gain less the mean information shared with a picked column.

        CMIM takes the column whose least gain, alone or given any one picked, is the greatest.
        """
        picked: list[int] = []
        merit = gains = self._information(*self._count(self._labels)[:2], self._adjusts)
        shared, is_open = np.zeros(len(gains)), np.ones(len(gains), bool)
        while True:
            preferred = is_open & ~is_last
            offers = np.where(preferred if preferred.any() else is_open, merit, -math.inf)
            picked.append(j := int(np.argmax(offers >= offers.max() - _TIE)))
            if len(picked) == k:
                return np.array(picked)
            is_open[j], adjusts = False, self._adjusts | self._adjusts[j]
            codes = self._codes.column(j)
            if method == "mrmr":
                shared += self._information(*self._count(codes)[:2], adjusts)
                merit = gains - shared / len(picked)
                continue
            n_classes = int(self._labels.max()) + 1
            both, rows, pairs = self._count(codes * n_classes + self._labels)
            level_of = np.unique(pairs // n_classes, return_inverse=True)[1]
            level_rows = None if rows is None else np.bincount(level_of, rows).astype(np.float64)
            given = self._information(both, rows, adjusts)
            given -= self._information(both.merged(level_of), level_rows, adjusts)
            merit = np.minimum(merit, given)

    def _count(self, values: AnyArray) -> tuple[Counts, Floats | None, Ints]:
        """Counts all columns against these values. Also returns their rows and values."""
        distinct, labels = np.unique(values, return_inverse=True)
        labels = labels.astype(code_type(len(distinct)))
        counts = self._codes.count(labels, len(distinct), self._weights)
        return counts, rows_by_class(labels, self._weights), distinct

    def _information(self, counts: Counts, class_rows: Floats | None, adjusts: Mask) -> Floats:
        """Returns each column's gain in bits, less that by chance where `adjusts` is set."""
        branches = Branches(counts, self._n_columns)
        totals = class_weights_in(counts, 1 if class_rows is None else len(class_rows))
        scores, weights = score_classes(branches, totals, "category", 2)
        if not adjusts.any():
            return scores["gain"]
        chance = Chance(self._statistics, branches, weights, "category")
        return scores["gain"] - adjusts * chance.of_entropy(totals, class_rows) / math.log(2)
