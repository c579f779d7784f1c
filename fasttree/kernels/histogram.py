"""Counts a node's rows into a table with a row of stats per slot."""

from fasttree.kernels.impurity import TINY, add_item
from fasttree.kernels.intrinsics import at, prefetch
from fasttree.kernels.jit import Array, inline, kernel
from fasttree.kernels.records import LOW, N_SUMS, SQUARED_ERROR, Rows, Source

_AHEAD = 16  # rows between asking for a row's bins and using them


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
    address = source.bins.ctypes.data + row * width
    prefetch(address)
    prefetch(address + width - 1)


@kernel
def count_whole(source: Source, members: Array, counts: Array, table: Array) -> None:
    """Writes the table for rows of weight 1. `counts` is zeros: 32 bits per class and slot."""
    first_slot = source.first_slot
    for i in range(len(members)):
        prefetch_bins(source, members, i)
        bins, own = source.bins[members[i] & LOW], counts[at(members[i] >> 32)]
        for j in range(len(bins)):
            own[at(first_slot[j] + bins[j])] += 1
    for slot in range(len(table)):
        n_rows = 0.0
        for k in range(len(counts)):
            table[slot, k] = counts[k, slot]
            n_rows += table[slot, k]
        table[slot, len(counts)] = n_rows


@kernel
def count_weighted(source: Source, rows: Rows, table: Array) -> None:
    """Adds rows with weights or fractions to the table."""
    size = table.shape[1] - 1
    for i in range(len(rows.members)):
        prefetch_bins(source, rows.members, i)
        row, label = rows.members[i] & LOW, at(rows.members[i] >> 32)
        fraction = fraction_of(rows, i)
        weight, bins = weight_of_row(source, row, fraction), source.bins[row]
        for j in range(len(bins)):
            slot = at(source.first_slot[j] + bins[j])
            table[slot, label] += weight
            table[slot, size] += fraction


@kernel
def sum_targets(source: Source, rows: Rows, mean: float, table: Array) -> None:
    """Adds a numeric target's deviations from `mean` to the table."""
    for i in range(len(rows.members)):
        prefetch_bins(source, rows.members, i)
        row = rows.members[i] & LOW
        weight, bins = weight_of_row(source, row, 1.0), source.bins[row]
        deviation = source.targets[row] - mean
        for j in range(len(bins)):
            stats = table[at(source.first_slot[j] + bins[j])]
            add_item(stats, SQUARED_ERROR, 0, weight, deviation)
            stats[N_SUMS] += 1.0
