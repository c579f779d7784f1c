"""Finds the best cut in a run of sorted entries.

Every sweep returns the best gain of cutting after one of entries[first:stop], and the lowest cut
that has it. When the gain is clearly below `to_beat`, the cut is -1 and the gain may be NO_GAIN.
"""

import math

from fasttree.kernels.arrays import clear
from fasttree.kernels.impurity import (
    NO_GAIN,
    TINY,
    Focus,
    pair_cost,
    square_cost,
    tolerance,
    x_log_x,
)
from fasttree.kernels.intrinsics import at
from fasttree.kernels.jit import Array, helper, inline
from fasttree.kernels.records import ENTROPY, GINI, LOW, SQUARED_ERROR, Items, Rules, Scratch

_LEFT, _RIGHT, _FACTORS = range(3)  # the rows of Scratch.costs


@inline
def sweep(
    entries: Array,
    first: int,
    stop: int,
    items: Items,
    rules: Rules,
    focus: Focus,
    to_beat: float,
    scratch: Scratch,
) -> tuple[float, int]:
    if first >= stop:
        return NO_GAIN, -1
    if sweeps_deviations(rules, focus):
        return _sweep_deviations(
            entries, first, stop, items.deviations, focus, to_beat, scratch.costs[_FACTORS]
        )
    if focus.plain_rows and focus.two_classes and focus.logs:
        return _sweep_counts(entries, first, stop, items.labels, focus, to_beat)
    return _sweep_any(entries, first, stop, items, focus, to_beat, scratch)


@inline
def sweeps_deviations(rules: Rules, focus: Focus) -> bool:
    squares = focus.two_classes and focus.criterion != ENTROPY
    return focus.plain_rows and squares and not rules.share_missing


@helper
def prepare_deviations(members: Array, items: Items, focus: Focus, scratch: Scratch) -> None:
    """Makes the items' deviations add up to zero. A cut's gain is then the square of their running
    sum, times a factor of its position that serves every column. Classes keep to whole numbers.
    """
    n, total = float(len(members)), 0.0
    for item in members:
        if focus.criterion == GINI:
            items.deviations[at(item)] = n * (items.labels[at(item)] != focus.majority)
        total += items.deviations[at(item)]
    for item in members:
        items.deviations[at(item)] -= total / n
    scale, factors = 2.0 / n if focus.criterion == GINI else n, scratch.costs[_FACTORS]
    for i in range(len(members) - 1):
        factors[i] = scale / ((i + 1.0) * (n - i - 1.0))


@inline
def _sweep_deviations(
    entries: Array,
    first: int,
    stop: int,
    deviations: Array,
    focus: Focus,
    to_beat: float,
    factors: Array,
) -> tuple[float, int]:
    running, best, cut = 0.0, NO_GAIN, -1
    bar = to_beat - tolerance(focus, to_beat)
    for i in range(first):
        running += deviations[entries[i] & LOW]
    for i in range(first, stop):
        running += deviations[entries[at(i)] & LOW]
        gain = running * running * factors[at(i)]
        if gain > bar and entries[at(i)] >> 32 != entries[at(i + 1)] >> 32:
            best, cut, bar = gain, i, gain + tolerance(focus, gain)
    return best, cut


@inline
def _sweep_counts(
    entries: Array, first: int, stop: int, labels: Array, focus: Focus, to_beat: float
) -> tuple[float, int]:
    """Entropy of two classes, by looking whole numbers up."""
    n, logs, majority = len(entries), focus.logs, focus.majority
    has_all = n == focus.weight  # no gap is left out
    n_minor, left = int(focus.minor) if has_all else 0, 0
    for i in range(0 if has_all else n):
        n_minor += 1 if labels[entries[i] & LOW] != majority else 0
    for i in range(first):
        left += 1 if labels[entries[i] & LOW] != majority else 0
    whole = x_log_x(logs, n) - x_log_x(logs, n_minor) - x_log_x(logs, n - n_minor)
    best, cut, bar = NO_GAIN, -1, to_beat - tolerance(focus, to_beat)
    for i in range(first, stop):
        left += 1 if labels[entries[at(i)] & LOW] != majority else 0
        n_left, n_right, right = i + 1, n - i - 1, n_minor - left
        gain = whole - (x_log_x(logs, n_left) - x_log_x(logs, left) - x_log_x(logs, n_left - left))
        gain -= x_log_x(logs, n_right) - x_log_x(logs, right) - x_log_x(logs, n_right - right)
        if gain > bar and entries[at(i)] >> 32 != entries[at(i + 1)] >> 32:
            best, cut, bar = gain, i, gain + tolerance(focus, gain)
    return best, cut


@helper
def _sweep_any(
    entries: Array,
    first: int,
    stop: int,
    items: Items,
    focus: Focus,
    to_beat: float,
    scratch: Scratch,
) -> tuple[float, int]:
    left, right = scratch.costs[_LEFT], scratch.costs[_RIGHT]
    _running_costs(entries, items, focus, False, scratch.sums[0], left)
    _running_costs(entries, items, focus, True, scratch.sums[0], right)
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
