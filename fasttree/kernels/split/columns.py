"""Decides which columns a node tries, and which of them it splits on."""

import math

from fasttree.arrays import Ints
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext, tolerance
from fasttree.kernels.core.limits import C45_EPSILON
from fasttree.kernels.core.records import BY_C45, BY_GAIN, LEAF, LOW, Scratch, SplitParams
from fasttree.kernels.core.stats import TINY
from fasttree.kernels.runtime.decorators import helper, inline

NO_COLUMN = -2  # None of the columns that were tried has a legal split.
_C45_BELOW_AVERAGE = 0.001  # C4.5 admits a gain that is so many bits below the average.
_TIE = 1e-9  # Margins or split costs are tied if their relative difference is within this.


@inline
def _scramble(bits: int) -> int:
    """Hashes 32 bits, with products that stay within an int64."""
    for _ in range(2):
        bits = (bits ^ bits >> 16) * 0x2C1B3C6D & LOW
    return bits ^ bits >> 15


@inline
def child_seed(seed: int, branch: int) -> int:
    """Returns a seed that follows from a node's path alone, so threads cannot change its draws."""
    return _scramble(seed + 0x9E3779B9 * (branch + 1) & LOW)


@helper
def draw_columns(seed: int, max_features: int, draws: Ints) -> int:
    """Deals the columns at random into draws of `max_features`, and returns how many draws.

    A later draw is tried only if the earlier ones have no legal split. `draws` starts as zeros.
    """
    if max_features >= len(draws):
        return 1
    for j in range(len(draws)):
        other = child_seed(seed ^ 0x5BD1E995, j) * (j + 1) >> 32
        draws[j] = draws[other]
        draws[other] = j // max_features
    return (len(draws) - 1) // max_features + 1


@inline
def margin_between(below: float, above: float, scale: float) -> float:
    """Returns the scaled distance between two values. It is at most 1, and 1 if one is missing."""
    margin = (above - below) / scale
    return margin if margin < 1.0 else 1.0


@helper
def select_column(scratch: Scratch, params: SplitParams, context: NodeContext) -> int:
    """Returns the column to split on, LEAF if that gains too little, or NO_COLUMN."""
    gains, split_costs = scratch.gains, scratch.split_costs
    best, total, n_averaged = NO_GAIN, 0.0, 0
    for j in range(len(gains)):
        best = max(best, gains[j])
        if params.selection != BY_GAIN and gains[j] > NO_GAIN and params.averaged[j]:
            total, n_averaged = total + gains[j], n_averaged + 1
    slack, column = tolerance(context, best), NO_COLUMN
    if params.selection == BY_GAIN:
        for j in range(len(gains) if best > NO_GAIN else 0):
            if gains[j] >= best - slack:
                column = j
                break
    elif n_averaged:
        column = _best_ratio(scratch, total / n_averaged, params.selection, context, slack)
    first = column  # Of the columns that tie with this one, the widest margin wins.
    for j in range(len(params.scales) if first >= 0 else 0):
        ties = abs(gains[j] - gains[first]) <= slack and (
            params.selection == BY_GAIN
            or abs(split_costs[j] - split_costs[first]) <= _TIE * split_costs[j]
        )
        if ties and scratch.margins[j] > scratch.margins[column] * (1.0 + _TIE):
            column = j
    return LEAF if column >= 0 and gains[column] + slack < params.min_gain else column


@inline
def _best_ratio(
    scratch: Scratch, average: float, selection: int, context: NodeContext, slack: float
) -> int:
    """Returns the column with the best gain ratio, among those of at least average gain."""
    gains, split_costs = scratch.gains, scratch.split_costs
    bit = math.log(2.0)
    floor = average - (_C45_BELOW_AVERAGE * bit * context.weight if selection == BY_C45 else slack)
    column, held = NO_COLUMN, 0.0 if selection == BY_C45 else NO_GAIN
    for j in range(len(gains)):
        if gains[j] >= floor:
            split_cost = max(split_costs[j], TINY)
            ratio, step = gains[j] / split_cost, slack / split_cost
            if selection == BY_C45:
                ratio, step = ratio if split_cost >= C45_EPSILON * bit else 0.0, C45_EPSILON
            if ratio - step > held:  # A later column must be clearly better.
                column, held = j, ratio + (0.0 if selection == BY_C45 else step)
    return column
