"""Counts a numeric column in *quantile bins*, whose edges depend on nothing but its values.

Of 2 ** n_bits equal steps of weight, a value belongs to the step in which its rows start. A value
that weighs a whole step also gets an edge below it. So the edges at fewer bits are among those at
more, and each edge has a *level*: the fewest bits at which it is one.
"""

import math
from typing import NamedTuple

from fasttree.arrays import Bytes, Floats, Floats2D, Histogram, Int32s, Ints, Stats
from fasttree.kernels.core.records import LOW, MISSING_RANK, BinnedData, Items
from fasttree.kernels.core.stats import add_item
from fasttree.kernels.runtime.arrays import clear, copy
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at, bit_length, float_below

NUDGE = 1e-7  # Weights that add up to a whole step do so in whatever order they are summed.
BELOW, ABOVE = range(2)
MARKED = math.inf
NO_CLASS = -1  # An item with this label counts only in the stats.


class QuantileBins(NamedTuple):
    """The buffers for one column. After its `n_bins[0]` bins come one for missing values
    and a spare one.
    """

    n_bits: int
    n_bins: Ints
    # Each bin but the last ends at a value BELOW its edge, or else before one ABOVE it.
    edges: Floats2D
    levels: Ints  # Each bin has the level of its lower edge.
    stats: Histogram
    classes: Floats2D  # It has the weight of each class, which for a numeric target is a quantile.


@kernel()
def mark_quantiles(
    histogram: Histogram,
    stats: Stats,
    is_regression: bool,
    n_bits: int,
    floor: float,
    bounds: Floats,
) -> None:
    """Has each bin opened in which a step may end: if its bound is too low, that becomes MARKED."""
    n_summed, total = 1 if is_regression else len(stats) - 1, 0.0
    has_missing = histogram[len(histogram) - 1, len(stats) - 1] > 0.0
    for bin in range(len(histogram) - 1 if has_missing else 1):
        for k in range(n_summed):
            total += histogram[bin, k] if has_missing else stats[k]
    step = total / (1 << n_bits)
    passed, due, slack = 0.0, step, 4 * NUDGE * step
    for bin in range(len(histogram) - 1):
        weight = 0.0
        for k in range(n_summed):
            weight += histogram[bin, k]
        passed += weight
        if passed >= due - slack and weight > 0.0:
            due = (math.floor((passed - slack) / step) + 1.0) * step
            bounds[bin] = bounds[bin] if bounds[bin] > floor else MARKED


@helper
def count_quantiles(
    entries: Ints,
    items: Items,
    values: Floats,
    is_regression: bool,
    extra: float,
    bins: QuantileBins,
) -> None:
    """Counts sorted items, among which a bin that `mark_quantiles` marks is opened.

    The value `extra`, unless it is NaN, gets an edge below it that is finer than any level.
    """
    n_known, total = len(entries), 0.0
    while n_known > 0 and entries[n_known - 1] >> 32 == MISSING_RANK:
        n_known -= 1
    for i in range(n_known):
        total += items.weights[entries[i] & LOW]
    n_bits = bins.n_bits
    scale, last_step = (1 << n_bits) / max(total, 1e-290), (1 << n_bits) - 1
    n = start = step = 0
    passed = previous = 0.0
    _begin(bins, 0, 0)
    i = 0
    while i < n_known:
        value, weight = values[entries[at(i)] & LOW], items.weights[entries[at(i)] & LOW]
        stop = i + 1
        while stop < n_known and values[entries[at(stop)] & LOW] == value:
            weight += items.weights[entries[at(stop)] & LOW]
            stop += 1
        # The highest bit that differs between two steps, or that a span has, gives the level.
        changed = step ^ min(int(passed * scale + NUDGE), last_step)
        span = int(weight * scale + NUDGE)
        if (changed != 0) | (span != 0) | (value == extra) and i:
            # Otherwise the previous item may be a lump, whose value is none of the column's.
            is_exact = changed != 0 or value == extra
            bins.edges[n, BELOW] = previous if is_exact else math.nan
            bins.edges[n, ABOVE] = math.nan if is_exact else value
            _add(entries[start:i], items, is_regression, bins, n)
            n, start = n + 1, i
            _begin(bins, n, n_bits + 1 - bit_length(changed | span))
        i, step, passed, previous = stop, step ^ changed, passed + weight, value
    _add(entries[start:n_known], items, is_regression, bins, n)
    _begin(bins, n + 1, 0)
    _begin(bins, n + 2, 0)
    _add(entries[n_known:], items, is_regression, bins, n + 1)
    bins.n_bins[0] = n + 1


@inline
def _begin(bins: QuantileBins, bin: int, level: int) -> None:
    bins.levels[bin] = level
    clear(bins.stats[bin])
    clear(bins.classes[bin])


@inline
def _add(entries: Ints, items: Items, is_regression: bool, bins: QuantileBins, bin: int) -> None:
    stats, classes, n_rows = bins.stats[at(bin)], bins.classes[at(bin)], 0.0
    labels, weights, sizes = items.labels, items.weights, items.sizes
    for i in range(len(entries)):
        item = at(entries[i] & LOW)
        classes[at(max(labels[item], 0))] += weights[item] if labels[item] != NO_CLASS else 0.0
        n_rows += sizes[item]
    if is_regression:
        for entry in entries:
            add_item(stats, True, 0, items.weights[entry & LOW], items.deviations[entry & LOW])
    else:
        copy(stats, classes)
    stats[len(stats) - 1] = n_rows


@helper
def count_closed_bins(
    binned: BinnedData,
    j: int,
    packed_rows: Ints,
    is_open: Bytes,
    bin_of: Int32s,
    bins: QuantileBins,
) -> None:
    """Adds the classes of the rows in the bins that were not opened. `bin_of` is a buffer.

    The histogram of a numeric target lacks them.
    """
    first, n_binned = binned.bin_offsets[j], binned.bin_offsets[j + 1] - binned.bin_offsets[j]
    n_bins, width, bin = bins.n_bins[0], bins.classes.shape[1], 0
    for own in range(n_binned - 1):
        value = binned.edges[first + own]
        is_same = (
            bin < n_bins - 1
            and value <= _limit(bins, bin)
            and (bin == 0 or value > _limit(bins, bin - 1))
        )
        bin = bin if is_same else _place(value, bins)
        bin_of[own] = width * (n_bins + 1 if is_open[own] else bin)
    bin_of[n_binned - 1] = width * n_bins
    counts, weights, codes = (
        bins.classes,
        binned.weights,
        binned.bins[:, binned.bundle_of[j]],
    )
    for packed_row in packed_rows:
        cell = at(bin_of[codes[packed_row & LOW]] + (packed_row >> 32))
        counts.flat[cell] += weights[packed_row & LOW] if len(weights) else 1.0


@inline
def _limit(bins: QuantileBins, bin: int) -> float:
    below = bins.edges[bin, BELOW]
    return float_below(bins.edges[bin, ABOVE]) if math.isnan(below) else below


@inline
def _place(value: float, bins: QuantileBins) -> int:
    low, high = 0, bins.n_bins[0] - 1
    while low < high:
        middle = (low + high) >> 1
        if value <= _limit(bins, middle):
            high = middle
        else:
            low = middle + 1
    return low
