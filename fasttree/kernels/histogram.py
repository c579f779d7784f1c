"""Counts a node's rows into a table with a row of stats per slot."""

import math

from fasttree.kernels.arrays import address_of, clear
from fasttree.kernels.cells import Column, column_at, is_numeric, read_cell
from fasttree.kernels.impurity import TINY, Focus, add_item, weight_of
from fasttree.kernels.intrinsics import add_four, at, prefetch
from fasttree.kernels.jit import Array, helper, inline, kernel
from fasttree.kernels.records import LOW, Rows, Source

_AHEAD = 16  # rows between asking for a row's bins and using them
_FAR_AHEAD = 64  # the same, in a loop that does next to nothing with a row


@inline
def fraction_of(rows: Rows, i: int) -> float:
    return rows.fractions[i] if len(rows.fractions) else 1.0


@inline
def weight_of_row(source: Source, row: int, fraction: float) -> float:
    return max(source.weights[row] * fraction, TINY) if len(source.weights) else fraction


@inline
def n_inexact(source: Source, rows: Rows) -> int:
    """How many of the rows' weights may be rounded when they are summed."""
    return len(rows.members) if len(source.weights) or len(rows.fractions) else 0


@inline
def prefetch_bins(source: Source, members: Array, i: int) -> None:
    """Deep in a tree a node's rows are far apart, and the processor cannot guess the next."""
    row = members[at(min(i + _AHEAD, len(members) - 1))] & LOW
    width = source.bins.shape[1]
    address = address_of(source.bins) + row * width
    prefetch(address)
    prefetch(address + width - 1)


@inline
def prefetch_byte(source: Source, byte: int, members: Array, i: int) -> None:
    row = members[at(min(i + _FAR_AHEAD, len(members) - 1))] & LOW
    strides = source.bins.strides
    prefetch(address_of(source.bins) + row * strides[0] + byte * strides[1])


@inline
def prefetch_cell(column: Column, members: Array, i: int) -> None:
    prefetch(
        column.address + (members[at(min(i + _AHEAD, len(members) - 1))] & LOW) * column.stride
    )


@kernel(lambda call: call.source.bins.size + call.table.size)
def count_whole(source: Source, members: Array, counts: Array, table: Array) -> None:
    """Adds rows of weight 1 to the table. `counts` is room for 32 bits per class and byte value."""
    first_count = source.first_count
    for k in range(len(counts)):
        clear(counts[k])
    for i in range(len(members)):
        prefetch_bins(source, members, i)
        bins, own = source.bins[members[i] & LOW], counts[at(members[i] >> 32)]
        for byte in range(len(bins)):
            own[at(first_count[byte] + bins[byte])] += 1
    for k in range(len(counts)):
        _unpack(source, counts[k], table, k)
    for slot in range(len(table)):
        table[slot, len(counts)] = weight_of(table[slot])


@kernel(lambda call: call.source.bins.size + call.table.size)
def count_weighted(source: Source, rows: Rows, mean: float, sums: Array, table: Array) -> None:
    """Adds rows with weights, fractions or a numeric target, which is taken as from `mean`.

    `sums` is room for stats per byte value.
    """
    size = table.shape[1] - 1
    for value in range(len(sums)):
        for k in range(size + 1):
            sums[value, k] = 0.0
    for i in range(len(rows.members)):
        prefetch_bins(source, rows.members, i)
        row, label, fraction = (
            rows.members[i] & LOW,
            at(rows.members[i] >> 32),
            fraction_of(rows, i),
        )
        weight, bins = weight_of_row(source, row, fraction), source.bins[row]
        if len(source.targets):
            prefetch(
                address_of(source.targets)
                + 8 * (rows.members[min(i + _AHEAD, len(rows.members) - 1)] & LOW)
            )
            deviation = source.targets[row] - mean
            total = weight * deviation
            for byte in range(len(bins)):
                place = address_of(sums) + 32 * (source.first_count[byte] + bins[byte])
                add_four(place, weight, total, total * deviation, fraction)
        else:
            for byte in range(len(bins)):
                value = at(source.first_count[byte] + bins[byte])
                sums[value, label] += weight
                sums[value, at(size)] += fraction
    for k in range(size + 1):
        _unpack(source, sums[:, k], table, k)


@helper
def count_levels(source: Source, j: int, rows: Rows, focus: Focus, table: Array) -> None:
    """Writes a row of stats per level, and one for gaps, for a column too wide for bins."""
    column, size = column_at(source.layout, j), table.shape[1] - 1
    for level in range(len(table)):
        clear(table[level])
    for i in range(len(rows.members)):
        prefetch_cell(column, rows.members, i)
        row, fraction = rows.members[i] & LOW, fraction_of(rows, i)
        code = read_cell(column, row)
        stats = table[at(len(table) - 1 if math.isnan(code) else int(code))]
        deviation = source.targets[row] - focus.mean if len(source.targets) else 0.0
        add_item(
            stats,
            focus.criterion,
            rows.members[i] >> 32,
            weight_of_row(source, row, fraction),
            deviation,
        )
        stats[at(size)] += fraction


@inline
def has_own_bins(source: Source, j: int) -> bool:
    """Column j is categorical, and each level is a bin."""
    return not is_numeric(source.layout, j) and source.single[source.first_slot[j]]


@inline
def _unpack(source: Source, amounts: Array, table: Array, k: int) -> None:
    """Adds amounts per byte value to table[:, k], for each column in that byte."""
    for j in range(len(source.layout)):
        byte, first, packed = source.byte_of[j], source.first_slot[j], has_own_bins(source, j)
        own = amounts[source.first_count[byte] : source.first_count[byte + 1]]
        for value in range(len(own)):
            table[at(first + (source.bin_of[j, value] if packed else value)), at(k)] += own[value]
