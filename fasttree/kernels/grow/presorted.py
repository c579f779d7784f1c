"""A small node's own copy of its rows, sorted once and then kept in order as the node is split.

The copy is a *block* of equally long lists in one arena. List 0 has the items in any order.
Each further list has the sorted entries of one column. A node is the same range of every list.
"""

from typing import NamedTuple

from fasttree.arrays import Array
from fasttree.kernels.core.cells import column_at, is_numeric, read_cell
from fasttree.kernels.core.criteria import NodeContext
from fasttree.kernels.core.records import LOW, BinnedData, Items, NodeSamples
from fasttree.kernels.core.sorting import sort_entries
from fasttree.kernels.core.stats import TINY, add_item, weight_of
from fasttree.kernels.histogram.nodes import fraction_of, prefetch_bins, weight_of_row
from fasttree.kernels.runtime.arrays import clear, copy
from fasttree.kernels.runtime.intrinsics import at, prefetch
from fasttree.kernels.runtime.jit import helper, inline

_BLOCK_ROWS = 32


class ColumnPlan(NamedTuple):
    """How each column is scored. One with few levels is recounted; the others have a list."""

    listed: Array  # the column of list 1, 2, ...
    counted: Array  # the other columns
    list_of: Array  # per column; 0 if it is counted
    bin_offsets: Array  # per column and one more, in Local.table


class PresortedNode(NamedTuple):
    items: Items
    rows: Array  # per item: its row in the table
    targets: Array  # per item, if the target is numeric
    values: Array  # per item: room for one column
    counters: Array  # [item, counted column]: where in `cells` its weight is counted
    histogram: Array
    cells: Array  # the table, flat
    group_of_cell: Array  # per cell of the column that is being divided
    groups: Array  # per item: the branch that it takes
    starts: Array  # two rows, per branch
    shares: Array  # per branch
    waiting: Array  # This is the stack of nodes that are still to be split.
    arena: Array
    unsorted: Array  # the arena as floats, which holds a column's values until they are sorted
    saved: Array  # beside the arena: the fractions that shared rows had before they were shared


class Span(NamedTuple):
    """The range start:stop of every list of the block at `base`."""

    base: int
    length: int
    start: int
    stop: int


@inline
def list_at(span: Span, number: int) -> slice:
    first = span.base + number * span.length
    return slice(first + span.start, first + span.stop)


@inline
def set_fraction(binned: BinnedData, presorted: PresortedNode, item: int, fraction: float) -> None:
    presorted.items.sizes[item] = max(fraction, TINY)
    presorted.items.weights[item] = weight_of_row(binned, presorted.rows[item], max(fraction, TINY))


@helper
def load(
    binned: BinnedData,
    plan: ColumnPlan,
    samples: NodeSamples,
    presorted: PresortedNode,
    keys: Array,
) -> None:
    """Copies a node's rows to the first block of the arena, and sorts the listed columns."""
    n = len(samples.packed_rows)
    for item in range(n):
        row, label = samples.packed_rows[item] & LOW, samples.packed_rows[item] >> 32
        presorted.rows[item], presorted.items.labels[item], presorted.arena[item] = row, label, item
        set_fraction(binned, presorted, item, fraction_of(samples, item))
        presorted.targets[item] = binned.targets[row] if len(binned.targets) else 0.0
        presorted.items.deviations[item] = 0.0
    _read_columns(binned, plan, presorted.rows[:n], presorted.unsorted)
    for number in range(len(plan.listed)):
        own = list_at(Span(0, n, 0, n), number + 1)
        copy(presorted.values, presorted.unsorted[own])
        numeric = is_numeric(binned.layout, plan.listed[number])
        sort_entries(presorted.values[:n], numeric, keys, presorted.arena[own])
    for item in range(n if len(plan.counted) else 0):
        prefetch_bins(binned, presorted.rows[:n], item)
        bins = binned.bins[presorted.rows[item]]
        for number in range(len(plan.counted)):
            j = at(plan.counted[number])
            bin = plan.bin_offsets[j] + binned.bin_of[j, bins[at(binned.bundle_of[j])]]
            presorted.counters[item, number] = (
                bin * presorted.histogram.shape[1] + presorted.items.labels[item]
            )


@inline
def _read_columns(binned: BinnedData, plan: ColumnPlan, rows: Array, lists: Array) -> None:
    """By blocks of rows, which in a row-major table stay in the cache from column to column."""
    n = len(rows)
    for first in range(0, n, _BLOCK_ROWS):
        for number in range(len(plan.listed)):
            column, values = (
                column_at(binned.layout, plan.listed[number]),
                lists[(number + 1) * n :],
            )
            for i in range(first, min(first + _BLOCK_ROWS, n)):
                prefetch(column.address + rows[at(min(i + _BLOCK_ROWS, n - 1))] * column.stride)
                values[at(i)] = read_cell(column, rows[at(i)])


@inline
def recount(packed_rows: Array, context: NodeContext, presorted: PresortedNode) -> None:
    """Writes local.table for the counted columns."""
    histogram, cells, items, size = (
        presorted.histogram,
        presorted.cells,
        presorted.items,
        presorted.histogram.shape[1] - 1,
    )
    if len(histogram) == 0:
        return
    clear(cells)
    if context.plain_rows and not context.is_regression:
        for item in packed_rows:
            for number in range(presorted.counters.shape[1]):
                cells[presorted.counters[at(item), number]] += 1.0
        for bin in range(len(histogram)):
            histogram[bin, size] = weight_of(histogram[bin])
        return
    for item in packed_rows:
        label, weight, fraction = items.labels[item], items.weights[item], items.sizes[item]
        for cell in presorted.counters[item]:
            stats = cells[cell - label : cell - label + size + 1]
            add_item(stats, context.is_regression, label, weight, items.deviations[item])
            stats[size] += fraction


@helper
def regroup(
    span: Span, n_lists: int, n_groups: int, presorted: PresortedNode, spare: Array
) -> None:
    """Orders every list by local.groups, keeping the order within each group."""
    groups, starts, cursors = presorted.groups, presorted.starts[0], presorted.starts[1]
    two_groups = starts[2] == span.stop - span.start
    for number in range(n_lists):
        entries = presorted.arena[list_at(span, number)]
        if two_groups:  # writing to both sides is faster than choosing one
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
def keep_group(span: Span, n_lists: int, group: int, presorted: PresortedNode) -> None:
    """Moves one group to the start of every list, and loses the others. That is half the work."""
    for number in range(n_lists):
        entries, n_kept = presorted.arena[list_at(span, number)], 0
        for i in range(len(entries)):
            entries[at(n_kept)] = entry = entries[i]
            n_kept += 1 if presorted.groups[entry & LOW] == group else 0


@helper
def merge(own: Span, shared: Span, n_lists: int, base: int, arena: Array) -> Span:
    """Makes a new block at `base`, of a branch's own entries and those that all branches share."""
    n = own.stop - own.start + shared.stop - shared.start
    merged = Span(base, n, 0, n)
    for number in range(n_lists):
        first, second = arena[list_at(own, number)], arena[list_at(shared, number)]
        entries, taken = arena[list_at(merged, number)], 0
        for i in range(n):
            others = i - taken
            if others == len(second) or (taken < len(first) and first[taken] <= second[others]):
                entries[i] = first[taken]
                taken += 1
            else:
                entries[i] = second[others]
    return merged
