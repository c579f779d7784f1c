"""Chooses the exact best split of a large node, mostly from its histogram.

A histogram gives the gain at each edge between bins, and a bound on the gain inside each bin
(bounds.py). The best gain seen so far is *assured*. A bin whose bound reaches it is *promising*,
and only such a bin is *opened*: its rows are fetched, sorted and tried (candidates.py).
"""

import math
from typing import NamedTuple

from fasttree.arrays import Histogram, Stats
from fasttree.kernels.core.cells import N_LEVELS, is_numeric
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext, node_context
from fasttree.kernels.core.records import (
    BY_C45,
    BY_GAIN,
    COARSE_BINS,
    FETCHED_BINS,
    LEAF,
    BinnedData,
    NodeSamples,
    Scratch,
    SplitInfo,
    SplitParams,
)
from fasttree.kernels.core.sorting import sort_entries
from fasttree.kernels.histogram.nodes import count_levels, has_bin_per_level
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.split.bounds import bound_bins, floor_under
from fasttree.kernels.split.candidates import (
    NO_LIMIT,
    UNSIFTED,
    CandidateBins,
    is_promising,
    open_bins,
    score_opened,
    sift_rows,
)
from fasttree.kernels.split.columns import NO_COLUMN, draw_columns, margin_between, select_column
from fasttree.kernels.split.narrowing import narrow
from fasttree.kernels.split.subsets import group_entries, group_histogram, score_groups

TOO_MANY = -3  # It stands in for a column if over CandidateBins.most_rows rows would be opened.


class SearchBuffers(NamedTuple):
    """The memory that the search of one node works in. The result is left in `split`."""

    candidates: CandidateBins
    scratch: Scratch
    split: SplitInfo


class _Node(NamedTuple):
    """What the steps of `choose_split` read about the node in hand."""

    binned: BinnedData
    params: SplitParams
    context: NodeContext
    histogram: Histogram
    samples: NodeSamples


@kernel(binned=[COARSE_BINS, FETCHED_BINS])
def choose_split(
    binned: BinnedData,
    params: SplitParams,
    histogram: Histogram,
    stats: Stats,
    samples: NodeSamples,
    n_inexact: int,
    seed: int,
    search: SearchBuffers,
) -> int:
    """Writes the best split to `search.split`, and returns its column, LEAF or TOO_MANY.

    `samples` need only have the rows in the bins that `mark_promising` marks. When columns compete
    by gain, they share one assured gain. For a gain ratio each needs its best threshold, and so has
    an assured gain to itself. C4.5 opens every bin.
    """
    candidates, scratch, split = search
    gains, draws, by_gain = scratch.gains, scratch.draws, params.selection == BY_GAIN
    context = node_context(params, stats, n_inexact, params.selection != BY_C45)
    node = _Node(binned, params, context, histogram, samples)
    column = written = LEAF  # `written` is the last column to have taken the lead.
    assured, n_sifted = NO_GAIN, UNSIFTED
    for draw in range(draw_columns(seed, params.max_features, draws)):
        # 1. From the histogram alone, score the categorical columns and bound the numeric ones.
        for j in range(len(gains)):
            if draws[j] != draw:
                gains[j] = NO_GAIN
            elif has_bin_per_level(binned, j):
                gains[j], scratch.split_costs[j] = _score(node, j, n_sifted, assured, False, search)
                if by_gain and gains[j] > floor_under(context, assured):
                    assured, written = max(assured, gains[j]), j
            elif is_numeric(binned.layout, j) and by_gain:
                assured = _bound(node, j, assured, candidates)
            elif is_numeric(binned.layout, j) and params.selection != BY_C45:
                candidates.assured[j] = _bound(node, j, NO_GAIN, candidates)

        # 2. Find the rows in the promising bins.
        if candidates.most_rows != NO_LIMIT and _opens_too_many(node, assured, draw, search):
            return TOO_MANY
        if by_gain:
            floor = floor_under(context, assured)
            n_sifted = sift_rows(binned, samples, floor, draws, draw, candidates)

        # 3. From the rows, score the numeric columns and those with too many levels for bins.
        for j in range(len(gains)):
            if draws[j] == draw and not has_bin_per_level(binned, j):
                gains[j], scratch.split_costs[j] = _score(node, j, n_sifted, assured, False, search)
                if is_numeric(binned.layout, j) and len(params.scales):
                    below, above = split.node[0]["threshold"], split.node[0]["above"]
                    scratch.margins[j] = margin_between(below, above, params.scales[j])
                if by_gain and gains[j] > floor_under(context, assured):
                    assured, written = max(assured, gains[j]), j

        # 4. Pick a column. More are drawn only if none of these has a legal split.
        column = select_column(scratch, params, context)
        if column != NO_COLUMN:
            break
    if column >= 0 and column != written:  # Scoring the winner again writes its split.
        _score(node, column, n_sifted, assured, True, search)
    split.node[0]["column"] = column = max(column, LEAF)
    return column


@inline
def _bound(node: _Node, j: int, best: float, candidates: CandidateBins) -> float:
    """Writes the bounds of column j's bins, and returns `best` raised by any better edge."""
    bins = slice(node.binned.bin_offsets[j], node.binned.bin_offsets[j + 1])
    histogram, bounds = node.histogram[bins], candidates.bounds[bins]
    return bound_bins(histogram, node.params, node.context, best, candidates.sides, bounds)


@helper
def _opens_too_many(node: _Node, assured: float, draw: int, search: SearchBuffers) -> bool:
    binned, params, context, histogram, _ = node
    candidates, n_rows = search.candidates, 0.0
    for j in range(len(binned.layout)):
        if is_numeric(binned.layout, j) and search.scratch.draws[j] == draw:
            gain = assured if params.selection == BY_GAIN else candidates.assured[j]
            floor = floor_under(context, gain)
            for bin in range(binned.bin_offsets[j], binned.bin_offsets[j + 1] - 1):
                if is_promising(candidates.bounds[bin], floor) and not binned.is_single_valued[bin]:
                    n_rows += histogram[bin, histogram.shape[1] - 1]
    return n_rows > candidates.most_rows


@kernel(binned=[FETCHED_BINS])
def mark_promising(
    binned: BinnedData,
    params: SplitParams,
    histogram: Histogram,
    stats: Stats,
    n_inexact: int,
    search: SearchBuffers,
) -> None:
    """Marks in `search.candidates.wanted` every bin that `choose_split` or `best_threshold`
    may open.

    Each level of a categorical column must have a bin of its own.
    """
    candidates, scratch, split = search
    context = node_context(params, stats, n_inexact, True)
    assured, n_columns = NO_GAIN, len(binned.layout)
    for j in range(n_columns):
        bins = slice(binned.bin_offsets[j], binned.bin_offsets[j + 1])
        if is_numeric(binned.layout, j):
            bounds = candidates.bounds[bins]
            gain = bound_bins(histogram[bins], params, context, NO_GAIN, candidates.sides, bounds)
        else:
            n_groups = group_histogram(histogram[bins], scratch)
            gain = score_groups(n_groups, params, context, assured, scratch, split)[0]
        scratch.gains[j], assured = gain, max(assured, gain)
    all_compete = params.selection == BY_GAIN and params.max_features >= n_columns
    for j in range(n_columns):
        floor = floor_under(context, assured if all_compete else scratch.gains[j])
        numeric, missing_bin = is_numeric(binned.layout, j), binned.bin_offsets[j + 1] - 1
        for bin in range(binned.bin_offsets[j], missing_bin + 1):
            may_open = numeric and bin < missing_bin and not binned.is_single_valued[bin]
            candidates.wanted[bin] = may_open and is_promising(candidates.bounds[bin], floor)


@helper
def _score(
    node: _Node, j: int, n_sifted: int, assured: float, has_won: bool, search: SearchBuffers
) -> tuple[float, float]:
    """Returns column j's gain and split cost. Writes its split if the gain nears `assured`.

    The winner's is written in any case: where costs underflow, no gain may come near `assured`.
    """
    binned, params, context, histogram, samples = node
    candidates, scratch, split = search
    first, stop = binned.bin_offsets[j], binned.bin_offsets[j + 1]
    floor, numeric = floor_under(context, assured), is_numeric(binned.layout, j)
    n_levels, to_beat = binned.layout[j, N_LEVELS], NO_GAIN if has_won else floor
    if has_bin_per_level(binned, j):
        n_groups = group_histogram(histogram[first:stop], scratch)
    elif not numeric and n_levels < min(len(scratch.groups), 4 * len(samples.packed_rows)):
        levels = scratch.groups[: n_levels + 1]
        count_levels(binned, j, samples, context, levels)
        n_groups = group_histogram(levels, scratch)
    else:  # The column is numeric, or has so many levels that sorting beats counting.
        every_row = params.selection == BY_C45  # C4.5 counts the distinct values.
        bin_floor, n_sifted = floor, n_sifted if numeric else UNSIFTED
        if every_row or not numeric:
            for bin in range(first, stop):
                candidates.bounds[bin] = math.inf
        elif params.selection != BY_GAIN:
            bin_floor = floor_under(context, candidates.assured[j])
        n = open_bins(
            binned, j, histogram, samples, context, bin_floor, every_row, n_sifted, candidates
        )
        if numeric and not every_row:
            n = narrow(n, params, context, bin_floor, candidates)
        values, entries, items = candidates.values[:n], candidates.entries[:n], candidates.items
        sort_entries(values, numeric, scratch.keys, entries)
        if numeric:
            return score_opened(n, candidates, params, context, to_beat, scratch, split)
        n_groups = group_entries(entries, items, context.is_regression, scratch)
    return score_groups(n_groups, params, context, to_beat, scratch, split)
