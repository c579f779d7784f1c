"""Scores the split of a categorical column into a branch per level."""

import math

from fasttree.arrays import Histogram, Stats
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext, cost, log_cost, x_log_x
from fasttree.kernels.core.limits import C45_EPSILON, is_enough
from fasttree.kernels.core.records import BY_C45, BY_GAIN, SplitParams
from fasttree.kernels.core.stats import weight_of
from fasttree.kernels.runtime.arrays import add, clear
from fasttree.kernels.runtime.decorators import inline


@inline
def score_branches(
    histogram: Histogram, n_levels: int, params: SplitParams, context: NodeContext, known: Stats
) -> tuple[float, float]:
    """Returns the gain, and the split cost if a ratio is wanted. `known` is a buffer for stats.

    `histogram` has stats per level, and then perhaps those of the missing values. In a small node
    most levels are empty, and adding their zeros is faster than skipping them.
    """
    if histogram.shape[1] == 3 and context.logs:  # With a constant width, the inner loops unroll.
        return _score(histogram, 3, n_levels, params, context, known[:3])
    return _score(histogram, histogram.shape[1], n_levels, params, context, known)


@inline
def _score(
    histogram: Histogram,
    width: int,
    n_levels: int,
    params: SplitParams,
    context: NodeContext,
    known: Stats,
) -> tuple[float, float]:
    clear(known)
    branch_costs, n_branches, n_heavy, n_light = 0.0, 0, 0, 0
    for level in range(n_levels):
        stats = histogram[level][:width]
        occurs = int(stats[width - 1] > 0.0)
        n_branches += occurs
        n_light += occurs & int(not is_enough(params, stats))
        n_heavy += occurs & int(weight_of(stats) > params.c45_weight - C45_EPSILON)
        add(known, stats)
        branch_costs += cost(context, stats)
    if n_light or not 2 <= n_branches <= params.max_branches:
        return NO_GAIN, 0.0
    gain = cost(context, known) - branch_costs
    if params.selection == BY_GAIN:
        return gain, 0.0
    if params.selection == BY_C45:
        negligible = gain * weight_of(known) < C45_EPSILON * math.log(2.0) * context.weight
        gain = NO_GAIN if n_heavy < 2 else 0.0 if negligible else gain
    split_cost = x_log_x(context.logs, int(context.weight)) if context.logs else 0.0
    for level in range(len(histogram)):
        weight = weight_of(histogram[level][:width])
        if context.logs:
            split_cost -= x_log_x(context.logs, int(weight))
        else:
            split_cost += log_cost(weight, context.weight - weight)
    return gain, split_cost
