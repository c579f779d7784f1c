"""Describes an encoded table: its column names, their encodings and its target."""

from collections.abc import Collection
from itertools import repeat
from numbers import Integral

import numpy as np

from fasttree.arrays import AnyArray, Ints, Mask
from fasttree.data.adapters.tables import Table, unknown_column
from fasttree.data.cells import Cells
from fasttree.data.cleaning import Cleaning
from fasttree.data.encode.categories import Levels
from fasttree.data.encode.numbers import Axis
from fasttree.data.schema import Feature
from fasttree.data.target import Target
from fasttree.data.values import Coded, Plain, Values

ColumnEncoding = Levels | Axis


class Description:
    def __init__(
        self, names: list[str], has_names: bool, encodings: list[ColumnEncoding], target: Target
    ) -> None:
        self.names, self.has_names = names, has_names
        self.encodings, self.target = encodings, target
        self.n_columns, self.cleaning = len(names), Cleaning()
        self.is_numeric: Mask = np.fromiter(map(isinstance, encodings, repeat(Axis)), bool)

    @property
    def classes(self) -> AnyArray:
        """The target's values, sorted."""
        return self.target.classes.copy()

    def features(self, used_codes: dict[int, Ints]) -> tuple[Feature, ...]:
        return tuple(
            map(self.feature, range(self.n_columns), map(used_codes.get, range(self.n_columns)))
        )

    def feature(self, j: int, used_codes: Ints | None) -> Feature:
        encoding = self.encodings[j]
        if isinstance(encoding, Levels):
            return Feature(self.names[j], encoding.values[used_codes], clock=encoding.clock)
        return Feature(self.names[j], None, encoding.time_type, encoding.clock)

    def levels(self, j: int) -> Levels:
        encoding = self.encodings[j]
        assert isinstance(encoding, Levels)
        return encoding

    def axis(self, j: int) -> Axis:
        encoding = self.encodings[j]
        assert isinstance(encoding, Axis)
        return encoding

    def position(self, column: str | int) -> int:
        return find_column(column, self.names)

    def names_of(self, columns: Collection[str | int]) -> list[str]:
        return [self.names[self.position(column)] for column in columns]

    def hide(self, columns: Collection[int]) -> None:
        """Describes these columns as `Cells.with_values_hidden` leaves them."""
        self.encodings, self.is_numeric = list(self.encodings), self.is_numeric.copy()
        for j in columns:
            self.encodings[j], self.is_numeric[j] = Axis(), True

    def decoded(self, cells: Cells, n_rows: int) -> Table:
        """Returns a table that decodes such cells back to their values."""

        def column(j: int) -> Values:
            stored, encoding = cells.column(j), self.encodings[j]
            if isinstance(encoding, Levels):
                return Coded(stored, encoding.values, True, encoding.clock)
            if encoding.is_plain:
                return Plain(stored)
            missing = np.isnan(stored)
            return Plain(encoding.exact_values(stored[~missing]), missing, encoding.clock)

        return Table(n_rows, self.n_columns, column, self.names if self.has_names else None)


def find_column(column: str | int, names: list[str]) -> int:
    if isinstance(column, Integral) and -len(names) <= column < len(names):
        return int(column) % len(names)
    if column in names:
        return names.index(str(column))
    raise unknown_column(column, "here", names)
