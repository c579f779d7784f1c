"""Has the formulas of the criteria, as *costs*: impurity times weight, with entropy in nats.

A gain is a fall in cost. Nothing large is ever subtracted, so that splits can be told apart even
when one row in a billion is positive. For that, Gini's cost leaves out twice the weight outside the
node's majority class, and squared error leaves out the sum of squares. No split changes those
terms, and what is left is negative.

A new criterion must extend `node_context`, `cost`, `risk_of`, `least_cost`, `running_costs`,
`gain_of_a_nat` and `class_losses`, and be listed in fasttree/criteria.py. Faster paths are in
split/sweeps.py.
"""

import math
from typing import NamedTuple

from fasttree.arrays import MEAN, SQUARES, SUM, WEIGHT, Floats, Ints, Stats
from fasttree.criteria import ENTROPY, ERRORS, GINI, SQUARED_ERROR
from fasttree.kernels.core.records import CLASS_TIE, LOW, Items, SplitParams
from fasttree.kernels.core.stats import TINY, classes_in, errors_in, minor_weight, weight_of
from fasttree.kernels.runtime.arrays import address_of, clear
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.intrinsics import at, read_float64

NO_GAIN = -math.inf  # This is the gain of a column that has no legal split.

_ROUNDING = 1e-12
_LOOKUP_ROUNDING = 2.0**-48
_ROUNDING_PER_TERM = 2.0**-52  # This holds for a sum of weights in any order.


class NodeContext(NamedTuple):
    """What the search needs to know about the node in hand."""

    criterion: int
    is_regression: bool
    majority: int
    two_classes: bool  # One number says how a row differs, so a numeric target counts as well.
    mean: float
    weight: float
    minor: float  # This is the weight outside the majority class.
    whole_gain: float  # A split into pure branches would gain this much.
    rounding: float  # This is the relative error that sums may have.
    magnitude: float  # Gains are computed from numbers of this size.
    plain_rows: bool  # Every item is one row of weight 1.
    logs: int  # This is the address of SplitParams.logs, or 0 if that is too short or imprecise.
    stats: int  # This is the address of the node's stats.


@inline
def tolerance(context: NodeContext, gain: float) -> float:
    """Returns how close to `gain` another gain must be to tie with it."""
    return context.rounding * (context.magnitude + max(gain, 0.0)) + TINY


@inline
def x_log_x(logs: int, n: int) -> float:
    """Looks up n log n at the address `NodeContext.logs`."""
    return read_float64(logs + 8 * n)


@inline
def square_cost(part: float, weight: float) -> float:
    """Returns a term of Gini or squared error. bounds.py needs it concave in (part, weight)."""
    return -part * (part / max(weight, TINY))


@inline
def log_cost(weight: float, rest: float) -> float:
    """Returns one class's term of entropy. bounds.py needs it concave in (weight, rest)."""
    if weight <= rest * TINY or rest <= 0.0:
        return 0.0
    odds = rest / weight
    # log is faster than log1p, and as good until the odds are small.
    return weight * (math.log(1.0 + odds) if odds > 1 / 64 else math.log1p(odds))


@inline
def pair_cost(criterion: int, major: float, minor: float) -> float:
    """Returns the cost of two classes with these weights."""
    if criterion == GINI:
        return 2.0 * square_cost(minor, major + minor)
    return log_cost(major, minor) + log_cost(minor, major)


@inline
def _cost(criterion: int, majority: int, stats: Stats) -> float:
    """Returns the cost of a classification criterion, without looking anything up."""
    if criterion == ERRORS:
        return errors_in(stats)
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
def cost(context: NodeContext, stats: Stats) -> float:
    """Returns the cost of those rows of the node that add up to `stats`."""
    if context.criterion == SQUARED_ERROR:
        return square_cost(stats[SUM], stats[WEIGHT])
    if context.logs:
        total = x_log_x(context.logs, int(stats[len(stats) - 1]))
        for k in range(len(stats) - 1):
            total -= x_log_x(context.logs, int(stats[k]))
        return total
    return _cost(context.criterion, context.majority, stats)


@inline
def risk_of(criterion: int, stats: Stats) -> float:
    """Returns the impurity of a node times its weight, with no term left out."""
    if criterion == SQUARED_ERROR:
        return stats[SQUARES]
    majority = _majority(stats)
    if criterion == GINI:
        return _cost(GINI, majority, stats) + 2.0 * minor_weight(stats, majority)
    return _cost(criterion, majority, stats)


@inline
def _majority(stats: Stats) -> int:
    majority = 0
    for k in range(len(stats) - 1):
        if stats[k] > stats[at(majority)] * (1.0 + CLASS_TIE):
            majority = k
    return majority


@helper
def node_context(params: SplitParams, stats: Stats, n_inexact: int, lumps: bool) -> NodeContext:
    """Describes the node with these stats. With `lumps`, an item may stand for several rows.

    `n_inexact` is the number of rows whose weights were rounded as they were summed.
    """
    criterion, n_rows = params.criterion, stats[len(stats) - 1]
    plain = n_inexact == 0 and not lumps
    if params.is_regression:
        rounding = _ROUNDING + n_rows * _ROUNDING_PER_TERM
        weight, mean, squares = stats[WEIGHT], stats[MEAN], stats[SQUARES]
        return NodeContext(
            criterion,
            True,
            0,
            True,
            mean,
            weight,
            0.0,
            squares,
            rounding,
            squares,
            plain,
            0,
            address_of(stats),
        )
    weight, majority = weight_of(stats), _majority(stats)
    node_cost, minor = _cost(criterion, majority, stats), minor_weight(stats, majority)
    whole = node_cost + 2.0 * minor if criterion == GINI else node_cost
    # When missing values are shared, a gain is measured on the other rows, which may cost more.
    magnitude = max(abs(node_cost), whole) if params.share_missing else abs(node_cost)
    if criterion == ERRORS:  # They are found by taking the right answers from the weight.
        magnitude = weight
    rounding = _ROUNDING + n_inexact * _ROUNDING_PER_TERM
    two, logs = classes_in(stats) <= 2, 0
    # Looking up subtracts large numbers, which a nearly pure node cannot afford.
    is_listed = n_inexact == 0 and n_rows < len(params.logs)
    if is_listed and params.logs[int(n_rows)] * _LOOKUP_ROUNDING < rounding * node_cost:
        logs = address_of(params.logs)
    return NodeContext(
        criterion,
        False,
        majority,
        two,
        0.0,
        weight,
        minor,
        whole,
        rounding,
        magnitude,
        plain,
        logs,
        address_of(stats),
    )


@inline
def least_cost(left: Stats, right: Stats, low: int, high: int, context: NodeContext) -> float:
    """Returns a lower bound on the cost of the thresholds from edge `low` to edge `high`.

    `left` and `right` have the stats on each side of every edge. split/bounds.py has the reasoning.
    """
    n_classes, criterion, major = left.shape[1] - 1, context.criterion, context.majority
    if criterion == SQUARED_ERROR:
        return _least_squares_cost(left, right, low, high, context)
    if criterion == ERRORS:
        return _least_errors(left[high], right[low], context)
    if n_classes == 2:  # Both classes share a corner, which gives a tighter bound.
        least = math.inf
        for corner in range(2):
            edge, other = (high, low) if corner else (low, high)
            found = pair_cost(criterion, left[edge, major], left[other, 1 - major])
            found += pair_cost(criterion, right[edge, major], right[other, 1 - major])
            least = min(least, found)
        return least

    left_minor = minor_weight(left[low], major), minor_weight(left[high], major)
    right_minor = minor_weight(right[low], major), minor_weight(right[high], major)
    total = 0.0
    for k in range(n_classes):
        least = math.inf
        for corner in range(2):
            edge, other = (high, low) if corner else (low, high)
            found = _class_cost(context, k, left[edge, k], left[other], left_minor[1 - corner])
            found += _class_cost(context, k, right[edge, k], right[other], right_minor[1 - corner])
            least = min(least, found)
        total += least
    return total


@inline
def _class_cost(context: NodeContext, k: int, weight: float, others: Stats, minor: float) -> float:
    """Returns class k's term of a cost, if it has this weight and the rest are as in `others`."""
    rest = minor if k == context.majority else others[context.majority] + (minor - others[k])
    if context.criterion == GINI:
        return square_cost(rest if k == context.majority else weight, weight + rest)
    return log_cost(weight, rest)


@helper
def _least_errors(left: Stats, right: Stats, context: NodeContext) -> float:
    """Bounds the errors, given the most that each side can hold of each class.

    A split mends errors only if its sides answer with different classes.
    """
    most_right, best_left, best_right = context.weight - context.minor, 0.0, 0.0
    for k in range(len(left) - 1):
        if k:
            most_right = max(most_right, left[k] + best_right, right[k] + best_left)
        best_left, best_right = max(best_left, left[k]), max(best_right, right[k])
    return context.weight - most_right


@inline
def _least_squares_cost(
    left: Stats, right: Stats, low: int, high: int, context: NodeContext
) -> float:
    # Over rows of weight w whose squared deviations from their own mean add up to S, a running
    # sum strays from the straight line by at most sqrt(w * S) / 2.
    weight = left[high, WEIGHT] - left[low, WEIGHT] + context.rounding * context.weight
    squares = left[high, SQUARES] - left[low, SQUARES] + 4.0 * context.rounding * context.magnitude
    total = left[high, SUM] - left[low, SUM]
    stray = math.sqrt(max(weight * squares - total * total, 0.0)) / 2
    least = math.inf
    for corner in range(4):
        edge, shift = high if corner & 1 else low, stray if corner & 2 else -stray
        found = square_cost(left[edge, SUM] + shift, left[edge, WEIGHT])
        least = min(least, found + square_cost(right[edge, SUM] - shift, right[edge, WEIGHT]))
    # That says nothing at a column's ends. But no split gains more than parting all these rows.
    apart = square_cost(left[low, SUM], left[low, WEIGHT])
    apart += square_cost(right[high, SUM], right[high, WEIGHT])
    return max(least, apart - squares)


@inline
def running_costs(
    entries: Ints, items: Items, context: NodeContext, backward: bool, tallies: Stats, costs: Floats
) -> None:
    """Writes to costs[i] the cost of the entries from one end to i, wherever a value ends at i.

    A step takes the same time for any number of classes: the majority is set against the rest as
    if there were two, and `mixing` makes up for the rest being several.
    """
    if context.criterion == ERRORS:
        _running_errors(entries, items, backward, tallies, costs)
        return
    n, scale, criterion = len(entries), 1.0 / context.weight, context.criterion
    major, minor, mixing, logs = 0.0, 0.0, 0.0, context.logs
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
        to_minor = weight * (label != context.majority)
        if not context.two_classes:
            before = tallies[at(label)]
            tallies[at(label)] = before + to_minor
            if criterion == GINI:
                mixing += to_minor * scale * (minor - before)
            elif to_minor > 0.0:
                mixing += _growth(minor, to_minor, logs) - _growth(before, to_minor, logs)
        major += weight - to_minor
        minor += to_minor
        if criterion == GINI:
            share = max((major + minor) * scale, TINY)
            costs[at(i)] = 2.0 * (mixing - minor * (minor * scale)) / share
        elif step == n - 1 or entries[i] >> 32 != entries[i - 1 if backward else i + 1] >> 32:
            if logs:
                costs[at(i)] = _growth(major, minor, logs) - x_log_x(logs, int(minor)) + mixing
            else:
                costs[at(i)] = pair_cost(criterion, major, minor) + mixing


@helper
def _running_errors(
    entries: Ints, items: Items, backward: bool, tallies: Stats, costs: Floats
) -> None:
    clear(tallies)
    weight = heaviest = 0.0
    for step in range(len(entries)):
        i = len(entries) - 1 - step if backward else step
        item = entries[at(i)] & LOW
        label = at(items.labels[item])
        tallies[label] += items.weights[item]
        weight, heaviest = weight + items.weights[item], max(heaviest, tallies[label])
        costs[at(i)] = weight - heaviest


@inline
def _growth(total: float, weight: float, logs: int) -> float:
    """Returns how much x log x grows from `total` to `total + weight`."""
    if logs:
        return x_log_x(logs, int(total + weight)) - x_log_x(logs, int(total))
    return (total + weight) * math.log(total + weight) - total * math.log(max(total, TINY))


@inline
def gain_of_a_nat(context: NodeContext, n_rows: float) -> float:
    """Converts a nat of information to a gain. Near chance, it is twice a row's mean square."""
    return (context.weight if context.criterion == ENTROPY else 2.0 * context.whole_gain) / n_rows


@helper
def class_losses(criterion: int, stats: Stats, losses: Floats) -> None:
    """Writes what a row of each class loses in a leaf with these stats, for each unit of weight."""
    weight, majority = weight_of(stats), _majority(stats)
    purity = 1.0 - risk_of(GINI, stats) / weight
    for k in range(len(stats) - 1):
        share = stats[k] / weight
        if criterion == ERRORS:
            losses[k] = k != majority
        elif criterion == GINI:
            losses[k] = 1.0 - 2.0 * share + purity
        else:  # A class that is absent counts as half a row.
            losses[k] = -math.log(share if share > 0.0 else 0.5 / stats[len(stats) - 1])


@inline
def is_quadratic(context: NodeContext) -> bool:
    """Tells whether a split's gain follows from the square of one running sum."""
    return context.criterion == SQUARED_ERROR or (context.criterion == GINI and context.two_classes)
