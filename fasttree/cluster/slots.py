"""Counts by bins of any number, for columns that the one-byte bins do not serve."""

from dataclasses import dataclass

import numpy as np

from fasttree.cluster.shards import Shard
from fasttree.data.bins import count_rows, lone_source
from fasttree.kernels.cells import FLOAT64, STORAGE
from fasttree.kernels.jit import Array
from fasttree.kernels.placing import place_cells
from fasttree.kernels.records import Rows

_BLOCK = 256


@dataclass(frozen=True)
class Slots:
    """One column of one node: a slot per bin or level, and a last one for gaps."""

    edges: Array
    single: Array
    table: Array
    lows: Array | None = None  # the least value in each bin, if that is known

    @staticmethod
    def of_counted(table: Array, extremes: Array) -> "Slots":
        """Empty bins are left out, and each edge comes down to the greatest value in its bin."""
        used = table[:, -1] > 0
        used[0], used[-1] = used[0] or not used[:-1].any(), True
        lows, highs = extremes[used].T
        return Slots(highs.copy(), lows == highs, table[used], lows.copy())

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


def place(shard: Shard, j: int, rows: Rows, edges: Array) -> tuple[Array, Array]:
    """Each row's slot, and each slot's extremes. No value may lie above the last edge."""
    slots, extremes = np.empty(len(rows.members), np.uint32), np.empty((len(edges) + 1, 2))
    extremes[:] = np.inf, -np.inf
    place_cells(shard.cells.layout, j, rows.members, edges, np.empty(_BLOCK), slots, extremes)
    return slots, extremes


def count_slots(shard: Shard, rows: Rows, slots: Array, n_slots: int, stats: Array) -> Array:
    """`rows` are all of the shard's, whose cells are not read. `stats` is the whole node's."""
    layout = np.zeros((1, 4), np.int64)
    layout[:, STORAGE] = FLOAT64
    source = lone_source(layout, slots, n_slots, shard.weights, shard.targets)
    return count_rows(source, rows, stats, 1)
