"""Chooses the split of a large node from its table of counts."""

import math

from fasttree.kernels.bounds import bound_bins, floor_under
from fasttree.kernels.cells import is_numeric
from fasttree.kernels.cuts import score_cuts
from fasttree.kernels.histogram import n_inexact
from fasttree.kernels.impurity import NO_GAIN, Focus, focus_on, tolerance
from fasttree.kernels.jit import Array, helper, inline, kernel
from fasttree.kernels.opening import Opened, open_bins
from fasttree.kernels.records import LEAF, Choice, Rows, Rules, Scratch, Source
from fasttree.kernels.sorting import sort_entries
from fasttree.kernels.subsets import group_entries, group_table, score_groups


@inline
def first_of_best(gains: Array, best: float, rules: Rules, focus: Focus) -> int:
    """The first column that ties with the best, or LEAF if none gains enough."""
    if best + tolerance(focus, best) >= rules.min_gain:
        for j in range(len(gains)):
            if gains[j] >= best - tolerance(focus, best):
                return j
    return LEAF


@kernel
def choose_split(
    source: Source,
    rules: Rules,
    table: Array,
    stats: Array,
    rows: Rows,
    opened: Opened,
    scratch: Scratch,
    choice: Choice,
) -> int:
    """Writes the best split to `choice` and returns its column, or LEAF."""
    n_columns, gains = len(source.layout), scratch.gains
    focus = focus_on(rules, stats, n_inexact(source, rows))

    # First from the counts alone, to learn how much a bin must promise to be worth opening.
    assured = NO_GAIN
    for j in range(n_columns):
        first, stop = source.first_slot[j], source.first_slot[j + 1]
        gains[j] = NO_GAIN
        if is_numeric(source.layout, j):
            bounds = opened.bounds[first:stop]
            assured = bound_bins(table[first:stop], rules, focus, assured, opened.sides, bounds)
        elif source.single[first]:
            gains[j] = _score(
                source, j, rules, focus, table, rows, assured, opened, scratch, choice
            )
            assured = max(assured, gains[j])
        else:
            opened.bounds[first] = math.inf

    best, written = NO_GAIN, LEAF
    for j in range(n_columns):
        if is_numeric(source.layout, j) or not source.single[source.first_slot[j]]:
            gains[j] = _score(
                source, j, rules, focus, table, rows, assured, opened, scratch, choice
            )
            if gains[j] > floor_under(focus, assured):
                written = j
            assured = max(assured, gains[j])
        best = max(best, gains[j])

    column = first_of_best(gains, best, rules, focus)
    if column not in (LEAF, written):
        _score(source, column, rules, focus, table, rows, best, opened, scratch, choice)
    choice.node[0]["column"] = column
    return column


@helper
def _score(
    source: Source,
    j: int,
    rules: Rules,
    focus: Focus,
    table: Array,
    rows: Rows,
    assured: float,
    opened: Opened,
    scratch: Scratch,
    choice: Choice,
) -> float:
    """The gain of column j. If that comes near `assured`, its split is written."""
    first, stop = source.first_slot[j], source.first_slot[j + 1]
    floor, numeric = floor_under(focus, assured), is_numeric(source.layout, j)
    if not numeric and source.single[first]:
        n_groups = group_table(table[first:stop], scratch)
    else:
        n = open_bins(source, j, table, rows, floor, opened)
        values, entries, items = opened.values[:n], opened.entries[:n], opened.items
        sort_entries(values, numeric, scratch.keys, entries)
        if numeric:
            return score_cuts(entries, values, items, rules, focus, floor, scratch, choice.node)
        n_groups = group_entries(entries, items, scratch)
    return score_groups(n_groups, rules, focus, floor, scratch, choice)
