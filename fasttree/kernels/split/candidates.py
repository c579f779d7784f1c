"""Opens the bins that could hold a column's best threshold, and lumps the others together.

An *opened* bin gives an item for each of its rows. A run of other bins gives a *lump*, which is an
item for each class. The result is a short list with the same best threshold as the whole column.
"""

import math
from typing import NamedTuple

from fasttree.arrays import SUM, WEIGHT, Bytes, Floats, Floats3D, Histogram, Int32s, Ints, Stats
from fasttree.kernels.core.cells import column_at, is_numeric, read_cell
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext
from fasttree.kernels.core.records import (
    LOW,
    BinnedData,
    GrowingNodes,
    Items,
    NodeSamples,
    Scratch,
    SplitInfo,
    SplitParams,
)
from fasttree.kernels.core.team import Team, pieces_for, share_out, span_of
from fasttree.kernels.histogram.nodes import fraction_of, weight_of_row
from fasttree.kernels.runtime.arrays import add, address_of, clear, copy
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.intrinsics import at, prefetch
from fasttree.kernels.split.thresholds import score_thresholds

UNSIFTED = -1  # It stands in for the number of sifted rows if `sift_rows` was not called.
IN_ORDER = -2  # This does if the samples are all the rows, in their order.
_SIFTED_TOGETHER = 64  # So many rows stay in the cache while each column looks at them.
_CELLS_AHEAD = 32  # A cell is asked for this many rows before it is read.
NO_LIMIT = 2**62


class NodeBounds(NamedTuple):
    """What is known of all columns of a node, before each is searched by itself."""

    bins: Floats  # No threshold in a bin gains more than this.
    assured: Floats  # For a gain ratio, each column has its own best gain at an edge.
    best: Floats  # Its one element is the best gain so far, where columns compete by gain.
    wanted: Bytes  # It flags the bins whose rows are needed.
    columns: Ints  # It lists the columns that have a wanted bin.
    sifted: Int32s  # These are the positions, among the node's rows, that `sift_rows` kept.
    marks: Int32s  # Each sifted row has a bit for each column that may want it.
    n_sifted: Ints  # Each piece of the rows has kept so many.
    thresholds: GrowingNodes  # A numeric column leaves its split here, if that may be the best.


class CandidateBins(NamedTuple):
    """The buffers for finding the best threshold of one column that has a histogram."""

    items: Items
    values: Floats  # It has each item's value.
    entries: Ints
    is_open: Bytes  # It has a flag for each bin.
    lump: Stats
    sides: Floats3D  # `bound_bins` works in it.
    grid: Histogram  # narrowing.py counts items into these finer bins,
    grid_bounds: Floats  # which have these bounds,
    grid_values: Floats  # and each hold some item with this value.
    fewest_narrowed: int  # Fewer items than this are sorted without narrowing.


@inline
def is_promising(bound: float, floor: float) -> bool:
    return bound > NO_GAIN and bound >= floor


@helper
def sift_rows(
    binned: BinnedData,
    samples: NodeSamples,
    floor: float,
    draws: Ints,
    draw: int,
    bounds: NodeBounds,
    team: Team,
) -> int:
    """Lists the rows that lie in a promising bin of any numeric column, and returns their number.

    A node's bins are read once here. Each column then looks at these few rows only.
    """
    wanted, n_columns, n_rows = bounds.wanted, 0, len(samples.packed_rows)
    for j in range(len(binned.layout)):
        if is_numeric(binned.layout, j) and draws[j] == draw:
            first, missing_bin, n_wanted = binned.bin_offsets[j], binned.bin_offsets[j + 1] - 1, 0
            for bin in range(first, missing_bin):
                promising = is_promising(bounds.bins[bin], floor)
                wanted[bin] = promising and not binned.is_single_valued[bin]
                n_wanted += wanted[bin]
            wanted[missing_bin], bounds.columns[n_columns] = 0, j
            n_columns += 1 if n_wanted else 0
    if n_columns == 0:
        return 0
    n_cells = n_rows * (n_columns + 3)
    n_pieces = min(pieces_for(team, n_cells, 0), len(bounds.n_sifted))
    job = binned, samples.packed_rows, bounds, n_columns, n_pieces
    share_out(team, n_pieces, n_cells, _sift_piece, job, None)
    n = bounds.n_sifted[0]
    for piece in range(1, n_pieces):
        start = span_of(piece, n_pieces, n_rows)[0]
        copy(bounds.sifted[n:], bounds.sifted[start:][: bounds.n_sifted[piece]])
        copy(bounds.marks[n:], bounds.marks[start:][: bounds.n_sifted[piece]])
        n += bounds.n_sifted[piece]
    return int(n)


@helper
def _sift_piece(job: tuple[BinnedData, Ints, NodeBounds, int, int], _: None, piece: int) -> None:
    """Lists the piece's rows from the position of its first on."""
    binned, packed_rows, bounds, n_columns, n_pieces = job
    first, stop = span_of(piece, n_pieces, len(packed_rows))
    n, row_bytes = first, binned.bins.strides[0]
    for start in range(first, stop, _SIFTED_TOGETHER):
        block = packed_rows[start : min(start + _SIFTED_TOGETHER, stop)]
        marks = bounds.marks[n : n + len(block)]
        for i in range(len(block)):
            ahead = packed_rows[at(min(start + _SIFTED_TOGETHER + i, len(packed_rows) - 1))] & LOW
            prefetch(address_of(binned.bins) + ahead * row_bytes)
            prefetch(address_of(binned.bins) + (ahead + 1) * row_bytes - 1)
            marks[i] = 0
        for j in bounds.columns[:n_columns]:
            is_wanted = bounds.wanted[binned.bin_offsets[j] :]
            bins = binned.bins[:, binned.bundle_of[j]]
            for i in range(len(block)):  # A branch here would be mispredicted too often.
                marks[i] |= _mark_of(j) * is_wanted[bins[block[i] & LOW]]
        for i in range(len(block)):
            bounds.sifted[at(n)], bounds.marks[at(n)] = start + i, marks[i]
            n += 1 if bounds.marks[at(n)] else 0
    bounds.n_sifted[piece] = n - first


@inline
def _mark_of(j: int) -> int:
    """Returns column j's bit. Columns that share one are told apart by their bins later."""
    return 1 << j % 31


@helper
def open_bins(
    binned: BinnedData,
    j: int,
    histogram: Histogram,
    samples: NodeSamples,
    context: NodeContext,
    floor: float,
    every_row: bool,
    n_sifted: int,
    bounds: NodeBounds,
    candidates: CandidateBins,
) -> int:
    """Writes the items and values of column j, and returns how many: 0 if no bin reaches `floor`.

    A threshold beside a lump is valid, but never the best: the lump's bounds cover its edges.
    With `every_row`, even a bin of one value is opened. `n_sifted` is what `sift_rows` returned
    for a floor no higher, or UNSIFTED or IN_ORDER.
    """
    first, missing_bin = binned.bin_offsets[j], binned.bin_offsets[j + 1] - 1
    items, values, lump = candidates.items, candidates.values, candidates.lump
    n_promising = 0
    for bin in range(first, missing_bin):
        n_promising += 1 if is_promising(bounds.bins[bin], floor) else 0
    if n_promising == 0:
        return 0

    n_items, n_open, lump_value = 0, 0, 0.0
    clear(lump)
    clear(candidates.is_open)
    for bin in range(first, missing_bin):
        if histogram[bin, histogram.shape[1] - 1] <= 0.0:
            continue
        if not is_promising(bounds.bins[bin], floor):
            add(lump, histogram[bin])
            lump_value = binned.edges[bin]
            continue
        n_items = append_lump(lump, context, lump_value, items, values, n_items)
        clear(lump)
        if binned.is_single_valued[bin] and not every_row:
            value = binned.edges[bin]
            n_items = append_lump(histogram[bin], context, value, items, values, n_items)
        else:
            candidates.is_open[bin - first] = 1
            n_open += 1
    n_items = append_lump(lump, context, lump_value, items, values, n_items)
    n_items = append_lump(histogram[missing_bin], context, math.nan, items, values, n_items)
    if n_open == 0:
        return n_items
    return _gather(binned, j, samples, n_sifted, context.mean, bounds, candidates, n_items)


@helper
def append_lump(
    stats: Stats, context: NodeContext, value: float, items: Items, values: Floats, n_items: int
) -> int:
    """Appends an item for each class in `stats`, and returns the new number of items.

    The first of them carries all the rows, since no threshold can part equal values.
    """
    n_rows = stats[len(stats) - 1]
    is_regression = context.is_regression
    for k in range(1 if is_regression else len(stats) - 1):
        if stats[k] > 0.0:
            items.deviations[n_items] = stats[SUM] / stats[WEIGHT] if is_regression else 0.0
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
    bounds: NodeBounds,
    candidates: CandidateBins,
    n_items: int,
) -> int:
    """Appends an item for each row in an opened bin, and returns the new number of items."""
    packed_rows, picked, n_picked = samples.packed_rows, candidates.entries, 0
    bundle = at(binned.bundle_of[j])
    if n_sifted == UNSIFTED:  # Few rows are picked, so the branch is well predicted.
        for i in range(len(packed_rows)):
            if candidates.is_open[binned.bins[packed_rows[i] & LOW, bundle]]:
                picked[at(n_picked)] = i
                n_picked += 1
    if n_sifted == IN_ORDER:
        bins, is_open = binned.bins[:, bundle], candidates.is_open
        for i in range(len(bins)):
            picked[at(n_picked)] = i
            n_picked += int(is_open[bins[i]])
    for turn in range(n_sifted):
        picked[at(n_picked)] = bounds.sifted[turn]
        n_picked += 1 if bounds.marks[turn] & _mark_of(j) else 0
    if n_sifted >= 0:  # The floor may have risen since, and columns share marks.
        n_marked, n_picked = n_picked, 0
        for turn in range(n_marked):
            picked[at(n_picked)] = i = picked[turn]
            n_picked += int(candidates.is_open[binned.bins[packed_rows[at(i)] & LOW, bundle]])
    column, items = column_at(binned.layout, j), candidates.items
    for p in range(min(n_picked, _CELLS_AHEAD)):
        prefetch(column.address + (packed_rows[at(picked[p])] & LOW) * column.stride)
    for p in range(n_picked):
        prefetch(address_of(packed_rows) + 8 * picked[min(p + 2 * _CELLS_AHEAD, n_picked - 1)])
        ahead = packed_rows[at(picked[min(p + _CELLS_AHEAD, n_picked - 1)])] & LOW
        prefetch(column.address + ahead * column.stride)
        item, packed_row = at(n_items + p), packed_rows[at(picked[p])]
        fraction = fraction_of(samples, picked[p])
        candidates.values[item] = read_cell(column, packed_row & LOW)
        items.labels[item], items.sizes[item] = packed_row >> 32, fraction
        items.weights[item] = weight_of_row(binned, packed_row & LOW, fraction)
        if len(binned.targets):
            items.deviations[item] = binned.targets[packed_row & LOW] - mean
    return n_items + n_picked


@inline
def score_opened(
    n: int,
    candidates: CandidateBins,
    params: SplitParams,
    context: NodeContext,
    to_beat: float,
    scratch: Scratch,
    split: SplitInfo,
) -> tuple[float, float]:
    """Runs `score_thresholds` on n sorted items. A split gets the values beside it."""
    entries, items = candidates.entries[:n], candidates.items
    gain, split_cost = score_thresholds(entries, items, params, context, to_beat, scratch, split)
    if gain > to_beat:
        split.node[0]["threshold"] = candidates.values[split.cut[0] & LOW]
        split.node[0]["above"] = candidates.values[split.cut[1] & LOW]
    return gain, split_cost
