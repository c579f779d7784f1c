"""The limits that stop a node from being split."""

import math

from fasttree.arrays import SQUARES, WEIGHT, Stats
from fasttree.kernels.core.records import BY_C45, SplitParams
from fasttree.kernels.core.stats import TINY, errors_in, weight_of
from fasttree.kernels.runtime.decorators import helper, inline

C45_EPSILON = 1e-6  # C4.5 takes numbers this close for equal.
ROW_ROUNDING = 1e-9  # Fractions of rows that add up to a whole number may miss it by this much.


@inline
def is_enough(params: SplitParams, stats: Stats) -> bool:
    """Tells whether a branch with these stats is large enough to be a leaf."""
    if stats[len(stats) - 1] < params.min_leaf_rows:
        return False
    if params.min_leaf_weight == 0.0:
        return True
    weight = stats[WEIGHT] if params.is_regression else weight_of(stats)
    return weight >= params.min_leaf_weight


@helper
def may_split(params: SplitParams, stats: Stats, depth: int) -> bool:
    """Tells whether a node is shallow, large and impure enough to look for a split."""
    n_rows = stats[len(stats) - 1]
    if depth >= params.max_depth or n_rows < max(params.min_split_rows, 2 * params.min_leaf_rows):
        return False
    if params.is_regression:
        return stats[SQUARES] > 0.0
    if params.selection == BY_C45:
        heavy_enough = weight_of(stats) >= 2 * params.c45_weight - C45_EPSILON
        return heavy_enough and errors_in(stats) >= C45_EPSILON
    n_units = 0.0 if len(params.unit_weights) else math.inf
    for k in range(len(params.unit_weights)):
        n_units += stats[k] / max(params.unit_weights[k], TINY)
    return errors_in(stats) > 0.0 and n_units >= 1.0 + ROW_ROUNDING
