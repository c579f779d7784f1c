"""Says how many observations each training row stands for, and which rows belong together."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fasttree.arrays import Codes, Floats, Ints
from fasttree.data.adapters.frames import read_column
from fasttree.data.adapters.tables import as_column
from fasttree.data.dataset import Dataset
from fasttree.data.encode.categories import encode_categories
from fasttree.data.target import check_length
from fasttree.errors import InputError
from fasttree.scores.repeats import COPIES, COUNTS, ROWS, find_copies
from fasttree.scores.scanning import find_identifiers

GROUPS = "groups"
READINGS = {
    COUNTS: "The weights are read as counts: each stands for that many observations.",
    ROWS: "The weights are not read as counts: each row is one observation.",
    COPIES: "Some rows are copies of others, and are held out together with them.",
    GROUPS: "The rows of a group are held out together.",
}


@dataclass(frozen=True)
class Observations:
    """Each array has an entry per row, or is empty where every row is one plain observation."""

    weights: Floats  # with class weights multiplied in; 0 for a row that takes no part
    counts: Floats = field(default_factory=lambda: np.empty(0))  # observations per row
    groups: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # its group's first row
    reading: str = ""  # a key of READINGS, if there was anything to decide
    lacks_share: bool = False  # A table in parts then leaves out the share that it has held out.

    def rows(self, n_rows: int) -> Ints:
        """Returns the positions of the rows whose weight is not 0."""
        return np.flatnonzero(self.weights) if len(self.weights) else np.arange(n_rows)

    def size(self, n_rows: int) -> int:
        """Returns how many rows the table would have with its counts written out."""
        rows = self.rows(n_rows)
        return int(self.counts[rows].sum()) if len(self.counts) else len(rows)

    def counts_of(self, rows: Ints) -> Floats:
        return self.counts[rows] if len(self.counts) else np.ones(len(rows))

    def weights_of(self, rows: Ints) -> Floats:
        return self.weights[rows] if len(self.weights) else np.ones(len(rows))

    def without(self, rows: Ints, taken: Floats, n_rows: int) -> "Observations":
        """Returns a copy with taken[i] observations removed from rows[i]."""
        weights = self.weights.copy() if len(self.weights) else np.ones(n_rows)
        if len(self.counts) == 0:
            weights[rows] = 0.0
            return replace(self, weights=weights)
        counts = self.counts - np.bincount(rows, taken, n_rows)
        return replace(self, weights=weights * counts / np.maximum(self.counts, 1), counts=counts)


def read_groups(groups: Any, n_rows: int) -> Ints:
    """Returns a group code per row. A row whose group is missing is a group of its own."""
    column = read_column(as_column(groups, "groups"), "groups")
    check_length("groups", len(column), n_rows)
    codes, levels = encode_categories(column)
    n_levels = len(levels.values)
    return np.where(codes < n_levels, codes, n_levels + np.arange(n_rows))


def with_groups(observations: Observations, codes: Codes) -> Observations:
    rows = observations.rows(len(codes))
    _, first, group = np.unique(codes[rows], return_index=True, return_inverse=True)
    if len(first) < 2:
        raise InputError("All rows are in one group, so none can be held out. Leave groups out.")
    groups = np.arange(len(codes))
    groups[rows] = rows[first][group]
    return replace(observations, groups=groups, reading=GROUPS)


def with_copies(
    observations: Observations,
    data: Dataset,
    left_out: Collection[int],
    regression: bool,
    repeats: str,
    n_threads: int,
) -> Observations:
    """Makes a group of each row and its copies. The columns `left_out` are not compared."""
    columns = np.setdiff1d(np.arange(data.n_columns), list(left_out))
    if repeats not in ("auto", COPIES) or len(columns) == 0:
        return observations
    rows, counts = observations.rows(data.n_rows), np.zeros(data.n_rows)
    counts[rows] = observations.counts_of(rows)
    originals = find_copies(data, columns, counts, regression, repeats, n_threads)
    if originals is None:
        return observations
    return replace(with_groups(observations, originals), reading=COPIES)


def identifiers_of_groups(
    observations: Observations, data: Dataset, regression: bool, keep: Collection[str]
) -> dict[int, bool]:
    """Does as `find_identifiers` for the columns that name groups, such as a customer's number."""
    if len(groups := observations.groups) == 0:
        return {}
    is_first = np.zeros(data.n_rows)
    is_first[groups[observations.rows(data.n_rows)]] = 1.0
    found = find_identifiers(data, is_first, regression, False, keep, 1)
    return {
        j: is_left_out
        for j, is_left_out in found.items()
        if np.array_equal(data.cells.column(j)[groups], data.cells.column(j), equal_nan=True)
    }
