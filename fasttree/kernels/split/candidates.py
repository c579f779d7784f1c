"""Opens the bins that could hold a column's best cut, and lumps the others together.

The result is a short list of items with the same best cut as the whole column has.
"""

import math
from typing import NamedTuple

from fasttree.arrays import SUM, WEIGHT, Array
from fasttree.kernels.core.cells import column_at, is_numeric, read_cell
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext
from fasttree.kernels.core.records import (
    LOW,
    BinnedData,
    Items,
    NodeSamples,
    Scratch,
    SplitInfo,
    SplitParams,
)
from fasttree.kernels.histogram.nodes import fraction_of, weight_of_row
from fasttree.kernels.runtime.arrays import add, address_of, clear
from fasttree.kernels.runtime.intrinsics import at, prefetch
from fasttree.kernels.runtime.jit import helper, inline
from fasttree.kernels.split.thresholds import score_cuts

UNSIFTED = -1
_SIFTED_TOGETHER = 64  # rows
NO_LIMIT = 2**62


class CandidateBins(NamedTuple):
    """Room for one column of a counted node: an item per row, and one per bin and class."""

    items: Items
    values: Array
    entries: Array
    is_open: Array  # per bin
    sifted: Array  # positions among the rows
    marks: Array  # per candidate: a bit for each column in which it may be wanted
    wanted: Array  # per slot
    columns: Array  # room for a list of them
    lump: Array  # stats
    sides: Array  # for bounds.py
    bounds: Array  # per slot, of all columns
    assured: Array  # per column: its best gain at an edge, where a ratio needs its own best cut
    grid: Array  # for narrowing.py: stats per bin,
    grid_bounds: Array
    grid_samples: Array  # and the value of some item in it
    fewest_narrowed: int  # items
    most_rows: int = NO_LIMIT  # a search gives up if its promising bins hold more, in all columns


@inline
def is_promising(bound: float, floor: float) -> bool:
    return bound > NO_GAIN and bound >= floor


@helper
def sift_rows(
    binned: BinnedData,
    samples: NodeSamples,
    floor: float,
    draws: Array,
    draw: int,
    candidates: CandidateBins,
) -> int:
    """Lists the rows that lie in a promising bin of any numeric column, and returns their number.

    A node's bins are read once here. Each column then looks at these few rows only.
    """
    wanted, columns, n_columns = candidates.wanted, candidates.columns, 0
    for j in range(len(binned.layout)):
        if is_numeric(binned.layout, j) and draws[j] == draw:
            first, missing_bin, n_wanted = binned.bin_offsets[j], binned.bin_offsets[j + 1] - 1, 0
            for bin in range(first, missing_bin):
                wanted[bin] = (
                    is_promising(candidates.bounds[bin], floor) and not binned.is_single_valued[bin]
                )
                n_wanted += wanted[bin]
            wanted[missing_bin], columns[n_columns] = 0, j
            n_columns += 1 if n_wanted else 0
    n, row_bytes = 0, binned.bins.strides[0]
    for start in range(0, len(samples.packed_rows) if n_columns else 0, _SIFTED_TOGETHER):
        block = samples.packed_rows[start : start + _SIFTED_TOGETHER]
        marks = candidates.marks[n : n + len(block)]
        for i in range(len(block)):
            ahead = (
                samples.packed_rows[
                    at(min(start + _SIFTED_TOGETHER + i, len(samples.packed_rows) - 1))
                ]
                & LOW
            )
            prefetch(address_of(binned.bins) + ahead * row_bytes)
            prefetch(address_of(binned.bins) + (ahead + 1) * row_bytes - 1)
            marks[i] = 0
        for j in columns[:n_columns]:
            own, bins = wanted[binned.bin_offsets[j] :], binned.bins[:, binned.bundle_of[j]]
            for i in range(len(block)):
                if own[bins[block[i] & LOW]]:  # seldom, so the branch is well predicted
                    marks[i] |= _mark_of(j)
        for i in range(len(block)):
            candidates.sifted[at(n)], candidates.marks[at(n)] = start + i, marks[i]
            n += 1 if candidates.marks[at(n)] else 0
    return n


@inline
def _mark_of(j: int) -> int:
    """A bit of a positive int32. Columns that share one are told apart by their bins later."""
    return 1 << j % 31


@helper
def open_bins(
    binned: BinnedData,
    j: int,
    histogram: Array,
    samples: NodeSamples,
    context: NodeContext,
    floor: float,
    every_row: bool,
    n_sifted: int,
    candidates: CandidateBins,
) -> int:
    """Writes the items and values of column j, and returns how many: 0 if no bin reaches `floor`.

    A cut beside a lump is a true cut, but never the best: the lump's bounds cover its edges.
    With `every_row`, even a bin of one value is opened. `n_sifted` is what `sift_rows` returned
    for a floor no higher, or UNSIFTED.
    """
    first, missing_bin = binned.bin_offsets[j], binned.bin_offsets[j + 1] - 1
    size, lump = histogram.shape[1] - 1, candidates.lump
    n_promising = 0
    for bin in range(first, missing_bin):
        n_promising += 1 if is_promising(candidates.bounds[bin], floor) else 0
    if n_promising == 0:
        return 0

    n_items, n_open, lump_value = 0, 0, 0.0
    clear(lump)
    clear(candidates.is_open)
    for bin in range(first, missing_bin):
        if histogram[bin, size] <= 0.0:
            continue
        if not is_promising(candidates.bounds[bin], floor):
            add(lump, histogram[bin])
            lump_value = binned.edges[bin]
            continue
        n_items = append_lump(
            lump, context, lump_value, candidates.items, candidates.values, n_items
        )
        clear(lump)
        if binned.is_single_valued[bin] and not every_row:
            n_items = append_lump(
                histogram[bin],
                context,
                binned.edges[bin],
                candidates.items,
                candidates.values,
                n_items,
            )
        else:
            candidates.is_open[bin - first] = 1
            n_open += 1
    n_items = append_lump(lump, context, lump_value, candidates.items, candidates.values, n_items)
    n_items = append_lump(
        histogram[missing_bin], context, math.nan, candidates.items, candidates.values, n_items
    )
    return (
        _gather(binned, j, samples, n_sifted, context.mean, candidates, n_items)
        if n_open
        else n_items
    )


@helper
def append_lump(
    stats: Array, context: NodeContext, value: float, items: Items, values: Array, n_items: int
) -> int:
    """An item per class. The first carries all the rows, since no cut can part equal values."""
    n_rows = stats[len(stats) - 1]
    numeric = context.is_regression
    for k in range(1 if numeric else len(stats) - 1):
        if stats[k] > 0.0:
            items.deviations[n_items] = stats[SUM] / stats[WEIGHT] if numeric else 0.0
            items.labels[n_items], items.weights[n_items] = k, stats[k]
            items.sizes[n_items], values[n_items] = n_rows, value
            n_items, n_rows = n_items + 1, 0.0
    return n_items


@inline
def _gather(
    binned: BinnedData,
    j: int,
    samples: NodeSamples,
    n_sifted: int,
    mean: float,
    candidates: CandidateBins,
    n_items: int,
) -> int:
    """Appends an item for each row in an open bin."""
    packed_rows, picked, n_picked = samples.packed_rows, candidates.entries, 0
    bundle = at(binned.bundle_of[j])
    if n_sifted == UNSIFTED:  # few rows are picked, so the branch is well predicted
        for i in range(len(packed_rows)):
            if candidates.is_open[binned.bins[packed_rows[i] & LOW, bundle]]:
                picked[at(n_picked)] = i
                n_picked += 1
    for turn in range(n_sifted):
        picked[at(n_picked)] = candidates.sifted[turn]
        n_picked += 1 if candidates.marks[turn] & _mark_of(j) else 0
    if n_sifted != UNSIFTED:  # the floor may have risen since, and columns share marks
        n_marked, n_picked = n_picked, 0
        for turn in range(n_marked):
            picked[at(n_picked)] = i = picked[turn]
            n_picked += int(candidates.is_open[binned.bins[packed_rows[at(i)] & LOW, bundle]])
    column, items = column_at(binned.layout, j), candidates.items
    for p in range(n_picked):
        prefetch(
            column.address
            + (packed_rows[at(picked[min(p + 32, n_picked - 1)])] & LOW) * column.stride
        )
        item, packed_row = at(n_items + p), packed_rows[at(picked[p])]
        fraction = fraction_of(samples, picked[p])
        candidates.values[item] = read_cell(column, packed_row & LOW)
        items.labels[item], items.sizes[item] = packed_row >> 32, fraction
        items.weights[item] = weight_of_row(binned, packed_row & LOW, fraction)
        if len(binned.targets):
            items.deviations[item] = binned.targets[packed_row & LOW] - mean
    return n_items + n_picked


@inline
def cut_opened(
    n: int,
    candidates: CandidateBins,
    params: SplitParams,
    context: NodeContext,
    to_beat: float,
    scratch: Scratch,
    split: SplitInfo,
) -> tuple[float, float]:
    """score_cuts on n sorted items. If the cut is written, so are the values beside it."""
    gain, split_cost = score_cuts(
        candidates.entries[:n], candidates.items, params, context, to_beat, scratch, split
    )
    if gain > to_beat:
        split.node[0]["threshold"] = candidates.values[split.cut[0] & LOW]
        split.node[0]["above"] = candidates.values[split.cut[1] & LOW]
    return gain, split_cost
