"""Puts tests and predictions into words, for every format that people read."""

import math
import re
from collections.abc import Collection

from fasttree.arrays import MEAN, SQUARES
from fasttree.display.values import percent, show
from fasttree.export.conditions import Reader
from fasttree.export.regions import Members, Path, Range, Region, narrowed
from fasttree.tree.fitted import FittedTree

SHORT_LIST = 8  # A longer list of levels is replaced by its complement, or is shortened.
_CLASSES_SHOWN = 3
_ALONE = re.compile(r"^(missing|unseen)$| (or|and|then) ")
_IN_LIST = re.compile(r"[,{}]")


def name_of(reader: Reader, column: int) -> str:
    return show(reader.tree.features[column].name)


def branch_in_words(reader: Reader, path: Path, region: Region, whole: bool = False) -> str:
    """Words one branch's test, without its column's name. `path` leads to its parent."""
    if isinstance(region, Range):
        return _range_in_words(reader, region)
    if not region.levels:
        return "is known" if region.negated else "is missing"
    if region.is_one_of_many:
        return f"= {level_in_words(reader, region.column, min(region.levels))}"
    if len(region.levels) > SHORT_LIST:
        rest = narrowed(path, Members(region.column, 1.0, region.levels, True))[region.column]
        assert isinstance(rest, Members)
        if 0 < n_levels(reader, rest) < len(region.levels):
            listed = _listed(reader, region.column, _levels(reader, rest), whole)
            others = " or missing or unseen" * rest.negated
            return f"in {listed}{others}" if region.negated else f"is any seen value but {listed}"
    listed = _listed(reader, region.column, region.levels, whole)
    return f"not in {listed}{_or_missing(region)}" if region.negated else f"in {listed}"


def region_in_words(reader: Reader, region: Region, whole: bool = True) -> str:
    """Words all that a path asks of one column. It lists the levels that pass, if they are few."""
    name = name_of(reader, region.column)
    if isinstance(region, Range):
        if region.low is None or region.high == math.inf or not region.has_values:
            return f"{name} {_range_in_words(reader, region)}"
        low = show(reader.threshold(region.column, region.low))
        high = show(reader.threshold(region.column, region.high))
        return f"{low} < {name} <= {high}{_or_missing(region)}"
    if region.negated and not region.levels:
        return f"{name} is known"
    n = n_levels(reader, region)
    if region.negated and n > max(SHORT_LIST, len(region.levels)):
        listed = _listed(reader, region.column, region.levels, whole)
        return f"{name} not in {listed}{_or_missing(region)}"
    others = _or_missing(region) + " or unseen" * region.negated
    if n == 0:
        return f"{name} is{others.removeprefix(' or')}"
    levels = _levels(reader, region)
    if n == 1:
        return f"{name} = {level_in_words(reader, region.column, min(levels))}{others}"
    return f"{name} in {_listed(reader, region.column, levels, whole)}{others}"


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
    sign, end = ("<=", region.high) if region.low is None else (">", region.low)
    return f"{sign} {show(reader.threshold(region.column, end))}{_or_missing(region)}"


def _or_missing(region: Region) -> str:
    return " or missing" if region.missing_share == 1 else ""


def answer_in_words(reader: Reader, node: int) -> str:
    label = reader.label(node)
    if not reader.tree.is_regression:
        return show(label)
    # A shrunk prediction is off its rows' mean, and that distance limits the digits too.
    spread = max(spread_of(reader.tree, node), abs(label - reader.tree.stats[node, MEAN]))
    return _mean_in_words(label, spread)


def _mean_in_words(mean: float, spread: float) -> str:
    """Rounds a mean to the digits that matter beside the spread of its rows."""
    digits = 3 + max(math.floor(math.log10(abs(mean) / spread)) + 1, 1) if mean and spread else 12
    return show(float(f"{mean:.{min(digits, 15)}g}"))


def spread_of(tree: FittedTree, node: int) -> float:
    """Returns the standard deviation of a numeric target in a node."""
    return math.sqrt(tree.stats[node, SQUARES] / tree.node_weights[node])


def spread_in_words(spread: float) -> str:
    return f"sd {show(float(f'{spread:.3g}'))}"


def shares_in_words(reader: Reader, shares: list[float]) -> str:
    """Lists the likeliest classes with their percentages, the largest first."""
    present = [k for k in reader.tree.preference.tolist() if shares[k] > 0]
    present.sort(key=lambda k: -round(shares[k], 10))
    parts = [f"{show(reader.classes[k])} {percent(shares[k])}" for k in present[:_CLASSES_SHOWN]]
    return ", ".join(parts + ["..."] * (len(present) > _CLASSES_SHOWN))
