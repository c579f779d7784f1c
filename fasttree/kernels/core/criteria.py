"""The criteria as *costs*: impurity times weight, entropy in nats. A gain is a fall in cost.

Nothing large is ever subtracted, so that splits can be told apart even when one row in a billion
is positive. For that, Gini's cost leaves out twice the weight of the classes other than the
node's majority: a term that no split changes. What is left is negative. Squared error
likewise leaves out the sum of squares.
"""

import math
from typing import NamedTuple

from fasttree.arrays import MEAN, SQUARES, SUM, WEIGHT, Array
from fasttree.criteria import ENTROPY, GINI, SQUARED_ERROR
from fasttree.kernels.core.records import CLASS_TIE, LOW, Items, SplitParams
from fasttree.kernels.core.stats import TINY, classes_in, minor_weight, weight_of
from fasttree.kernels.runtime.arrays import address_of, clear
from fasttree.kernels.runtime.intrinsics import at, read_float64
from fasttree.kernels.runtime.jit import helper, inline

NO_GAIN = -math.inf  # the column has no legal split

_ROUNDING = 1e-12
_LOOKUP_ROUNDING = 2.0**-48
_ROUNDING_PER_TERM = 2.0**-52  # of a sum of weights, whatever its order


class NodeContext(NamedTuple):
    """What the search needs to know about the node in hand."""

    criterion: int
    is_regression: bool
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
def tolerance(context: NodeContext, gain: float) -> float:
    """Gains within this of `gain` are tied with it."""
    return context.rounding * (context.magnitude + max(gain, 0.0)) + TINY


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
def _cost(criterion: int, majority: int, stats: Array) -> float:
    major = stats[at(majority)]
    if len(stats) - 1 == 2:  # There are two classes.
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
def cost(context: NodeContext, stats: Array) -> float:
    if context.criterion == SQUARED_ERROR:
        return square_cost(stats[SUM], stats[WEIGHT])
    if context.logs:
        total = x_log_x(context.logs, int(stats[len(stats) - 1]))
        for k in range(len(stats) - 1):
            total -= x_log_x(context.logs, int(stats[k]))
        return total
    return _cost(context.criterion, context.majority, stats)


@helper
def node_context(params: SplitParams, stats: Array, n_inexact: int, lumps: bool) -> NodeContext:
    """`n_inexact` is the number of rows whose weights were rounded as they were summed.

    With `lumps`, an item may stand for several rows.
    """
    plain_rows, n_rows = n_inexact == 0 and not lumps, stats[len(stats) - 1]
    if params.is_regression:
        rounding = _ROUNDING + n_rows * _ROUNDING_PER_TERM
        weight, mean, squares = stats[WEIGHT], stats[MEAN], stats[SQUARES]
        return NodeContext(
            params.criterion,
            params.is_regression,
            0,
            True,
            mean,
            weight,
            0.0,
            squares,
            rounding,
            squares,
            plain_rows,
            0,
        )
    weight, majority = weight_of(stats), 0
    for k in range(len(stats) - 1):
        if stats[k] > stats[majority] * (1.0 + CLASS_TIE):
            majority = k
    own = whole_gain = _cost(params.criterion, majority, stats)
    if params.criterion == GINI:
        whole_gain += 2.0 * minor_weight(stats, majority)
    # When gaps are shared a gain is measured on the known rows, whose cost may be the larger.
    magnitude = max(abs(own), whole_gain) if params.share_missing else abs(own)
    rounding = _ROUNDING + n_inexact * _ROUNDING_PER_TERM
    two_classes, logs = classes_in(stats) <= 2, 0
    # Looking up subtracts large numbers, which a nearly pure node cannot afford.
    if (
        n_inexact == 0
        and n_rows < len(params.logs)
        and params.logs[int(n_rows)] * _LOOKUP_ROUNDING < rounding * own
    ):
        logs = address_of(params.logs)
    return NodeContext(
        params.criterion,
        params.is_regression,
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
def least_cost(left: Array, right: Array, low: int, high: int, context: NodeContext) -> float:
    """No cut from edge `low` to edge `high` costs less than this."""
    n_classes, criterion, major = left.shape[1] - 1, context.criterion, context.majority
    if criterion == SQUARED_ERROR:
        return _least_squares_cost(left, right, low, high, context)
    if n_classes == 2:  # both classes share a corner, which is a tighter bound
        least = math.inf
        for corner in range(2):
            own, other = (high, low) if corner else (low, high)
            found = pair_cost(criterion, left[own, major], left[other, 1 - major])
            least = min(
                least, found + pair_cost(criterion, right[own, major], right[other, 1 - major])
            )
        return least

    left_minor = minor_weight(left[low], major), minor_weight(left[high], major)
    right_minor = minor_weight(right[low], major), minor_weight(right[high], major)
    total = 0.0
    for k in range(n_classes):
        least = math.inf
        for corner in range(2):
            own, other = (high, low) if corner else (low, high)
            found = _class_cost(context, k, left[own, k], left[other], left_minor[1 - corner])
            found += _class_cost(context, k, right[own, k], right[other], right_minor[1 - corner])
            least = min(least, found)
        total += least
    return total


@inline
def _class_cost(context: NodeContext, k: int, own: float, others: Array, minor: float) -> float:
    """Class k's part of a cost, when it has weight `own` and the other classes are as given."""
    rest = minor if k == context.majority else others[context.majority] + (minor - others[k])
    if context.criterion == GINI:
        return square_cost(rest if k == context.majority else own, own + rest)
    return log_cost(own, rest)


@inline
def _least_squares_cost(
    left: Array, right: Array, low: int, high: int, context: NodeContext
) -> float:
    """Over rows of weight w whose squared deviations from their own mean add up to S, a running
    sum strays from the straight line by at most sqrt(w * S) / 2.
    """
    weight = left[high, WEIGHT] - left[low, WEIGHT] + context.rounding * context.weight
    squares = left[high, SQUARES] - left[low, SQUARES] + 4.0 * context.rounding * context.magnitude
    total = left[high, SUM] - left[low, SUM]
    stray = math.sqrt(max(weight * squares - total * total, 0.0)) / 2
    least = math.inf
    for corner in range(4):
        edge, shift = high if corner & 1 else low, stray if corner & 2 else -stray
        found = square_cost(left[edge, SUM] + shift, left[edge, WEIGHT])
        least = min(least, found + square_cost(right[edge, SUM] - shift, right[edge, WEIGHT]))
    # That says nothing at a column's ends. But no cut gains more than parting each of these rows.
    apart = square_cost(left[low, SUM], left[low, WEIGHT]) + square_cost(
        right[high, SUM], right[high, WEIGHT]
    )
    return max(least, apart - squares)


@inline
def running_costs(
    entries: Array, items: Items, context: NodeContext, backward: bool, tallies: Array, costs: Array
) -> None:
    """costs[i] is the cost of the entries from one end to i, wherever a value ends at i.

    A step takes the same time for any number of classes: the majority is set against the rest as
    if there were two, and `mixing` makes up for the rest being several.
    """
    n, scale, criterion = len(entries), 1.0 / context.weight, context.criterion
    major = minor = mixing = 0.0
    if not context.two_classes:
        clear(tallies)
    for step in range(n):
        i = n - 1 - step if backward else step
        item = entries[at(i)] & LOW
        label, weight = items.labels[item], items.weights[item]
        if criterion == SQUARED_ERROR:
            major += weight
            minor += weight * items.deviations[item]
            costs[at(i)] = square_cost(minor, major)
            continue
        minor_weight = weight * (label != context.majority)
        if not context.two_classes:
            before = tallies[at(label)]
            tallies[at(label)] = before + minor_weight
            if criterion == GINI:
                mixing += minor_weight * scale * (minor - before)
            elif minor_weight > 0.0:
                mixing += _growth(minor, minor_weight) - _growth(before, minor_weight)
        major += weight - minor_weight
        minor += minor_weight
        if criterion == GINI:
            costs[at(i)] = (
                2.0 * (mixing - minor * (minor * scale)) / max((major + minor) * scale, TINY)
            )
        elif step == n - 1 or entries[i] >> 32 != entries[i - 1 if backward else i + 1] >> 32:
            costs[at(i)] = pair_cost(criterion, major, minor) + mixing


@inline
def _growth(total: float, weight: float) -> float:
    """How much x log x grows from `total` to `total + weight`."""
    return (total + weight) * math.log(total + weight) - total * math.log(max(total, TINY))


@inline
def gain_of_a_nat(context: NodeContext, n_rows: float) -> float:
    """Converts a nat of information to a gain. Near chance, it is twice a row's mean square."""
    return (context.weight if context.criterion == ENTROPY else 2.0 * context.whole_gain) / n_rows


@inline
def is_quadratic(context: NodeContext) -> bool:
    """Tells whether a split's gain follows from the square of one running sum."""
    return context.criterion == SQUARED_ERROR or (context.criterion == GINI and context.two_classes)
