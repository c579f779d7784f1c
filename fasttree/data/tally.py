"""The different values of a numeric column, as far as judging chance needs them."""

import math
from dataclasses import dataclass

import numpy as np

from fasttree.kernels.jit import Array

_MOST_VALUES = 512  # a column with more is as good as continuous


@dataclass(frozen=True)
class Tally:
    values: Array | None  # rising; None if there are many
    counts: Array | None
    # The least and greatest value, if all are whole numbers and none is known to repeat.
    span: tuple[float, float] | None

    @staticmethod
    def of_counts(values: Array, counts: Array) -> "Tally":
        span = _span(values) if (counts == 1).all() else None
        return (
            Tally(values, counts, span) if len(values) <= _MOST_VALUES else Tally(None, None, span)
        )

    @staticmethod
    def of_column(column: Array, weights: Array) -> "Tally":
        """It reads no further than it must."""
        n = 2 * _MOST_VALUES
        while True:
            tally = Tally.of_counts(*np.unique(_known(column[:n], weights[:n]), return_counts=True))
            if n >= len(column):
                return tally
            if tally.values is None:
                return Tally(None, None, tally.span and _span(_known(column, weights)))
            n *= 8

    def merged(self, other: "Tally") -> "Tally":
        span = (
            self.span
            and other.span
            and (min(self.span[0], other.span[0]), max(self.span[1], other.span[1]))
        )
        if self.values is None or other.values is None:
            return Tally(None, None, span)
        values, position = np.unique(np.append(self.values, other.values), return_inverse=True)
        return Tally.of_counts(values, np.bincount(position, np.append(self.counts, other.counts)))  # type: ignore[arg-type]

    def runs_through(self, n_known: int) -> bool:
        """Whether its values number the rows."""
        return self.span is not None and self.span[1] - self.span[0] + 1 == n_known


def _known(column: Array, weights: Array) -> Array:
    return column[(column == column) & (weights > 0 if len(weights) else True)]


def _span(values: Array) -> tuple[float, float] | None:
    if not (values == np.floor(values)).all():
        return None
    return float(values.min(initial=math.inf)), float(values.max(initial=-math.inf))
