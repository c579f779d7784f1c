"""Keeps a copy of a small node's rows, sorted once and then kept in order as the node is split.

Each row becomes an *item*, numbered from 0. The copy is a *block* of equally long lists in one
*arena*. List 0 has the item numbers in any order. Each further list has the sorted *entries* of one
column, rank << 32 | item. A node is the same range of every list.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from fasttree.arrays import Floats, Histogram, Int32s, Ints, Ints2D, Records, UInt32s2D
from fasttree.kernels.core.cells import column_at, is_numeric, read_cell
from fasttree.kernels.core.criteria import NodeContext
from fasttree.kernels.core.records import LOW, BinnedData, Items, NodeSamples
from fasttree.kernels.core.sorting import KEYS, SPARE_KEYS, sort_entries
from fasttree.kernels.core.stats import TINY, weight_of
from fasttree.kernels.core.team import is_interrupted, pieces_for, share_out, span_of
from fasttree.kernels.histogram.nodes import fraction_of, prefetch_bins, weight_of_row
from fasttree.kernels.runtime.arrays import address_of, clear, copy
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.intrinsics import add_four, at, prefetch
from fasttree.kernels.split.best_split import SearchBuffers

_BLOCK_ROWS = 32
_CELLS_PER_ENTRY = 3

# This is what subtree.py keeps of a node that waits to be split.
WAITING_NODE = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("position", "parent", "depth", "seed"),
            "inexact",  # It is not 0 if some row has a weight or is a fraction.
            *("base", "length", "start", "stop"),  # These are the Span of its own rows.
            *("shared_start", "shared_stop"),  # It has a share of these rows of the same block,
            "saved",  # whose fractions are at this position of PresortedNode.saved.
            "free",  # The arena is unused from here on.
        )
    ]
)


class ColumnPlan(NamedTuple):
    """How each column is scored. One with few levels is counted, and any other has a list."""

    listed: Ints  # These are the columns of lists 1, 2 and so on.
    counted: Ints  # These are the other columns.
    list_of: Ints  # It gives the number of each column's list, or 0 if the column is counted.
    bin_offsets: Ints  # Each column's bins start here in PresortedNode.histogram.
    is_shared: bool  # Idle threads help with the lists, since small nodes may be very long.


class PresortedNode(NamedTuple):
    """The buffers in which the subtree of one small node is grown."""

    items: Items
    rows: Ints  # It gives each item's row in the table.
    targets: Floats  # It gives each item's target, if that is numeric.
    counter_of: UInt32s2D  # [item, counted column] gives the counter that takes the item's weight.
    histogram: Histogram  # It covers the counted columns.
    counters: Floats  # This is a flat view of the histogram.
    group_of_counter: Int32s  # If a counted column is split, a counter's items join this group.
    groups: Int32s  # It gives each item's branch, or n_children for an item that is shared.
    starts: Ints  # It says where each group starts.
    shares: Floats  # Each branch takes this fraction of a shared item.
    waiting: Annotated[
        Records, WAITING_NODE
    ]  # This is the stack of nodes that are still to be split.
    arena: Ints
    unsorted: Floats  # This view of the arena holds a column's values until they are sorted.
    saved: Floats  # Indexed like the arena, it has the fractions of items before they were shared.


class Span(NamedTuple):
    """The range start:stop of every list of the block at `base`."""

    base: int
    length: int
    start: int
    stop: int


@inline
def list_at(span: Span, number: int) -> slice:
    """Returns where the span's part of the list with this number lies in the arena."""
    first = span.base + number * span.length
    return slice(first + span.start, first + span.stop)


@inline
def set_fraction(binned: BinnedData, presorted: PresortedNode, item: int, fraction: float) -> None:
    """Makes an item stand for this fraction of its row, in size and in weight."""
    presorted.items.sizes[item] = max(fraction, TINY)
    presorted.items.weights[item] = weight_of_row(binned, presorted.rows[item], max(fraction, TINY))


@helper
def load(
    binned: BinnedData,
    plan: ColumnPlan,
    samples: NodeSamples,
    presorted: PresortedNode,
    search: SearchBuffers,
) -> None:
    """Copies a node's rows to the first block of the arena, and sorts the listed columns."""
    n, n_cells = len(samples.packed_rows), cells_to_share(len(samples.packed_rows), plan)
    n_pieces = pieces_for(search.team, n_cells, 0)
    job = binned, plan, samples, presorted, n_pieces
    share_out(search.team, n_pieces, n_cells, _read_piece, job, None)
    lists = binned.layout, plan, presorted, n
    share_out(search.team, len(plan.listed), n_cells, _sort_list, lists, search)


@inline
def cells_to_share(n_items: int, plan: ColumnPlan) -> int:
    """Returns the work of one pass over the lists, as far as other threads could help with it."""
    return _CELLS_PER_ENTRY * n_items * len(plan.listed) if plan.is_shared else 0


@helper
def _read_piece(job: tuple[Any, ...], _: None, piece: int) -> None:
    binned, plan, samples, presorted, n_pieces = job
    n = len(samples.packed_rows)
    start, stop = span_of(piece, n_pieces, n)
    for item in range(start, stop):
        row, label = samples.packed_rows[item] & LOW, samples.packed_rows[item] >> 32
        presorted.rows[item], presorted.items.labels[item], presorted.arena[item] = row, label, item
        set_fraction(binned, presorted, item, fraction_of(samples, item))
        presorted.targets[item] = binned.targets[row] if len(binned.targets) else 0.0
        presorted.items.deviations[item] = 0.0
    rows = presorted.rows[start:stop]
    _read_columns(binned, plan, rows, n, presorted.unsorted[start:])
    for item in range(start, stop if len(plan.counted) else 0):
        prefetch_bins(binned, rows, item - start)
        bins = binned.bins[presorted.rows[item]]
        for number in range(len(plan.counted)):
            j = at(plan.counted[number])
            bin = plan.bin_offsets[j] + binned.bin_of[j, bins[at(binned.bundle_of[j])]]
            label = presorted.items.labels[item]
            presorted.counter_of[item, number] = bin * presorted.histogram.shape[1] + label


@helper
def _sort_list(job: tuple[Any, ...], search: SearchBuffers, number: int) -> None:
    layout, plan, presorted, n = job
    if is_interrupted(search.team, n):
        return
    positions, values = list_at(Span(0, n, 0, n), number + 1), search.scratch.costs[0][:n]
    copy(values, presorted.unsorted[positions])
    numeric = is_numeric(layout, plan.listed[number])
    sort_entries(values, numeric, search.scratch.keys, presorted.arena[positions])


@inline
def _read_columns(
    binned: BinnedData, plan: ColumnPlan, rows: Ints, length: int, lists: Floats
) -> None:
    """Reads the listed columns by runs of rows, which keeps a row-major table in the cache."""
    n = len(rows)
    for first in range(0, n, _BLOCK_ROWS):
        for number in range(len(plan.listed)):
            column = column_at(binned.layout, plan.listed[number])
            values = lists[(number + 1) * length :]
            for i in range(first, min(first + _BLOCK_ROWS, n)):
                prefetch(column.address + rows[at(min(i + _BLOCK_ROWS, n - 1))] * column.stride)
                values[at(i)] = read_cell(column, rows[at(i)])


@inline
def recount(node_items: Ints, context: NodeContext, presorted: PresortedNode) -> None:
    """Writes the histogram of the counted columns for the items with these numbers."""
    histogram, counters, items = presorted.histogram, presorted.counters, presorted.items
    size = histogram.shape[1] - 1
    if len(histogram) == 0:
        return
    clear(counters)
    if context.plain_rows and not context.is_regression:
        for item in node_items:
            for number in range(presorted.counter_of.shape[1]):
                counters[presorted.counter_of[at(item), number]] += 1.0
        for bin in range(len(histogram)):
            histogram[bin, size] = weight_of(histogram[bin])
        return
    for item in node_items:
        label, weight, fraction = items.labels[item], items.weights[item], items.sizes[item]
        total = weight * items.deviations[item]
        squares = total * items.deviations[item]
        for number in range(presorted.counter_of.shape[1]):
            counter = presorted.counter_of[at(item), number]
            if context.is_regression:
                add_four(address_of(counters) + 8 * counter, weight, total, squares, fraction)
            else:
                counters[counter] += weight
                counters[at(counter - label + size)] += fraction


@inline
def _is_constant(entries: Ints, number: int) -> bool:
    """Such a column is never split again, so it does not matter which items its list has."""
    return bool(number > 0 and entries[0] >> 32 == entries[len(entries) - 1] >> 32)


@helper
def regroup(
    span: Span, lists: tuple[int, int], n_groups: int, presorted: PresortedNode, keys: Ints2D
) -> None:
    """Orders a range of lists by `presorted.groups`, keeping the order within each group."""
    groups = presorted.groups
    starts = presorted.starts
    spare = keys[SPARE_KEYS]
    cursors = keys[KEYS]
    two_groups = starts[2] == span.stop - span.start
    for number in range(lists[0], lists[1]):
        entries = presorted.arena[list_at(span, number)]
        if _is_constant(entries, number):
            continue
        if two_groups:  # Writing to both sides is faster than choosing one.
            n_right = 0
            for i in range(len(entries)):
                entry = entries[i]
                entries[at(i - n_right)] = spare[at(n_right)] = entry
                n_right += groups[entry & LOW]
            copy(entries[len(entries) - n_right :], spare[:n_right])
        else:
            copy(cursors, starts[:n_groups])
            copy(spare, entries)
            for entry in spare[: len(entries)]:
                group = at(groups[entry & LOW])
                entries[at(cursors[group])] = entry
                cursors[group] += 1


@helper
def keep_group(span: Span, lists: tuple[int, int], group: int, presorted: PresortedNode) -> None:
    """Moves one group to the start of those lists and loses the rest, for half the work."""
    for number in range(lists[0], lists[1]):
        entries, n_kept = presorted.arena[list_at(span, number)], 0
        for i in range(0 if _is_constant(entries, number) else len(entries)):
            entries[at(n_kept)] = entry = entries[i]
            n_kept += 1 if presorted.groups[entry & LOW] == group else 0


@helper
def merge(private: Span, shared: Span, n_lists: int, base: int, arena: Ints) -> Span:
    """Makes a new block at `base` of a branch's private entries and those that all share."""
    n = private.stop - private.start + shared.stop - shared.start
    merged = Span(base, n, 0, n)
    for number in range(n_lists):
        first, second = arena[list_at(private, number)], arena[list_at(shared, number)]
        entries, taken = arena[list_at(merged, number)], 0
        for i in range(n):
            others = i - taken
            if others == len(second) or (taken < len(first) and first[taken] <= second[others]):
                entries[i] = first[taken]
                taken += 1
            else:
                entries[i] = second[others]
    return merged
