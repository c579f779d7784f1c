"""Chooses the exact best split of a large node, mostly from its histogram.

A histogram gives the gain at each edge between bins, and a bound on the gain inside each bin
(bounds.py). The best gain seen so far is *assured*. A bin whose bound reaches it is *promising*,
and only such a bin is *opened*: its rows are fetched, sorted and tried (candidates.py).
"""

import math
from typing import NamedTuple

from fasttree.arrays import Histogram, Ints, Stats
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
from fasttree.kernels.core.team import Team, is_interrupted, share_out
from fasttree.kernels.histogram.nodes import (
    CountingBuffers,
    count_levels,
    has_bin_per_level,
    n_inexact,
)
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.split.bounds import bound_bins, floor_under
from fasttree.kernels.split.candidates import (
    NO_LIMIT,
    UNSIFTED,
    CandidateBins,
    NodeBounds,
    is_promising,
    open_bins,
    score_opened,
    sift_rows,
)
from fasttree.kernels.split.columns import NO_COLUMN, draw_columns, margin_between, select_column
from fasttree.kernels.split.narrowing import narrow
from fasttree.kernels.split.subsets import group_entries, group_histogram, score_groups

TOO_MANY = -3  # It stands in for a column if too many rows would be opened.
_CELLS_PER_OPENED_ROW, _CELLS_PER_READ_ROW = 32, 4


class SearchBuffers(NamedTuple):
    """The memory in which one thread searches for splits. The result is left in `split`."""

    team: Team
    counting: CountingBuffers
    bounds: NodeBounds
    candidates: CandidateBins
    scratch: Scratch
    split: SplitInfo


class _Node(NamedTuple):
    """What the steps of `choose_split` read about the node in hand, on any thread."""

    binned: BinnedData
    params: SplitParams
    context: NodeContext
    histogram: Histogram
    samples: NodeSamples
    bounds: NodeBounds


@kernel(binned=[COARSE_BINS, FETCHED_BINS])
def choose_split(
    binned: BinnedData,
    params: SplitParams,
    histogram: Histogram,
    stats: Stats,
    samples: NodeSamples,
    inexact: int,
    seed: int,
    most_opened: int,
    to_beat: float,
    search: SearchBuffers,
) -> int:
    """Writes the best split to `search.split`, and returns its column, LEAF or TOO_MANY.

    `samples` need only have the rows in the bins that `mark_promising` marks. When columns compete
    by gain, they share one assured gain. For a gain ratio each needs its best threshold, and so has
    an assured gain to itself. C4.5 opens every bin. A split that gains no more than `to_beat` is
    not looked for.
    """
    bounds, scratch, split = search.bounds, search.scratch, search.split
    draws, by_gain = scratch.draws, params.selection == BY_GAIN
    context = node_context(params, stats, inexact, params.selection != BY_C45)
    node = _Node(binned, params, context, histogram, samples, bounds)
    split.node[0]["column"] = column = LEAF
    bounds.best[0], n_sifted = to_beat, UNSIFTED
    for draw in range(draw_columns(seed, params.max_features, draws)):
        # 1. From the histogram alone, score the categorical columns and bound the numeric ones.
        n_unsifted = 0
        for j in range(len(draws)):
            scratch.gains[j], bounds.thresholds[j]["column"] = NO_GAIN, LEAF
            if draws[j] != draw:
                continue
            n_bins = binned.bin_offsets[j + 1] - binned.bin_offsets[j]
            if is_interrupted(search.team, n_bins * len(stats)):
                return LEAF
            if has_bin_per_level(binned, j):
                _score_column(node, j, n_sifted, scratch, search)
            elif is_numeric(binned.layout, j) and by_gain:
                bounds.best[0] = _bound(node, j, bounds.best[0], search.candidates)
            else:
                n_unsifted += 1
                if is_numeric(binned.layout, j) and params.selection != BY_C45:
                    bounds.assured[j] = _bound(node, j, NO_GAIN, search.candidates)

        # 2. Find the rows in the promising bins.
        if most_opened != NO_LIMIT and _n_opened(node, draws, draw) > most_opened:
            return TOO_MANY
        if by_gain:
            floor = floor_under(context, bounds.best[0])
            n_sifted = sift_rows(binned, samples, floor, draws, draw, bounds, search.team)

        # 3. From the rows, score the numeric columns and those with too many levels for bins.
        n_cells = _CELLS_PER_READ_ROW * n_unsifted * len(samples.packed_rows)
        n_cells += _CELLS_PER_OPENED_ROW * max(n_sifted, 0)
        job = node, n_sifted, draw, scratch
        share_out(search.team, len(draws), n_cells, _score_from_rows, job, search)

        # 4. Pick a column. More are drawn only if none of these has a legal split.
        column = select_column(scratch, params, context)
        if column != NO_COLUMN:
            break
    if column >= 0 and scratch.gains[column] <= to_beat:
        column = LEAF
    if column >= 0 and bounds.thresholds[column]["column"] == column:
        split.node[0] = bounds.thresholds[column]
    elif column >= 0 and column != split.node[0]["column"]:  # Scoring it again writes its split.
        _score(node, column, n_sifted, bounds.best[0], True, search)
    split.node[0]["column"] = column = max(column, LEAF)
    return column


@helper
def score_alone(
    binned: BinnedData,
    params: SplitParams,
    histogram: Histogram,
    stats: Stats,
    samples: NodeSamples,
    j: int,
    search: SearchBuffers,
) -> tuple[float, float]:
    """Returns column j's gain and split cost, as a search by ratio does. Writes its split."""
    first, stop = binned.bin_offsets[j], binned.bin_offsets[j + 1]
    # A column of one bin without missing values makes no lumps, and then entropy is looked up.
    is_listed = len(params.logs) > 0 and stop - first == 2 and histogram[stop - 1, -1] == 0.0
    lumps = params.selection != BY_C45 and not is_listed
    context = node_context(params, stats, n_inexact(binned, samples), lumps)
    node = _Node(binned, params, context, histogram, samples, search.bounds)
    if is_numeric(binned.layout, j):
        search.bounds.assured[j] = _bound(node, j, NO_GAIN, search.candidates)
    search.split.node[0]["column"] = j
    return _score(node, j, UNSIFTED, NO_GAIN, True, search)


@helper
def _score_from_rows(job: tuple[_Node, int, int, Scratch], search: SearchBuffers, j: int) -> None:
    node, n_sifted, draw, scores = job
    if scores.draws[j] != draw or has_bin_per_level(node.binned, j):
        return
    is_sifted = n_sifted != UNSIFTED and is_numeric(node.binned.layout, j)
    n_rows = n_sifted if is_sifted else len(node.samples.packed_rows)
    if not is_interrupted(search.team, n_rows * node.histogram.shape[1]):
        _score_column(node, j, n_sifted, scores, search)


@inline
def _score_column(
    node: _Node, j: int, n_sifted: int, scores: Scratch, search: SearchBuffers
) -> None:
    """Writes column j's scores to those of the node, which may be another thread's."""
    bounds, found, by_gain = node.bounds, search.split.node[0], node.params.selection == BY_GAIN
    assured = bounds.best[0]
    gain, scores.split_costs[j] = _score(node, j, n_sifted, assured, False, search)
    scores.gains[j], is_written = gain, gain > floor_under(node.context, assured)
    if is_written or not by_gain:
        found["column"] = j if is_written else LEAF
    if is_written and is_numeric(node.binned.layout, j):
        bounds.thresholds[j] = found
        if len(node.params.scales):
            scale = node.params.scales[j]
            scores.margins[j] = margin_between(found["threshold"], found["above"], scale)
    if by_gain and gain > bounds.best[0]:  # If threads race here, any of their gains is assured.
        bounds.best[0] = gain


@inline
def _bound(node: _Node, j: int, best: float, candidates: CandidateBins) -> float:
    """Writes the bounds of column j's bins, and returns `best` raised by any better edge."""
    bins = slice(node.binned.bin_offsets[j], node.binned.bin_offsets[j + 1])
    histogram, bounds = node.histogram[bins], node.bounds.bins[bins]
    return bound_bins(histogram, node.params, node.context, best, candidates.sides, bounds)


@helper
def _n_opened(node: _Node, draws: Ints, draw: int) -> float:
    """Counts the rows in the promising bins of all columns."""
    binned, params, context, histogram, _, bounds = node
    n_rows = 0.0
    for j in range(len(binned.layout)):
        if is_numeric(binned.layout, j) and draws[j] == draw:
            gain = bounds.best[0] if params.selection == BY_GAIN else bounds.assured[j]
            floor = floor_under(context, gain)
            for bin in range(binned.bin_offsets[j], binned.bin_offsets[j + 1] - 1):
                if is_promising(bounds.bins[bin], floor) and not binned.is_single_valued[bin]:
                    n_rows += histogram[bin, histogram.shape[1] - 1]
    return n_rows


@kernel(binned=[FETCHED_BINS])
def mark_promising(
    binned: BinnedData,
    params: SplitParams,
    histogram: Histogram,
    stats: Stats,
    inexact: int,
    search: SearchBuffers,
) -> None:
    """Marks in `search.bounds.wanted` every bin that `choose_split` or `search_bins`
    may open.

    Each level of a categorical column must have a bin of its own.
    """
    _, _, bounds, candidates, scratch, split = search
    context = node_context(params, stats, inexact, True)
    assured, n_columns = NO_GAIN, len(binned.layout)
    for j in range(n_columns):
        bins = slice(binned.bin_offsets[j], binned.bin_offsets[j + 1])
        if is_numeric(binned.layout, j):
            sides = candidates.sides
            gain = bound_bins(histogram[bins], params, context, NO_GAIN, sides, bounds.bins[bins])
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
            bounds.wanted[bin] = may_open and is_promising(bounds.bins[bin], floor)


@helper
def _score(
    node: _Node, j: int, n_sifted: int, assured: float, has_won: bool, search: SearchBuffers
) -> tuple[float, float]:
    """Returns column j's gain and split cost. Writes its split if the gain nears `assured`.

    The winner's is written in any case: where costs underflow, no gain may come near `assured`.
    """
    binned, params, context, histogram, samples, bounds = node
    _, _, _, candidates, scratch, split = search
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
                bounds.bins[bin] = math.inf
        elif params.selection != BY_GAIN:
            bin_floor = floor_under(context, bounds.assured[j])
        n = open_bins(
            binned,
            j,
            histogram,
            samples,
            context,
            bin_floor,
            every_row,
            n_sifted,
            bounds,
            candidates,
        )
        if numeric and not every_row:
            n = narrow(n, params, context, bin_floor, candidates)
        values, entries, items = candidates.values[:n], candidates.entries[:n], candidates.items
        sort_entries(values, numeric, scratch.keys, entries)
        if numeric:
            return score_opened(n, candidates, params, context, to_beat, scratch, split)
        n_groups = group_entries(entries, items, context.is_regression, scratch)
    return score_groups(n_groups, params, context, to_beat, scratch, split)
