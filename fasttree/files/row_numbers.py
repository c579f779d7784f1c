"""Spots a column that only numbers the rows. A tree would split on it and learn nothing."""

import polars as pl

from fasttree.files.grid import nameless

_NAMES = {"id", "index", "no", "no.", "row", "#", "编号", "序号"}
_FEWEST_ROWS = 3


def numbers_the_rows(column: pl.Series, is_first: bool) -> bool:
    """True for different integers that count the rows, or that have an identifier's name.

    A count runs from 0 or 1 without a gap. It must be in order, except in the first column.
    """
    n, name, column = len(column), column.name, nameless(column)
    if (
        not column.dtype.is_integer()
        or column.has_nulls()
        or column.head(1000).is_duplicated().any()  # which spares most columns a full pass
        or not _FEWEST_ROWS <= n == column.n_unique()
    ):
        return False
    if name.casefold() in _NAMES:
        return True
    counts = (column.min(), column.max()) in ((0, n - 1), (1, n))
    return counts and (is_first or column.is_sorted())
