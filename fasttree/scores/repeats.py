"""Decides what one observation is: a unit of a row's weight, a row, or a row with its copies.

Both decisions compare how often rows agree with how often chance would make them agree.

- A frequency table lists each combination once. So its rows that agree in X agree in y *less*
  often than random rows do, which sampled rows never do. Its whole weights are counts.
- Copies agree in X more often than the columns' values can explain, and then agree in y too.
"""

import math
from dataclasses import dataclass

import numpy as np

from fasttree.arrays import AnyArray, Floats, Ints, Layout, Mask
from fasttree.data.cells import BLOCK_ROWS, Cells
from fasttree.data.counts import begins_run
from fasttree.data.dataset import Dataset
from fasttree.data.target import MOST_CLASSES
from fasttree.errors import InputError
from fasttree.kernels.encode.hashing import hash_rows
from fasttree.threads import map_spans

COUNTS, ROWS, COPIES = "counts", "rows", "copies"

_CACHED_HASHES = 1 << 16  # Up to so many, a search among them beats sorting the rows.
_LARGEST_COUNT = 2.0**52  # Beyond this, every float is whole.
_TARGET_BITS = 24  # The low bits of a key hash the target, and the others the row of X.
_SKETCH_KEYS = 1 << 16
_CLEAR = 3.0  # standard deviations
SHORT_ROWS, _FEW_VALUES = 50, 10  # of a table that may simply list every combination
_NEARLY_ALWAYS = 0.9  # of the way from agreeing by chance to agreeing always
_ROWS_TO_A_CATEGORY = 20
_FEWEST_DISTINCT = 10  # With fewer different rows, holding some out would leave nothing to learn.


def row_hashes(layout: Layout, n_rows: int, n_threads: int) -> Ints:
    hashes = np.zeros(n_rows, np.int64)

    def hash_span(start: int, stop: int) -> None:
        hash_rows(layout, start, np.empty(BLOCK_ROWS), hashes[start:stop])

    map_spans(hash_span, n_rows, len(layout), n_threads)
    return hashes


def are_whole(weights: Floats) -> bool:
    """Tells whether these weights could be counts. An empty array stands for weights of 1."""
    parts = weights[:64], weights  # The first few usually settle it.
    return all(((part == np.floor(part)) & (part < _LARGEST_COUNT)).all() for part in parts)


def may_be_counts(are_whole_numbers: bool, repeats: str) -> bool:
    if repeats == COUNTS and not are_whole_numbers:
        raise InputError("repeats='counts' needs weights that are whole numbers. Leave it out.")
    return are_whole_numbers and repeats in ("auto", COUNTS)


@dataclass(frozen=True)
class RowSketch:
    """How often each row occurs, for a fair sample of the different rows of X: those whose hashes
    are lowest. The sketches of a table's parts merge into that of the whole.
    """

    keys: Ints  # in ascending order
    n_rows: AnyArray  # per key
    ceiling: int  # Only keys below this are kept.
    short_table: Floats | None  # every cell, with the target as the last column, if they are few

    @staticmethod
    def of(
        cells: Cells, columns: Ints, target: AnyArray, rows: Ints, n_threads: int
    ) -> "RowSketch":
        """Sketches these rows and columns. `target` has the label or value of every row."""
        targets = Cells([target.astype(np.float64)], 0)
        of_x, of_y = (
            row_hashes(layout, len(target), n_threads)[rows]
            for layout in (cells.layout[columns], targets.layout)
        )
        keys = of_x >> _TARGET_BITS << _TARGET_BITS | of_y >> 32 & (1 << _TARGET_BITS) - 1
        table = None
        if len(rows) <= SHORT_ROWS:
            table = np.column_stack([*(cells.column(j)[rows] for j in columns), target[rows]])
        distinct, n_rows = np.unique(keys, return_counts=True)
        return RowSketch._trimmed(distinct, n_rows, 2**63 - 1, table)

    @staticmethod
    def _trimmed(keys: Ints, n_rows: AnyArray, ceiling: int, table: Floats | None) -> "RowSketch":
        if len(keys) > _SKETCH_KEYS:
            ceiling = min(ceiling, int(keys[_SKETCH_KEYS]) >> _TARGET_BITS << _TARGET_BITS)
        return RowSketch(keys[keys < ceiling], n_rows[keys < ceiling], ceiling, table)

    def merged(self, other: "RowSketch") -> "RowSketch":
        keys, position = np.unique(np.append(self.keys, other.keys), return_inverse=True)
        n_rows = np.bincount(position, np.append(self.n_rows, other.n_rows))
        table = None
        if self.short_table is not None and other.short_table is not None:
            table = np.vstack([self.short_table, other.short_table])
            table = table if len(table) <= SHORT_ROWS else None
        return RowSketch._trimmed(keys, n_rows, min(self.ceiling, other.ceiling), table)

    def has_copies(self) -> bool:
        """Does as `find_copies`, as far as hashes tell. Coarse columns repeat far more often."""
        pattern = np.cumsum(begins_run(self.keys >> _TARGET_BITS)) - 1
        sizes, targets = np.bincount(pattern, self.n_rows), self.keys & (1 << _TARGET_BITS) - 1
        may_be = len(sizes) >= _FEWEST_DISTINCT and 1 < sizes.mean() < _ROWS_TO_A_CATEGORY
        return bool(may_be) and _agree_in_y(pattern, sizes, sizes > 1, targets, self.n_rows)

    def is_frequency_table(self) -> bool:
        n = float(self.n_rows.sum())
        if n < 2:
            return False
        by_x = np.bincount(np.cumsum(begins_run(self.keys >> _TARGET_BITS)), self.n_rows)
        targets = np.unique(self.keys & (1 << _TARGET_BITS) - 1, return_inverse=True)[1]
        chance = _n_pairs(np.bincount(targets, self.n_rows)) / (n * (n - 1) / 2)
        expected = chance * _n_pairs(by_x)
        shortfall = expected - _n_pairs(self.n_rows)
        # A small table proves nothing by statistics, but a sample is hardly ever this even.
        is_even = self.n_rows.min() == self.n_rows.max() and shortfall >= n / 8
        is_clear = shortfall > _CLEAR * math.sqrt(expected * (1 - chance))
        return bool(is_even or is_clear or self._lists_every_combination())

    def _lists_every_combination(self) -> bool:
        """Tells whether a short table lists at least half of all combinations of X, each once.

        So does a survey with one respondent to a stratum. But its target follows no single
        column, and no two of its rows agree in X.
        """
        if self.short_table is None or self.n_rows.max() > 1:
            return False
        *n_values, n_targets = [len(np.unique(column)) for column in self.short_table.T]
        n_rows = len(self.keys)
        if max(*n_values, n_targets) > _FEW_VALUES or math.prod(n_values) > 2 * n_rows:
            return False
        one_column_settles_y = any(
            2 * n <= n_rows and len(np.unique(self.short_table[:, [j, -1]], axis=0)) == n
            for j, n in enumerate(n_values)
        )
        return len(n_values) == 1 or math.prod(n_values) < n_rows or one_column_settles_y


def _n_pairs(sizes: AnyArray) -> float:
    return float(sizes @ (sizes - 1.0)) / 2


def target_of(data: Dataset, regression: bool) -> AnyArray:
    return data.target.values if regression else data.target.labels


def find_copies(
    data: Dataset, columns: Ints, counts: Floats, regression: bool, repeats: str, n_threads: int
) -> Ints | None:
    """Returns for each row the first row that it is a copy of, or None if there are no copies.

    Rows are compared in `columns`. `counts` says how often each occurs, which may be 0.
    """
    rows = np.flatnonzero(counts)
    hashes = row_hashes(data.cells.layout[columns], data.n_rows, n_threads)[rows]
    counts = counts[rows]
    distinct = (in_order := np.sort(hashes))[begins_run(in_order)]
    if len(distinct) == len(rows) and counts.max() == 1:
        return None
    if len(distinct) <= _CACHED_HASHES:
        pattern = np.searchsorted(distinct, hashes)
    else:
        pattern = np.unique(hashes, return_inverse=True)[1]
    first = np.full(len(distinct), len(rows))
    np.minimum.at(first, pattern, np.arange(len(rows)))
    sizes = np.bincount(pattern, counts)
    is_copied = sizes > 1
    if repeats != COPIES:
        distinct_cells = [data.cells.column(j)[rows[first]] for j in columns.tolist()]
        is_numeric = data.is_numeric[columns].tolist()
        measured = [
            values
            for values, numeric in zip(distinct_cells, is_numeric, strict=True)
            if numeric and len(np.unique(values)) > MOST_CLASSES
        ]
        has_fractions = np.any([values > np.floor(values) for values in measured], axis=0)
        # What fills more than a fold is a common case, such as a row of zeros.
        is_common = (sizes > max(sizes.sum() / 10, 3)) & ~has_fractions
        is_copied &= ~is_common
        if not (
            len(sizes) >= _FEWEST_DISTINCT
            and is_copied.any()
            and not _follow_a_category(distinct_cells, is_numeric, sizes)
            and (
                has_fractions.any()  # Measurements do not repeat by nature.
                or _are_no_coincidence(distinct_cells, sizes, is_common, len(measured))
            )
            and _agree_in_y(pattern, sizes, is_copied, target_of(data, regression)[rows], counts)
        ):
            return None
    originals = np.arange(data.n_rows)
    originals[rows] = np.where(is_copied[pattern], rows[first][pattern], rows)
    return originals


def _agree_in_y(
    pattern: Ints, sizes: AnyArray, is_copied: Mask, target: AnyArray, counts: Floats
) -> bool:
    """Tells whether rows that are equal in X nearly always share their target."""
    values, label = np.unique(target, return_inverse=True)
    chance = ((np.bincount(label, counts) / counts.sum()) ** 2).sum()
    copies = is_copied[pattern]
    cells, cell = np.unique(pattern[copies] * len(values) + label[copies], return_inverse=True)
    alike = np.bincount(cell, counts[copies])
    agreeing = (alike * (alike - 1) / (sizes[cells // len(values)] - 1)).sum()
    return bool(agreeing / alike.sum() >= chance + _NEARLY_ALWAYS * (1 - chance))


def _follow_a_category(
    distinct_cells: list[AnyArray], is_numeric: list[bool], sizes: AnyArray
) -> bool:
    """Tells whether rows repeat because one category, such as a city, settles all other columns."""
    return bool(sizes.mean() >= _ROWS_TO_A_CATEGORY) and any(
        not numeric and len(np.unique(values)) == len(sizes)
        for values, numeric in zip(distinct_cells, is_numeric, strict=True)
    )


def _are_no_coincidence(
    distinct_cells: list[AnyArray], sizes: AnyArray, is_common: Mask, n_measured: int
) -> bool:
    """Tells whether rows repeat more often than those of coarse columns do by nature."""
    # Coarse columns that depend on each other also repeat beyond chance, but as few rows, many
    # times each.
    n, rare = sizes.sum(), sizes[~is_common]
    if n_measured < 2 and (rare.sum() ** 2 / (rare @ rare)) ** 2 < rare.sum():
        return False
    by_chance, observed = 1.0, _n_pairs(sizes) / (n * (n - 1) / 2)
    for values in distinct_cells:
        position = np.unique(values, return_inverse=True)[1]
        by_chance *= _n_pairs(np.bincount(position, sizes)) / (n * (n - 1) / 2)
        if observed > 2 * by_chance:
            return True
    return False
