"""Puts a tree's tests into words, as a person would write them."""

import math
import re
from collections.abc import Collection

from fasttree.display.values import grouped, show
from fasttree.export.conditions import Reader
from fasttree.export.regions import Members, Path, Range, Region, narrowed

SHORT_LIST = 8  # A longer list of levels is replaced by its complement, or is shortened.
_ALONE = re.compile(r"^(missing|unseen)$| (or|and|then) ")
_IN_LIST = re.compile(r"[,{}]")


def name_of(reader: Reader, column: int) -> str:
    return reader.column_names[column]


def has_gaps(reader: Reader, column: int) -> bool:
    """Tells whether a test of this column met missing values. An older model may have met any."""
    origin = reader.tree.origin
    return origin is None or origin.with_missing is None or column in origin.with_missing


def branch_in_words(reader: Reader, path: Path, region: Region, whole: bool = False) -> str:
    """Words one branch's test, without its column's name. `path` leads to its parent."""
    if isinstance(region, Range):
        return _range_in_words(reader, region)
    if not region.levels:
        return "is known" if region.negated else "is missing"
    if region.is_one_of_many:
        return f"= {level_in_words(reader, region.column, min(region.levels))}"
    opposite = Members(region.column, 1.0, region.levels, not region.negated)
    own, rest = (narrowed(path, each)[region.column] for each in (region, opposite))
    assert isinstance(own, Members)
    assert isinstance(rest, Members)
    if n_levels(reader, own) <= max(SHORT_LIST, n_levels(reader, rest)) or not n_levels(
        reader, rest
    ):
        return _members_in_words(reader, own, whole)
    listed = _listed(reader, region.column, _levels(reader, rest), whole)
    if region.negated:
        return f"not in {listed}{_or_missing(reader, own)}"
    return f"is any seen value but {listed}"


def region_in_words(reader: Reader, region: Region, whole: bool = True) -> str:
    """Words all that a path asks of one column. It lists the levels that pass, if they are few."""
    name = name_of(reader, region.column)
    if isinstance(region, Range):
        if region.low is None or region.high == math.inf or not region.has_values:
            return f"{name} {_range_in_words(reader, region)}"
        low, high = (_threshold(reader, region.column, end) for end in (region.low, region.high))
        is_one = (
            _is_whole(reader, region.column)
            and math.floor(region.high) - math.floor(region.low) == 1
        )
        words = f"{name} = {high}" if is_one else f"{low} < {name} <= {high}"
        return words + _or_missing(reader, region)
    if region.negated and not region.levels:
        return f"{name} is known"
    if region.negated and n_levels(reader, region) > max(SHORT_LIST, len(region.levels)):
        listed = _listed(reader, region.column, region.levels, whole)
        return f"{name} not in {listed}{_or_missing(reader, region)}"
    return f"{name} {_members_in_words(reader, region, whole)}"


def _members_in_words(reader: Reader, region: Members, whole: bool) -> str:
    levels = _levels(reader, region)
    if not levels:
        return "is missing" if region.missing_share else "is a new level"
    if len(levels) == 1:
        return (
            f"= {level_in_words(reader, region.column, min(levels))}{_or_missing(reader, region)}"
        )
    return f"in {_listed(reader, region.column, levels, whole)}{_or_missing(reader, region)}"


def split_in_words(reader: Reader, node: int) -> str:
    if first := reader.first_range(node):  # A wide table has thousands of these.
        return _range_in_words(reader, first)
    branches = reader.branches(node)
    if branches[-1].child is None:
        return f"{len(branches) - 1} branches"
    return branch_in_words(reader, {}, branches[0].region)


def level_in_words(reader: Reader, column: int, level: int, clash: re.Pattern[str] = _ALONE) -> str:
    """Returns a level as text, quoted if it could be mistaken for the words around it."""
    value = reader.values_of(column)[level]
    return repr(str(value)) if clash.search(str(value)) else show(value)


def n_levels(reader: Reader, region: Members) -> int:
    """Counts the training levels that lie in the region."""
    n = len(region.levels)
    return len(reader.values_of(region.column)) - n if region.negated else n


def _levels(reader: Reader, region: Members) -> Collection[int]:
    if not region.negated:
        return region.levels
    return set(range(len(reader.values_of(region.column)))) - region.levels


def _listed(reader: Reader, column: int, levels: Collection[int], whole: bool) -> str:
    n_shown = len(levels) if whole or len(levels) <= SHORT_LIST else SHORT_LIST - 2
    texts = [level_in_words(reader, column, level, _IN_LIST) for level in sorted(levels)[:n_shown]]
    more = [f"... {len(levels) - n_shown} more"] * (n_shown < len(levels))
    return "{" + ", ".join(texts + more) + "}"


def _range_in_words(reader: Reader, region: Range) -> str:
    if not region.has_values:
        return "is missing"
    if region.low is None and region.high == math.inf:
        return "is known"
    origin, end = reader.tree.origin, region.high if region.low is None else region.low
    if origin is not None and region.column in origin.flags and 0 <= end < 1:
        return f"= {int(region.low is not None)}{_or_missing(reader, region)}"
    sign = "<=" if region.low is None else ">"
    return f"{sign} {_threshold(reader, region.column, end)}{_or_missing(reader, region)}"


def _is_whole(reader: Reader, column: int) -> bool:
    return reader.tree.origin is not None and column in reader.tree.origin.whole


def _threshold(reader: Reader, column: int, stored: float) -> str:
    """In a column of whole numbers, `<= 3` parts the same values as `<= 3.5`."""
    value = math.floor(stored) if _is_whole(reader, column) else reader.threshold(column, stored)
    return show(value) if isinstance(value, str) else grouped(show(value))


def _or_missing(reader: Reader, region: Region) -> str:
    return " or missing" if region.missing_share == 1 and has_gaps(reader, region.column) else ""
