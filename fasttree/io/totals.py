"""Spots a last row that adds up the others. A brand that is called Total is an ordinary row."""

import math
from dataclasses import replace

import polars as pl

from fasttree.data.spelling.marks import MISSING_MARKS, SPACES
from fasttree.data.spelling.numbers import parse_numbers
from fasttree.io.grid import Grid, nameless
from fasttree.io.options import notice

_NAMES = {"total", "total:", "grand total", "sum", "合计", "总计"}
_ROUNDING = 1e-3  # A total with fewer digits than its parts may be off by this share.


def without_totals(grid: Grid, is_whole: bool) -> Grid:
    """Drops a last row of totals. `is_whole` is false if the grid is only a file's last piece."""
    cells = grid.cells
    if cells.width < 2 or cells.height < 2:
        return grid
    first, *others = (nameless(column) for column in cells)
    name = str(first[-1]).strip(SPACES)
    if name.lower() not in _NAMES or (first.cast(pl.String) == first[-1]).sum() > 1:
        return grid
    filled = [
        column.cast(pl.String).str.strip_chars(SPACES)
        for column in others
        if column[-1] is not None
        and str(column[-1]).strip(SPACES).lower() not in {"", *MISSING_MARKS}
    ]
    if filled and not any(_adds_up(column, is_whole) for column in filled):
        notice(f"The last row, {name!r}, does not add up the others, so it is kept as a row.")
        return grid
    notice(f"The last row, {name!r}, adds up the others and is left out.")
    return replace(grid, cells=cells[:-1])


def _adds_up(texts: pl.Series, is_whole: bool) -> bool:
    for mark in ".,":
        numbers = parse_numbers(texts, mark).cast(pl.Float64)
        total, parts = numbers[-1], numbers[:-1]
        if total and (parts != 0).sum() > 1:
            # Each number may be off by half of the last digit that the parts show.
            digits = texts[:-1].str.extract(rf"\{mark}(\d+)").str.len_chars().max()
            unit = 0.01 if texts.str.contains("%").any() else 1
            rounding = unit * 10.0**-digits / 2 if isinstance(digits, int) else 0
            slack = rounding * len(numbers)
            is_sum = math.isclose(total, parts.sum(), rel_tol=_ROUNDING, abs_tol=slack)
            is_mean = rounding and abs(total - parts.sum() / parts.count()) <= rounding
            if is_sum or is_mean or (not is_whole and total > parts.abs().sum()):
                return True
    return False
