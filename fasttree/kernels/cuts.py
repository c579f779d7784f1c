"""The best cut of one sorted numeric column."""

import math

from fasttree.kernels.arrays import clear, copy
from fasttree.kernels.impurity import (
    C45_EPSILON,
    NO_GAIN,
    TINY,
    Focus,
    log_cost,
    pair_cost,
    square_cost,
    tolerance,
)
from fasttree.kernels.intrinsics import at
from fasttree.kernels.jit import Array, helper, inline
from fasttree.kernels.records import (
    BY_C45,
    BY_GAIN,
    GAP_RANK,
    GINI,
    LOW,
    SHARED,
    SQUARED_ERROR,
    UNDECIDED,
    Items,
    Rules,
    Scratch,
)
from fasttree.kernels.sorting import SPARE_KEYS

_C45_SIDE_SHARE, _C45_HEAVIEST_SIDE = 0.1, 25.0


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
) -> tuple[float, float]:
    """The best gain, and its split cost if a ratio is wanted.

    If the gain exceeds `to_beat`, the cut is written to chosen[0]. Ties go to the lowest cut, and
    then send gaps to the right. Gaps sort last, so the cut that parts them from all the numbers
    counts as the highest.
    """
    n_known = len(entries)
    while n_known > 0 and entries[n_known - 1] >> 32 == GAP_RANK:
        n_known -= 1
    n_gaps = len(entries) - n_known
    if n_known == 0:
        return NO_GAIN, 0.0
    costs, tallies = scratch.costs, scratch.sums[0]
    swept = entries[: n_known if rules.share_missing else len(entries)]
    first, stop = _legal_cuts(swept, 0, items, rules)
    gain, cut = _sweep(swept, first, stop, items, focus, to_beat, costs, tallies)
    missing_branch = SHARED if rules.share_missing else 1 if n_gaps else UNDECIDED

    if n_gaps and not rules.share_missing:
        gaps_first = scratch.keys[SPARE_KEYS][: len(entries)]
        copy(gaps_first, entries[n_known:])
        copy(gaps_first[n_gaps:], entries[:n_known])
        margin = tolerance(focus, max(gain, to_beat))
        first, stop = _legal_cuts(gaps_first, n_gaps, items, rules)
        other, other_cut = _sweep(
            gaps_first, first, stop, items, focus, to_beat - margin, costs, tallies
        )
        lower = other_cut - n_gaps < cut and other >= gain - margin
        if other_cut >= 0 and (cut < 0 or lower or other > gain + margin):
            cut, missing_branch = other_cut - n_gaps, 0
        gain = max(gain, other)
    if gain <= to_beat:
        return gain, 0.0

    node = chosen[0]
    node["threshold"], node["above"] = values[entries[cut] & LOW], values[entries[cut + 1] & LOW]
    node["missing_branch"], node["n_children"], node["n_routes"] = missing_branch, 2, 0
    if rules.selection == BY_GAIN:
        return gain, 0.0
    if rules.selection == BY_C45:  # it charges for the number of cuts that were tried
        n_cuts = 0
        for i in range(first, stop):
            n_cuts += 1 if entries[at(i)] >> 32 != entries[at(i + 1)] >> 32 else 0
        gain -= math.log(n_cuts)
        if gain < C45_EPSILON * math.log(2.0) * focus.weight:
            return NO_GAIN, 0.0
    left, right = _total(entries[: cut + 1], items.weights), _total(swept[cut + 1 :], items.weights)
    gaps = _total(entries[n_known:], items.weights)
    split_cost = (
        log_cost(left, right + gaps) + log_cost(right, left + gaps) + log_cost(gaps, left + right)
    )
    return gain, split_cost


@inline
def _total(entries: Array, amounts: Array) -> float:
    total = 0.0
    for entry in entries:
        total += amounts[entry & LOW]
    return total


@helper
def _legal_cuts(entries: Array, first: int, items: Items, rules: Rules) -> tuple[int, int]:
    """The range of entries, from `first` on, after which a cut leaves enough on both sides."""
    n = len(entries)
    if entries[first] >> 32 == entries[n - 1] >> 32:
        return 0, 0
    least = rules.min_leaf_weight
    if rules.selection == BY_C45:
        least = _C45_SIDE_SHARE * _total(entries, items.weights) / rules.n_classes
        if least < rules.c45_weight + C45_EPSILON:
            least = rules.c45_weight
        elif least > _C45_HEAVIEST_SIDE + C45_EPSILON:
            least = _C45_HEAVIEST_SIDE
        # It also counts rows, whole. An item is one row, or a lump of whole rows.
        if n < 2 * least - C45_EPSILON and _total(entries, items.sizes) < 2 * least - C45_EPSILON:
            return 0, 0
        least -= C45_EPSILON
    low, high = (
        _too_few(entries, items, rules.min_leaf_rows, least, False),
        _too_few(entries, items, rules.min_leaf_rows, least, True),
    )
    return max(first, low), n - 1 - high


@inline
def _too_few(
    entries: Array, items: Items, min_rows: float, min_weight: float, backward: bool
) -> int:
    """How many entries from one end are still too few for a leaf."""
    n_rows = weight = 0.0
    for step in range(len(entries)):
        item = entries[at(len(entries) - 1 - step if backward else step)] & LOW
        n_rows, weight = n_rows + items.sizes[item], weight + items.weights[item]
        if n_rows >= min_rows and weight >= min_weight:
            return step
    return len(entries)


@helper
def _sweep(
    entries: Array,
    first: int,
    stop: int,
    items: Items,
    focus: Focus,
    to_beat: float,
    costs: Array,
    tallies: Array,
) -> tuple[float, int]:
    """The best gain of cutting after one of entries[first:stop], and the lowest cut that has it.

    The cut is -1 when the gain is clearly below `to_beat`.
    """
    if first >= stop:
        return NO_GAIN, -1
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
        if criterion == SQUARED_ERROR:
            major += weight
            minor += weight * items.deviations[item]
            costs[at(i)] = square_cost(minor, major)
            continue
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
