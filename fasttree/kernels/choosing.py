"""Chooses the split of a large node from its table of counts."""

import math

from fasttree.kernels.bounds import bound_bins, floor_under
from fasttree.kernels.cells import N_LEVELS, is_numeric
from fasttree.kernels.histogram import count_levels
from fasttree.kernels.impurity import NO_GAIN, Focus, focus_on
from fasttree.kernels.jit import Array, helper, kernel
from fasttree.kernels.narrowing import narrow
from fasttree.kernels.opening import (
    NO_LIMIT,
    UNSIFTED,
    Opened,
    cut_opened,
    is_promising,
    open_bins,
    sift_rows,
)
from fasttree.kernels.records import (
    BY_C45,
    BY_GAIN,
    LEAF,
    Choice,
    Rows,
    Rules,
    Scratch,
    Source,
    split_work,
)
from fasttree.kernels.selection import NO_COLUMN, draw_columns, margin_between, select_column
from fasttree.kernels.sorting import sort_entries
from fasttree.kernels.subsets import group_entries, group_table, score_groups

TOO_MANY = -3  # in place of a column: the search would open more rows than Opened.most_rows


@kernel(split_work)
def choose_split(
    source: Source,
    rules: Rules,
    table: Array,
    stats: Array,
    rows: Rows,
    n_inexact: int,
    seed: int,
    opened: Opened,
    scratch: Scratch,
    choice: Choice,
) -> int:
    """Writes the best split to `choice` and returns its column, LEAF or TOO_MANY.

    `rows` need have only those in the bins that `mark_promising` marks.
    """
    gains, by_gain = scratch.gains, rules.selection == BY_GAIN
    focus = focus_on(rules, stats, n_inexact, rules.selection != BY_C45)
    column = written = LEAF
    opened.n_opened[0] = 0
    assured, n_sifted = NO_GAIN, UNSIFTED
    for draw in range(draw_columns(seed, rules.max_features, scratch.draws)):
        # First what the counts alone can tell, to learn how much a bin must promise to be opened.
        for from_rows in range(2):
            may_give_up = from_rows and opened.most_rows != NO_LIMIT
            if may_give_up and _opens_too_many(
                source, rules, focus, table, assured, scratch.draws, draw, opened
            ):
                return TOO_MANY
            if from_rows and by_gain:
                n_sifted = sift_rows(
                    source, rows, floor_under(focus, assured), scratch.draws, draw, opened
                )
            for j in range(len(gains)):
                first, stop = source.first_slot[j], source.first_slot[j + 1]
                numeric = is_numeric(source.layout, j)
                if scratch.draws[j] != draw:
                    gains[j] = NO_GAIN
                elif (numeric or not source.single[first]) == (from_rows == 1):
                    gains[j], scratch.split_costs[j] = _score(
                        source,
                        j,
                        rules,
                        focus,
                        table,
                        rows,
                        n_sifted,
                        assured,
                        opened,
                        scratch,
                        choice,
                    )
                    if numeric and len(rules.scales):
                        cut = choice.node[0]
                        scratch.margins[j] = margin_between(
                            cut["threshold"], cut["above"], rules.scales[j]
                        )
                    if by_gain and gains[j] > floor_under(focus, assured):
                        assured, written = max(assured, gains[j]), j
                elif numeric and rules.selection != BY_C45:
                    bounds, rival = opened.bounds[first:stop], assured if by_gain else NO_GAIN
                    best = bound_bins(table[first:stop], rules, focus, rival, opened.sides, bounds)
                    if by_gain:
                        assured = best
                    else:
                        opened.assured[j] = best
        column = select_column(scratch, rules, focus)
        if column != NO_COLUMN:
            break
    if column >= 0 and column != written:
        _score(
            source, column, rules, focus, table, rows, n_sifted, assured, opened, scratch, choice
        )
    choice.node[0]["column"] = column = max(column, LEAF)
    return column


@helper
def _opens_too_many(
    source: Source,
    rules: Rules,
    focus: Focus,
    table: Array,
    assured: float,
    draws: Array,
    draw: int,
    opened: Opened,
) -> bool:
    n_rows = 0.0
    for j in range(len(source.layout)):
        if is_numeric(source.layout, j) and draws[j] == draw:
            floor = floor_under(focus, assured if rules.selection == BY_GAIN else opened.assured[j])
            for slot in range(source.first_slot[j], source.first_slot[j + 1] - 1):
                if is_promising(opened.bounds[slot], floor) and not source.single[slot]:
                    n_rows += table[slot, table.shape[1] - 1]
    return n_rows > opened.most_rows


@kernel(split_work)
def mark_promising(
    source: Source,
    rules: Rules,
    table: Array,
    stats: Array,
    n_inexact: int,
    opened: Opened,
    scratch: Scratch,
    choice: Choice,
) -> None:
    """Writes opened.wanted: every bin that `choose_split` or `cut_column` may open.

    Each level of a categorical column must have a slot of its own.
    """
    focus, assured, n_columns = focus_on(rules, stats, n_inexact, True), NO_GAIN, len(source.layout)
    for j in range(n_columns):
        slots = slice(source.first_slot[j], source.first_slot[j + 1])
        if is_numeric(source.layout, j):
            gain = bound_bins(
                table[slots], rules, focus, NO_GAIN, opened.sides, opened.bounds[slots]
            )
        else:
            gain = score_groups(
                group_table(table[slots], scratch), rules, focus, assured, scratch, choice
            )[0]
        scratch.gains[j], assured = gain, max(assured, gain)
    all_compete = rules.selection == BY_GAIN and rules.max_features >= n_columns
    for j in range(n_columns):
        floor = floor_under(focus, assured if all_compete else scratch.gains[j])
        gap = source.first_slot[j + 1] - 1
        for slot in range(source.first_slot[j], gap + 1):
            may_open = is_numeric(source.layout, j) and slot < gap and not source.single[slot]
            opened.wanted[slot] = may_open and is_promising(opened.bounds[slot], floor)


@helper
def _score(
    source: Source,
    j: int,
    rules: Rules,
    focus: Focus,
    table: Array,
    rows: Rows,
    n_sifted: int,
    assured: float,
    opened: Opened,
    scratch: Scratch,
    choice: Choice,
) -> tuple[float, float]:
    """Column j's gain and split cost. If the gain comes near `assured`, its split is written."""
    first, stop = source.first_slot[j], source.first_slot[j + 1]
    floor, numeric = floor_under(focus, assured), is_numeric(source.layout, j)
    if not numeric and source.single[first]:
        n_groups = group_table(table[first:stop], scratch)
    elif not numeric and source.layout[j, N_LEVELS] < min(
        len(scratch.groups), 4 * len(rows.members)
    ):
        levels = scratch.groups[: source.layout[j, N_LEVELS] + 1]
        count_levels(source, j, rows, focus, levels)
        n_groups = group_table(levels, scratch)
    else:
        bounds, worth_opening = opened.bounds[first:stop], floor
        if not numeric or rules.selection == BY_C45:  # C4.5 counts the distinct values
            for b in range(len(bounds)):
                bounds[b] = math.inf
        elif rules.selection != BY_GAIN:
            worth_opening = floor_under(focus, opened.assured[j])
        every_row = rules.selection == BY_C45
        n = open_bins(
            source,
            j,
            table,
            rows,
            focus,
            worth_opening,
            every_row,
            n_sifted if numeric else UNSIFTED,
            opened,
        )
        opened.n_opened[0] += n if numeric else 0
        if numeric and not every_row:
            n = narrow(n, rules, focus, worth_opening, opened)
        values, entries, items = opened.values[:n], opened.entries[:n], opened.items
        sort_entries(values, numeric, scratch.keys, entries)
        if numeric:
            return cut_opened(n, opened, rules, focus, floor, scratch, choice)
        n_groups = group_entries(entries, items, focus.criterion, scratch)
    return score_groups(n_groups, rules, focus, floor, scratch, choice)
