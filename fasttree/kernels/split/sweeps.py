"""Finds the best split of a run of sorted entries.

Every sweep returns the best gain of splitting after one of entries[first:stop], and the lowest
position with it. If the gain is clearly below `to_beat`, it may be NO_GAIN, at position -1.
"""

import math

from fasttree.arrays import Floats, Int32s, Ints
from fasttree.criteria import GINI
from fasttree.kernels.core.criteria import (
    NO_GAIN,
    NodeContext,
    is_quadratic,
    running_costs,
    tolerance,
    x_log_x,
)
from fasttree.kernels.core.records import LOW, Items, Scratch, SplitParams
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.intrinsics import at, read_float64

_LEFT, _RIGHT, _FACTORS = range(3)  # the rows of Scratch.costs
_BLOCK = 4


@inline
def sweep(
    entries: Ints,
    first: int,
    stop: int,
    items: Items,
    params: SplitParams,
    context: NodeContext,
    to_beat: float,
    scratch: Scratch,
) -> tuple[float, int]:
    if first >= stop:
        return NO_GAIN, -1
    if sweeps_deviations(params, context):
        factors = scratch.costs[_FACTORS]
        return _sweep_deviations(entries, first, stop, items.deviations, context, to_beat, factors)
    if context.plain_rows and context.two_classes and context.logs:
        return _sweep_counts(entries, first, stop, items.labels, context, to_beat)
    has_all = context.plain_rows and len(entries) == context.weight
    if has_all and not context.two_classes and (context.logs or context.criterion == GINI):
        return _sweep_classes(entries, first, stop, items.labels, context, to_beat, scratch.sums[0])
    return _sweep_any(entries, first, stop, items, context, to_beat, scratch)


@inline
def sweeps_deviations(params: SplitParams, context: NodeContext) -> bool:
    return context.plain_rows and is_quadratic(context) and not params.share_missing


@helper
def prepare_deviations(
    node_items: Ints, items: Items, context: NodeContext, scratch: Scratch
) -> None:
    """Makes the items' deviations add up to zero. A split's gain is then the square of their
    running sum, times a factor for its position that serves every column.
    """
    n, total = float(len(node_items)), 0.0
    for item in node_items:
        if not context.is_regression:  # Scaling by n keeps the deviations of classes whole.
            items.deviations[at(item)] = n * (items.labels[at(item)] != context.majority)
        total += items.deviations[at(item)]
    for item in node_items:
        items.deviations[at(item)] -= total / n
    scale, factors = n if context.is_regression else 2.0 / n, scratch.costs[_FACTORS]
    for i in range(len(node_items) - 1):
        factors[i] = scale / ((i + 1.0) * (n - i - 1.0))


@inline
def _sweep_deviations(
    entries: Ints,
    first: int,
    stop: int,
    deviations: Floats,
    context: NodeContext,
    to_beat: float,
    factors: Floats,
) -> tuple[float, int]:
    running, best, position = 0.0, NO_GAIN, -1
    bar = to_beat - tolerance(context, to_beat)
    for i in range(first):
        running += deviations[entries[i] & LOW]
    start = first
    while start < stop:
        # Few positions beat the bar, so whole blocks of them are passed over with one branch.
        while start + _BLOCK <= stop:
            ahead, highest = running, 0.0
            for i in range(_BLOCK):
                ahead += deviations[entries[at(start + i)] & LOW]
                gain = ahead * ahead * factors[at(start + i)]
                highest = gain if gain > highest else highest
            if (highest > bar) & (entries[at(start)] >> 32 != entries[at(start + _BLOCK)] >> 32):
                break
            running, start = ahead, start + _BLOCK
        for i in range(start, min(start + _BLOCK, stop)):
            running += deviations[entries[at(i)] & LOW]
            gain = running * running * factors[at(i)]
            if gain > bar and entries[at(i)] >> 32 != entries[at(i + 1)] >> 32:
                best, position, bar = gain, i, gain + tolerance(context, gain)
        start += _BLOCK
    return best, position


@inline
def _sweep_counts(
    entries: Ints, first: int, stop: int, labels: Int32s, context: NodeContext, to_beat: float
) -> tuple[float, int]:
    """Sweeps by the entropy of two classes, looking up x log x for the whole-number counts."""
    n, logs, majority = len(entries), context.logs, context.majority
    has_all = n == context.weight  # No row with a missing value is left out.
    n_minor, left = int(context.minor) if has_all else 0, 0
    for i in range(0 if has_all else n):
        n_minor += 1 if labels[entries[i] & LOW] != majority else 0
    for i in range(first):
        left += 1 if labels[entries[i] & LOW] != majority else 0
    whole = x_log_x(logs, n) - x_log_x(logs, n_minor) - x_log_x(logs, n - n_minor)
    best, position, bar = NO_GAIN, -1, to_beat - tolerance(context, to_beat)
    for i in range(first, stop):
        left += 1 if labels[entries[at(i)] & LOW] != majority else 0
        n_left, n_right, right = i + 1, n - i - 1, n_minor - left
        gain = whole - (x_log_x(logs, n_left) - x_log_x(logs, left) - x_log_x(logs, n_left - left))
        gain -= x_log_x(logs, n_right) - x_log_x(logs, right) - x_log_x(logs, n_right - right)
        if gain > bar and entries[at(i)] >> 32 != entries[at(i + 1)] >> 32:
            best, position, bar = gain, i, gain + tolerance(context, gain)
    return best, position


@helper
def _sweep_classes(
    entries: Ints,
    first: int,
    stop: int,
    labels: Int32s,
    context: NodeContext,
    to_beat: float,
    left: Floats,
) -> tuple[float, int]:
    """Sweeps all of a node's rows in one pass, for three classes or more. `left` is a buffer.

    Each side has a sum over the classes outside the majority: of their squares for Gini, and of
    x log x for entropy.
    """
    n = float(len(entries))
    logs = context.logs
    majority = context.majority
    is_gini = context.criterion == GINI
    left_sum = right_sum = left_minor = 0.0
    for k in range(len(left) - 1):
        count, left[k] = read_float64(context.stats + 8 * k) * (k != majority), 0.0
        right_sum += count * count if is_gini else x_log_x(logs, int(count))
    whole = _cost_of_sum(context, n, context.minor, right_sum)
    best, position, bar = NO_GAIN, -1, to_beat - tolerance(context, to_beat)
    for i in range(stop):
        label = labels[entries[at(i)] & LOW]
        before, is_minor = left[at(label)], 1.0 * (label != majority)
        rest, left[at(label)] = read_float64(context.stats + 8 * label) - before, before + 1.0
        if is_gini:
            left_sum += is_minor * (2.0 * before + 1.0)
            right_sum -= is_minor * (2.0 * rest - 1.0)
        else:
            left_sum += is_minor * (x_log_x(logs, int(before) + 1) - x_log_x(logs, int(before)))
            right_sum -= is_minor * (x_log_x(logs, int(rest)) - x_log_x(logs, int(rest) - 1))
        left_minor += is_minor
        gain = whole - _cost_of_sum(context, i + 1.0, left_minor, left_sum)
        gain -= _cost_of_sum(context, n - i - 1.0, context.minor - left_minor, right_sum)
        if (gain > bar) & (entries[at(i)] >> 32 != entries[at(i + 1)] >> 32) and i >= first:
            best, position, bar = gain, i, gain + tolerance(context, gain)
    return best, position


@inline
def _cost_of_sum(context: NodeContext, n: float, minor: float, total: float) -> float:
    if context.criterion == GINI:
        return -(minor * minor + total) / n
    return x_log_x(context.logs, int(n)) - x_log_x(context.logs, int(n - minor)) - total


@helper
def _sweep_any(
    entries: Ints,
    first: int,
    stop: int,
    items: Items,
    context: NodeContext,
    to_beat: float,
    scratch: Scratch,
) -> tuple[float, int]:
    left, right = scratch.costs[_LEFT], scratch.costs[_RIGHT]
    running_costs(entries, items, context, False, scratch.sums[0], left)
    running_costs(entries, items, context, True, scratch.sums[0], right)
    least = math.inf
    for i in range(first, stop):
        can_split = entries[at(i)] >> 32 != entries[at(i + 1)] >> 32
        left[at(i)] = left[at(i)] + right[at(i + 1)] if can_split else math.inf
        least = min(least, left[at(i)])
    gain = right[0] - least
    if least < math.inf and gain >= to_beat - tolerance(context, to_beat):
        for i in range(first, stop):
            if left[at(i)] <= least + tolerance(context, gain):
                return gain, i
    return gain, -1
