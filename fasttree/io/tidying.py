"""Leaves out what is no data: blank columns, empty rows, repeats of the header and a total."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fasttree.arrays import Ints
from fasttree.data.spelling.marks import SPACES
from fasttree.io.grid import Grid, Hints, TableFile, nameless, trimmed
from fasttree.io.header import empty_file, has_number
from fasttree.io.options import notice
from fasttree.io.totals import judge_last_row

_TRIED = 20  # columns
_NO_ROWS = pl.Series(dtype=pl.UInt32)


def tidied(file: TableFile, every_row: bool) -> TableFile:
    """With `every_row`, rows of empty cells and a total stay."""
    unnamed = file.unnamed
    for grid in file.grids({}) if unnamed else ():
        if not (unnamed := [name for name in unnamed if (trimmed(grid.cells[name]) == "").all()]):
            break
    names = [name for name in file.names if name not in unnamed]
    if not names:
        raise empty_file(file.name)
    said: set[str] = set()

    def say_once(message: str) -> None:  # The file may be read several times.
        if message not in said:
            said.add(message)
            notice(message)

    def data_rows(hints: Hints) -> Iterator[Grid]:
        grids = file.grids(hints)
        if unnamed:
            grids = (replace(grid, cells=pl.DataFrame(grid.columns(names))) for grid in grids)
        yield from _data_rows(grids, every_row, file.unit, say_once)

    def grids(hints: Hints) -> Iterator[Grid]:
        last = next(batches := data_rows(hints))
        for grid in batches:
            yield last
            last = grid
        if not every_row and (verdict := judge_last_row(last.cells, data_rows({}))):
            say_once(verdict.message)
            last = last.without([-1] * verdict.is_total)
        yield last

    return replace(file, names=names, grids=grids)


def _data_rows(
    grids: Iterator[Grid], every_row: bool, unit: str, say: Callable[[str], None]
) -> Iterator[Grid]:
    """Yields at least one grid. Only a file without rows gives an empty one."""
    held: list[Grid] = []  # These end with rows that may turn out to be the file's last.
    n_left_out, first_lines = Counter[str](), dict[str, int]()
    for grid in grids:
        columns = grid.cells.get_columns()
        if len(columns) > 1:
            names, suspects = grid.cells.columns, _may_be_idle(columns)
            repeats = _rows_like(columns, suspects, [] if all(map(str.isdecimal, names)) else names)
            empty = _rows_like(columns, suspects, [] if every_row else [""] * len(columns))
            grid = grid.without(repeats, "repeats of the header")
            grid = grid.without(empty - repeats.searchsorted(empty))
        for reason, lines in grid.left_out.items():
            n_left_out[reason] += len(lines)
            first_lines.setdefault(reason, lines[0])
        if len(grid.lines) and (len(columns) > 1 or (trimmed(columns[0]) != "").any()):
            yield from (earlier for earlier in held if len(earlier.lines))
            held = [grid]
        elif len(grid.lines) or not held:
            held.append(grid)
    last = held[0]
    if last.cells.width == 1:  # Here an empty row is a missing value, except at the end.
        filled = (trimmed(last.cells.to_series()) != "").arg_true()
        last = last.without(np.arange(filled[-1] + 1 if len(filled) else 0, len(last.lines)))
    for reason in sorted(n_left_out):
        say(f"Left out {n_left_out[reason]} {reason}, the first in {unit} {first_lines[reason]}.")
    yield last


def _may_be_idle(columns: Sequence[pl.Series]) -> pl.Series:
    """Finds the rows in which one cell may be blank or its name. Trimming would take longer."""
    # A repeat of the header is no number, unless a name is, so polars has not parsed one.
    column = min(
        columns[:_TRIED], key=lambda column: (has_number([column.name]), column.dtype == pl.String)
    )
    if column.dtype != pl.String:
        return nameless(column).is_null().arg_true() if column.has_nulls() else _NO_ROWS
    is_suspect = pl.first().str.contains(f"^([{SPACES}]|$|{pl.escape_regex(column.name[:20])})")
    return column.to_frame().select(is_suspect.fill_null(True).arg_true()).to_series()


def _rows_like(columns: Sequence[pl.Series], rows: pl.Series, texts: Sequence[str]) -> Ints:
    """Picks the rows that have just these texts, or none if there are no texts."""
    for column, text in zip(columns, texts, strict=False):
        if rows.is_empty():
            break
        rows = rows.filter(trimmed(column.gather(rows)) == text)
    return np.array(rows.to_list() if texts else [], np.int64)
