"""Scores a node's splits by what they lead to, if each side then gets its own best split.

That takes a pass over the rows for every column, so it is done in a few *coarse bins*, which hold
about as many of the node's rows each. An *ordering* lines up one column's bins: numbers by value,
with the missing ones first or last, and levels by their mean or their share of a heavy class.
"""

import math
from typing import NamedTuple

from fasttree.arrays import (
    MEAN,
    SQUARES,
    WEIGHT,
    Bytes2D,
    Floats,
    Floats2D,
    Floats3D,
    Histogram,
    Ints,
    Stats,
    UInt32s2D,
)
from fasttree.kernels.core.cells import is_numeric
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext, cost, node_context
from fasttree.kernels.core.limits import is_enough
from fasttree.kernels.core.records import (
    COARSE_BINS,
    LOW,
    MISSING_RANK,
    BinnedData,
    Scratch,
    SplitParams,
)
from fasttree.kernels.core.sorting import ORDER
from fasttree.kernels.core.stats import TINY, classes_in, weight_of
from fasttree.kernels.histogram.nodes import has_bin_per_level, weight_of_row
from fasttree.kernels.runtime.arrays import add, clear, copy
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.split.subsets import group_histogram, sort_groups, take_heaviest

ABSENT = 255  # It stands in for the coarse bin of a bin without rows.
MOST_ORDERINGS = 3  # A column has at most so many.
_RESIDUE = 1e-12  # Subtraction may leave so much of the node's weight, which counts as 1.


class Orderings(NamedTuple):
    columns: Ints
    coarse_bins: Bytes2D  # It is indexed by [ordering, bin].
    gains: Floats2D  # [ordering, coarse bin] has the gain of a split above it, or NO_GAIN.


class CoarseRows(NamedTuple):
    """A node's rows. Each adds its weight to one *sum*: its class's, or that of the weights.

    With a numeric target it also adds its weighted deviation to a second sum.
    """

    counters: UInt32s2D  # [row, ordering] has coarse bin * orderings + ordering.
    sums: Ints
    weights: Floats
    deviations: Floats  # It is empty if the target is a class.
    totals: Floats2D  # [sum, counter] has the total of the coarse bins up to the counter's.


@kernel(binned=[COARSE_BINS])
def order_bins(
    binned: BinnedData,
    params: SplitParams,
    histogram: Histogram,
    stats: Stats,
    scratch: Scratch,
    sides: Floats2D,
    orderings: Orderings,
) -> int:
    """Writes the orderings and returns their number. `sides` is a buffer of three stats."""
    context, n = node_context(params, stats, 1, True), 0
    order, classes = scratch.keys[ORDER], sides[2]
    for j in range(len(binned.layout)):
        missing_bin = binned.bin_offsets[j + 1] - binned.bin_offsets[j] - 1
        n_groups = group_histogram(histogram[binned.bin_offsets[j] :][: missing_bin + 1], scratch)
        numeric, groups = is_numeric(binned.layout, j), scratch.groups[:n_groups]
        if n_groups < 2 or not (numeric or has_bin_per_level(binned, j)):
            continue
        n_ways = 1 if context.two_classes else min(classes_in(stats), MOST_ORDERINGS)
        if numeric:
            n_ways = 2 if scratch.levels[n_groups - 1] == MISSING_RANK else 1
        copy(classes, stats)
        for way in range(n_ways if n_groups > 2 else 1):
            for place in range(n_groups):
                order[place] = (place + n_groups - way) % n_groups
            if not numeric:
                label = 0 if params.is_regression else take_heaviest(classes, context.weight)
                sort_groups(groups, label, context, scratch)
            orderings.columns[n] = j
            job = params, context, scratch, sides
            _coarsen(job, n_groups, missing_bin, orderings.coarse_bins[n], orderings.gains[n])
            n += 1
    return n


@inline
def _coarsen(
    job: tuple[SplitParams, NodeContext, Scratch, Floats2D],
    n_groups: int,
    missing_bin: int,
    coarse_bins: Bytes2D,
    gains: Floats,
) -> None:
    """Merges the sorted groups into coarse bins, and scores the splits between those."""
    params, context, scratch, sides = job
    left, right, size = sides[0], sides[1], sides.shape[1] - 1
    for bin in range(len(coarse_bins)):
        coarse_bins[bin] = ABSENT
    for coarse in range(len(gains)):
        gains[coarse] = NO_GAIN
    clear(left)
    clear(right)
    for group in range(n_groups):
        add(right, scratch.groups[group])
    whole, coarse, n_before = cost(context, right), 0, 0.0
    for place in range(n_groups):
        group = scratch.keys[ORDER, place]
        stats, n_unfilled = scratch.groups[group], len(gains) - coarse
        coarse_bins[min(scratch.levels[group], missing_bin)] = coarse
        for k in range(size + 1):
            left[k], right[k] = left[k] + stats[k], right[k] - stats[k]
        is_full = (left[size] - n_before) * (n_unfilled - 1) >= right[size]
        if place < n_groups - 1 and (is_full or n_groups - place <= n_unfilled):
            if is_enough(params, left) and is_enough(params, right):
                gains[coarse] = whole - cost(context, left) - cost(context, right)
            coarse, n_before = coarse + 1, left[size]


@kernel(binned=[COARSE_BINS])
def coarsen_rows(
    binned: BinnedData,
    packed_rows: Ints,
    stats: Stats,
    sum_of_class: Ints,
    orderings: Orderings,
    rows: CoarseRows,
) -> None:
    """Fills `rows`, whose totals start as zeros. Weights and deviations are scaled to about 1."""
    n, is_regression = len(orderings.columns), len(binned.targets) > 0
    weight = stats[WEIGHT] if is_regression else weight_of(stats)
    spread = math.sqrt(stats[SQUARES] / weight) if is_regression else 1.0
    for ordering in range(n):
        j = orderings.columns[ordering]
        bins, coarse_bins = binned.bins[:, binned.bundle_of[j]], orderings.coarse_bins[ordering]
        is_bundled = has_bin_per_level(binned, j)
        for i in range(len(packed_rows)):
            value = bins[packed_rows[i] & LOW]
            bin = binned.bin_of[j, value] if is_bundled else value
            rows.counters[i, ordering] = int(coarse_bins[bin]) * n + ordering
    for i in range(len(packed_rows)):
        row = packed_rows[i] & LOW
        rows.sums[i] = sum_of_class[packed_rows[i] >> 32]
        rows.weights[i] = weight_of_row(binned, row, 1.0) / weight
        if is_regression:
            deviation = (binned.targets[row] - stats[MEAN]) / max(spread, TINY)
            rows.deviations[i] = rows.weights[i] * deviation
        _add_row(rows, i, rows.totals)
    for k in range(len(rows.totals)):
        _accumulate(rows.totals[k], n, rows.totals[k])


@inline
def _add_row(rows: CoarseRows, i: int, sums: Floats2D) -> None:
    counters, weights, weight = rows.counters[i], sums[at(rows.sums[i])], rows.weights[i]
    for ordering in range(len(counters)):
        weights[counters[ordering]] += weight
    if len(rows.deviations):
        deviations, deviation = sums[1], rows.deviations[i]
        for ordering in range(len(counters)):
            deviations[counters[ordering]] += deviation


@inline
def _accumulate(amounts: Floats, n_orderings: int, totals: Floats) -> None:
    copy(totals, amounts[:n_orderings])
    for counter in range(n_orderings, len(amounts)):
        totals[at(counter)] = totals[at(counter - n_orderings)] + amounts[at(counter)]


@kernel()
def look_ahead(
    rows: CoarseRows,
    by_errors: bool,
    first: int,
    links: Ints,
    left: Floats2D,
    buffers: Floats3D,
    scores: Floats2D,
) -> None:
    """Replaces the gains in `scores`, which are those of the orderings from `first` on.

    A score is the weight that four leaves get right or, unless `by_errors`, minus their cost by
    Gini or squared error. The other arguments are buffers.
    """
    (n_rows, n_orderings), n_coarse = rows.counters.shape, scores.shape[1]
    for ordering in range(first, first + len(scores)):
        heads = links[n_rows:]  # Each coarse bin has a linked list of its rows.
        for counter in range(ordering, n_coarse * n_orderings, n_orderings):
            heads[counter] = -1
        for i in range(n_rows - 1, -1, -1):
            counter = rows.counters[i, ordering]
            links[i], heads[counter] = heads[counter], i
        for k in range(len(left)):
            clear(left[k])
        own, n_counted = scores[ordering - first], 0
        for coarse in range(n_coarse):
            if own[coarse] == NO_GAIN:
                continue
            for counted in range(n_counted, coarse + 1):
                i = heads[counted * n_orderings + ordering]
                while i >= 0:
                    _add_row(rows, at(i), left)
                    i = links[at(i)]
            own[coarse], n_counted = _best_of_both(rows, by_errors, left, buffers), coarse + 1


@helper
def _best_of_both(rows: CoarseRows, by_errors: bool, left: Floats2D, buffers: Floats3D) -> float:
    """Adds up the scores of each side's best split. `left` has the sums of the left side.

    The loops run over all counters at once, so that they are vectorised.
    """
    n_orderings, is_regression = rows.counters.shape[1], len(rows.deviations) > 0
    for side in range(2):
        for part in range(1, 4):
            clear(buffers[side, part])
    left_weight = right_weight = 0.0
    for k in range(len(left)):
        below, other = buffers[0, 0], buffers[1, 0]
        _accumulate(left[k], n_orderings, below)
        for counter in range(len(below)):
            other[counter] = rows.totals[k, counter] - below[counter]
        is_weight, is_scored = k == 0 or not is_regression, k == 1 or not is_regression
        for side in range(2):
            _add_sum(buffers[side], by_errors, is_weight and not by_errors, is_scored)
        left_weight += below[len(below) - 1] * is_weight
        right_weight += other[len(other) - 1] * is_weight
    total = 0.0
    for side in range(2):
        scores, weights, lower, upper = (
            buffers[side, 0],
            buffers[side, 1],
            buffers[side, 2],
            buffers[side, 3],
        )
        weight = right_weight if side else left_weight
        if by_errors:
            for i in range(len(scores)):
                scores[i] = lower[i] + upper[i]
        else:
            for i in range(len(scores)):
                below, above = abs(weights[i]) + _RESIDUE, abs(weight - weights[i]) + _RESIDUE
                scores[i] = (lower[i] * above + upper[i] * below) / (below * above)
        best = 0.0
        for score in scores:
            best = score if score > best else best
        total += best
    return total


@inline
def _add_sum(buffers: Floats2D, by_errors: bool, is_weight: bool, is_scored: bool) -> None:
    """Adds one sum, which is in the first row, to the weights and the scores of both parts."""
    below, weights, lower, upper = buffers[0], buffers[1], buffers[2], buffers[3]
    whole = below[len(below) - 1]
    if is_weight:
        add(weights, below)
    if by_errors:
        for i in range(len(below)):
            lower[i] = below[i] if below[i] > lower[i] else lower[i]
            upper[i] = whole - below[i] if whole - below[i] > upper[i] else upper[i]
    elif is_scored:
        for i in range(len(below)):
            lower[i] += below[i] * below[i]
            upper[i] += (whole - below[i]) * (whole - below[i])
