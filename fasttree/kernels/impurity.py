"""Gini and entropy as *costs*: impurity times weight, in nats. A gain is a fall in cost.

Only sums and products of non-negative numbers appear, so a cost is accurate relative to itself.
That lets the tolerance shrink with the cost, as it must when one row in a million is positive.
"""

import math
from typing import NamedTuple

from fasttree.kernels.jit import Array, helper, inline
from fasttree.kernels.records import GINI, Rules

TINY = 1e-300  # the least weight that a row can have
NO_GAIN = -math.inf  # the column has no legal split

_ROUNDING = 1e-12
_ROUNDING_PER_TERM = 2.0**-52  # of a sum of weights, whatever its order


class Focus(NamedTuple):
    """What the search needs to know about the node in hand."""

    cost: float
    weight: float
    tolerance: float  # gains this close are tied
    majority: int
    two_classes: bool


@inline
def class_cost(criterion: int, own: float, rest: float) -> float:
    """One class's part of a cost. It is concave in (own, rest), which bounds.py relies on."""
    if criterion == GINI:
        return own * (rest / max(own + rest, TINY))
    if own <= rest * TINY or rest <= 0.0:
        return 0.0
    odds = rest / own
    # log is faster than log1p, and as good until the odds are small.
    return own * (math.log(1.0 + odds) if odds > 1 / 64 else math.log1p(odds))


@inline
def pair_cost(criterion: int, first: float, second: float) -> float:
    if criterion == GINI:
        return 2.0 * class_cost(GINI, first, second)
    return class_cost(criterion, first, second) + class_cost(criterion, second, first)


@inline
def weight_of(stats: Array) -> float:
    weight = 0.0
    for k in range(len(stats) - 1):
        weight += stats[k]
    return weight


@inline
def cost(criterion: int, stats: Array) -> float:
    """Built up by setting each class against those before it."""
    total, before = 0.0, stats[0]
    scale = 2.0 / max(weight_of(stats), TINY) if criterion == GINI else 0.0
    for k in range(1, len(stats) - 1):
        if criterion == GINI:
            total += stats[k] * (before * scale)
        else:
            total += pair_cost(criterion, stats[k], before)
        before += stats[k]
    return total


@inline
def classes_in(stats: Array) -> int:
    present = 0
    for k in range(len(stats) - 1):
        present += 1 if stats[k] > 0.0 else 0
    return present


@helper
def focus_on(criterion: int, stats: Array, n_inexact: int) -> Focus:
    """`n_inexact` is the number of rows whose weights were rounded as they were summed."""
    majority = 0
    for k in range(len(stats) - 1):
        if stats[k] > stats[majority]:
            majority = k
    whole = cost(criterion, stats)
    tolerance = whole * (_ROUNDING + n_inexact * _ROUNDING_PER_TERM)
    return Focus(whole, weight_of(stats), tolerance, majority, classes_in(stats) <= 2)


@inline
def may_split(rules: Rules, stats: Array, depth: int) -> bool:
    n_rows = stats[len(stats) - 1]
    large_enough = n_rows >= rules.min_split_rows and n_rows >= 2 * rules.min_leaf_rows
    return depth < rules.max_depth and large_enough and classes_in(stats) > 1
