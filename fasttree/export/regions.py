"""Describes which values of one column pass a test, or a whole path of tests."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Range(NamedTuple):
    """The values with low < value <= high, in stored thresholds. A `low` of None is no bound."""

    column: int
    missing_share: float  # This share of a row passes if its value is missing.
    low: float | None = None
    high: float = math.inf

    @property
    def has_values(self) -> bool:
        return self.low is None or self.low < self.high


@dataclass(frozen=True)
class Members:
    """The values among `levels` or, if `negated`, all other values, including unseen ones."""

    column: int
    missing_share: float
    levels: frozenset[int]
    negated: bool = False
    is_one_of_many: bool = False  # It belongs to a node that has a branch per level.


Region = Range | Members
Path = dict[int, Region]  # It has a region per column, in the order of their first tests.


class Branch(NamedTuple):
    region: Region
    child: int | None  # It is None if these rows stop at the node itself.


def narrowed(path: Path, region: Region) -> Path:
    """Returns the path with one more test, merged with any earlier test of the same column."""
    earlier = path.get(region.column)
    return path | {region.column: region if earlier is None else _intersection(earlier, region)}


def _intersection(first: Region, second: Region) -> Region:
    column, missing_share = first.column, first.missing_share * second.missing_share
    if isinstance(first, Range):
        assert isinstance(second, Range)
        lows = [low for low in (first.low, second.low) if low is not None]
        return Range(column, missing_share, max(lows, default=None), min(first.high, second.high))
    assert isinstance(second, Members)
    if first.negated and second.negated:
        return Members(column, missing_share, first.levels | second.levels, negated=True)
    listed, other = (second, first) if first.negated else (first, second)
    levels = listed.levels - other.levels if other.negated else listed.levels & other.levels
    return Members(column, missing_share, levels)
