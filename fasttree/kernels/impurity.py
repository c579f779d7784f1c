"""Gini and entropy as *costs*: impurity times weight, in nats. A gain is a fall in cost.

Nothing large is ever subtracted, so that splits can be told apart even when one row in a billion
is positive. For that, Gini's cost leaves out twice the weight of the classes other than the
node's majority: a term that no split changes. What is left is negative.
"""

import math
from typing import NamedTuple

from fasttree.kernels.intrinsics import at
from fasttree.kernels.jit import Array, helper, inline
from fasttree.kernels.records import GINI, Rules

TINY = 1e-300  # the least weight that a row can have
NO_GAIN = -math.inf  # the column has no legal split

_CLASS_TIE = 1e-9
_ROUNDING = 1e-12
_ROUNDING_PER_TERM = 2.0**-52  # of a sum of weights, whatever its order


class Focus(NamedTuple):
    """What the search needs to know about the node in hand."""

    criterion: int
    majority: int
    two_classes: bool
    weight: float
    cost: float
    whole_gain: float  # of a split into pure branches
    rounding: float  # relative
    magnitude: float  # of the numbers that a gain is computed from


@inline
def tolerance(focus: Focus, gain: float) -> float:
    """Gains within this of `gain` are tied with it."""
    return focus.rounding * (focus.magnitude + max(gain, 0.0)) + TINY


@inline
def square_cost(part: float, weight: float) -> float:
    """Gini's cost is made of these. It is concave in (part, weight), as bounds.py needs."""
    return -part * (part / max(weight, TINY))


@inline
def log_cost(own: float, rest: float) -> float:
    """One class's part of entropy's cost. It is concave in (own, rest)."""
    if own <= rest * TINY or rest <= 0.0:
        return 0.0
    odds = rest / own
    # log is faster than log1p, and as good until the odds are small.
    return own * (math.log(1.0 + odds) if odds > 1 / 64 else math.log1p(odds))


@inline
def pair_cost(criterion: int, major: float, minor: float) -> float:
    """The cost of two classes."""
    if criterion == GINI:
        return 2.0 * square_cost(minor, major + minor)
    return log_cost(major, minor) + log_cost(minor, major)


@inline
def weight_of(stats: Array) -> float:
    weight = 0.0
    for k in range(len(stats) - 1):
        weight += stats[k]
    return weight


@inline
def minor_weight(stats: Array, majority: int) -> float:
    weight = 0.0
    for k in range(len(stats) - 1):
        weight += stats[k] if k != majority else 0.0
    return weight


@inline
def _cost(criterion: int, majority: int, stats: Array) -> float:
    major = stats[at(majority)]
    if len(stats) == 3:
        return pair_cost(criterion, major, stats[at(1 - majority)])
    minor = minor_weight(stats, majority)
    if criterion == GINI:
        scale = 1.0 / max(major + minor, TINY)
        total = -minor * (minor * scale)
        for k in range(len(stats) - 1):
            total -= stats[k] * (stats[k] * scale) if k != majority else 0.0
        return total
    total = log_cost(major, minor)
    for k in range(len(stats) - 1):
        if k != majority:
            total += log_cost(stats[k], major + (minor - stats[k]))
    return total


@inline
def cost(focus: Focus, stats: Array) -> float:
    return _cost(focus.criterion, focus.majority, stats)


@inline
def classes_in(stats: Array) -> int:
    present = 0
    for k in range(len(stats) - 1):
        present += 1 if stats[k] > 0.0 else 0
    return present


@helper
def focus_on(rules: Rules, stats: Array, n_inexact: int) -> Focus:
    """`n_inexact` is the number of rows whose weights were rounded as they were summed."""
    weight, majority = weight_of(stats), 0
    for k in range(len(stats) - 1):
        if stats[k] > stats[majority] * (1.0 + _CLASS_TIE):
            majority = k
    own = whole_gain = _cost(rules.criterion, majority, stats)
    if rules.criterion == GINI:
        whole_gain += 2.0 * minor_weight(stats, majority)
    # When gaps are shared a gain is measured on the known rows, whose cost may be the larger.
    magnitude = max(abs(own), whole_gain) if rules.share_missing else abs(own)
    rounding = _ROUNDING + n_inexact * _ROUNDING_PER_TERM
    two_classes = classes_in(stats) <= 2
    return Focus(
        rules.criterion, majority, two_classes, weight, own, whole_gain, rounding, magnitude
    )


@inline
def may_split(rules: Rules, stats: Array, depth: int) -> bool:
    n_rows = stats[len(stats) - 1]
    large_enough = n_rows >= rules.min_split_rows and n_rows >= 2 * rules.min_leaf_rows
    return depth < rules.max_depth and large_enough and classes_in(stats) > 1
