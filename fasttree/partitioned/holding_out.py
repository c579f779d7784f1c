"""Holds a share of a table on Dask out, by each row's position in the whole table."""

from dataclasses import dataclass
from itertools import accumulate
from operator import add, or_

import numpy as np

from fasttree.arrays import Floats, Ints
from fasttree.autotune.holding_out import HELD_SHARE
from fasttree.data.cells import Cells
from fasttree.data.description import Description
from fasttree.histogram.binning import spread_step, spreads_of
from fasttree.kernels.core.records import NodeSamples
from fasttree.partitioned.on_dask import DaskParts
from fasttree.partitioned.shards import Shard
from fasttree.prune.held_out import HeldOut
from fasttree.scores.repeats import row_hashes

_MOST_CELLS, _FEWEST_ROWS = 1 << 24, 20_000  # The held-out rows come to the client, so few enough.


def first_rows(shards: DaskParts) -> DaskParts:
    """Returns the position of each shard's first row in the whole table."""
    numbers = DaskParts([(i,) for i in range(len(shards))])
    sizes = shards.fold(lambda shard, i: {i: len(shard)}, or_, numbers) or {}
    starts = accumulate((sizes.get(i, 0) for i in range(len(shards) - 1)), initial=0)
    return DaskParts([(start,) for start in starts])


def scales_of(shards: DaskParts, starts: DaskParts, n_rows: int) -> Floats:
    """Returns the scales that break ties, from the same rows as in memory."""
    step = spread_step(n_rows)

    def take(shard: Shard, start: int) -> list[Shard]:
        return [shard.rows_at(np.arange(-start % step, len(shard), step), np.empty(0))]

    sample = Shard.joined(shards.fold(take, add, starts) or [])
    return spreads_of(sample.cells.layout, sample.all_rows())


@dataclass(frozen=True)
class Share:
    """The rule by which a worker tells which of its rows are held out."""

    fraction: float
    seed: int
    copies_in: Ints | None  # If copies are to stay together, rows are compared in these columns.

    @staticmethod
    def of(n_rows: int, n_columns: int, seed: int, copies_in: Ints | None) -> "Share":
        most_rows = max(_MOST_CELLS // n_columns, _FEWEST_ROWS)
        return Share(min(HELD_SHARE, most_rows / n_rows), seed, copies_in)

    def _keys(self, shard: Shard, start: int) -> Ints:
        if self.copies_in is None:
            return np.arange(start, start + len(shard))
        return row_hashes(shard.cells.layout[self.copies_in], len(shard), 1)

    def _n_held(self, shard: Shard, start: int) -> Floats:
        """Returns how many observations of each row are held out."""
        keys = self._keys(shard, start)
        # A hash serves as the random draw. The last column only mixes its bits once more.
        seeds = np.full(len(keys), float(self.seed))
        cells = Cells([seeds, (keys >> 32) * 1.0, (keys % 2**32) * 1.0, seeds], 0)
        draws = (row_hashes(cells.layout, len(keys), 1) % 2**52 + 0.5) / 2**52
        if len(shard.fractions) == 0 or self.copies_in is not None:
            counts = shard.fractions if len(shard.fractions) else 1.0
            return np.where(draws > 1 - self.fraction, counts, 0.0)
        from scipy.stats import binom

        return binom.ppf(draws, shard.fractions, self.fraction)

    def rest(self, shard: Shard, start: int) -> NodeSamples:
        """Returns the rows that are left to grow a tree on."""
        packed_rows, counts = shard.all_rows()
        n_left = (counts if len(counts) else 1.0) - self._n_held(shard, start)
        return NodeSamples(packed_rows[n_left > 0], n_left[n_left > 0] if len(counts) else counts)

    def _held(self, shard: Shard, start: int) -> list[tuple[Shard, Ints]]:
        n_held = self._n_held(shard, start)
        rows = np.flatnonzero(n_held)
        return [(shard.rows_at(rows, n_held[rows]), self._keys(shard, start)[rows])]

    def held_out(self, shards: DaskParts, starts: DaskParts, data: Description) -> HeldOut:
        """Brings the held-out rows here."""
        taken = shards.fold(self._held, add, starts) or []
        held, units = Shard.joined([shard for shard, _ in taken]), None
        if self.copies_in is not None:
            units = np.unique(np.concatenate([keys for _, keys in taken]), return_inverse=True)[1]
        truths = held.targets if len(held.targets) else held.labels.astype(np.float64)
        weights = held.fractions * (held.weights if len(held.weights) else 1.0)
        table = data.decoded(held.cells, len(held))
        return HeldOut(table, np.arange(len(held)), truths, weights, held.fractions, units)
