"""Spots a last row that adds up the others. A brand that is called Total is an ordinary row."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from fasttree.data.spelling.marks import MISSING_MARKS
from fasttree.data.spelling.numbers import parse_numbers
from fasttree.io.grid import Grid, trimmed

_NAMES = {"total", "total:", "grand total", "sum", "合计", "总计"}
_ROUNDING = 1e-3  # A total with fewer digits than its parts may be off by this share.


class Verdict(NamedTuple):
    is_total: bool
    message: str


@dataclass
class _Sum:
    """Adds up a column's numbers, as they read with one decimal mark. The total is among them."""

    column: int
    mark: str
    total: float
    value: float = 0.0
    n_known: int = 0
    n_nonzero: int = 0
    rounding: float = math.inf  # Each part may be off by half of the last digit that is shown.

    def add(self, texts: pl.Series) -> None:
        numbers = parse_numbers(texts, self.mark).cast(pl.Float64)
        self.value += float(numbers.sum())
        self.n_known += numbers.count()
        self.n_nonzero += int((numbers != 0).sum())
        digits = texts.str.extract(rf"\{self.mark}(\d+)").str.len_chars()
        digits += 2 * texts.str.contains("%").cast(pl.UInt32)
        if isinstance(most := digits.max(), int):
            self.rounding = min(self.rounding, 10.0**-most / 2)

    @property
    def adds_up(self) -> bool:
        parts, rounding = self.value - self.total, self.rounding if self.rounding < 1 else 0
        if self.n_nonzero < 3:
            return False
        is_sum = math.isclose(self.total, parts, rel_tol=_ROUNDING, abs_tol=rounding * self.n_known)
        return is_sum or 0 < rounding >= abs(self.total - parts / (self.n_known - 1))


def judge_last_row(last: pl.DataFrame, grids: Iterator[Grid]) -> Verdict | None:
    """Returns None for an ordinary row. One that is called Total takes a pass over the `grids`."""
    if (
        last.width < 2
        or last.is_empty()
        or (name := trimmed(last[-1:, 0])[0]).lower() not in _NAMES
    ):
        return None
    texts = pl.concat(map(trimmed, last[-1:]))
    is_filled = not {"", *MISSING_MARKS}.issuperset(texts[1:].str.to_lowercase())
    sums = [
        _Sum(j, mark, total)
        for mark in ".,"
        for j, total in enumerate(parse_numbers(texts, mark).cast(pl.Float64))
        if total
    ]
    n_rows = n_named = 0
    for grid in grids:
        n_rows += len(grid.cells)
        if (n_named := n_named + int((trimmed(grid.cells.to_series()) == name).sum())) > 1:
            return None
        for column in sums:
            column.add(trimmed(grid.cells.to_series(column.column)))
    if n_rows < 2:
        return None
    if is_filled and not any(column.adds_up for column in sums):
        message = f"The last row, {name!r}, does not add up the others, so it is kept as a row."
        return Verdict(False, message)
    return Verdict(True, f"The last row, {name!r}, adds up the others and is left out.")
