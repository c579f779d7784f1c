"""Opens the bins that could hold a column's best cut, and lumps the others together.

The result is a short list of items with the same best cut as the whole column has.
"""

import math
from typing import NamedTuple

from fasttree.kernels.arrays import add, address_of, clear
from fasttree.kernels.cells import column_at, is_numeric, read_cell
from fasttree.kernels.cuts import score_cuts
from fasttree.kernels.histogram import fraction_of, weight_of_row
from fasttree.kernels.impurity import NO_GAIN, Focus
from fasttree.kernels.intrinsics import at, prefetch
from fasttree.kernels.jit import Array, helper, inline
from fasttree.kernels.records import (
    LOW,
    SQUARED_ERROR,
    SUM,
    WEIGHT,
    Choice,
    Items,
    Rows,
    Rules,
    Scratch,
    Source,
)

UNSIFTED = -1
_SIFTED_TOGETHER = 64  # rows
NO_LIMIT = 2**62


class Opened(NamedTuple):
    """Room for one column of a counted node: an item per row, and one per bin and class."""

    items: Items
    values: Array
    entries: Array
    is_open: Array  # per bin
    candidates: Array  # positions among the rows
    marks: Array  # per candidate: a bit for each column in which it may be wanted
    n_opened: Array  # one number: the items made for the node in hand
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
    source: Source, rows: Rows, floor: float, draws: Array, draw: int, opened: Opened
) -> int:
    """Lists the rows that lie in a promising bin of any numeric column, and returns their number.

    A node's bins are read once here. Each column then looks at these few rows only.
    """
    wanted, columns, n_columns = opened.wanted, opened.columns, 0
    for j in range(len(source.layout)):
        if is_numeric(source.layout, j) and draws[j] == draw:
            first, gap, n_wanted = source.first_slot[j], source.first_slot[j + 1] - 1, 0
            for slot in range(first, gap):
                wanted[slot] = is_promising(opened.bounds[slot], floor) and not source.single[slot]
                n_wanted += wanted[slot]
            wanted[gap], columns[n_columns] = 0, j
            n_columns += 1 if n_wanted else 0
    n, row_bytes = 0, source.bins.strides[0]
    for start in range(0, len(rows.members) if n_columns else 0, _SIFTED_TOGETHER):
        block = rows.members[start : start + _SIFTED_TOGETHER]
        marks = opened.marks[n : n + len(block)]
        for i in range(len(block)):
            ahead = rows.members[at(min(start + _SIFTED_TOGETHER + i, len(rows.members) - 1))] & LOW
            prefetch(address_of(source.bins) + ahead * row_bytes)
            prefetch(address_of(source.bins) + (ahead + 1) * row_bytes - 1)
            marks[i] = 0
        for j in columns[:n_columns]:
            own, bins = wanted[source.first_slot[j] :], source.bins[:, source.byte_of[j]]
            for i in range(len(block)):
                if own[bins[block[i] & LOW]]:  # seldom, so the branch is well predicted
                    marks[i] |= _mark_of(j)
        for i in range(len(block)):
            opened.candidates[at(n)], opened.marks[at(n)] = start + i, marks[i]
            n += 1 if opened.marks[at(n)] else 0
    return n


@inline
def _mark_of(j: int) -> int:
    """A bit of a positive int32. Columns that share one are told apart by their bins later."""
    return 1 << j % 31


@helper
def open_bins(
    source: Source,
    j: int,
    table: Array,
    rows: Rows,
    focus: Focus,
    floor: float,
    every_row: bool,
    n_sifted: int,
    opened: Opened,
) -> int:
    """Writes the items and values of column j, and returns how many: 0 if no bin reaches `floor`.

    A cut beside a lump is a true cut, but never the best: the lump's bounds cover its edges.
    With `every_row`, even a bin of one value is opened. `n_sifted` is what `sift_rows` returned
    for a floor no higher, or UNSIFTED.
    """
    first, gap = source.first_slot[j], source.first_slot[j + 1] - 1
    size, lump = table.shape[1] - 1, opened.lump
    n_promising = 0
    for slot in range(first, gap):
        n_promising += 1 if is_promising(opened.bounds[slot], floor) else 0
    if n_promising == 0:
        return 0

    n_items, n_open, lump_value = 0, 0, 0.0
    clear(lump)
    clear(opened.is_open)
    for slot in range(first, gap):
        if table[slot, size] <= 0.0:
            continue
        if not is_promising(opened.bounds[slot], floor):
            add(lump, table[slot])
            lump_value = source.edges[slot]
            continue
        n_items = append_lump(lump, focus, lump_value, opened.items, opened.values, n_items)
        clear(lump)
        if source.single[slot] and not every_row:
            n_items = append_lump(
                table[slot], focus, source.edges[slot], opened.items, opened.values, n_items
            )
        else:
            opened.is_open[slot - first] = 1
            n_open += 1
    n_items = append_lump(lump, focus, lump_value, opened.items, opened.values, n_items)
    n_items = append_lump(table[gap], focus, math.nan, opened.items, opened.values, n_items)
    return _gather(source, j, rows, n_sifted, focus.mean, opened, n_items) if n_open else n_items


@helper
def append_lump(
    stats: Array, focus: Focus, value: float, items: Items, values: Array, n_items: int
) -> int:
    """An item per class. The first carries all the rows, since no cut can part equal values."""
    n_rows = stats[len(stats) - 1]
    numeric = focus.criterion == SQUARED_ERROR
    for k in range(1 if numeric else len(stats) - 1):
        if stats[k] > 0.0:
            items.deviations[n_items] = stats[SUM] / stats[WEIGHT] if numeric else 0.0
            items.labels[n_items], items.weights[n_items] = k, stats[k]
            items.sizes[n_items], values[n_items] = n_rows, value
            n_items, n_rows = n_items + 1, 0.0
    return n_items


@inline
def _gather(
    source: Source, j: int, rows: Rows, n_sifted: int, mean: float, opened: Opened, n_items: int
) -> int:
    """Appends an item for each row in an open bin."""
    members, picked, n_picked = rows.members, opened.entries, 0
    byte = at(source.byte_of[j])
    if n_sifted == UNSIFTED:  # few rows are picked, so the branch is well predicted
        for i in range(len(members)):
            if opened.is_open[source.bins[members[i] & LOW, byte]]:
                picked[at(n_picked)] = i
                n_picked += 1
    for turn in range(n_sifted):
        picked[at(n_picked)] = opened.candidates[turn]
        n_picked += 1 if opened.marks[turn] & _mark_of(j) else 0
    if n_sifted != UNSIFTED:  # the floor may have risen since, and columns share marks
        n_marked, n_picked = n_picked, 0
        for turn in range(n_marked):
            picked[at(n_picked)] = i = picked[turn]
            n_picked += int(opened.is_open[source.bins[members[at(i)] & LOW, byte]])
    column, items = column_at(source.layout, j), opened.items
    for p in range(n_picked):
        prefetch(
            column.address + (members[at(picked[min(p + 32, n_picked - 1)])] & LOW) * column.stride
        )
        item, member = at(n_items + p), members[at(picked[p])]
        fraction = fraction_of(rows, picked[p])
        opened.values[item] = read_cell(column, member & LOW)
        items.labels[item], items.sizes[item] = member >> 32, fraction
        items.weights[item] = weight_of_row(source, member & LOW, fraction)
        if len(source.targets):
            items.deviations[item] = source.targets[member & LOW] - mean
    return n_items + n_picked


@inline
def cut_opened(
    n: int,
    opened: Opened,
    rules: Rules,
    focus: Focus,
    to_beat: float,
    scratch: Scratch,
    choice: Choice,
) -> tuple[float, float]:
    """score_cuts on n sorted items. If the cut is written, so are the values beside it."""
    gain, split_cost = score_cuts(
        opened.entries[:n], opened.items, rules, focus, to_beat, scratch, choice
    )
    if gain > to_beat:
        choice.node[0]["threshold"] = opened.values[choice.cut[0] & LOW]
        choice.node[0]["above"] = opened.values[choice.cut[1] & LOW]
    return gain, split_cost
