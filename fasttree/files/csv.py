"""Reads a CSV file: UTF-8, commas, and a header on the first line."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

import polars as pl

from fasttree.errors import InputError

_GAP_MARKS = ["?", "NA", "N/A", "NaN", "nan", "null", "NULL"]  # among numbers or dates only
_CODE = r"^[+-]?0\d"  # a leading zero belongs to the value, as in a postcode
_WHOLE = r"^[+-]?\d+$"
_DATE = r"^\d{4}-\d\d-\d\d$"
_INSTANT = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,6})?"


def read_csv(path: Path, categorical: Collection[str] = ()) -> pl.DataFrame:
    """A column is numbers or ISO dates if all of its cells are; otherwise it is text.

    A `categorical` column is integers or text, since 1.1 and 1.10 may be different categories.
    """
    try:
        # The header is read as a row, or polars would rename columns that share a name.
        cells = pl.read_csv(path, has_header=False, infer_schema=False, glob=False)
    except pl.exceptions.NoDataError:
        raise InputError(f"{path} is empty. It needs a header line and at least one row.") from None
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{path} cannot be read as CSV ({str(error).splitlines()[0]}). Save it as UTF-8, with "
            "commas, the header on the first line, and the same number of cells in every row."
        ) from None
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    cells = cells.filter(pl.any_horizontal(pl.all().is_not_null()))
    cells = cells.select(column for column in cells if column.null_count() < len(column))
    if cells.width < 2:
        raise InputError(f"{path} does not have two columns. Separate its cells with commas.")

    names = [name or f"column {j + 1}" for j, name in enumerate(cells.row(0))]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} columns of {path} are named {name!r}. Rename all but one.")
    table = cells.slice(1).rename(dict(zip(cells.columns, names, strict=True)))
    typed = pl.DataFrame([_typed(column) for column in table])
    return typed.with_columns(
        table[name].set(typed[name].is_null(), None)
        for name in names
        if name in categorical and not typed[name].dtype.is_integer()
    )


def _typed(column: pl.Series) -> pl.Series:
    cells = column.replace(_GAP_MARKS, None)
    if cells.null_count() == len(cells):
        return column

    def all_match(pattern: str) -> bool:
        return bool(cells.str.contains(pattern).all())

    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        if cells.str.contains(_CODE).any():
            return column
        typed = cells.cast(pl.Int64, strict=False) if all_match(_WHOLE) else numbers
    elif all_match(_DATE):
        typed = cells.str.to_date("%Y-%m-%d", strict=False)
    elif all_match(_INSTANT + "$"):
        typed = cells.str.replace(" ", "T").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", strict=False)
    elif all_match(_INSTANT + r"(Z|[+-]\d\d:?\d\d)$"):
        typed = cells.str.replace(" ", "T").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", strict=False)
    else:
        return column
    return typed if typed.null_count() == cells.null_count() else column
