"""What is known of an encoded table, apart from its cells."""

import numpy as np

from fasttree.data.categories import Levels
from fasttree.data.cleaning import Cleaning
from fasttree.data.numbers import Axis
from fasttree.data.schema import Feature
from fasttree.data.target import Target
from fasttree.kernels.jit import Array

Meaning = Levels | Axis


class Description:
    def __init__(
        self, names: list[str], has_names: bool, meanings: list[Meaning], target: Target
    ) -> None:
        self.names, self.has_names, self.meanings, self.target = names, has_names, meanings, target
        self.n_columns, self.cleaning = len(names), Cleaning()
        self.is_numeric: Array = np.array([isinstance(meaning, Axis) for meaning in meanings])

    @property
    def classes(self) -> Array:
        """The target's values, sorted."""
        return self.target.classes.copy()

    def features(self, used_codes: dict[int, Array]) -> tuple[Feature, ...]:
        return tuple(self.feature(j, used_codes.get(j)) for j in range(self.n_columns))

    def feature(self, j: int, used_codes: Array | None) -> Feature:
        meaning = self.meanings[j]
        if isinstance(meaning, Levels):
            return Feature(self.names[j], meaning.values[used_codes], clock=meaning.clock)
        return Feature(self.names[j], time_type=meaning.time_type, clock=meaning.clock)

    def levels(self, j: int) -> Levels:
        meaning = self.meanings[j]
        assert isinstance(meaning, Levels)
        return meaning

    def axis(self, j: int) -> Axis:
        meaning = self.meanings[j]
        assert isinstance(meaning, Axis)
        return meaning
