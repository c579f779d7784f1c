"""Counts histograms with any number of bins, for columns that one-byte bins do not serve."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import Codes, Floats, Histogram, Mask, Stats, UInt32s
from fasttree.histogram.binning import single_column_data
from fasttree.histogram.counting import count_rows
from fasttree.kernels.core.cells import FLOAT64, STORAGE
from fasttree.kernels.core.records import NodeSamples
from fasttree.kernels.histogram.placing import place_cells
from fasttree.partitioned.shards import Shard

_BLOCK_ROWS = 256


@dataclass(frozen=True)
class ColumnHistogram:
    """The histogram of one column at one node. Its last bin is for missing values."""

    edges: Floats
    is_single_valued: Mask
    histogram: Histogram
    lows: Floats | None = None  # It has the least value in each bin, if that is known.

    @staticmethod
    def of_counted(histogram: Histogram, extremes: Floats) -> "ColumnHistogram":
        """Leaves out the empty bins, and lowers each edge to the greatest value in its bin."""
        used = histogram[:, -1] > 0
        used[0], used[-1] = used[0] or not used[:-1].any(), True
        lows, highs = extremes[used].T
        return ColumnHistogram(highs.copy(), lows == highs, histogram[used], lows.copy())

    def finer_edges(self, wanted: Mask, n_parts: int) -> Floats:
        """Returns edges that also divide each wanted bin, always parting its extreme values."""
        high = self.edges[wanted]
        low = (np.append(-np.inf, self.edges[:-1]) if self.lows is None else self.lows)[wanted]
        with np.errstate(all="ignore"):
            shares = np.arange(1, n_parts)[:, None] / n_parts
            evenly = low * (1 - shares) + high * shares
            sign = (np.sign(low) + np.sign(high)) / 2
            by_size = sign * np.sqrt(np.abs(low)) * np.sqrt(np.abs(high))  # the geometric mean
            edges = np.concatenate(
                [self.edges[:-1], low, np.nextafter(high, -np.inf), by_size, evenly.ravel()]
            )
        return np.unique(np.append(edges[edges == edges], np.inf))


def place(shard: Shard, j: int, rows: NodeSamples, edges: Floats) -> tuple[UInt32s, Floats]:
    """Returns each row's bin and each bin's extremes. No value may lie above the last edge."""
    bins = np.empty(len(rows.packed_rows), np.uint32)
    extremes = np.full((len(edges) + 1, 2), [np.inf, -np.inf])
    place_cells(
        shard.cells.layout, j, rows.packed_rows, edges, np.empty(_BLOCK_ROWS), bins, extremes
    )
    return bins, extremes


def count_bins(
    shard: Shard, rows: NodeSamples, bins: Codes, n_bins: int, stats: Stats
) -> Histogram:
    """Counts the `rows`, which are all of the shard's, by their `bins`. `stats` is the node's."""
    layout = np.zeros((1, 4), np.int64)  # No cell is read, so a placeholder will do.
    layout[:, STORAGE] = FLOAT64
    binned = single_column_data(layout, bins, n_bins, shard.weights, shard.targets)
    return count_rows(binned, rows, stats, 1)
