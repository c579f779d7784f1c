"""The score of a branch per level."""

import math

from fasttree.kernels.arrays import add, clear
from fasttree.kernels.impurity import (
    C45_EPSILON,
    NO_GAIN,
    Focus,
    cost,
    is_enough,
    log_cost,
    weight_of,
    x_log_x,
)
from fasttree.kernels.jit import Array, inline
from fasttree.kernels.records import BY_C45, BY_GAIN, Rules


@inline
def score_branches(
    table: Array, n_levels: int, rules: Rules, focus: Focus, known: Array
) -> tuple[float, float]:
    """The gain, and the split cost if a ratio is wanted.

    `table` has stats per level, and then perhaps those of the gaps. Some may be empty: most are in
    a small node, and adding zeros is faster than telling which. `known` is room for stats.
    """
    if table.shape[1] == 3 and focus.logs:  # with a constant width, the inner loops unroll
        return _score(table, 3, n_levels, rules, focus, known[:3])
    return _score(table, table.shape[1], n_levels, rules, focus, known)


@inline
def _score(
    table: Array, width: int, n_levels: int, rules: Rules, focus: Focus, known: Array
) -> tuple[float, float]:
    clear(known)
    branches, n_branches, n_heavy, n_light = 0.0, 0, 0, 0
    for level in range(n_levels):
        stats = table[level][:width]
        occurs = int(stats[width - 1] > 0.0)
        n_branches += occurs
        n_light += occurs & int(not is_enough(rules, stats))
        n_heavy += occurs & int(weight_of(stats) > rules.c45_weight - C45_EPSILON)
        add(known, stats)
        branches += cost(focus, stats)
    if n_light or not 2 <= n_branches <= rules.max_branches:
        return NO_GAIN, 0.0
    gain = cost(focus, known) - branches
    if rules.selection == BY_GAIN:
        return gain, 0.0
    if rules.selection == BY_C45:
        negligible = gain * weight_of(known) < C45_EPSILON * math.log(2.0) * focus.weight
        gain = NO_GAIN if n_heavy < 2 else 0.0 if negligible else gain
    split_cost = x_log_x(focus.logs, int(focus.weight)) if focus.logs else 0.0
    for level in range(len(table)):
        weight = weight_of(table[level][:width])
        if focus.logs:
            split_cost -= x_log_x(focus.logs, int(weight))
        else:
            split_cost += log_cost(weight, focus.weight - weight)
    return gain, split_cost
