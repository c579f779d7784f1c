"""Chooses the split of a large node from its table of counts."""

import math
from typing import NamedTuple

from fasttree.arrays import Array
from fasttree.kernels.core.cells import N_LEVELS, is_numeric
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext, node_context
from fasttree.kernels.core.records import (
    BY_C45,
    BY_GAIN,
    LEAF,
    BinnedData,
    NodeSamples,
    Scratch,
    SplitInfo,
    SplitParams,
    split_work,
)
from fasttree.kernels.core.sorting import sort_entries
from fasttree.kernels.histogram.nodes import count_levels
from fasttree.kernels.runtime.jit import helper, kernel
from fasttree.kernels.split.bounds import bound_bins, floor_under
from fasttree.kernels.split.candidates import (
    NO_LIMIT,
    UNSIFTED,
    CandidateBins,
    cut_opened,
    is_promising,
    open_bins,
    sift_rows,
)
from fasttree.kernels.split.columns import NO_COLUMN, draw_columns, margin_between, select_column
from fasttree.kernels.split.narrowing import narrow
from fasttree.kernels.split.subsets import group_entries, group_histogram, score_groups

TOO_MANY = -3  # in place of a column: the search would open more rows than Opened.most_rows


class SearchBuffers(NamedTuple):
    """The memory that the search of one node works in. The result is left in `split`."""

    candidates: CandidateBins
    scratch: Scratch
    split: SplitInfo


@kernel(split_work)
def choose_split(
    binned: BinnedData,
    params: SplitParams,
    histogram: Array,
    stats: Array,
    samples: NodeSamples,
    n_inexact: int,
    seed: int,
    search: SearchBuffers,
) -> int:
    """Writes the best split to `split` and returns its column, LEAF or TOO_MANY.

    `rows` need have only those in the bins that `mark_promising` marks.
    """
    candidates, scratch, split = search
    gains, by_gain = scratch.gains, params.selection == BY_GAIN
    context = node_context(params, stats, n_inexact, params.selection != BY_C45)
    column = written = LEAF
    assured, n_sifted = NO_GAIN, UNSIFTED
    for draw in range(draw_columns(seed, params.max_features, scratch.draws)):
        # First what the counts alone can tell, to learn how much a bin must promise to be opened.
        for from_rows in range(2):
            may_give_up = from_rows and candidates.most_rows != NO_LIMIT
            if may_give_up and _opens_too_many(
                binned, params, context, histogram, assured, scratch.draws, draw, candidates
            ):
                return TOO_MANY
            if from_rows and by_gain:
                n_sifted = sift_rows(
                    binned, samples, floor_under(context, assured), scratch.draws, draw, candidates
                )
            for j in range(len(gains)):
                first, stop = binned.bin_offsets[j], binned.bin_offsets[j + 1]
                numeric = is_numeric(binned.layout, j)
                if scratch.draws[j] != draw:
                    gains[j] = NO_GAIN
                elif (numeric or not binned.is_single_valued[first]) == (from_rows == 1):
                    gains[j], scratch.split_costs[j] = _score(
                        binned, j, params, context, histogram, samples, n_sifted, assured, search
                    )
                    if numeric and len(params.scales):
                        cut = split.node[0]
                        scratch.margins[j] = margin_between(
                            cut["threshold"], cut["above"], params.scales[j]
                        )
                    if by_gain and gains[j] > floor_under(context, assured):
                        assured, written = max(assured, gains[j]), j
                elif numeric and params.selection != BY_C45:
                    bounds, rival = candidates.bounds[first:stop], assured if by_gain else NO_GAIN
                    best = bound_bins(
                        histogram[first:stop], params, context, rival, candidates.sides, bounds
                    )
                    if by_gain:
                        assured = best
                    else:
                        candidates.assured[j] = best
        column = select_column(scratch, params, context)
        if column != NO_COLUMN:
            break
    if column >= 0 and column != written:
        _score(binned, column, params, context, histogram, samples, n_sifted, assured, search)
    split.node[0]["column"] = column = max(column, LEAF)
    return column


@helper
def _opens_too_many(
    binned: BinnedData,
    params: SplitParams,
    context: NodeContext,
    histogram: Array,
    assured: float,
    draws: Array,
    draw: int,
    candidates: CandidateBins,
) -> bool:
    n_rows = 0.0
    for j in range(len(binned.layout)):
        if is_numeric(binned.layout, j) and draws[j] == draw:
            floor = floor_under(
                context, assured if params.selection == BY_GAIN else candidates.assured[j]
            )
            for bin in range(binned.bin_offsets[j], binned.bin_offsets[j + 1] - 1):
                if is_promising(candidates.bounds[bin], floor) and not binned.is_single_valued[bin]:
                    n_rows += histogram[bin, histogram.shape[1] - 1]
    return n_rows > candidates.most_rows


@kernel(split_work)
def mark_promising(
    binned: BinnedData,
    params: SplitParams,
    histogram: Array,
    stats: Array,
    n_inexact: int,
    search: SearchBuffers,
) -> None:
    """Writes opened.wanted: every bin that `choose_split` or `cut_column` may open.

    Each level of a categorical column must have a slot of its own.
    """
    candidates, scratch, split = search
    context, assured, n_columns = (
        node_context(params, stats, n_inexact, True),
        NO_GAIN,
        len(binned.layout),
    )
    for j in range(n_columns):
        bins = slice(binned.bin_offsets[j], binned.bin_offsets[j + 1])
        if is_numeric(binned.layout, j):
            gain = bound_bins(
                histogram[bins], params, context, NO_GAIN, candidates.sides, candidates.bounds[bins]
            )
        else:
            gain = score_groups(
                group_histogram(histogram[bins], scratch), params, context, assured, scratch, split
            )[0]
        scratch.gains[j], assured = gain, max(assured, gain)
    all_compete = params.selection == BY_GAIN and params.max_features >= n_columns
    for j in range(n_columns):
        floor = floor_under(context, assured if all_compete else scratch.gains[j])
        missing_bin = binned.bin_offsets[j + 1] - 1
        for bin in range(binned.bin_offsets[j], missing_bin + 1):
            may_open = (
                is_numeric(binned.layout, j)
                and bin < missing_bin
                and not binned.is_single_valued[bin]
            )
            candidates.wanted[bin] = may_open and is_promising(candidates.bounds[bin], floor)


@helper
def _score(
    binned: BinnedData,
    j: int,
    params: SplitParams,
    context: NodeContext,
    histogram: Array,
    samples: NodeSamples,
    n_sifted: int,
    assured: float,
    search: SearchBuffers,
) -> tuple[float, float]:
    """Column j's gain and split cost. If the gain comes near `assured`, its split is written."""
    candidates, scratch, split = search
    first, stop = binned.bin_offsets[j], binned.bin_offsets[j + 1]
    floor, numeric = floor_under(context, assured), is_numeric(binned.layout, j)
    if not numeric and binned.is_single_valued[first]:
        n_groups = group_histogram(histogram[first:stop], scratch)
    elif not numeric and binned.layout[j, N_LEVELS] < min(
        len(scratch.groups), 4 * len(samples.packed_rows)
    ):
        levels = scratch.groups[: binned.layout[j, N_LEVELS] + 1]
        count_levels(binned, j, samples, context, levels)
        n_groups = group_histogram(levels, scratch)
    else:
        bounds, worth_opening = candidates.bounds[first:stop], floor
        if not numeric or params.selection == BY_C45:  # C4.5 counts the distinct values
            for b in range(len(bounds)):
                bounds[b] = math.inf
        elif params.selection != BY_GAIN:
            worth_opening = floor_under(context, candidates.assured[j])
        every_row = params.selection == BY_C45
        n = open_bins(
            binned,
            j,
            histogram,
            samples,
            context,
            worth_opening,
            every_row,
            n_sifted if numeric else UNSIFTED,
            candidates,
        )
        if numeric and not every_row:
            n = narrow(n, params, context, worth_opening, candidates)
        values, entries, items = candidates.values[:n], candidates.entries[:n], candidates.items
        sort_entries(values, numeric, scratch.keys, entries)
        if numeric:
            return cut_opened(n, candidates, params, context, floor, scratch, split)
        n_groups = group_entries(entries, items, context.is_regression, scratch)
    return score_groups(n_groups, params, context, floor, scratch, split)
