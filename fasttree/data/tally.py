"""Counts the distinct values of a numeric column, which the scan needs to judge chance."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import AnyArray, Floats

_MOST_VALUES = 512  # A column with more is treated as continuous.


@dataclass(frozen=True)
class Tally:
    values: AnyArray | None  # They are sorted. Both fields are None if there are too many.
    counts: AnyArray | None

    @staticmethod
    def of_counts(values: AnyArray, counts: AnyArray) -> "Tally":
        return Tally(values, counts) if len(values) <= _MOST_VALUES else Tally(None, None)

    @staticmethod
    def of_column(column: AnyArray, weights: Floats, are_counts: bool = False) -> "Tally":
        """Counts the values in rows with weight, and stops reading once there are too many."""
        n = 2 * _MOST_VALUES
        while True:
            known = ~np.isnan(column[:n]) & (weights[:n] > 0 if len(weights) else True)
            values, counts = np.unique(column[:n][known], return_counts=True)
            if n >= len(column) or len(values) > _MOST_VALUES:
                break
            n *= 8
        if are_counts:
            counts = np.bincount(np.searchsorted(values, column[:n][known]), weights[:n][known])
        return Tally.of_counts(values, counts)

    def merged(self, other: "Tally") -> "Tally":
        if self.values is None or other.values is None:
            return Tally(None, None)
        values, position = np.unique(np.append(self.values, other.values), return_inverse=True)
        return Tally.of_counts(values, np.bincount(position, np.append(self.counts, other.counts)))  # type: ignore[arg-type]
