"""Picks the most informative columns: by their own scores, or each for what it adds."""

import math
from dataclasses import replace

import numpy as np

from fasttree.arrays import Floats, Ints, Mask
from fasttree.data.cells import Cells
from fasttree.data.counts import Counts, count_levels
from fasttree.data.dataset import Dataset
from fasttree.data.encode.categories import code_type
from fasttree.kernels.core.cells import N_LEVELS
from fasttree.scores.chance import Chance
from fasttree.scores.formulas import Branches, class_weights_in, score_classes
from fasttree.scores.scan import Scan, ranking
from fasttree.scores.statistics import ScanStatistics

_TIE = 1e-11  # bits
_MANY_LEVELS = 32  # With more, so much of a gain is chance that the adjusted gain is used.


def pick(
    data: Dataset, statistics: ScanStatistics, scan: Scan, method: str, k: int, n_threads: int
) -> Ints:
    """Returns k column positions, in the order picked. Identifiers wait until no other is left.

    "mrmr" takes the most gain less the mean information shared with a picked column. "cmim" takes
    the column whose least gain, alone or given any one picked column, is the greatest.
    """
    is_wide = ((scan["levels"] > _MANY_LEVELS) | scan["identifier"]) & ~data.is_numeric
    is_last = scan.numbers_rows | (scan.left_out & scan.says_little(scan["adjusted_gain"]))
    gains = np.where(is_wide | (method == "adjusted_gain"), scan["adjusted_gain"], scan["gain"])
    if method == "gain_ratio":
        gains = gains / np.maximum(scan["split_info"], 1e-300)
    if "gain" in method:
        order = ranking(-gains, np.abs(gains).max())
        return order[np.argsort(is_last[order], kind="stable")][:k]

    cells, everything = _as_categories(data, statistics), np.arange(data.n_columns)

    def count(values: Ints) -> tuple[Counts, Ints]:
        """Counts every column against these values as classes. Also returns the distinct values."""
        distinct, labels = np.unique(values, return_inverse=True)
        labels = labels.astype(code_type(len(distinct)))
        counts = count_levels(cells, everything, labels, len(distinct), np.empty(0), n_threads)
        return counts, distinct

    def information(counts: Counts, adjusts: Mask) -> Floats:
        """Returns each column's gain in bits, less that by chance where `adjusts` is set."""
        branches, totals = Branches(counts, data.n_columns), class_weights_in(counts, 1)
        scores, weights = score_classes(branches, totals, "category", 2)
        if not adjusts.any():
            return scores["gain"]
        chance = Chance(
            replace(statistics, n_independent=np.zeros(len(statistics.numeric))),
            branches,
            weights,
            "category",
        )
        return scores["gain"] - adjusts * chance.of_entropy(totals) / math.log(2)

    picked: list[int] = []
    merit, shared, is_open = gains, np.zeros(len(gains)), np.ones(len(gains), bool)
    while True:
        preferred = is_open & ~is_last
        offers = np.where(preferred if preferred.any() else is_open, merit, -math.inf)
        picked.append(j := int(np.argmax(offers >= offers.max() - _TIE)))
        if len(picked) == k:
            return np.array(picked)
        is_open[j], adjusts = False, is_wide | is_wide[j]
        codes = np.minimum(cells.column(j).astype(np.int64), cells.layout[j, N_LEVELS])
        if method == "mrmr":
            shared += information(count(codes)[0], adjusts)
            merit = gains - shared / len(picked)
        else:
            n_classes = len(data.target.classes)
            both, pairs = count(codes * n_classes + data.target.labels)
            alone = both.merged(np.unique(pairs // n_classes, return_inverse=True)[1])
            merit = np.minimum(merit, information(both, adjusts) - information(alone, adjusts))


def _as_categories(data: Dataset, statistics: ScanStatistics) -> Cells:
    """Returns the cells with each numeric column reduced to the sides of its best threshold."""
    if not data.is_numeric.any():
        return data.cells
    columns = [data.cells.column(j) for j in range(data.n_columns)]
    for j, cut in zip(statistics.numeric.tolist(), statistics.cuts[:, 0], strict=True):
        above = columns[j] > cut
        columns[j] = above.view(np.uint8) + 2 * np.isnan(columns[j]).view(np.uint8)
    return Cells(columns, np.where(data.is_numeric, 2, data.cells.layout[:, N_LEVELS]).tolist())
