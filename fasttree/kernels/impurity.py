"""The criteria as *costs*: impurity times weight, entropy in nats. A gain is a fall in cost.

Nothing large is ever subtracted, so that splits can be told apart even when one row in a billion
is positive. For that, Gini's cost leaves out twice the weight of the classes other than the
node's majority: a term that no split changes. What is left is negative. Squared error
likewise leaves out the sum of squares.
"""

import math
from typing import NamedTuple

from fasttree.kernels.arrays import address_of
from fasttree.kernels.intrinsics import at, read_float64
from fasttree.kernels.jit import Array, helper, inline
from fasttree.kernels.records import (
    BY_C45,
    CLASS_TIE,
    GINI,
    MEAN,
    SQUARED_ERROR,
    SQUARES,
    SUM,
    WEIGHT,
    Rules,
)

TINY = 1e-300  # the least weight that a row can have
C45_EPSILON = 1e-6  # C4.5 takes numbers this close for equal
ROW_ROUNDING = 1e-9  # fractions of rows that add up to a whole number may miss it by this much
NO_GAIN = -math.inf  # the column has no legal split

_ROUNDING = 1e-12
_LOOKUP_ROUNDING = 2.0**-48
_ROUNDING_PER_TERM = 2.0**-52  # of a sum of weights, whatever its order


class Focus(NamedTuple):
    """What the search needs to know about the node in hand."""

    criterion: int
    majority: int
    two_classes: bool  # or a numeric target: either way, one number says how a row differs
    mean: float
    weight: float
    minor: float  # the weight outside the majority
    whole_gain: float  # of a split into pure branches
    rounding: float  # relative
    magnitude: float  # of the numbers that a gain is computed from
    plain_rows: bool  # every item is one row of weight 1
    logs: int  # the address of Rules.logs if it is long and precise enough for this node, or 0


@inline
def tolerance(focus: Focus, gain: float) -> float:
    """Gains within this of `gain` are tied with it."""
    return focus.rounding * (focus.magnitude + max(gain, 0.0)) + TINY


@inline
def x_log_x(logs: int, n: int) -> float:
    return read_float64(logs + 8 * n)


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
    if focus.criterion == SQUARED_ERROR:
        return square_cost(stats[SUM], stats[WEIGHT])
    if focus.logs:
        total = x_log_x(focus.logs, int(stats[len(stats) - 1]))
        for k in range(len(stats) - 1):
            total -= x_log_x(focus.logs, int(stats[k]))
        return total
    return _cost(focus.criterion, focus.majority, stats)


@inline
def classes_in(stats: Array) -> int:
    present = 0
    for k in range(len(stats) - 1):
        present += 1 if stats[k] > 0.0 else 0
    return present


@helper
def focus_on(rules: Rules, stats: Array, n_inexact: int, lumps: bool) -> Focus:
    """`n_inexact` is the number of rows whose weights were rounded as they were summed.

    With `lumps`, an item may stand for several rows.
    """
    plain_rows, n_rows = n_inexact == 0 and not lumps, stats[len(stats) - 1]
    if rules.criterion == SQUARED_ERROR:
        rounding = _ROUNDING + n_rows * _ROUNDING_PER_TERM
        weight, mean, squares = stats[WEIGHT], stats[MEAN], stats[SQUARES]
        return Focus(
            rules.criterion, 0, True, mean, weight, 0.0, squares, rounding, squares, plain_rows, 0
        )
    weight, majority = weight_of(stats), 0
    for k in range(len(stats) - 1):
        if stats[k] > stats[majority] * (1.0 + CLASS_TIE):
            majority = k
    own = whole_gain = _cost(rules.criterion, majority, stats)
    if rules.criterion == GINI:
        whole_gain += 2.0 * minor_weight(stats, majority)
    # When gaps are shared a gain is measured on the known rows, whose cost may be the larger.
    magnitude = max(abs(own), whole_gain) if rules.share_missing else abs(own)
    rounding = _ROUNDING + n_inexact * _ROUNDING_PER_TERM
    two_classes, logs = classes_in(stats) <= 2, 0
    # Looking up subtracts large numbers, which a nearly pure node cannot afford.
    if (
        n_inexact == 0
        and n_rows < len(rules.logs)
        and rules.logs[int(n_rows)] * _LOOKUP_ROUNDING < rounding * own
    ):
        logs = address_of(rules.logs)
    return Focus(
        rules.criterion,
        majority,
        two_classes,
        0.0,
        weight,
        minor_weight(stats, majority),
        whole_gain,
        rounding,
        magnitude,
        plain_rows,
        logs,
    )


@inline
def errors_in(stats: Array) -> float:
    """The weight outside the heaviest class."""
    heaviest = errors = 0.0
    for k in range(len(stats) - 1):
        errors += min(stats[k], heaviest)
        heaviest = max(stats[k], heaviest)
    return errors


@inline
def is_enough(rules: Rules, stats: Array) -> bool:
    """For a leaf."""
    if stats[len(stats) - 1] < rules.min_leaf_rows:
        return False
    if rules.min_leaf_weight == 0.0:
        return True
    weight = stats[WEIGHT] if rules.criterion == SQUARED_ERROR else weight_of(stats)
    return weight >= rules.min_leaf_weight


@helper
def may_split(rules: Rules, stats: Array, depth: int) -> bool:
    n_rows = stats[len(stats) - 1]
    if depth >= rules.max_depth or n_rows < max(rules.min_split_rows, 2 * rules.min_leaf_rows):
        return False
    if rules.criterion == SQUARED_ERROR:
        return stats[SQUARES] > 0.0
    if rules.selection == BY_C45:
        heavy_enough = weight_of(stats) >= 2 * rules.c45_weight - C45_EPSILON
        return heavy_enough and errors_in(stats) >= C45_EPSILON
    n_units = 0.0 if len(rules.unit_weights) else math.inf
    for k in range(len(rules.unit_weights)):
        n_units += stats[k] / max(rules.unit_weights[k], TINY)
    return errors_in(stats) > 0.0 and n_units >= 1.0 + ROW_ROUNDING


@inline
def add_item(stats: Array, criterion: int, label: int, weight: float, deviation: float) -> None:
    """Adds all but the number of rows."""
    if criterion == SQUARED_ERROR:
        stats[WEIGHT] += weight
        stats[SUM] += weight * deviation
        stats[SQUARES] += weight * deviation * deviation
    else:
        stats[at(label)] += weight
