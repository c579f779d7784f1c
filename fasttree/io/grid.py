"""What the reader of every format gives: a table's column names, and its rows in batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from fasttree.arrays import Ints
from fasttree.data.spelling.marks import SPACES
from fasttree.io.batches import Batches
from fasttree.threads import thread_count

_MOST_THREADS = 4  # Each holds a batch, and polars spreads its own work over all cores.


class Hint(NamedTuple):
    """Says that a column of text has shown only plain numbers, so that polars may parse it."""

    decimal: str  # It is empty if they are integers.
    has_fractions: bool
    missing_mark: str


Hints = Mapping[str, Hint]


@dataclass(frozen=True)
class Grid:
    """A batch of a file's rows. Text cells are as they were written.

    Attributes:
        lines: The number of each row in the file.
        left_out: The numbers of the rows that were left out, by what they were.
    """

    cells: pl.DataFrame
    lines: Ints
    left_out: Mapping[str, Sequence[int]] = field(default_factory=dict)

    @staticmethod
    def of(cells: pl.DataFrame, first_line: int = 1) -> "Grid":
        return Grid(cells, np.arange(first_line, first_line + len(cells)))

    def without(self, rows: Ints | Sequence[int], reason: str = "") -> "Grid":
        if not len(rows):
            return self
        is_kept = np.ones(len(self.lines), bool)
        is_kept[rows] = False
        left_out = {**self.left_out, reason: self.lines[rows].tolist()} if reason else self.left_out
        return Grid(self.cells.filter(pl.Series(is_kept)), self.lines[is_kept], left_out)

    def columns(self, names: Sequence[str]) -> list[pl.Series]:
        return list(map(self.cells.get_column, names))


@dataclass(frozen=True)
class TableFile:
    """An open file.

    Attributes:
        grids: It reads the rows from the start, in at least one batch. A column that has a hint may
            come as numbers, in any batch where that loses nothing. Hints may change meanwhile.
        top: Some of the first rows of a long delimited file, from which to take hints.
        unnamed: The columns that the header gives no name, and that may be blank.
        unit: What `Grid.lines` counts.
        delimiter: It is empty unless the file is delimited text.
        has_types: The format stores types, so a column of text is meant as text.
        is_large: A scan should not hold all of it in memory.
        stored: The table, if any process can read it in batches as it is.
    """

    name: str
    names: list[str]
    grids: Callable[[Hints], Iterator[Grid]]
    unit: str = "row"
    delimiter: str = ""
    unnamed: Sequence[str] = ()
    top: pl.DataFrame | None = None
    has_types: bool = False
    is_large: bool = False
    stored: Batches | None = None

    def place(self, line: int) -> str:
        return f"{self.unit} {line}"

    def locate(self, row: int) -> str:
        """Says where a row is, by reading up to it."""
        for grid in self.grids({}):
            if row < len(grid.lines):
                break
            row -= len(grid.lines)
        return self.place(grid.lines[row])


def reading_threads() -> int:
    return min(thread_count(-1), _MOST_THREADS)


def nameless(column: pl.Series) -> pl.Series:
    """Renames a column, since even a Series' methods take a name such as * for a pattern."""
    return column.alias("cells")


def trimmed(column: pl.Series) -> pl.Series:
    """Returns the cells as text without outer spaces. A missing one is empty."""
    if column.dtype == pl.Duration:
        column = column.to_physical()
    return nameless(column).cast(pl.String).str.strip_chars(SPACES).fill_null("")
