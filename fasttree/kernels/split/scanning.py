"""Finds the best threshold and the shape of each numeric column, for the scan that ranks them."""

import math
from typing import NamedTuple

import numpy as np

from fasttree.arrays import (
    MEAN,
    WEIGHT,
    Bytes,
    Floats,
    Floats2D,
    Floats3D,
    Histogram,
    Int32s,
    Ints,
    Layout,
    Stats,
)
from fasttree.kernels.core.cells import column_at, read_cell
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext, node_context
from fasttree.kernels.core.records import (
    COARSE_BINS,
    FETCHED_BINS,
    FINE_BINS,
    LOW,
    MISSING_RANK,
    BinnedData,
    NodeSamples,
    SplitParams,
)
from fasttree.kernels.core.sorting import sort_entries
from fasttree.kernels.core.stats import add_item, weight_of
from fasttree.kernels.histogram.binning import count_finely
from fasttree.kernels.histogram.nodes import count_samples
from fasttree.kernels.histogram.quantiles import (
    BELOW,
    MARKED,
    NO_CLASS,
    count_closed_bins,
    count_quantiles,
    mark_quantiles,
)
from fasttree.kernels.histogram.tally import (
    COUNTS,
    MOST_VALUES,
    independent_thresholds,
    tally_values,
)
from fasttree.kernels.runtime.arrays import add
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.scores.intervals import ShapeBuffers, Shapes, find_shape
from fasttree.kernels.split.best_split import SearchBuffers
from fasttree.kernels.split.bounds import bound_bins, floor_under
from fasttree.kernels.split.candidates import (
    IN_ORDER,
    UNSIFTED,
    is_promising,
    open_bins,
    score_opened,
)

NO_LABELS = np.empty(0, np.uint8)


class ScannedRows(NamedTuple):
    """The rows that a scan counts, and what it looks for in them."""

    params: SplitParams
    samples: NodeSamples
    stats: Stats
    n_inexact: int
    are_counts: bool  # A row stands for as many as it weighs.
    # For a numeric target in memory, these are the samples with their quantiles as classes.
    by_quantile: NodeSamples
    labels: Bytes = NO_LABELS  # See `count_finely`.


class ScanBuffers(NamedTuple):
    search: SearchBuffers
    shape: ShapeBuffers  # If its bins have 0 bits, only thresholds are wanted.
    bin_of: Int32s


class Thresholds(NamedTuple):
    """The results, which have an entry for each column."""

    beside: Floats2D  # These are the stored values on either side. They stay NaN if there is none.
    branches: Floats3D  # The stats below, above and of the missing values are added to zeros.
    n_independent: Floats  # See `independent_thresholds`.
    shapes: Shapes


@kernel(binned=[FETCHED_BINS])
def search_bins(
    binned: BinnedData,
    j: int,
    histogram: Histogram,
    rows: ScannedRows,
    buffers: ScanBuffers,
    found: Thresholds,
    place: int,
) -> None:
    """Writes column j's threshold at `place` in the results, and counts its quantile bins."""
    search, quantiles = buffers.search, buffers.shape.bins
    first, stop = binned.bin_offsets[j], binned.bin_offsets[j + 1]
    context = node_context(rows.params, rows.stats, rows.n_inexact, True)
    candidates = search.candidates
    bins, bounds = histogram[first:stop], search.bounds.bins[first:stop]
    floor = floor_under(
        context, bound_bins(bins, rows.params, context, NO_GAIN, candidates.sides, bounds)
    )
    if quantiles.n_bits:
        mark_quantiles(bins, rows.stats, context.is_regression, quantiles.n_bits, floor, bounds)
    has_quantiles = len(rows.by_quantile.packed_rows) > 0
    n = open_bins(
        binned,
        j,
        histogram,
        rows.by_quantile if has_quantiles else rows.samples,
        context,
        floor,
        False,
        IN_ORDER if len(rows.samples.packed_rows) == len(binned.bins) else UNSIFTED,
        search.bounds,
        candidates,
    )
    if has_quantiles and n:
        n_lumps = n  # They come first.
        for bin in range(len(bins) - 1):
            n_lumps -= int(bins[bin, len(rows.stats) - 1]) * int(candidates.is_open[bin])
        for item in range(n_lumps):
            candidates.items.labels[item] = NO_CLASS
    sort_entries(candidates.values[:n], True, search.scratch.keys, candidates.entries[:n])
    if quantiles.n_bits and n:
        _rank_promising(bins, bounds, floor, candidates.entries[:n], candidates.items.sizes)
    _search_sorted(n, rows.params, context, buffers, found, place)
    if has_quantiles and n:
        packed_rows = rows.by_quantile.packed_rows
        count_closed_bins(binned, j, packed_rows, candidates.is_open, buffers.bin_of, quantiles)
    for bin in range(0 if n else len(bins)):
        for k in range(len(rows.stats)):
            found.branches[place, 2 if bin == len(bins) - 1 else 0, k] += bins[bin, k]


@inline
def _rank_promising(
    histogram: Histogram, bounds: Floats, floor: float, entries: Ints, sizes: Floats
) -> None:
    """Gives neighbours one rank where no promising bin is near, which spares scoring them.

    The items and the bins are in the same order, so the rows that have passed show an item's bin.
    """
    i = rank = previous = 0
    passed = n_before = 0.0
    for bin in range(len(histogram)):
        n_rows, is_last = histogram[bin, histogram.shape[1] - 1], bin == len(histogram) - 1
        if is_last or (is_promising(bounds[bin], floor) and bounds[bin] != MARKED):
            start, stop = (math.inf, math.inf) if is_last else (n_before, n_before + n_rows)
            while i < len(entries) and passed <= stop and entries[at(i)] >> 32 != MISSING_RANK:
                own, item = entries[at(i)] >> 32, entries[at(i)] & LOW
                rank, previous = own if passed >= start and own != previous else rank, own
                entries[at(i)], passed, i = rank << 32 | item, passed + sizes[item], i + 1
        n_before += n_rows


@helper
def _search_sorted(
    n: int,
    params: SplitParams,
    context: NodeContext,
    buffers: ScanBuffers,
    found: Thresholds,
    place: int,
) -> None:
    """Searches n sorted items, and counts them into quantile bins."""
    search, quantiles = buffers.search, buffers.shape.bins
    candidates, split, threshold = search.candidates, search.split, math.inf
    values, items, branches = candidates.values[:n], candidates.items, found.branches[place]
    if score_opened(n, candidates, params, context, NO_GAIN, search.scratch, split)[0] > NO_GAIN:
        found.beside[place, 0] = threshold = split.node[0]["threshold"]
        found.beside[place, 1] = split.node[0]["above"]
    if quantiles.n_bits:
        # A stream counts a numeric target's classes before it knows the best threshold.
        extra = math.nan if context.is_regression else found.beside[place, 1]
        entries = candidates.entries[:n]
        count_quantiles(entries, items, values, context.is_regression, extra, quantiles)
    if quantiles.n_bits and not context.is_regression:  # The threshold is one of the bins' edges.
        side, n_bins = 0, quantiles.n_bins[0]
        for bin in range(n_bins + 1):
            add(branches[2 if bin == n_bins else side], quantiles.stats[bin])
            side |= bin < n_bins - 1 and quantiles.edges[bin, BELOW] == threshold
        return
    for item in range(n):
        stats = branches[at(2 * math.isnan(values[item]) + (values[item] > threshold))]
        label, weight = items.labels[item], items.weights[item]
        add_item(stats, context.is_regression, label, weight, items.deviations[item])
        stats[at(len(stats) - 1)] += items.sizes[item]


@kernel(binned=[COARSE_BINS, FINE_BINS])
def search_binned_columns(
    binned: BinnedData,
    start: int,
    stop: int,
    histogram: Histogram,
    rows: ScannedRows,
    buffers: ScanBuffers,
    found: Thresholds,
    places: Ints,
) -> None:
    """Searches a range of the columns, whose results go to `places`."""
    search = buffers.search
    for j in range(start, stop):
        search_bins(binned, j, histogram, rows, buffers, found, places[j])
        if buffers.shape.bins.n_bits:
            find_shape(buffers.shape, found.shapes, places[j])
        counts, n = search.scratch.costs[COUNTS], 0
        for bin in range(binned.bin_offsets[j], binned.bin_offsets[j + 1] - 1):
            stats = histogram[bin]
            if stats[len(stats) - 1] == 0.0:
                continue
            if not binned.is_single_valued[bin]:  # The histogram does not count each value.
                n_rows, tally = len(binned.bins), search.scratch.costs
                keys, entries = search.scratch.keys, search.candidates.entries
                n = tally_values(
                    binned.layout, j, n_rows, binned.weights, rows.are_counts, keys, entries, tally
                )
                break
            weight = stats[WEIGHT] if rows.params.is_regression else weight_of(stats)
            counts[n] = weight if rows.are_counts else stats[len(stats) - 1]
            n = min(n + 1, MOST_VALUES + 1)
        independent_thresholds(counts[:n], found.n_independent[places[j] :])


@kernel(binned=[FINE_BINS])
def search_continuous_column(
    binned: BinnedData, rows: ScannedRows, buffers: ScanBuffers, found: Thresholds, places: Ints
) -> None:
    """Counts and searches a table of one column, whose bins come from `bin_finely`."""
    counting, histogram = buffers.search.counting, buffers.search.counting.partial
    count_finely(binned, rows.samples.packed_rows, rows.labels, histogram, counting.sums)
    if len(binned.weights) or len(binned.targets):
        count_samples(binned, rows.samples, rows.stats[MEAN], counting, histogram)
    search_binned_columns(binned, 0, 1, histogram, rows, buffers, found, places)


@kernel()
def search_short_columns(
    layout: Layout,
    weights: Floats,
    targets: Floats,
    rows: ScannedRows,
    buffers: ScanBuffers,
    found: Thresholds,
    places: Ints,
) -> None:
    """Searches columns of so few rows that all are sorted, without any bins."""
    packed_rows, (items, values) = rows.samples.packed_rows, buffers.search.candidates[:2]
    if len(rows.by_quantile.packed_rows):
        packed_rows = rows.by_quantile.packed_rows
    context, n = node_context(rows.params, rows.stats, rows.n_inexact, False), len(packed_rows)
    for i in range(n):
        row = packed_rows[i] & LOW
        items.labels[i] = packed_rows[i] >> 32
        items.weights[i], items.sizes[i] = weights[row] if len(weights) else 1.0, 1.0
        items.deviations[i] = targets[row] - context.mean if len(targets) else 0.0
    n_before = 0
    for j in range(len(layout)):
        column = column_at(layout, j)
        for i in range(n):
            values[i] = read_cell(column, packed_rows[i] & LOW)
        n_values = search_every_value(n, rows, context, buffers, found, places[j])
        if n_values == n_before == n and not rows.are_counts:  # Most columns are alike in this.
            found.n_independent[places[j]] = found.n_independent[places[j - 1]]
            continue
        counts, n_before = buffers.search.scratch.costs[COUNTS], n_values
        independent_thresholds(counts[:n_values], found.n_independent[places[j] :])


@helper
def search_every_value(
    n: int,
    rows: ScannedRows,
    context: NodeContext,
    buffers: ScanBuffers,
    found: Thresholds,
    place: int,
) -> int:
    """Searches n items of one value each. Counts each value's rows, and returns their number."""
    candidates = buffers.search.candidates
    sort_entries(candidates.values[:n], True, buffers.search.scratch.keys, candidates.entries[:n])
    _search_sorted(n, rows.params, context, buffers, found, place)
    if buffers.shape.bins.n_bits:
        find_shape(buffers.shape, found.shapes, place)
    (items, _, entries), counts = (
        buffers.search.candidates[:3],
        buffers.search.scratch.costs[COUNTS],
    )
    amounts, n_values, rank, count = items.weights if rows.are_counts else items.sizes, 0, -1, 0.0
    for entry in entries[:n]:
        if entry >> 32 != MISSING_RANK:
            is_new, rank = entry >> 32 != rank, entry >> 32
            n_values, count = n_values + is_new, count * (not is_new) + amounts[entry & LOW]
            counts[at(n_values - 1)] = count
    return n_values
