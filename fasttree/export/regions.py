"""The values of one column that pass a test, or a whole path of tests."""

import math
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Range:
    """low < value <= high, in a tree's stored thresholds. None leaves that end open."""

    column: int
    gaps: float  # the portion of a missing value that passes
    low: float | None = None
    high: float = math.inf

    @property
    def has_values(self) -> bool:
        return self.low is None or self.low < self.high


@dataclass(frozen=True)
class Members:
    """These levels or, if negated, every other value: unseen ones too."""

    column: int
    gaps: float
    levels: frozenset[int]
    negated: bool = False
    is_one_of_many: bool = False  # of a node that has a branch per level


Region = Range | Members
Path = dict[int, Region]  # by column, in the order of their first tests


class Branch(NamedTuple):
    region: Region
    child: int | None  # None if rows stop at the node itself


def narrowed(path: Path, region: Region) -> Path:
    earlier = path.get(region.column)
    return path | {region.column: region if earlier is None else _both(earlier, region)}


def _both(first: Region, second: Region) -> Region:
    column, gaps = first.column, first.gaps * second.gaps
    if isinstance(first, Range):
        assert isinstance(second, Range)
        lows = [low for low in (first.low, second.low) if low is not None]
        return Range(column, gaps, max(lows, default=None), min(first.high, second.high))
    assert isinstance(second, Members)
    if first.negated and second.negated:
        return Members(column, gaps, first.levels | second.levels, negated=True)
    listed, other = (second, first) if first.negated else (first, second)
    levels = listed.levels - other.levels if other.negated else listed.levels & other.levels
    return Members(column, gaps, levels)
