"""The best cut of one sorted numeric column."""

import math

from fasttree.kernels.arrays import clear, copy
from fasttree.kernels.impurity import NO_GAIN, TINY, Focus, pair_cost, tolerance
from fasttree.kernels.intrinsics import at
from fasttree.kernels.jit import Array, helper, inline
from fasttree.kernels.records import (
    GAP_RANK,
    GINI,
    LOW,
    SHARED,
    UNDECIDED,
    Items,
    Rules,
    Scratch,
)
from fasttree.kernels.sorting import SPARE_KEYS


@inline
def score_cuts(
    entries: Array,
    values: Array,
    items: Items,
    rules: Rules,
    focus: Focus,
    to_beat: float,
    scratch: Scratch,
    chosen: Array,
) -> float:
    """The best gain. If it exceeds `to_beat`, the cut is written to chosen[0].

    Ties go to the lowest cut, and then send gaps to the right. Gaps sort last, so the cut
    that parts them from all the numbers counts as the highest.
    """
    n_known = len(entries)
    while n_known > 0 and entries[n_known - 1] >> 32 == GAP_RANK:
        n_known -= 1
    n_gaps = len(entries) - n_known
    if n_known == 0:
        return NO_GAIN
    costs, tallies = scratch.costs, scratch.sums[0]
    swept = entries[:n_known] if rules.share_missing else entries[:]
    gain, cut = _sweep(swept, 0, items, rules, focus, to_beat, costs, tallies)
    missing_branch = SHARED if rules.share_missing else 1 if n_gaps else UNDECIDED

    if n_gaps and not rules.share_missing:
        gaps_first = scratch.keys[SPARE_KEYS][: len(entries)]
        copy(gaps_first, entries[n_known:])
        copy(gaps_first[n_gaps:], entries[:n_known])
        margin = tolerance(focus, max(gain, to_beat))
        floor = to_beat - margin
        other, other_cut = _sweep(gaps_first, n_gaps, items, rules, focus, floor, costs, tallies)
        lower = other_cut - n_gaps < cut and other >= gain - margin
        if other_cut >= 0 and (cut < 0 or lower or other > gain + margin):
            cut, missing_branch = other_cut - n_gaps, 0
        gain = max(gain, other)

    if gain > to_beat:
        node = chosen[0]
        node["threshold"] = values[entries[cut] & LOW]
        node["above"] = values[entries[cut + 1] & LOW]
        node["missing_branch"], node["n_children"], node["n_routes"] = missing_branch, 2, 0
    return gain


@helper
def _sweep(
    entries: Array,
    first: int,
    items: Items,
    rules: Rules,
    focus: Focus,
    to_beat: float,
    costs: Array,
    tallies: Array,
) -> tuple[float, int]:
    """The best gain of cutting after entry `first` or a later one, and the lowest cut that has it.

    The cut is -1 when the gain is clearly below `to_beat`.
    """
    n = len(entries)
    if entries[first] >> 32 == entries[n - 1] >> 32:
        return NO_GAIN, -1
    first = max(first, _entries_short_of_leaf(entries, items, rules, False))
    stop = n - 1 - _entries_short_of_leaf(entries, items, rules, True)
    left, right = costs[0], costs[1]
    _running_costs(entries, items, focus, False, tallies, left)
    _running_costs(entries, items, focus, True, tallies, right)
    least = math.inf
    for i in range(first, stop):
        is_cut = entries[at(i)] >> 32 != entries[at(i + 1)] >> 32
        left[at(i)] = left[at(i)] + right[at(i + 1)] if is_cut else math.inf
        least = min(least, left[at(i)])
    gain = right[0] - least
    if least < math.inf and gain >= to_beat - tolerance(focus, to_beat):
        for i in range(first, stop):
            if left[at(i)] <= least + tolerance(focus, gain):
                return gain, i
    return gain, -1


@inline
def _entries_short_of_leaf(entries: Array, items: Items, rules: Rules, backward: bool) -> int:
    """How many entries from one end still hold too few rows for a leaf."""
    n_rows = 0.0
    for step in range(len(entries)):
        n_rows += items.sizes[entries[at(len(entries) - 1 - step if backward else step)] & LOW]
        if n_rows >= rules.min_leaf_rows:
            return step
    return len(entries)


@inline
def _running_costs(
    entries: Array, items: Items, focus: Focus, backward: bool, tallies: Array, costs: Array
) -> None:
    """costs[i] is the cost of the entries from one end to i, wherever a value ends at i.

    A step takes the same time for any number of classes: the majority is set against the rest as
    if there were two, and `mixing` makes up for the rest being several.
    """
    n, scale, criterion = len(entries), 1.0 / focus.weight, focus.criterion
    major = minor = mixing = 0.0
    if not focus.two_classes:
        clear(tallies)
    for step in range(n):
        i = n - 1 - step if backward else step
        item = entries[at(i)] & LOW
        label, weight = items.labels[item], items.weights[item]
        minor_weight = weight * (label != focus.majority)
        if not focus.two_classes:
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
