"""Finds the best threshold of each numeric column by itself, for the scan that ranks columns."""

import math
from typing import NamedTuple

from fasttree.arrays import (
    MEAN,
    WEIGHT,
    Floats,
    Floats2D,
    Floats3D,
    Histogram,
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
from fasttree.kernels.histogram.tally import (
    COUNTS,
    MOST_VALUES,
    independent_thresholds,
    tally_values,
)
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.split.best_split import SearchBuffers
from fasttree.kernels.split.bounds import bound_bins, floor_under
from fasttree.kernels.split.candidates import UNSIFTED, open_bins, score_opened


class ScannedRows(NamedTuple):
    """The rows that a scan counts, and what it looks for in them."""

    params: SplitParams
    samples: NodeSamples
    stats: Stats
    n_inexact: int
    are_counts: bool  # A row stands for as many as it weighs.


class Thresholds(NamedTuple):
    """The results, which have an entry for each column."""

    beside: Floats2D  # These are the stored values on either side. They stay NaN if there is none.
    branches: Floats3D  # The stats below, above and of the missing values are added to zeros.
    n_independent: Floats  # See `independent_thresholds`.


@kernel(binned=[FETCHED_BINS])
def search_bins(
    binned: BinnedData,
    j: int,
    histogram: Histogram,
    rows: ScannedRows,
    search: SearchBuffers,
    found: Thresholds,
    place: int,
) -> None:
    """Searches column j, and writes all but `n_independent` at `place` in the results."""
    first, stop = binned.bin_offsets[j], binned.bin_offsets[j + 1]
    context = node_context(rows.params, rows.stats, rows.n_inexact, True)
    candidates = search.candidates
    bins, bounds = histogram[first:stop], search.bounds.bins[first:stop]
    floor = floor_under(
        context, bound_bins(bins, rows.params, context, NO_GAIN, candidates.sides, bounds)
    )
    n = open_bins(
        binned,
        j,
        histogram,
        rows.samples,
        context,
        floor,
        False,
        UNSIFTED,
        search.bounds,
        candidates,
    )
    if n:
        _search_items(n, rows.params, context, search, found, place)
    for bin in range(0 if n else len(bins)):
        for k in range(len(rows.stats)):
            found.branches[place, 2 if bin == len(bins) - 1 else 0, k] += bins[bin, k]


@helper
def _search_items(
    n: int,
    params: SplitParams,
    context: NodeContext,
    search: SearchBuffers,
    found: Thresholds,
    place: int,
) -> None:
    candidates, split, threshold = search.candidates, search.split, math.inf
    values, items, branches = candidates.values[:n], candidates.items, found.branches[place]
    sort_entries(values, True, search.scratch.keys, candidates.entries[:n])
    if score_opened(n, candidates, params, context, NO_GAIN, search.scratch, split)[0] > NO_GAIN:
        found.beside[place, 0] = threshold = split.node[0]["threshold"]
        found.beside[place, 1] = split.node[0]["above"]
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
    search: SearchBuffers,
    found: Thresholds,
    places: Ints,
) -> None:
    """Searches a range of the columns, whose results go to `places`."""
    for j in range(start, stop):
        search_bins(binned, j, histogram, rows, search, found, places[j])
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
    binned: BinnedData, rows: ScannedRows, search: SearchBuffers, found: Thresholds, places: Ints
) -> None:
    """Counts and searches a table of one column, whose bins come from `bin_finely`."""
    counting, histogram = search.counting, search.counting.partial
    count_finely(binned, rows.samples.packed_rows, histogram, counting.sums)
    if len(binned.weights) or len(binned.targets):
        count_samples(binned, rows.samples, rows.stats[MEAN], counting, histogram)
    search_binned_columns(binned, 0, 1, histogram, rows, search, found, places)


@kernel()
def search_short_columns(
    layout: Layout,
    weights: Floats,
    targets: Floats,
    rows: ScannedRows,
    search: SearchBuffers,
    found: Thresholds,
    places: Ints,
) -> None:
    """Searches columns of so few rows that all are sorted, without any bins."""
    packed_rows, (items, values, entries) = rows.samples.packed_rows, search.candidates[:3]
    context, n = node_context(rows.params, rows.stats, rows.n_inexact, False), len(packed_rows)
    for i in range(n):
        row = packed_rows[i] & LOW
        items.labels[i], items.sizes[i] = packed_rows[i] >> 32, 1.0
        items.weights[i] = weights[row] if len(weights) else 1.0
        items.deviations[i] = targets[row] - context.mean if len(targets) else 0.0
    counts, n_values, n_before = search.scratch.costs[COUNTS], 0, 0
    for j in range(len(layout)):
        column = column_at(layout, j)
        for i in range(n):
            values[i] = read_cell(column, packed_rows[i] & LOW)
        _search_items(n, rows.params, context, search, found, places[j])
        n_values = _count_values(
            entries[:n], items.weights if rows.are_counts else items.sizes, counts
        )
        if n_values == n_before == n and not rows.are_counts:  # Most columns are alike in this.
            found.n_independent[places[j]] = found.n_independent[places[j - 1]]
            continue
        independent_thresholds(counts[:n_values], found.n_independent[places[j] :])
        n_before = n_values


@inline
def _count_values(entries: Ints, amounts: Floats, counts: Floats) -> int:
    n_values, rank, count = 0, -1, 0.0
    for entry in entries:
        if entry >> 32 != MISSING_RANK:
            is_new, rank = entry >> 32 != rank, entry >> 32
            n_values, count = n_values + is_new, count * (not is_new) + amounts[entry & LOW]
            counts[at(n_values - 1)] = count
    return n_values
