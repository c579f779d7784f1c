"""Describes an encoded table: its column names, their encodings and its target."""

from itertools import repeat

import numpy as np

from fasttree.arrays import AnyArray, Ints, Mask
from fasttree.data.cleaning import Cleaning
from fasttree.data.encode.categories import Levels
from fasttree.data.encode.numbers import Axis
from fasttree.data.schema import Feature
from fasttree.data.target import Target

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
