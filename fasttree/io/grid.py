"""Finds the header in a sheet of cells, names the columns, and drops the rows that hold no data."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from statistics import median_high

import polars as pl

from fasttree.data.spelling.marks import SPACES
from fasttree.errors import InputError
from fasttree.io.options import notice

_NUMBER = re.compile(r"[+-]?[\d.,]+")
_MEASUREMENT = re.compile(r"[+-]?\d*[.,]\d+")


@dataclass(frozen=True)
class Grid:
    """Holds a file's rows under their column names. Text cells are as they were written."""

    name: str
    cells: pl.DataFrame
    locate: Callable[[int], str]  # It says where a row is in the file, such as "line 7".
    has_types: bool = False  # The format stores types, so a column of text is meant as text.
    delimiter: str = ""
    habits: frozenset[str] = frozenset()  # This decimal mark or date order settles any doubt.


def nameless(column: pl.Series) -> pl.Series:
    """Renames a column, since even a Series' methods take a name such as * for a pattern."""
    return column.alias("cells")


def filled(row: Sequence[str | None]) -> list[str]:
    """Returns the row's cells that are not blank, trimmed."""
    return [text for cell in row if (text := (cell or "").strip(SPACES))]


def find_header(rows: Sequence[Sequence[str | None]], given: int | None, name: str) -> int:
    """Returns the header's position among the first rows, or -1 if there is none.

    It is the first row that fills over half the table's width. Rows above it are a title.
    """
    if given is not None:
        if given > len(rows):
            raise InputError(f"{name} has no row {given} for --header-row.")
        return given - 1
    counts = [len(filled(row)) for row in rows]
    if not any(counts):
        raise InputError(f"{name} is empty. It needs a header and at least one row.")
    # The median width is used, since some rows may be ragged or have notes beside them.
    used = [position for position, count in enumerate(counts) if count]
    width = max(median_high(counts[position] for position in used), min(max(counts), 2))
    for turn, position in enumerate(used):
        row, below = rows[position], [filled(rows[other]) for other in used[turn + 1 : turn + 3]]
        after_index = width == 2 and not filled(row[:1])
        # A short row is a title too, if fuller names follow it and numbers follow them.
        are_numbers = [any(map(_NUMBER.fullmatch, cells)) for cells in below]
        n_names = counts[position] + (not filled(row[:1]))
        is_title = are_numbers == [False, True] and len(below[0]) > n_names
        if (2 * counts[position] > width or after_index) and not is_title:
            break
    if title := [text for above in rows[:position] for text in filled(above)]:
        notice(
            f"The header is row {position + 1}. What is above it, such "
            f"as {title[0]!r}, is left out."
        )
    return position


def name_columns(
    cells: pl.DataFrame, header: Sequence[str | None] | None, checks: bool, name: str
) -> pl.DataFrame:
    """Names the columns and drops blank ones. With `checks`, refuses a header that is data."""
    names = [" ".join((text or "").strip(SPACES).splitlines()) for text in header or ()]
    names += [""] * (cells.width - len(names))
    columns = [
        column.alias(title or f"column {j + 1}")
        for j, (column, title) in enumerate(zip(cells, names, strict=False))
        if title or not is_blank(column).all()
    ]
    top = [column.head(200) for column in columns if column.dtype == pl.String]
    recurring = [
        column.name for column in top if column.name in nameless(column).str.strip_chars(SPACES)
    ]
    measured = [column.name for column in columns if _MEASUREMENT.fullmatch(column.name)]
    has_integers = any(column.name.isdecimal() for column in columns)
    is_data = (
        measured
        or (has_integers and not all(map(str.isdecimal, recurring)) and not _has_row(top))
        or (len(recurring) > len(columns) / 2 and not _has_row(top))
    )
    if checks and is_data:
        raise InputError(
            f"The first row of {name} looks like data ({(measured or recurring)[0]!r}), not names. "
            "If there is no header, pass --header-row 0; otherwise give its row's number."
        )
    for repeated, count in Counter(column.name for column in columns).most_common(1):
        if count > 1:
            raise InputError(
                f"{count} columns of {name} are named {repeated!r}. Rename all but one."
            )
    return pl.DataFrame(columns)


def _has_row(columns: Sequence[pl.Series]) -> bool:
    """Tells whether the header stands again as a whole row, as it does in joined files."""
    return len(rows_where(columns, _equals_header)) > 0


def _equals_header(column: pl.Series) -> pl.Series:
    texts = nameless(column).cast(pl.String).str.strip_chars(SPACES)
    return (texts == column.name).fill_null(False)


def is_blank(column: pl.Series) -> pl.Series:
    column = nameless(column)
    if column.dtype != pl.String:
        return column.is_null()
    return (column.str.strip_chars(SPACES) == "").fill_null(True)


def rows_where(columns: Sequence[pl.Series], test: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Finds the rows in which every cell passes `test`. The first column rules most of them out."""
    first, *others = sorted(columns, key=lambda column: column.dtype == pl.String)
    rows = test(first).arg_true()
    for column in others:
        rows = rows.filter(test(nameless(column).gather(rows).alias(column.name)))
    return rows


def empty_rows(cells: pl.DataFrame) -> list[int]:
    return rows_where(cells.get_columns(), is_blank).to_list() if cells.width else []


def without_idle_rows(grid: Grid, idle_rows: Collection[int], empty: Collection[int]) -> Grid:
    """Leaves out the `idle_rows`, the `empty` ones, and repeats of the header."""
    columns = grid.cells.get_columns()
    if not columns:
        raise InputError(f"{grid.name} is empty. It needs a header and at least one row.")
    idle = {*empty, *idle_rows}
    if len(columns) == 1:  # Here an empty row is a missing value, except at the end.
        last = next((row for row in reversed(range(len(grid.cells))) if row not in idle), -1)
        idle = {row for row in empty if row > last} | {*idle_rows}
    elif all(column.dtype == pl.String for column in columns):
        repeats = rows_where(columns, _equals_header)
        if len(repeats) and not all(column.name.isdecimal() for column in columns):
            notice(f"The header stands again in {grid.locate(repeats[0])}, and is left out there.")
            idle.update(repeats)
    if not idle:
        return grid
    kept = pl.repeat(True, len(grid.cells), eager=True).scatter(sorted(idle), False)
    return replace(
        grid, cells=grid.cells.filter(kept), locate=lambda row: grid.locate(kept.arg_true()[row])
    )
