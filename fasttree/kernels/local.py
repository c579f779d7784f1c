"""A small node's own copy of its rows, sorted once and then kept in order as the node is split.

The copy is a *block* of equally long lists in one arena. List 0 has the items in any order.
Each further list has the sorted entries of one column. A node is the same range of every list.
"""

from typing import NamedTuple

from fasttree.kernels.arrays import clear, copy
from fasttree.kernels.cells import column_at, is_numeric, read_cell
from fasttree.kernels.histogram import fraction_of, prefetch_bins, weight_of_row
from fasttree.kernels.impurity import TINY, Focus, add_item, weight_of
from fasttree.kernels.intrinsics import at, prefetch
from fasttree.kernels.jit import Array, helper, inline
from fasttree.kernels.records import LOW, SQUARED_ERROR, Items, Roots, Source
from fasttree.kernels.sorting import sort_entries

_BLOCK_ROWS = 32


class Plan(NamedTuple):
    """How each column is scored. One with few levels is recounted; the others have a list."""

    listed: Array  # the column of list 1, 2, ...
    counted: Array  # the other columns
    list_of: Array  # per column; 0 if it is counted
    first_slot: Array  # per column and one more, in Local.table


class Local(NamedTuple):
    items: Items
    rows: Array  # per item: its row in the table
    targets: Array  # per item, if the target is numeric
    values: Array  # per item: room for one column
    slots: Array  # [item, counted column]: where in `cells` its weight is counted
    table: Array
    cells: Array  # the table, flat
    group_of_cell: Array  # per cell of the column that is being divided
    groups: Array  # per item: the branch that it takes
    starts: Array  # two rows, per branch
    shares: Array  # per branch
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
def set_fraction(source: Source, local: Local, item: int, fraction: float) -> None:
    local.items.sizes[item] = max(fraction, TINY)
    local.items.weights[item] = weight_of_row(source, local.rows[item], max(fraction, TINY))


@helper
def load(source: Source, plan: Plan, roots: Roots, root: int, local: Local, keys: Array) -> int:
    """Copies a root's rows to the first block of the arena, and returns their number."""
    n = 0
    for shared in range(2):
        rows, share = (roots.shared, roots.shares[root]) if shared else (roots.rows, 1.0)
        for i in range(
            0 if shared else roots.fields[root, 0],
            len(rows.members) if shared else roots.fields[root, 1],
        ):
            member = rows.members[i]
            local.rows[n], local.items.labels[n], local.arena[n] = member & LOW, member >> 32, n
            set_fraction(source, local, n, fraction_of(rows, i) * share)
            local.targets[n] = source.targets[member & LOW] if len(source.targets) else 0.0
            local.items.deviations[n] = 0.0
            n += 1
    _read_columns(source, plan, local.rows[:n], local.unsorted)
    for number in range(len(plan.listed)):
        own = list_at(Span(0, n, 0, n), number + 1)
        copy(local.values, local.unsorted[own])
        numeric = is_numeric(source.layout, plan.listed[number])
        sort_entries(local.values[:n], numeric, keys, local.arena[own])
    for item in range(n if len(plan.counted) else 0):
        prefetch_bins(source, local.rows[:n], item)
        bins = source.bins[local.rows[item]]
        for number in range(len(plan.counted)):
            j = at(plan.counted[number])
            slot = plan.first_slot[j] + source.bin_of[j, bins[at(source.byte_of[j])]]
            local.slots[item, number] = slot * local.table.shape[1] + local.items.labels[item]
    return n


@inline
def _read_columns(source: Source, plan: Plan, rows: Array, lists: Array) -> None:
    """By blocks of rows, which in a row-major table stay in the cache from column to column."""
    n = len(rows)
    for first in range(0, n, _BLOCK_ROWS):
        for number in range(len(plan.listed)):
            column, values = (
                column_at(source.layout, plan.listed[number]),
                lists[(number + 1) * n :],
            )
            for i in range(first, min(first + _BLOCK_ROWS, n)):
                prefetch(column.address + rows[at(min(i + _BLOCK_ROWS, n - 1))] * column.stride)
                values[at(i)] = read_cell(column, rows[at(i)])


@inline
def recount(members: Array, focus: Focus, local: Local) -> None:
    """Writes local.table for the counted columns."""
    table, cells, items, size = local.table, local.cells, local.items, local.table.shape[1] - 1
    if len(table) == 0:
        return
    clear(cells)
    if focus.plain_rows and focus.criterion != SQUARED_ERROR:
        for item in members:
            for number in range(local.slots.shape[1]):
                cells[local.slots[at(item), number]] += 1.0
        for slot in range(len(table)):
            table[slot, size] = weight_of(table[slot])
        return
    for item in members:
        label, weight, fraction = items.labels[item], items.weights[item], items.sizes[item]
        for cell in local.slots[item]:
            stats = cells[cell - label : cell - label + size + 1]
            add_item(stats, focus.criterion, label, weight, items.deviations[item])
            stats[size] += fraction


@helper
def regroup(span: Span, n_lists: int, n_groups: int, local: Local, spare: Array) -> None:
    """Orders every list by local.groups, keeping the order within each group."""
    groups, starts, cursors = local.groups, local.starts[0], local.starts[1]
    two_groups = starts[2] == span.stop - span.start
    for number in range(n_lists):
        entries = local.arena[list_at(span, number)]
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
def keep_group(span: Span, n_lists: int, group: int, local: Local) -> None:
    """Moves one group to the start of every list, and loses the others. That is half the work."""
    for number in range(n_lists):
        entries, n_kept = local.arena[list_at(span, number)], 0
        for i in range(len(entries)):
            entries[at(n_kept)] = entry = entries[i]
            n_kept += 1 if local.groups[entry & LOW] == group else 0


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
