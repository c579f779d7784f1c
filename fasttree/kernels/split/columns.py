"""Which columns a node tries, and which of them it picks."""

import math

from fasttree.arrays import Array
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext, tolerance
from fasttree.kernels.core.limits import C45_EPSILON
from fasttree.kernels.core.records import BY_C45, BY_GAIN, LEAF, LOW, Scratch, SplitParams
from fasttree.kernels.core.stats import TINY
from fasttree.kernels.runtime.jit import helper, inline

NO_COLUMN = -2  # none of the columns tried has a legal split
_C45_BELOW_AVERAGE = 0.001  # bits
_TIE = 1e-9  # relative


@inline
def _scramble(bits: int) -> int:
    """A hash of 32 bits whose products stay within an int64."""
    for _ in range(2):
        bits = (bits ^ bits >> 16) * 0x2C1B3C6D & LOW
    return bits ^ bits >> 15


@inline
def child_seed(seed: int, branch: int) -> int:
    """A node's seed follows from its path alone, so threads cannot change what it draws."""
    return _scramble(seed + 0x9E3779B9 * (branch + 1) & LOW)


@helper
def draw_columns(seed: int, max_features: int, draws: Array) -> int:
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
    """The cut that parts all numbers from the gaps has the most, as a category has."""
    margin = (above - below) / scale
    return margin if margin < 1.0 else 1.0


@helper
def select_column(scratch: Scratch, params: SplitParams, context: NodeContext) -> int:
    """The column to split on; LEAF if it gains too little; or NO_COLUMN."""
    gains, split_costs = scratch.gains, scratch.split_costs
    best, total, n_averaged = NO_GAIN, 0.0, 0
    for j in range(len(gains)):
        best = max(best, gains[j])
        if params.selection != BY_GAIN and gains[j] > NO_GAIN and params.averaged[j]:
            total, n_averaged = total + gains[j], n_averaged + 1
    margin, column = tolerance(context, best), NO_COLUMN
    if params.selection == BY_GAIN:
        for j in range(len(gains) if best > NO_GAIN else 0):
            if gains[j] >= best - margin:
                column = j
                break
    elif n_averaged:
        column = _best_ratio(
            gains, split_costs, total / n_averaged, params.selection, context, margin
        )
    first = column
    for j in range(len(params.scales) if first >= 0 else 0):
        ties = abs(gains[j] - gains[first]) <= margin and (
            params.selection == BY_GAIN
            or abs(split_costs[j] - split_costs[first]) <= _TIE * split_costs[j]
        )
        if ties and scratch.margins[j] > scratch.margins[column] * (1.0 + _TIE):
            column = j
    return LEAF if column >= 0 and gains[column] + margin < params.min_gain else column


@inline
def _best_ratio(
    gains: Array,
    split_costs: Array,
    average: float,
    selection: int,
    context: NodeContext,
    margin: float,
) -> int:
    """Among the columns of at least average gain. A later one must be clearly better."""
    bit = math.log(2.0)
    floor = average - (_C45_BELOW_AVERAGE * bit * context.weight if selection == BY_C45 else margin)
    column, held = NO_COLUMN, 0.0 if selection == BY_C45 else NO_GAIN
    for j in range(len(gains)):
        if gains[j] >= floor:
            split_cost = max(split_costs[j], TINY)
            ratio, step = gains[j] / split_cost, margin / split_cost
            if selection == BY_C45:
                ratio, step = ratio if split_cost >= C45_EPSILON * bit else 0.0, C45_EPSILON
            if ratio - step > held:
                column, held = j, ratio + (0.0 if selection == BY_C45 else step)
    return column
