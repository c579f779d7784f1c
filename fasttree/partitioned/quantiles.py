"""Counts the quantiles of a numeric target against every column, in a scan's last pass."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import AnyArray, Floats, Floats2D, Ints
from fasttree.data.counts import Counts, count_levels
from fasttree.histogram.binning import coded_by_limits
from fasttree.histogram.quantiles import Quantiles
from fasttree.kernels.histogram.quantiles import QuantileBins
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.shards import Shard
from fasttree.scores.information import upper_limits


@dataclass(frozen=True)
class QuantileCounting:
    """A numeric column's quantile bins are not known yet, but their edges lie in its `marked` bins.

    So it is counted in stretches, of which each of those bins is one. Their rows are fetched too.
    """

    target: Quantiles
    limits: list[Floats]
    n_threads: int

    @staticmethod
    def of(
        target: Quantiles,
        columns: list[ColumnHistogram],
        marked: list[Ints],
        n_threads: int,
    ) -> "QuantileCounting":
        with np.errstate(over="ignore"):
            ends = [
                np.union1d(np.nextafter(column.lows[bins], -np.inf), column.highs[bins])
                for column, bins in zip(columns, marked, strict=True)
            ]
        return QuantileCounting(target, [each[each < np.inf] for each in ends], n_threads)

    def count(self, shard: Shard) -> Counts:
        numeric = np.arange(len(self.limits))  # These columns come first.
        cells = coded_by_limits(shard.cells, numeric, self.limits, len(shard), self.n_threads)
        labels, n_classes = self.target.labels_of(shard.targets), len(self.target.class_weights)
        columns = np.arange(len(cells.layout))
        return count_levels(cells, columns, labels, n_classes, shard.weights, self.n_threads)

    def fill(self, place: int, counts: Counts, fetched: Shard | None, bins: QuantileBins) -> None:
        """Writes the classes of a numeric column's quantile bins, from its stretches' `counts`."""
        n_bins, limits = int(bins.n_bins[0]), np.append(self.limits[place], np.inf)
        edges, classes = upper_limits(bins.edges[: n_bins - 1]), bins.classes[: n_bins + 1]
        classes[:] = 0.0
        cells = counts.column == place
        stretch, label, weight = counts.level[cells], counts.label[cells], counts.weight[cells]
        bin_of = np.append(edges.searchsorted(limits), n_bins)
        # A stretch that has an edge inside is left to its fetched rows.
        is_divided = np.zeros(len(bin_of), bool)
        is_divided[limits.searchsorted(edges[~np.isin(edges, limits)])] = True
        _add(classes, bin_of[stretch], label, weight * ~is_divided[stretch])
        if fetched is not None:
            values, labels = fetched.cells.column(0), self.target.labels_of(fetched.targets)
            weights = is_divided[limits.searchsorted(values)] * 1.0
            weights *= fetched.weights if len(fetched.weights) else 1.0
            _add(classes, edges.searchsorted(values), labels, weights)


def _add(table: Floats2D, rows: Ints, columns: AnyArray, weights: Floats) -> None:
    table += np.bincount(rows * table.shape[1] + columns, weights, table.size).reshape(table.shape)
