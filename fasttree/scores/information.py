"""Prepares the kernels that estimate a column's information, and keeps what they find."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fasttree.arrays import Floats, Floats3D, Ints
from fasttree.criteria import x_log_x
from fasttree.data.counts import NO_COUNTS, Counts, begins_run
from fasttree.kernels.histogram.quantiles import ABOVE, BELOW, QuantileBins
from fasttree.kernels.runtime.arrays import mostly_unused
from fasttree.kernels.scores.chance import N_REMEMBERED_FIELDS
from fasttree.kernels.scores.formulas import ColumnCounts
from fasttree.kernels.scores.information import (
    MOST_BITS,
    Resolutions,
    Shuffles,
    estimate_categorical,
)
from fasttree.kernels.scores.intervals import MOST_INTERVALS, ShapeBuffers, Shapes
from fasttree.kernels.split.scanning import Thresholds

_MOST_TARGET_BITS = 7
_ROWS_PER_QUANTILE = 8
_ROWS_PER_BIN_OF_A_CLASS, _QUANTILES_AS_CLASSES = 32, 4
_FEW_CLASSES = 16
_USUAL_BINS = 64  # Beyond so many, the bins grow only as the root of the rows.
_MOST_REMEMBERED = 1 << 12


def sizes_in_rows(class_weights: Floats, n_rows: float) -> Floats:
    """Returns the sorted sizes of the classes that would have any of so many rows."""
    # A size that ends in a half must round alike in whatever order the weights were summed.
    sizes = np.rint((class_weights * (n_rows / class_weights.sum())).round(6))
    return np.sort(sizes[sizes > 0])


def target_bits(n_rows: float) -> int:
    """A numeric target is divided into up to two to this power of classes."""
    return min(max(int(math.log2(round(n_rows, 3) / _ROWS_PER_QUANTILE)), 1), _MOST_TARGET_BITS)


def no_memory(n_rows: float, *shape: int) -> Floats:
    """Returns an empty table for `by_chance` to remember its results in."""
    n_entries = min(1 << int(n_rows).bit_length(), _MOST_REMEMBERED)
    return np.zeros((*shape, n_entries, N_REMEMBERED_FIELDS))


class Estimator:
    """Holds what all columns' estimates share. `n_rows` is the effective number.

    If the classes `are_quantiles`, they are also tried in pairs, in fours and so on. The weights
    `are_whole` if each is a number of rows, and `are_even` if so or if all are equal.
    """

    def __init__(
        self,
        class_weights: Floats,
        n_rows: float,
        are_whole: bool = True,
        are_even: bool = True,
        are_quantiles: bool = False,
        missing: str = "category",
    ) -> None:
        self.width, self.are_even = len(class_weights), are_even
        n_merges = self.width.bit_length() - 1 if are_quantiles else 1
        class_sizes, n_classes = np.zeros((n_merges, self.width)), np.empty(n_merges, np.int64)
        for r in range(n_merges):
            merged = class_weights.reshape(-1, 1 << r).sum(axis=1) if r else class_weights
            sizes = sizes_in_rows(merged, n_rows)
            class_sizes[r, : len(sizes)], n_classes[r] = sizes, len(sizes)
        scale = 1.0 if are_whole else n_rows / class_weights.sum()
        logs = x_log_x(int(n_rows) if are_whole else -1)
        self._shuffles = Shuffles(
            class_sizes,
            n_classes,
            np.empty((0, 0, 0)),
            n_rows,
            scale,
            logs,
            are_even,
            missing == "scale",
        )
        # With many classes, even a few rows can show many bins to differ.
        n_present = _QUANTILES_AS_CLASSES if are_quantiles else np.count_nonzero(class_weights)
        n_bins = round(n_rows, 3) * n_present / _ROWS_PER_BIN_OF_A_CLASS
        n_bins = min(n_bins, max(3 * math.sqrt(n_bins), _USUAL_BINS))
        # Each edge costs a sort of the rows around it, and few classes need few edges.
        most_bits = MOST_BITS - (not are_quantiles and n_classes[0] <= _FEW_CLASSES)
        self.n_bits = min(max(math.ceil(math.log2(n_bins)), 2), int(most_bits))

    def shuffles(self) -> Shuffles:
        shared = self._shuffles
        return shared._replace(remembered=no_memory(shared.n_rows, len(shared.n_classes)))

    def buffers(self, n_stats: int) -> ShapeBuffers:
        # Each step may give an edge at its end and one below a heavy value. One more is the best
        # threshold, and there are the bin for missing values and the spare one.
        n_bins = (2 << self.n_bits) + 4
        levels, following, n_used = np.empty((3, n_bins), np.int64)
        stats, classes = mostly_unused((n_bins, n_stats)), mostly_unused((n_bins, self.width))
        bins = QuantileBins(self.n_bits, n_used, np.empty((n_bins, 2)), levels, stats, classes)
        return ShapeBuffers(bins, self.shuffles(), self._work(n_bins), np.empty(n_bins), following)

    def _work(self, n_bins: int) -> Resolutions:
        tables, levels = mostly_unused((2, n_bins, self.width)), np.empty(n_bins, np.int64)
        return Resolutions(
            np.empty((2, MOST_BITS, MOST_BITS)), tables, levels, np.empty(self.width)
        )

    def of_categories(self, counts: Counts, squares: Counts | None, n_columns: int) -> Floats:
        """Returns the information in nats, which is 0 for a column that has no counts."""
        information, sizes = np.zeros(n_columns), np.empty(0)
        if len(counts.column) == 0:
            return information
        if squares is not None:  # Weighted counts of any classes have their branches in one order.
            starts = begins_run(counts.column, counts.level).nonzero()[0]
            sizes = np.add.reduceat(counts.weight, starts) ** 2 / squares.weight
        column, level, label = map(
            np.ascontiguousarray, (counts.column, counts.level, counts.label)
        )
        cells = ColumnCounts(level, label, counts.weight)
        estimate_categorical(column, cells, sizes, self.shuffles(), self._work(1), information)
        return information


def thresholds_only() -> ShapeBuffers:
    buffers = Estimator(np.ones(1), 1.0).buffers(1)
    return buffers._replace(bins=buffers.bins._replace(n_bits=0))


def no_shapes(n_columns: int, n_stats: int) -> Shapes:
    edges, stats = (mostly_unused((n_columns, MOST_INTERVALS, n)) for n in (2, n_stats))
    return Shapes(np.zeros(n_columns), np.zeros(n_columns, np.int64), edges, stats)


class Intervals(NamedTuple):
    """The numeric columns that stand out from chance. Any other has the sides of its threshold."""

    columns: Ints
    n_intervals: Ints
    edges: Floats3D  # They are as in QuantileBins.
    counts: Counts


@dataclass(frozen=True)
class Information:
    nats: Floats  # It has an element for each column.
    intervals: Intervals
    has_even_weights: bool

    @staticmethod
    def of(
        of_categories: Floats, numeric: Ints, found: Thresholds, regression: bool, are_even: bool
    ) -> "Information":
        shapes, nats = found.shapes, of_categories.copy()
        nats[numeric] = shapes.information
        places = shapes.n_intervals.nonzero()[0]
        n_intervals = shapes.n_intervals[places]
        if len(places) == 0:
            none = Intervals(places, n_intervals, np.empty((0, 0, 2)), NO_COUNTS)
            return Information(nats, none, are_even)
        most = int(n_intervals.max())
        tables = np.concatenate([shapes.stats[places, :most], found.branches[places, 2:]], axis=1)
        tables[:, :most][np.arange(most) >= n_intervals[:, None]] = 0.0
        counts = Counts.of_tables(numeric[places], tables, regression)
        edges = shapes.edges[places, :most]
        return Information(nats, Intervals(numeric[places], n_intervals, edges, counts), are_even)


def upper_limits(edges: Floats) -> Floats:
    """Returns for each edge the greatest float that lies below it."""
    below, above = edges[..., BELOW], edges[..., ABOVE]
    with np.errstate(over="ignore"):
        return np.where(np.isnan(below), np.nextafter(above, -np.inf), below)
