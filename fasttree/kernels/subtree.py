"""Grows the whole subtree of a small node, in cache and without returning to Python."""

from fasttree.kernels.arrays import clear, copy
from fasttree.kernels.bounds import floor_under
from fasttree.kernels.cells import column_at, is_numeric, read_cell
from fasttree.kernels.cuts import score_cuts
from fasttree.kernels.forest import Forest, make_leaf, store_split
from fasttree.kernels.impurity import NO_GAIN, Focus, focus_on, may_split, tolerance, weight_of
from fasttree.kernels.jit import Array, helper, inline, kernel
from fasttree.kernels.local import (
    Local,
    Plan,
    Span,
    keep_group,
    list_at,
    load,
    merge,
    recount,
    regroup,
    set_fraction,
)
from fasttree.kernels.multiway import score_branches
from fasttree.kernels.partition import add_target, settle_mean, share_gaps
from fasttree.kernels.records import (
    BY_GAIN,
    GAP_RANK,
    LEAF,
    LOW,
    SQUARED_ERROR,
    Choice,
    Roots,
    Rules,
    Scratch,
    Source,
    split_work,
)
from fasttree.kernels.routing import branch_of
from fasttree.kernels.selection import (
    NO_COLUMN,
    child_seed,
    draw_columns,
    margin_between,
    select_column,
)
from fasttree.kernels.sorting import SPARE_KEYS
from fasttree.kernels.subsets import group_entries, group_table, score_groups
from fasttree.kernels.sweeps import prepare_deviations, sweeps_deviations

# What is kept of a node while it waits. Its rows are START:STOP of the block at BASE, and also
# SHARED_START:SHARED_STOP, whose fractions are at SAVED. The arena is free from FREE on.
NODE, PARENT, DEPTH, INEXACT, BASE, LENGTH, START, STOP = range(8)
SHARED_START, SHARED_STOP, SAVED, FREE, SEED = range(8, 13)


@kernel(split_work)
def grow_subtrees(
    source: Source,
    plan: Plan,
    rules: Rules,
    roots: Roots,
    local: Local,
    scratch: Scratch,
    choice: Choice,
    forest: Forest,
) -> bool:
    """Grows a subtree for each root. Returns False if the room ran out."""
    n_lists = len(plan.listed) + 1
    inexact = len(roots.shared.members) + len(source.weights) + len(roots.rows.fractions)
    forest.used[0], forest.used[1] = len(roots.stats), 0
    for root in range(len(roots.stats)):
        copy(forest.stats[root], roots.stats[root])
        make_leaf(forest.nodes, root)
        n = load(source, plan, roots, root, local, scratch.keys)
        first = forest.waiting[0]
        clear(first)
        first[NODE], first[DEPTH], first[SEED] = root, roots.fields[root, 2], roots.fields[root, 3]
        first[INEXACT], first[LENGTH], first[STOP], first[FREE] = inexact, n, n, n * n_lists
        n_waiting = 1
        while n_waiting:
            n_waiting -= 1
            task = forest.waiting[n_waiting]
            n = task[STOP] - task[START] + task[SHARED_STOP] - task[SHARED_START]
            full = forest.used[0] + n + 2 > len(forest.nodes)
            full = full or forest.used[1] + n > len(forest.routes)
            if full or task[FREE] + n * (n_lists + 1) > len(local.arena):
                return False
            span = _take_rows(source, task, n_lists, forest.stats, local)
            stats = forest.stats[task[NODE]]
            focus = focus_on(rules, stats, n if task[INEXACT] else 0, False)
            if (
                _choose(source, plan, rules, focus, task[SEED], span, local, scratch, choice)
                != LEAF
            ):
                _divide(source, plan, focus.criterion, choice, span, task[NODE], local, forest)
                n_waiting = _queue_children(rules, span, n_lists, n_waiting, local, scratch, forest)
    return True


@inline
def _take_rows(source: Source, task: Array, n_lists: int, stats: Array, local: Local) -> Span:
    """A waiting node's rows. Those that it shares with its siblings are copied only now."""
    own = Span(task[BASE], task[LENGTH], task[START], task[STOP])
    if task[SHARED_START] == task[SHARED_STOP]:
        return own
    shared = Span(task[BASE], task[LENGTH], task[SHARED_START], task[SHARED_STOP])
    share = weight_of(stats[task[NODE]]) / weight_of(stats[task[PARENT]])
    members = local.arena[list_at(shared, 0)]
    for i in range(len(members)):
        set_fraction(source, local, members[i], local.saved[task[SAVED] + i] * share)
    span = merge(own, shared, n_lists, task[FREE], local.arena)
    task[FREE] += span.length * n_lists
    return span


@inline
def _choose(
    source: Source,
    plan: Plan,
    rules: Rules,
    focus: Focus,
    seed: int,
    span: Span,
    local: Local,
    scratch: Scratch,
    choice: Choice,
) -> int:
    """Writes the best split to `choice` and returns its column, or LEAF."""
    members, gains = local.arena[list_at(span, 0)], scratch.gains
    if focus.criterion == SQUARED_ERROR:
        for item in members:
            local.items.deviations[item] = local.targets[item] - focus.mean
    recount(members, focus, local)
    if len(plan.listed) and sweeps_deviations(rules, focus):
        prepare_deviations(members, local.items, focus, scratch)
    by_gain, column, written = rules.selection == BY_GAIN, LEAF, LEAF
    sees_ties = len(rules.scales) > 0
    for draw in range(draw_columns(seed, rules.max_features, scratch.draws)):
        best = NO_GAIN
        for j in range(len(gains)):
            gains[j] = NO_GAIN
            is_pure = best >= focus.whole_gain - tolerance(focus, best) / 2
            if scratch.draws[j] != draw or (is_pure and not sees_ties):
                continue
            if rules.multiway and plan.list_of[j] == 0:  # only the winner's routes are needed
                table = local.table[plan.first_slot[j] : plan.first_slot[j + 1]]
                gains[j], scratch.split_costs[j] = score_branches(
                    table, len(table) - 1, rules, focus, scratch.sums[0]
                )
                best = max(best, gains[j]) if by_gain else best
                continue
            to_beat = floor_under(focus, best) if sees_ties else best
            gains[j], scratch.split_costs[j] = _score(
                source, plan, j, rules, focus, to_beat, span, local, scratch, choice
            )
            if gains[j] > to_beat and sees_ties and is_numeric(source.layout, j):
                below, above = _beside_cut(source, j, choice, local)
                scratch.margins[j] = margin_between(below, above, rules.scales[j])
            if by_gain and gains[j] > to_beat:
                best, written = max(best, gains[j]), j
        column = select_column(scratch, rules, focus)
        if column != NO_COLUMN:
            break
    if column >= 0 and column != written:
        _score(source, plan, column, rules, focus, NO_GAIN, span, local, scratch, choice)
    choice.node[0]["column"] = column = max(column, LEAF)
    return column


@inline
def _beside_cut(source: Source, j: int, choice: Choice, local: Local) -> tuple[float, float]:
    column = column_at(source.layout, j)
    below, above = local.rows[choice.cut[0] & LOW], local.rows[choice.cut[1] & LOW]
    return read_cell(column, below), read_cell(column, above)


@inline
def _score(
    source: Source,
    plan: Plan,
    j: int,
    rules: Rules,
    focus: Focus,
    to_beat: float,
    span: Span,
    local: Local,
    scratch: Scratch,
    choice: Choice,
) -> tuple[float, float]:
    number, items = plan.list_of[j], local.items
    entries = local.arena[list_at(span, number)]
    if is_numeric(source.layout, j):
        return score_cuts(entries, items, rules, focus, to_beat, scratch, choice)
    if number:
        n_groups = group_entries(entries, items, focus.criterion, scratch)
    else:
        n_groups = group_table(local.table[plan.first_slot[j] : plan.first_slot[j + 1]], scratch)
    return score_groups(n_groups, rules, focus, to_beat, scratch, choice)


@helper
def _divide(
    source: Source,
    plan: Plan,
    criterion: int,
    choice: Choice,
    span: Span,
    place: int,
    local: Local,
    forest: Forest,
) -> None:
    """Stores the chosen split and its children. Writes local.groups and local.starts."""
    chosen, items, starts = choice.node[0], local.items, local.starts[0]
    j, shared, first_child = chosen["column"], int(chosen["n_children"]), forest.used[0]
    stats = forest.stats[first_child : first_child + shared + 1]
    for group in range(shared + 1):
        clear(stats[group])
    clear(starts[: shared + 2])

    number, counted = plan.list_of[j], 0
    while number == 0 and plan.counted[counted] != j:
        counted += 1
    gap_group = chosen["missing_branch"] if chosen["missing_branch"] >= 0 else shared
    numeric = is_numeric(source.layout, j)
    if numeric:
        chosen["threshold"], chosen["above"] = _beside_cut(source, j, choice, local)
    if number == 0:
        _mark_cells(plan, choice, gap_group, local)
    for entry in local.arena[list_at(span, number)]:
        item, rank = entry & LOW, entry >> 32
        if number == 0:
            group = int(local.group_of_cell[local.slots[item, counted]])
        elif rank == GAP_RANK:
            group = gap_group
        elif numeric:
            group = 1 if rank > choice.cut[0] >> 32 else 0
        else:
            group = branch_of(chosen, choice.routes, float(rank))
        local.groups[item] = group
        starts[group + 1] += 1
        if criterion == SQUARED_ERROR:
            add_target(stats[group], local.targets[item], items.weights[item], False)
        else:
            stats[group, items.labels[item]] += items.weights[item]
        stats[group, stats.shape[1] - 1] += items.sizes[item]
    for group in range(shared + 1):
        starts[group + 1] += starts[group]
    if starts[shared + 1] > starts[shared]:
        share_gaps(stats, local.shares)
    if criterion == SQUARED_ERROR:
        for group in range(shared):
            settle_mean(stats[group])
        for item in local.arena[list_at(span, 0)]:
            add_target(stats[local.groups[item]], local.targets[item], items.weights[item], True)

    store_split(choice, place, forest)


@inline
def _mark_cells(plan: Plan, choice: Choice, gap_group: int, local: Local) -> None:
    """Writes local.group_of_cell for the chosen column. Without routes, all levels go left."""
    j, width = choice.node[0]["column"], local.table.shape[1]
    groups = local.group_of_cell[plan.first_slot[j] * width : plan.first_slot[j + 1] * width]
    by_gaps = choice.node[0]["n_routes"] == 0
    for cell in range(len(groups)):
        groups[cell] = 0 if by_gaps and cell < len(groups) - width else gap_group
    for route in choice.routes[: choice.node[0]["n_routes"]]:
        for k in range(width):
            groups[route["level"] * width + k] = route["branch"]


@helper
def _queue_children(
    rules: Rules,
    span: Span,
    n_lists: int,
    n_waiting: int,
    local: Local,
    scratch: Scratch,
    forest: Forest,
) -> int:
    """Replaces the node just divided, forest.waiting[n_waiting], by its children that may split."""
    done, starts, before = forest.waiting[n_waiting], local.starts[0], n_waiting
    parent, depth, inexact, free = done[NODE], done[DEPTH] + 1, done[INEXACT], done[FREE]
    shared, seed = int(forest.nodes[parent]["n_children"]), done[SEED]
    n_shared = starts[shared + 1] - starts[shared]
    kept = 0
    for branch in range(shared):
        child = forest.nodes[parent]["first_child"] + branch
        if may_split(rules, forest.stats[child], depth):
            task = forest.waiting[n_waiting]
            task[NODE], task[PARENT], task[DEPTH] = child, parent, depth
            task[INEXACT], task[SAVED], task[FREE] = inexact + n_shared, free, free + n_shared
            task[BASE], task[LENGTH], task[SEED] = span.base, span.length, child_seed(seed, branch)
            task[START], task[STOP] = span.start + starts[branch], span.start + starts[branch + 1]
            task[SHARED_START], task[SHARED_STOP] = span.stop - n_shared, span.stop
            n_waiting, kept = n_waiting + 1, branch
    if n_waiting == before + 1 and n_shared == 0:
        keep_group(span, n_lists, kept, local)
        done[START], done[STOP] = span.start, span.start + starts[kept + 1] - starts[kept]
    elif n_waiting > before:
        regroup(span, n_lists, shared + 1, local, scratch.keys[SPARE_KEYS])
        members = local.arena[list_at(span, 0)][starts[shared] :]
        for i in range(n_shared):
            local.saved[free + i] = local.items.sizes[members[i]]
    return n_waiting
