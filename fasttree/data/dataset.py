"""Encodes a table and its target once, for any number of scans and fits."""

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray, Floats, Ints, Mask
from fasttree.data.adapters.frames import read_column, with_levels
from fasttree.data.adapters.tables import Table, as_table
from fasttree.data.cells import Cells
from fasttree.data.cleaning import Cleaning
from fasttree.data.counts import levels_in_use
from fasttree.data.description import ColumnEncoding, Description
from fasttree.data.encode.categories import (
    Levels,
    as_plain,
    encode_categories,
    ready_codes,
    warn_of_lookalikes,
)
from fasttree.data.encode.numbers import encode_numbers, plain_floats
from fasttree.data.numeric_text import may_be_numbers, numbers_in
from fasttree.data.schema import Feature
from fasttree.data.target import take_target
from fasttree.data.values import Coded
from fasttree.errors import InputError
from fasttree.kernels.core.cells import FLOAT32, N_LEVELS, STORAGE
from fasttree.limits import check_shape
from fasttree.threads import thread_count, thread_map, threads_for

Categorical = str | Iterable[str | int]


class Dataset(Description):
    """A table encoded once, for any number of scans and fits.

    Args:
        X: A NumPy array, a pandas, polars or pyarrow table, a list of rows or a dict of columns.
        y: The class or number of each row, or the name of the column of X that holds it.
        categorical: "auto" (text, booleans and category types), "all", or a list of further
            columns by name or position.
        n_jobs: The number of threads; -1 uses all available cores.

    Floats, and integers that can serve as category codes, are read in place and not copied. Leave
    them unchanged for as long as the Dataset is in use.
    """

    _parses_text = True

    def __init__(
        self, X: Any, y: Any = None, categorical: Categorical = "auto", n_jobs: int | None = -1
    ) -> None:
        table = as_table(X)
        check_shape(table.n_rows, table.n_columns)
        self.target, target_column = take_target(table, y)
        columns = list(range(table.n_columns))
        if target_column is not None:
            columns.remove(target_column)
        if not columns:
            raise InputError(
                "The table has no columns besides the target: "
                f"0 feature(s) (shape=({table.n_rows}, 0)) "
                "while a minimum of 1 is required."
            )
        forced = _forced_columns(table, categorical)
        self.target.is_categorical = target_column in forced or (
            isinstance(forced, range) and bool(forced) and not self.target.holds_floats
        )
        parsed: list[str] = []
        self.cells, self.encodings = _encode(
            table, columns, forced, thread_count(n_jobs), parsed if self._parses_text else None
        )
        self.cleaning = Cleaning(styles=dict.fromkeys(sorted(parsed), "."))
        self.declared_categorical = (
            forced
            if target_column is None or isinstance(forced, range)
            else {j - (j > target_column) for j in forced - {target_column}}
        )
        self.n_rows, self.n_columns = table.n_rows, len(columns)
        self.has_names = table.labels is not None
        self.names = table.names if target_column is None else [table.names[j] for j in columns]
        self.is_numeric: Mask = self.cells.layout[:, STORAGE] >= FLOAT32

    @cached_property
    def schema(self) -> tuple[Feature, ...]:
        """Each column's name, kind and levels."""
        return self.features(self.used_codes(np.empty(0), thread_count(-1))[0])

    def encoded(self, column: str | int) -> AnyArray:
        """Returns a read-only view of a column as it is stored: unsigned codes, or floats."""
        return self.cells.column(self.position(column))

    def rows_with(self, weights: Floats) -> int:
        """Counts the rows that have weight. `weights` is empty when every row counts once."""
        return int(np.count_nonzero(weights)) if len(weights) else self.n_rows

    def used_codes(self, weights: Floats, n_threads: int) -> tuple[dict[int, Ints], Ints]:
        """Finds the codes of each categorical column that are declared or in a row with weight.

        It also returns the categorical columns that have missing values.
        """
        columns = np.flatnonzero(~self.is_numeric)
        used, incomplete = levels_in_use(self.cells, columns, self.n_rows, weights, n_threads)
        for j in used:
            if (levels := self.levels(j)).declared:
                used[j] = np.arange(len(levels.values))
        return used, incomplete

    def select(self, columns: Sequence[int]) -> "Dataset":
        """Returns a Dataset of some of the columns, with the same target. No cells are copied."""
        part, n_levels = copy(self), self.cells.layout[columns, N_LEVELS].tolist()
        part.__dict__.pop("schema", None)
        part.cells = Cells([self.cells.column(j) for j in columns], n_levels)
        part.encodings = [self.encodings[j] for j in columns]
        part.names = [self.names[j] for j in columns]
        part.n_columns, part.is_numeric = len(columns), self.is_numeric[columns]
        return part

    def with_values_hidden(self, columns: Collection[int]) -> "Dataset":
        """Returns a copy in which these columns say only whether a value is missing."""
        if not columns:
            return self
        hidden = self.select(range(self.n_columns))
        hidden.hide(columns)
        hidden.cells = self.cells.with_values_hidden(columns)
        return hidden

    def without(self, names: Collection[str]) -> "Dataset":
        return self.select([j for j, name in enumerate(self.names) if name not in names])

    def as_table(self) -> Table:
        """Returns a table that decodes the columns back to their values."""
        return self.decoded(self.cells, self.n_rows)

    def __len__(self) -> int:
        return self.n_rows

    def __repr__(self) -> str:
        return f"Dataset({self.n_rows} rows, {self.n_columns} columns, target {self.target.name!r})"


class Part(Dataset):
    """A part of a larger table. Its few rows cannot tell codes from numbers, so text stays text."""

    _parses_text = False


def as_dataset(X: Any, y: Any, categorical: Categorical, n_jobs: int | None) -> Dataset:
    """Encodes X and y. A Dataset is returned as it is, if the other arguments agree with it."""
    if not isinstance(X, Dataset):
        return Dataset(X, y, categorical, n_jobs)
    if y is not None:
        raise InputError("A Dataset holds its own target. Leave y out.")
    for j in _forced_columns(X.as_table(), categorical):
        if X.is_numeric[j]:
            raise InputError(
                f"Column {X.names[j]!r} is numeric in this Dataset. "
                "Pass `categorical` when you make the Dataset."
            )
    return X


def _forced_columns(table: Table, categorical: Categorical) -> range | set[int]:
    if isinstance(categorical, str) and categorical in ("auto", "all"):
        return range(table.n_columns if categorical == "all" else 0)
    if isinstance(categorical, str) or not isinstance(categorical, Iterable):
        raise InputError(
            f"categorical must be 'auto', 'all' or a list of columns, not {categorical!r}. "
            "Put a single column in a list."
        )
    return {table.find(key, "to treat as categorical") for key in categorical}


def _encode(
    table: Table,
    columns: list[int],
    forced: range | set[int],
    n_threads: int,
    parsed: list[str] | None,
) -> tuple[Cells, list[ColumnEncoding]]:
    """Encodes the columns. Text that is all numbers is parsed, and its name added to `parsed`."""
    # A matrix of one kind is taken whole, so that 20,000 columns cost no more Python than one.
    matrix = table.matrix if len(columns) == table.n_columns else None
    if matrix is not None and not forced and (plain := plain_floats(matrix)):
        return Cells(plain[0], 0), [plain[1]] * len(columns)
    if matrix is not None and matrix.dtype.kind in "iu" and len(forced) == len(columns):
        ready = ready_codes(matrix, max(len(matrix) // 16, 256))
        if ready:
            return Cells(ready[0], len(ready[1])), [Levels(ready[1])] * len(columns)

    def encode(job: tuple[int, Any]) -> tuple[AnyArray, ColumnEncoding]:
        j, native = job
        column = read_column(native, table.names[j])
        if isinstance(column, Coded) or j in forced or column.known.dtype.kind == "b":
            codes, levels = encode_categories(column)
            if j in forced or parsed is None or not may_be_numbers(levels):
                return codes, levels
            known = codes < len(levels.values)
            n_rows = np.bincount(codes[known], minlength=len(levels.values))
            if (numbers := numbers_in(levels.values, n_rows)) is None:
                return codes, levels
            parsed.append(table.names[j])
            signed_codes = np.where(known, codes.astype(np.int64), -1)
            column = as_plain(with_levels(signed_codes, numbers, False))
        return encode_numbers(column)

    jobs = [(j, table.column(j)) for j in columns]
    # Much of a short column's time is spent in Python, so threads pay late.
    encoded = thread_map(encode, jobs, threads_for(table.n_rows * len(columns) // 4, n_threads))
    encodings = [encoding for _, encoding in encoded]
    for j, encoding in zip(columns, encodings, strict=True):
        if isinstance(encoding, Levels):
            warn_of_lookalikes(encoding, table.names[j])
    n_levels = [
        len(encoding.values) if isinstance(encoding, Levels) else 0 for encoding in encodings
    ]
    return Cells([array for array, _ in encoded], n_levels), encodings
