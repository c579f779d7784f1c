"""Counts by bins of any number, for columns that the one-byte bins do not serve."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import Array
from fasttree.histogram.binning import single_column_data
from fasttree.histogram.counting import count_rows
from fasttree.kernels.core.cells import FLOAT64, STORAGE
from fasttree.kernels.core.records import NodeSamples
from fasttree.kernels.histogram.placing import place_cells
from fasttree.partitioned.shards import Shard

_BLOCK = 256


@dataclass(frozen=True)
class ColumnHistogram:
    """One column of one node: a slot per bin or level, and a last one for gaps."""

    edges: Array
    is_single_valued: Array
    histogram: Array
    lows: Array | None = None  # the least value in each bin, if that is known

    @staticmethod
    def of_counted(histogram: Array, extremes: Array) -> "ColumnHistogram":
        """Empty bins are left out, and each edge comes down to the greatest value in its bin."""
        used = histogram[:, -1] > 0
        used[0], used[-1] = used[0] or not used[:-1].any(), True
        lows, highs = extremes[used].T
        return ColumnHistogram(highs.copy(), lows == highs, histogram[used], lows.copy())

    def finer_edges(self, wanted: Array, n_parts: int) -> Array:
        """The same, with each wanted bin cut up. Its least and its greatest value always part."""
        high = self.edges[wanted]
        low = (np.append(-np.inf, self.edges[:-1]) if self.lows is None else self.lows)[wanted]
        with np.errstate(all="ignore"):
            shares = np.arange(1, n_parts)[:, None] / n_parts
            evenly = low * (1 - shares) + high * shares
            by_size = (
                (np.sign(low) + np.sign(high)) / 2 * np.sqrt(np.abs(low)) * np.sqrt(np.abs(high))
            )
            edges = np.concatenate(
                [self.edges[:-1], low, np.nextafter(high, -np.inf), by_size, evenly.ravel()]
            )
        return np.unique(np.append(edges[edges == edges], np.inf))


def place(shard: Shard, j: int, rows: NodeSamples, edges: Array) -> tuple[Array, Array]:
    """Each row's slot, and each slot's extremes. No value may lie above the last edge."""
    slots, extremes = np.empty(len(rows.packed_rows), np.uint32), np.empty((len(edges) + 1, 2))
    extremes[:] = np.inf, -np.inf
    place_cells(shard.cells.layout, j, rows.packed_rows, edges, np.empty(_BLOCK), slots, extremes)
    return slots, extremes


def count_bins(shard: Shard, rows: NodeSamples, slots: Array, n_bins: int, stats: Array) -> Array:
    """`rows` are all of the shard's, whose cells are not read. `stats` is the whole node's."""
    layout = np.zeros((1, 4), np.int64)
    layout[:, STORAGE] = FLOAT64
    binned = single_column_data(layout, slots, n_bins, shard.weights, shard.targets)
    return count_rows(binned, rows, stats, 1)
