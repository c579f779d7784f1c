"""What is known of an encoded table, apart from its cells."""

import numpy as np

from fasttree.data.categories import Levels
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
        self.n_columns = len(names)
        self.is_numeric: Array = np.array([isinstance(meaning, Axis) for meaning in meanings])

    @property
    def classes(self) -> Array:
        """The target's values, sorted."""
        return self.target.classes.copy()

    def features(self, used_codes: dict[int, Array]) -> tuple[Feature, ...]:
        return tuple(
            Feature(name, meaning.values[used_codes[j]], clock=meaning.clock)
            if isinstance(meaning, Levels)
            else Feature(name, time_type=meaning.time_type, clock=meaning.clock)
            for j, (name, meaning) in enumerate(zip(self.names, self.meanings, strict=True))
        )

    def levels(self, j: int) -> Levels:
        meaning = self.meanings[j]
        assert isinstance(meaning, Levels)
        return meaning

    def axis(self, j: int) -> Axis:
        meaning = self.meanings[j]
        assert isinstance(meaning, Axis)
        return meaning
