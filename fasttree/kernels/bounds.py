"""From a numeric column's counts alone: how much a cut in each bin could gain at most.

A class's cost is concave in its own weight and that of the rest. Inside a bin both lie between
their values at the bin's edges, so the cost is least at a corner of that box. It falls as the two
sides' shares move apart, so that is one of the two corners where one is high and the other low.
For a numeric target the box is a band around the straight line between the edges.
"""

import math

from fasttree.kernels.impurity import (
    NO_GAIN,
    Focus,
    cost,
    is_enough,
    log_cost,
    minor_weight,
    pair_cost,
    square_cost,
    tolerance,
)
from fasttree.kernels.intrinsics import at
from fasttree.kernels.jit import Array, helper, inline
from fasttree.kernels.records import GINI, SQUARED_ERROR, SQUARES, SUM, WEIGHT, Rules

_STRETCH = 8  # bins are first bounded this many at a time, which rules most of them out


@inline
def floor_under(focus: Focus, gain: float) -> float:
    """A bin whose bound is below this cannot hold a cut that ties with `gain`."""
    return gain - 4.0 * tolerance(focus, gain)


@helper
def bound_bins(
    table: Array, rules: Rules, focus: Focus, best: float, sides: Array, bounds: Array
) -> float:
    """Writes bounds[bin] for one column's slots. Returns `best`, raised by any better edge.

    A bin that cannot come near `best` may get NO_GAIN. `sides` is room for stats: [2, edge].
    """
    n_bins, size = len(table) - 1, table.shape[1] - 1
    left, right = sides[0], sides[1]
    for b in range(n_bins):
        bounds[b] = NO_GAIN
    gaps_choose = table[n_bins, size] > 0.0 and not rules.share_missing
    for gaps_left in range(2 if gaps_choose else 1):
        gaps_right = gaps_choose and gaps_left == 0
        _sum_stretches(table, gaps_choose and not gaps_right, gaps_right, sides)
        whole = cost(focus, right[0] if gaps_left == 0 else left[n_bins])
        for edge in range(_STRETCH, n_bins, _STRETCH):
            best = max(best, whole - _edge_cost(left[edge], right[edge], rules, focus))
        for low in range(0, n_bins, _STRETCH):
            high = min(low + _STRETCH, n_bins)
            if whole - _least_cost(left, right, low, high, rules, focus) < floor_under(focus, best):
                continue
            _sum_within(table, low, high, sides)
            for b in range(low, high):
                if table[b, size] > 0.0:
                    best = max(best, whole - _edge_cost(left[b + 1], right[b + 1], rules, focus))
                    bounds[b] = max(
                        bounds[b], whole - _least_cost(left, right, b, b + 1, rules, focus)
                    )
    return best


@inline
def _sum_stretches(table: Array, gaps_left: bool, gaps_right: bool, sides: Array) -> None:
    """The stats on each side of the edges between stretches. Edge b lies below bin b."""
    n_bins = len(table) - 1
    for k in range(table.shape[1]):
        below = table[n_bins, k] if gaps_left else 0.0
        for low in range(0, n_bins, _STRETCH):
            inside = 0.0
            for b in range(low, min(low + _STRETCH, n_bins)):
                inside += table[at(b), k]
            sides[0, at(low), k], sides[1, at(low), k] = below, inside
            below += inside
        above = table[n_bins, k] if gaps_right else 0.0
        sides[0, n_bins, k], sides[1, n_bins, k] = below, above
        for low in range((n_bins - 1) // _STRETCH * _STRETCH, -1, -_STRETCH):
            above += sides[1, at(low), k]
            sides[1, at(low), k] = above


@inline
def _sum_within(table: Array, low: int, high: int, sides: Array) -> None:
    """The same for the edges inside one stretch."""
    for k in range(table.shape[1]):
        below, above = sides[0, low, k], sides[1, high, k]
        for step in range(1, high - low):
            below += table[at(low + step - 1), k]
            above += table[at(high - step), k]
            sides[0, at(low + step), k], sides[1, at(high - step), k] = below, above


@inline
def _edge_cost(left: Array, right: Array, rules: Rules, focus: Focus) -> float:
    fewest = min(left[len(left) - 1], right[len(right) - 1])
    if fewest <= 0.0 or not (is_enough(rules, left) and is_enough(rules, right)):
        return math.inf
    return cost(focus, left) + cost(focus, right)


@inline
def _least_cost(
    left: Array, right: Array, low: int, high: int, rules: Rules, focus: Focus
) -> float:
    """No legal cut from edge `low` to edge `high` costs less than this."""
    n_classes, criterion, major = left.shape[1] - 1, focus.criterion, focus.majority
    if not (is_enough(rules, left[high]) and is_enough(rules, right[low])):
        return math.inf
    if criterion == SQUARED_ERROR:
        return _least_squares_cost(left, right, low, high, focus)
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
            found = _class_cost(focus, k, left[own, k], left[other], left_minor[1 - corner])
            found += _class_cost(focus, k, right[own, k], right[other], right_minor[1 - corner])
            least = min(least, found)
        total += least
    return total


@inline
def _class_cost(focus: Focus, k: int, own: float, others: Array, minor: float) -> float:
    """Class k's part of a cost, when it has weight `own` and the other classes are as given."""
    rest = minor if k == focus.majority else others[focus.majority] + (minor - others[k])
    if focus.criterion == GINI:
        return square_cost(rest if k == focus.majority else own, own + rest)
    return log_cost(own, rest)


@inline
def _least_squares_cost(left: Array, right: Array, low: int, high: int, focus: Focus) -> float:
    """Over rows of weight w whose squared deviations from their own mean add up to S, a running
    sum strays from the straight line by at most sqrt(w * S) / 2.
    """
    weight = left[high, WEIGHT] - left[low, WEIGHT] + focus.rounding * focus.weight
    squares = left[high, SQUARES] - left[low, SQUARES] + 4.0 * focus.rounding * focus.magnitude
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
