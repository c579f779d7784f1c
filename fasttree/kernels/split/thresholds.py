"""Finds the best threshold of one sorted numeric column."""

import math

from fasttree.arrays import Floats, Ints
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext, log_cost, tolerance
from fasttree.kernels.core.limits import C45_EPSILON
from fasttree.kernels.core.records import (
    BY_C45,
    BY_GAIN,
    LOW,
    MISSING_RANK,
    SHARED,
    UNDECIDED,
    Items,
    Scratch,
    SplitInfo,
    SplitParams,
)
from fasttree.kernels.core.sorting import SPARE_KEYS
from fasttree.kernels.runtime.arrays import copy
from fasttree.kernels.runtime.decorators import inline
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.split.sweeps import sweep

_C45_SIDE_SHARE, _C45_HEAVIEST_SIDE = 0.1, 25.0


@inline
def score_thresholds(
    entries: Ints,
    items: Items,
    params: SplitParams,
    context: NodeContext,
    to_beat: float,
    scratch: Scratch,
    split: SplitInfo,
) -> tuple[float, float]:
    """Returns the best gain, and its split cost if a ratio is wanted.

    If the gain exceeds `to_beat`, the split is written to `split`. Ties go to the lowest threshold,
    and then send missing values to the right. Those sort last, so the split that parts them from
    all the numbers counts as the highest.
    """
    n_known = len(entries)
    while n_known > 0 and entries[n_known - 1] >> 32 == MISSING_RANK:
        n_known -= 1
    n_missing = len(entries) - n_known
    if n_known == 0:
        return NO_GAIN, 0.0
    swept = entries[: n_known if params.share_missing else len(entries)]
    first, stop = _legal_range(swept, 0, items, params, context)
    gain, best = sweep(swept, first, stop, items, params, context, to_beat, scratch)
    missing_branch = SHARED if params.share_missing else 1 if n_missing else UNDECIDED

    if n_missing and not params.share_missing:
        missing_first = scratch.keys[SPARE_KEYS][: len(entries)]
        copy(missing_first, entries[n_known:])
        copy(missing_first[n_missing:], entries[:n_known])
        margin = tolerance(context, max(gain, to_beat))
        first, stop = _legal_range(missing_first, n_missing, items, params, context)
        other_gain, other_best = sweep(
            missing_first, first, stop, items, params, context, to_beat - margin, scratch
        )
        lower = other_best - n_missing < best and other_gain >= gain - margin
        if other_best >= 0 and (best < 0 or lower or other_gain > gain + margin):
            best, missing_branch = other_best - n_missing, 0
        gain = max(gain, other_gain)
    if gain <= to_beat:
        return gain, 0.0

    node = split.node[0]
    split.cut[0], split.cut[1] = entries[best], entries[best + 1]
    node["missing_branch"], node["n_children"], node["n_routes"] = missing_branch, 2, 0
    if params.selection == BY_GAIN:
        return gain, 0.0
    if params.selection == BY_C45:  # C4.5 charges for the number of thresholds that were tried.
        n_tried = 0
        for i in range(first, stop):
            n_tried += 1 if entries[at(i)] >> 32 != entries[at(i + 1)] >> 32 else 0
        gain -= math.log(n_tried)
        if gain < C45_EPSILON * math.log(2.0) * context.weight:
            return NO_GAIN, 0.0
    left = _total_weight(entries[: best + 1], items.weights, context)
    right = _total_weight(swept[best + 1 :], items.weights, context)
    missing = max(context.weight - left - right, 0.0) if n_missing else 0.0
    split_cost = log_cost(left, right + missing) + log_cost(right, left + missing)
    return gain, split_cost + log_cost(missing, left + right)


@inline
def _total_weight(entries: Ints, weights: Floats, context: NodeContext) -> float:
    if context.plain_rows:
        return float(len(entries))
    total = 0.0
    for entry in entries:
        total += weights[entry & LOW]
    return total


@inline
def _legal_range(
    entries: Ints, first: int, items: Items, params: SplitParams, context: NodeContext
) -> tuple[int, int]:
    """Returns the range of entries, from `first` on, after which a split is within the limits."""
    n = len(entries)
    if entries[first] >> 32 == entries[n - 1] >> 32:
        return 0, 0
    least = params.min_leaf_weight
    if least == 0.0 and params.min_leaf_rows == 0.0 and params.selection != BY_C45:
        return first, n - 1
    if params.selection == BY_C45:
        least = _C45_SIDE_SHARE * _total_weight(entries, items.weights, context) / params.n_classes
        if least < params.c45_weight + C45_EPSILON:
            least = params.c45_weight
        elif least > _C45_HEAVIEST_SIDE + C45_EPSILON:
            least = _C45_HEAVIEST_SIDE
        # C4.5 also holds the number of rows to this limit. With it, every item is one row.
        if n < 2 * least - C45_EPSILON:
            return 0, 0
        least -= C45_EPSILON
    low = _too_few(entries, items, params.min_leaf_rows, least, False)
    high = _too_few(entries, items, params.min_leaf_rows, least, True)
    return max(first, low), n - 1 - high


@inline
def _too_few(
    entries: Ints, items: Items, min_rows: float, min_weight: float, backward: bool
) -> int:
    """Returns how many entries from one end are still too few for a leaf."""
    n_rows = weight = 0.0
    for step in range(len(entries)):
        item = entries[at(len(entries) - 1 - step if backward else step)] & LOW
        n_rows, weight = n_rows + items.sizes[item], weight + items.weights[item]
        if n_rows >= min_rows and weight >= min_weight:
            return step
    return len(entries)
