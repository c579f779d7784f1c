"""Counts the classes in each level of categorical columns, on threads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from fasttree.arrays import (
    N_SUMS,
    WEIGHT,
    AnyArray,
    Codes,
    Floats,
    Floats3D,
    Histogram,
    Ints,
    Layout,
    Mask,
)
from fasttree.data.cells import Cells
from fasttree.kernels.core.cells import N_LEVELS, STORAGE, STRIDE, UINT8
from fasttree.kernels.histogram.levels import count_bytes, count_column, sum_column
from fasttree.kernels.scores.formulas import MISSING as MISSING
from fasttree.threads import spans, thread_map, threads_for
from fasttree.tuning import TUNING

_BYTE = 256
_BYTES_PER_CELL = 8  # Counting so many bytes takes about as long as other work on one cell.
_COLUMNS_AT_ONCE = 512  # So many columns share one kernel call, and its masks of the classes.


def begins_run(*keys: AnyArray) -> Mask:
    """Marks the first position, and every position where some key differs from the one before."""
    is_first = np.zeros(len(keys[0]), bool)
    is_first[:1] = True
    for key in keys:
        is_first[1:] |= key[1:] != key[:-1]
    return is_first


@dataclass(frozen=True)
class Counts:
    """Holds the histograms of any number of columns, as a list of their non-empty cells.

    A column's cells are together, ordered by level (missing values last) and then by class. For a
    numeric target, each level has the two cells WEIGHT and SUM in place of classes.
    """

    column: Ints
    level: Ints
    label: Ints
    weight: Floats
    n_missing: dict[int, int]  # It counts, by column, the rows that have a missing value.

    @staticmethod
    def of_table(j: int, table: Histogram, regression: bool = False) -> "Counts":
        """Converts column j's histogram: a row of stats per level, then one for missing values."""
        return Counts.of_tables(np.array([j]), table[None], regression)

    @staticmethod
    def of_tables(columns: Ints, tables: Floats3D, regression: bool) -> "Counts":
        """Does as `of_table` for several columns with equally many levels."""
        is_filled = (tables[..., [WEIGHT, WEIGHT]] if regression else tables[..., :-1]) != 0
        place, level, label = np.unravel_index(np.flatnonzero(is_filled), is_filled.shape)
        weight, incomplete = tables[place, level, label], tables[:, -1, -1].nonzero()[0]
        level = np.where(level == tables.shape[1] - 1, MISSING, level)
        n_missing = zip(
            columns[incomplete].tolist(), map(int, tables[incomplete, -1, -1]), strict=True
        )
        return Counts(columns[place], level, label, weight, dict(n_missing))

    def merged(self, class_of: Ints) -> "Counts":
        """Merges neighbouring classes. `class_of` has each one's new class, and never falls."""
        label = class_of[self.label]
        is_first = begins_run(self.column, self.level, label)
        first = np.flatnonzero(is_first)
        weight: AnyArray = np.bincount(np.cumsum(is_first) - 1, self.weight)
        return Counts(self.column[first], self.level[first], label[first], weight, self.n_missing)

    def added(self, other: "Counts") -> "Counts":
        """Adds the counts of other rows. The columns of the result are in order."""
        both = Counts.joined([self, other])
        n_levels, n_classes = int(both.level.max()) + 2, int(both.label.max()) + 1
        keys = (both.column * n_levels + both.level % n_levels) * n_classes + both.label
        _, first, place = np.unique(keys, return_index=True, return_inverse=True)
        weight: AnyArray = np.bincount(place, both.weight)
        return Counts(both.column[first], both.level[first], both.label[first], weight, {})

    def where(self, cells: Mask) -> "Counts":
        column, level, label = (field[cells] for field in (self.column, self.level, self.label))
        return Counts(column, level, label, self.weight[cells], self.n_missing)

    @staticmethod
    def joined(parts: Sequence["Counts"]) -> "Counts":
        if len(filled := [part for part in parts if len(part.weight)]) == 1:
            return filled[0]
        fields = [
            (part.column, part.level, part.label, part.weight) for part in (NO_COUNTS, *filled)
        ]
        column, level, label, weight = map(np.concatenate, zip(*fields, strict=True))
        n_missing = {j: n for part in parts for j, n in part.n_missing.items()}
        return Counts(column, level, label, weight, n_missing)


_NONE = np.empty(0, np.int64)
NO_COUNTS = Counts(_NONE, _NONE, _NONE, np.empty(0), {})


def count_levels(
    cells: Cells, columns: Ints, labels: Codes, n_classes: int, weights: Floats, n_threads: int
) -> Counts:
    """Counts the classes in each level of the columns. Empty `weights` count every row once."""
    if len(columns) == 0:
        return NO_COUNTS
    n_threads = threads_for(len(columns) * len(labels), n_threads)
    as_bytes = cells.layout[columns, STORAGE] == UINT8
    if len(weights) or labels.dtype != np.uint8:
        as_bytes[:] = False

    def count_one(j: int) -> Counts:
        n_levels = int(cells.layout[j, N_LEVELS])
        if (n_levels + 1) * n_classes > max(TUNING.histogram_counters, len(labels)):
            return _count_sparse(j, cells.column(j), n_levels, labels, n_classes, weights)
        histogram = np.zeros((n_levels + 1, n_classes + 1))
        count_column(cells.layout, j, labels, weights, histogram)
        return Counts.of_table(j, histogram)

    parts = _count_byte_columns(cells.layout, columns[as_bytes], labels, n_classes, n_threads)
    return Counts.joined(parts + thread_map(count_one, columns[~as_bytes].tolist(), n_threads))


def sum_levels(
    cells: Cells, columns: Ints, deviations: Floats, weights: Floats, n_threads: int
) -> Counts:
    """Sums the weights and the target's deviations in each level of the columns."""

    def sum_one(j: int) -> Counts:
        histogram = np.zeros((cells.layout[j, N_LEVELS] + 1, N_SUMS + 1))
        sum_column(cells.layout, j, deviations, weights, histogram)
        return Counts.of_table(j, histogram, regression=True)

    n_threads = threads_for(len(columns) * len(deviations), n_threads)
    return Counts.joined(thread_map(sum_one, columns.tolist(), n_threads))


def _count_byte_columns(
    layout: Layout, columns: Ints, labels: AnyArray, n_classes: int, n_threads: int
) -> list[Counts]:
    """Counts one-byte codes. Threads take a group of columns each or, if groups are few, rows."""
    width = max(min(_COLUMNS_AT_ONCE, TUNING.histogram_counters // (_BYTE * n_classes)), 1)
    groups = [columns[start : start + width] for start in range(0, len(columns), width)]
    n_threads = threads_for(len(columns) * len(labels) // _BYTES_PER_CELL, n_threads)
    row_threads = 1 if len(groups) >= 4 * n_threads else n_threads

    def count_group(group: Ints) -> Counts:
        part = layout[group]
        # Strided columns share cache lines, so a block of all of them must fit in the cache.
        # A length that is no power of two keeps their copies from evicting each other.
        is_strided = (part[:, STRIDE] != 1).any()
        block = TUNING.block_rows // 1536 * 64 + 64 if is_strided else TUNING.block_rows

        def count_rows(span: tuple[int, int]) -> tuple[Ints, int]:
            counts = np.empty((len(group), _BYTE, n_classes), np.int64)
            buffer = np.empty((16 if is_strided else 1, block), np.uint8)
            masks = np.empty((n_classes, block // 64 + 1), np.int64)
            start, rows = span[0], labels[span[0] : span[1]]
            highest = count_bytes(part, rows, start, TUNING.vector_work, buffer, masks, counts)
            return counts, highest

        results = thread_map(count_rows, spans(len(labels), row_threads), row_threads)
        n_codes = max(highest for _, highest in results) + 1
        for counts, highest in results:
            counts[:, highest + 1 : n_codes] = 0
        counts = reduce(np.add, [counts[:, :n_codes] for counts, _ in results])
        return _byte_counts(group, counts, part[:, N_LEVELS])

    return thread_map(count_group, groups, n_threads // row_threads)


def _byte_counts(columns: Ints, counts: Ints, n_levels: Ints) -> Counts:
    """Converts counts[column, byte, class]. Bytes past a column's levels are missing values."""
    histograms, n_missing = counts, np.zeros(len(columns), np.int64)
    if counts.shape[1] > n_levels.min():
        is_missing = (np.arange(counts.shape[1]) >= n_levels[:, None])[:, :, None]
        missing = (counts * is_missing).sum(axis=1, keepdims=True)
        histograms = np.concatenate([counts * ~is_missing, missing], axis=1)
        n_missing = missing.sum(axis=(1, 2))
    is_filled = histograms != 0
    column, level, label = np.nonzero(is_filled)
    weight = histograms[is_filled].astype(np.float64)
    level[level == counts.shape[1]] = MISSING
    incomplete = np.flatnonzero(n_missing)
    by_column = dict(zip(columns[incomplete].tolist(), n_missing[incomplete].tolist(), strict=True))
    return Counts(columns[column], level, label, weight, by_column)


def _count_sparse(
    j: int, codes: Codes, n_levels: int, labels: Codes, n_classes: int, weights: Floats
) -> Counts:
    """Counts by sorting (level, class) pairs, for a histogram with far more cells than rows."""
    counted = weights > 0 if len(weights) else slice(None)
    bins = np.minimum(codes[counted].astype(np.int64), n_levels)
    pairs, cell = np.unique(bins * n_classes + labels[counted], return_inverse=True)
    weight = np.bincount(cell, weights[counted] if len(weights) else None).astype(np.float64)
    level, label = np.divmod(pairs, n_classes)
    level[level == n_levels] = MISSING
    n_missing = {j: n} if (n := int(np.count_nonzero(bins == n_levels))) else {}
    return Counts(np.full(len(level), j), level, label, weight, n_missing)


def levels_in_use(
    cells: Cells, columns: Ints, n_rows: int, weights: Floats, n_threads: int
) -> tuple[dict[int, Ints], Ints]:
    """Returns each column's codes in rows with weight, and the columns with missing values."""
    if len(columns) == 0:
        return {}, columns
    # The label marks rows without weight, which keeps the count on the unweighted path.
    ignored = (weights == 0).view(np.uint8) if len(weights) else np.zeros(n_rows, np.uint8)
    counts = count_levels(cells, columns, ignored, 2, np.empty(0), n_threads)
    keep = (counts.label == 0) & (counts.level != MISSING)
    column, level = counts.column[keep], counts.level[keep]
    order = np.argsort(column, kind="stable")
    ends = np.searchsorted(column[order], columns, side="right")
    used = dict(zip(columns.tolist(), np.split(level[order], ends[:-1]), strict=True))
    return used, np.array(list(counts.n_missing), np.int64)
