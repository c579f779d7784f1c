"""Finds the best split of one categorical column: a branch per level, or two subsets.

A column arrives as *groups*: the stats of each level that occurs in the node, in level order, and
last those of the missing values.
"""

import math

from fasttree.arrays import SUM, WEIGHT, Histogram, Ints, Stats
from fasttree.kernels.core.criteria import (
    NO_GAIN,
    NodeContext,
    cost,
    gain_of_a_nat,
    log_cost,
    tolerance,
)
from fasttree.kernels.core.limits import is_enough
from fasttree.kernels.core.records import (
    BY_GAIN,
    LOW,
    MISSING_RANK,
    SHARED,
    UNDECIDED,
    Items,
    Routes,
    Scratch,
    SplitInfo,
    SplitParams,
)
from fasttree.kernels.core.sorting import KEYS, ORDER, sort_keys
from fasttree.kernels.core.stats import TINY, minor_weight, weight_of
from fasttree.kernels.runtime.arrays import add, clear, copy
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.intrinsics import at, float_bits
from fasttree.kernels.split.multiway import score_branches

EXHAUSTIVE_LEVELS = 12
N_SUBSETS = 2 ** (EXHAUSTIVE_LEVELS + 1)  # The missing values are one more group.
_FEW_GROUPS = 4  # Trying all their subsets is as quick as sorting them.
_FREE_LEVELS = 5
_ORDERINGS = 8  # Beyond the exhaustive search, levels are sorted by this many classes in turn.
_SHARE_STEPS = 2.0**32  # Shares are rounded for sorting, so that noise cannot reorder equal ones.
_NEARLY_PURE, _DROPPED_BITS = 2.0**-10, 20


@inline
def group_histogram(histogram: Histogram, scratch: Scratch) -> int:
    """Makes groups of one column's bins, and returns their number."""
    n_groups = 0
    for bin in range(len(histogram)):
        if histogram[bin, histogram.shape[1] - 1] > 0.0:
            copy(scratch.groups[n_groups], histogram[bin])
            scratch.levels[n_groups] = bin if bin < len(histogram) - 1 else MISSING_RANK
            n_groups += 1
    return n_groups


@inline
def group_entries(entries: Ints, items: Items, is_regression: bool, scratch: Scratch) -> int:
    """Makes groups of one column's sorted entries, and returns their number."""
    if len(entries) == 0 or entries[0] >> 32 == entries[len(entries) - 1] >> 32:
        return 1  # One group cannot be split.
    n_groups = i = 0
    while i < len(entries):
        level, stats = entries[at(i)] >> 32, scratch.groups[n_groups]
        weight = total = size = 0.0  # Sums in registers need not wait for memory.
        clear(stats)
        while i < len(entries) and entries[at(i)] >> 32 == level:
            item, i = entries[at(i)] & LOW, i + 1
            size += items.sizes[item]
            if is_regression:
                weight += items.weights[item]
                total += items.weights[item] * items.deviations[item]
            else:
                stats[at(items.labels[item])] += items.weights[item]
        if is_regression:  # No split needs the sum of squares.
            stats[WEIGHT], stats[SUM] = weight, total
        stats[len(stats) - 1], scratch.levels[n_groups], n_groups = size, level, n_groups + 1
    return n_groups


@inline
def score_groups(
    n_groups: int,
    params: SplitParams,
    context: NodeContext,
    to_beat: float,
    scratch: Scratch,
    split: SplitInfo,
) -> tuple[float, float]:
    """Returns the best gain, and its split cost if a ratio is wanted.

    If the gain exceeds `to_beat`, the split is written to `split`.
    """
    if n_groups < 2:
        return NO_GAIN, 0.0
    n_levels = n_groups - 1 if scratch.levels[n_groups - 1] == MISSING_RANK else n_groups
    node, routes, split_cost = split.node[0], split.routes, 0.0
    by_missing = False  # The split parts all values, unseen ones too, from the missing ones.
    groups, known = scratch.groups[:n_groups], scratch.sums[0]
    if params.multiway:
        gain, split_cost = score_branches(groups, n_levels, params, context, known)
    else:
        penalty = _subset_penalty(groups, params, context) if params.level_penalty else 0.0
        gain = _best_subset(n_groups, n_levels, params, context, to_beat + penalty, scratch, routes)
        gain -= penalty
        if penalty > 0.0 and n_levels < n_groups:
            parted = _gain_of_missing(groups, params, context, known)
            by_missing, gain = parted >= gain, max(gain, parted)
            for group in range(n_groups if by_missing and gain > to_beat else 0):
                routes[group]["branch"] = 1 if group == n_levels else 0
    if gain <= to_beat:
        return gain, 0.0

    if params.selection != BY_GAIN and not params.multiway:
        split_cost = _split_cost(groups, routes)
    for group in range(n_levels):
        routes[group]["level"] = scratch.levels[group]
        if params.multiway:
            routes[group]["branch"] = group
    node["threshold"] = node["above"] = math.nan
    node["n_routes"] = 0 if by_missing else n_levels
    if params.multiway:
        node["n_children"], node["missing_branch"] = n_levels, SHARED
    else:
        node["n_children"] = 2
        node["missing_branch"] = routes[n_levels]["branch"] if n_levels < n_groups else UNDECIDED
    return gain, split_cost


@inline
def _split_cost(groups: Stats, routes: Routes) -> float:
    left = right = 0.0
    for group in range(len(groups)):
        weight = weight_of(groups[group])
        left += weight * (routes[group]["branch"] == 0)
        right += weight * (routes[group]["branch"] == 1)
    return log_cost(left, right) + log_cost(right, left)


@inline
def _subset_penalty(groups: Stats, params: SplitParams, context: NodeContext) -> float:
    n_rows = 0.0
    for group in range(len(groups)):
        n_rows += groups[group, groups.shape[1] - 1]
    return penalty_for_levels(len(groups), n_rows, params, context)


@inline
def penalty_for_levels(
    n_levels: int, n_rows: float, params: SplitParams, context: NodeContext
) -> float:
    """Returns a penalty of a bit per level, which is as much as an identifier can gain.

    The first few levels are free, since a numeric column also gets to pick among many thresholds.
    """
    n_bits = max(n_levels - _FREE_LEVELS, 0) * params.level_penalty
    return n_bits * math.log(2.0) * gain_of_a_nat(context, n_rows)


@inline
def _gain_of_missing(
    groups: Stats, params: SplitParams, context: NodeContext, known: Stats
) -> float:
    missing = groups[len(groups) - 1]
    clear(known)
    for group in range(len(groups) - 1):
        add(known, groups[group])
    if not (is_enough(params, known) and is_enough(params, missing)):
        return NO_GAIN
    parts = cost(context, known) + cost(context, missing)
    add(known, missing)
    return cost(context, known) - parts


@helper
def _best_subset(
    n_groups: int,
    n_levels: int,
    params: SplitParams,
    context: NodeContext,
    to_beat: float,
    scratch: Scratch,
    routes: Routes,
) -> float:
    """Returns the best gain. Above `to_beat`, it writes the branches; group 0 goes left."""
    groups = scratch.groups[:n_groups]
    if n_levels <= EXHAUSTIVE_LEVELS:
        # With two classes no subset beats the best split of the sorted levels: a cheap bound.
        if context.two_classes and n_groups > _FEW_GROUPS:
            ceiling, _ = _best_in_order(groups, context.majority, params, False, context, scratch)
            if ceiling < to_beat - tolerance(context, to_beat):
                return NO_GAIN
        gain, left = _best_of_all(groups, params, context, scratch)
        if gain > to_beat:
            for group in range(n_groups):
                routes[group]["branch"] = 1 - (left >> group & 1)
        return gain

    shares = scratch.sums[1]
    clear(shares)
    for group in range(n_groups):
        add(shares, groups[group])
    gain = NO_GAIN
    for _ in range(1 if context.two_classes else _ORDERINGS):
        label = 0 if context.is_regression else take_heaviest(shares, context.weight)
        if label < 0:
            break
        found, n_before = _best_in_order(groups, label, params, True, context, scratch)
        if found > gain + tolerance(context, found):
            gain = found
            if gain > to_beat:
                order = scratch.keys[ORDER]
                for place in range(n_groups):
                    routes[order[place]]["branch"] = 0 if place < n_before else 1
                flip = routes[0]["branch"]
                for group in range(n_groups):
                    routes[group]["branch"] ^= flip
    return gain


@inline
def _rounded_share(part: float, whole: float) -> int:
    return math.floor(min(max(part / max(whole, TINY), -(2.0**30)), 2.0**30) * _SHARE_STEPS + 0.5)


@inline
def take_heaviest(stats: Stats, weight: float) -> int:
    """Returns the heaviest class that is left in `stats`, or -1, and sets its weight to 0."""
    heaviest, most = -1, -1
    for k in range(len(stats) - 1):
        if stats[k] > 0.0 and _rounded_share(stats[k], weight) > most:
            heaviest, most = k, _rounded_share(stats[k], weight)
    if heaviest >= 0:
        stats[heaviest] = 0.0
    return heaviest


@inline
def _best_of_all(
    groups: Stats, params: SplitParams, context: NodeContext, scratch: Scratch
) -> tuple[float, int]:
    """Tries every subset. Returns the best gain and its lowest left side, with a bit per group."""
    sums, costs, size = scratch.sums, scratch.costs[0], groups.shape[1] - 1
    clear(sums[0])
    for group in range(len(groups)):
        for earlier in range(1 << group):
            for k in range(size + 1):
                sums[(1 << group) + earlier, k] = sums[earlier, k] + groups[group, k]
    everything, least = (1 << len(groups)) - 1, math.inf
    for left in range(1, everything, 2):
        right = everything - left
        costs[left] = math.inf
        if is_enough(params, sums[left]) and is_enough(params, sums[right]):
            costs[left] = cost(context, sums[left]) + cost(context, sums[right])
        least = min(least, costs[left])
    gain, left = cost(context, sums[everything]) - least, 1
    while costs[left] > least + tolerance(context, gain):
        left += 2
    return gain, left


@helper
def _best_in_order(
    groups: Stats,
    label: int,
    params: SplitParams,
    limited: bool,
    context: NodeContext,
    scratch: Scratch,
) -> tuple[float, int]:
    """Returns the best gain in the order of `sort_groups`, and the fewest groups before its split.

    The limits on leaves apply only if `limited`.
    """
    n = len(groups)
    order, costs, side = scratch.keys[ORDER], scratch.costs[0], scratch.sums[0]
    sort_groups(groups, label, context, scratch)
    clear(costs[:n])
    for backward in range(2):
        clear(side)
        for step in range(n - 1):
            place = n - 1 - step if backward else step
            add(side, groups[order[place]])
            n_before = place if backward else place + 1
            costs[n_before] += (
                cost(context, side) if not limited or is_enough(params, side) else math.inf
            )
    least = math.inf
    for n_before in range(1, n):
        least = min(least, costs[n_before])
    add(side, groups[order[0]])
    gain, n_before = cost(context, side) - least, 1
    while costs[n_before] > least + tolerance(context, gain):
        n_before += 1
    return gain, n_before


@inline
def sort_groups(groups: Stats, label: int, context: NodeContext, scratch: Scratch) -> None:
    """Sorts the groups by their share of one class or their mean, into scratch.keys[ORDER]."""
    spread = math.sqrt(context.magnitude / context.weight)
    for group in range(len(groups)):
        if context.is_regression:
            key = _rounded_share(groups[group, SUM], groups[group, WEIGHT] * spread)
        elif label == context.majority and context.minor < _NEARLY_PURE * context.weight:
            # All shares are close to 1, so they are told apart by the leading bits of the rest.
            rest = minor_weight(groups[group], label) / weight_of(groups[group])
            key = -(float_bits(rest) + (1 << _DROPPED_BITS - 1) >> _DROPPED_BITS)
        else:
            key = _rounded_share(groups[group, label], weight_of(groups[group]))
        scratch.keys[KEYS, group] = key
        scratch.keys[ORDER, group] = group
    sort_keys(scratch.keys, len(groups))
