"""Describes a column as a fitted tree remembers it, without its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray
from fasttree.data.values import TIME_OF_DAY


@dataclass(frozen=True, eq=False)
class Feature:
    """A column's name, and the kind of values that it holds."""

    name: str
    levels: AnyArray | None = None  # They are in level order. A numeric column has None.
    time_type: np.dtype[Any] | None = None  # It is set for a numeric column of dates or durations.
    clock: str = ""  # It is "utc" for dates with a time zone, or "time of day" for clock times.
    # In a tree, these are the thresholds that no float holds: dates and very large integers.
    # A node that tests such a column has a position in this array for its threshold.
    cuts: AnyArray | None = None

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
        """Whether the column holds numbers, and a float holds each of its thresholds."""
        return self.levels is None and self.cuts is None and self.time_type is None
