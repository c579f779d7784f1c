"""What is known about a column once its rows are gone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree.arrays import Array
from fasttree.data.values import TIME_OF_DAY


@dataclass(frozen=True, eq=False)
class Feature:
    """A column's name and meaning."""

    name: str
    levels: Array | None = None  # in level order; None for a numeric column
    time_type: np.dtype[Any] | None = None  # of a numeric column of dates or durations
    clock: str = (
        ""  # "utc" if its dates had a time zone; "time of day" for durations since midnight
    )
    # In a tree, the thresholds that no float holds: dates and very large integers.
    # A node that tests such a column has a position in this array for its threshold.
    cuts: Array | None = None

    @property
    def kind(self) -> str:
        return "numeric" if self.levels is None else "categorical"

    @property
    def holds(self) -> str:
        """What text in this column spells: "numbers", "dates", "times", "booleans" or "words"."""
        dtype = self.time_type if self.levels is None else self.levels.dtype
        if dtype is None or dtype.kind in "iuf":
            return "numbers"
        if dtype.kind in "mM":
            return "times" if self.clock == TIME_OF_DAY else "dates"
        return "booleans" if dtype.kind == "b" else "words"

    @property
    def is_plain(self) -> bool:
        """It holds numbers, and a float holds each of its thresholds."""
        return self.levels is None and self.cuts is None and self.time_type is None
