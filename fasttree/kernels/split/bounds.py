"""Bounds what a threshold inside each bin could gain, from a numeric column's histogram alone.

A class's cost is concave in its own weight and that of the rest. Inside a bin both lie between
their values at the bin's edges, so the cost is least at a corner of that box. It falls as the two
sides' shares move apart, so that is one of the two corners where one is high and the other low.
For a numeric target the box is a band around the straight line between the edges.
"""

import math

from fasttree.arrays import Floats, Histogram, Stats
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext, cost, least_cost, tolerance
from fasttree.kernels.core.limits import is_enough
from fasttree.kernels.core.records import SplitParams
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.intrinsics import at

_STRETCH = 8  # Bins are first bounded this many at a time, which rules most of them out.


@inline
def floor_under(context: NodeContext, gain: float) -> float:
    """Returns the least bound that a bin needs to hold a split that may tie with `gain`."""
    return gain - 4.0 * tolerance(context, gain)


@helper
def bound_bins(
    histogram: Histogram,
    params: SplitParams,
    context: NodeContext,
    best: float,
    sides: Stats,
    bounds: Floats,
) -> float:
    """Writes the bound of each bin of one column, and returns `best` raised by any better edge.

    A bin that cannot come near `best` may get NO_GAIN. `sides` is a buffer of [side, edge] stats.
    """
    n_bins, size = len(histogram) - 1, histogram.shape[1] - 1
    left, right = sides[0], sides[1]
    for b in range(n_bins):
        bounds[b] = NO_GAIN
    missing_picks_side = histogram[n_bins, size] > 0.0 and not params.share_missing
    for missing_left in range(2 if missing_picks_side else 1):
        missing_right = missing_picks_side and missing_left == 0
        _sum_stretches(histogram, missing_picks_side and not missing_right, missing_right, sides)
        whole = cost(context, right[0] if missing_left == 0 else left[n_bins])
        for edge in range(_STRETCH, n_bins, _STRETCH):
            best = max(best, whole - _edge_cost(left[edge], right[edge], params, context))
        for low in range(0, n_bins, _STRETCH):
            high = min(low + _STRETCH, n_bins)
            bound = whole - _least_cost(left, right, low, high, params, context)
            if bound < floor_under(context, best):
                continue
            _sum_within(histogram, low, high, sides)
            for b in range(low, high):
                if histogram[b, size] > 0.0:
                    best = max(best, whole - _edge_cost(left[b + 1], right[b + 1], params, context))
                    bound = whole - _least_cost(left, right, b, b + 1, params, context)
                    bounds[b] = max(bounds[b], bound)
    return best


@inline
def _sum_stretches(
    histogram: Histogram, missing_left: bool, missing_right: bool, sides: Stats
) -> None:
    """Writes the stats on each side of the edges between stretches. Edge b lies below bin b."""
    n_bins = len(histogram) - 1
    for k in range(histogram.shape[1]):
        below = histogram[n_bins, k] if missing_left else 0.0
        for low in range(0, n_bins, _STRETCH):
            inside = 0.0
            for b in range(low, min(low + _STRETCH, n_bins)):
                inside += histogram[at(b), k]
            sides[0, at(low), k], sides[1, at(low), k] = below, inside
            below += inside
        above = histogram[n_bins, k] if missing_right else 0.0
        sides[0, n_bins, k], sides[1, n_bins, k] = below, above
        for low in range((n_bins - 1) // _STRETCH * _STRETCH, -1, -_STRETCH):
            above += sides[1, at(low), k]
            sides[1, at(low), k] = above


@inline
def _sum_within(histogram: Histogram, low: int, high: int, sides: Stats) -> None:
    """Writes the stats on each side of the edges inside one stretch."""
    for k in range(histogram.shape[1]):
        below, above = sides[0, low, k], sides[1, high, k]
        for step in range(1, high - low):
            below += histogram[at(low + step - 1), k]
            above += histogram[at(high - step), k]
            sides[0, at(low + step), k], sides[1, at(high - step), k] = below, above


@inline
def _edge_cost(left: Stats, right: Stats, params: SplitParams, context: NodeContext) -> float:
    """Returns the cost of splitting into these two sides, or infinity if that is not legal."""
    fewest = min(left[len(left) - 1], right[len(right) - 1])
    if fewest <= 0.0 or not (is_enough(params, left) and is_enough(params, right)):
        return math.inf
    return cost(context, left) + cost(context, right)


@inline
def _least_cost(
    left: Stats, right: Stats, low: int, high: int, params: SplitParams, context: NodeContext
) -> float:
    """Returns the least cost of a legal threshold from edge `low` to edge `high`."""
    if not (is_enough(params, left[high]) and is_enough(params, right[low])):
        return math.inf
    return least_cost(left, right, low, high, context)
