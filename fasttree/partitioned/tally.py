"""The distinct values of a numeric column in one part of a table, which merge with the others."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import AnyArray, Floats
from fasttree.kernels.core.sorting import N_BUCKET_KEYS, N_KEY_ROWS
from fasttree.kernels.histogram.tally import (
    COUNTS,
    MOST_VALUES,
    VALUES,
    independent_thresholds,
    tally_values,
)
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.shards import Shard


@dataclass(frozen=True)
class Tally:
    values: AnyArray | None  # They are sorted. Both fields are None if there are too many.
    counts: AnyArray | None

    @staticmethod
    def of_counts(values: AnyArray, counts: AnyArray) -> "Tally":
        return Tally(values, counts) if len(values) <= MOST_VALUES else Tally(None, None)

    @staticmethod
    def of_column(shard: Shard, j: int, are_counts: bool) -> "Tally":
        """Counts the values in rows with weight, and stops reading once there are too many."""
        keys = np.empty((N_KEY_ROWS, N_BUCKET_KEYS), np.int64)
        entries = np.empty(MOST_VALUES, np.int64)
        layout, tally = shard.cells.layout, np.empty((3, MOST_VALUES + 1))
        n = tally_values(layout, j, len(shard), shard.weights, are_counts, keys, entries, tally)
        return Tally.of_counts(tally[VALUES, :n], tally[COUNTS, :n])

    @staticmethod
    def of_histogram(column: ColumnHistogram, counts: Floats) -> "Tally | None":
        """Returns None unless the bins, which have these counts, settle the tally."""
        used = np.flatnonzero(column.n_rows[:-1])
        if len(used) > MOST_VALUES or column.is_single_valued[used].all():
            return Tally.of_counts(column.highs[used], counts[used])
        return None

    @property
    def n_independent(self) -> float:
        result = np.full(1, np.nan)
        if self.counts is not None:
            independent_thresholds(self.counts, result)
        return float(result[0])

    def merged(self, other: "Tally") -> "Tally":
        if self.values is None or other.values is None:
            return Tally(None, None)
        values, position = np.unique(np.append(self.values, other.values), return_inverse=True)
        return Tally.of_counts(values, np.bincount(position, np.append(self.counts, other.counts)))  # type: ignore[arg-type]
