"""Grows the whole subtree of a small node, in cache and without returning to Python.

It uses no bounds, but tries every threshold of columns that were sorted once. presorted.py keeps
them in order, and explains items, entries, lists and blocks.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import Stats
from fasttree.kernels.core.cells import column_at, is_numeric, read_cell
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext, node_context, tolerance
from fasttree.kernels.core.limits import may_split
from fasttree.kernels.core.records import (
    BY_GAIN,
    LEAF,
    LOW,
    MISSING_RANK,
    BinnedData,
    PendingNodes,
    RowStore,
    Scratch,
    SplitInfo,
    SplitParams,
)
from fasttree.kernels.core.stats import add_target, settle_mean, share_missing_rows, weight_of
from fasttree.kernels.core.team import Team, is_interrupted, share_out
from fasttree.kernels.grow.node_buffer import (
    N_NODES,
    NodeBuffer,
    reserve,
    store_split,
)
from fasttree.kernels.grow.presorted import (
    ColumnPlan,
    PresortedNode,
    Span,
    cells_to_share,
    keep_group,
    list_at,
    load,
    merge,
    recount,
    regroup,
    set_fraction,
)
from fasttree.kernels.grow.queue import NodeQueue, put_nodes
from fasttree.kernels.histogram.nodes import n_inexact, samples_of
from fasttree.kernels.runtime.arrays import clear
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.threading import atomic_add
from fasttree.kernels.split.best_split import SearchBuffers
from fasttree.kernels.split.bounds import floor_under
from fasttree.kernels.split.columns import (
    NO_COLUMN,
    child_seed,
    draw_columns,
    margin_between,
    select_column,
)
from fasttree.kernels.split.multiway import score_branches
from fasttree.kernels.split.subsets import group_entries, group_histogram, score_groups
from fasttree.kernels.split.sweeps import prepare_deviations, sweeps_deviations
from fasttree.kernels.split.thresholds import score_thresholds
from fasttree.kernels.tree.routing import branch_of

_ALL = -1  # It stands in for the one group that is kept.
_DONATED_RANGE = 64  # A node so many times smaller than the limit is quicker grown than donated.


class Donation(NamedTuple):
    """What it takes to hand a waiting node over to another thread, which sorts it anew."""

    most_rows: int  # It is 0 unless no rows can be shared, and no buffer can fill up.
    store: RowStore
    queue: NodeQueue
    nodes: PendingNodes  # It has room for one.


class _Search(NamedTuple):
    """The arguments of `grow_subtree` that are needed to choose a split."""

    binned: BinnedData
    plan: ColumnPlan
    params: SplitParams
    presorted: PresortedNode
    scratch: Scratch
    split: SplitInfo


@helper
def grow_subtree(
    binned: BinnedData,
    plan: ColumnPlan,
    params: SplitParams,
    root: Any,
    donation: Donation,
    presorted: PresortedNode,
    own: SearchBuffers,
    grown: NodeBuffer,
) -> bool:
    """Grows a pending node's subtree. If a buffer is too small, it stays a leaf: returns False."""
    n_lists, n_columns, split = len(plan.listed) + 1, len(binned.layout), own.split
    search = _Search(binned, plan, params, presorted, own.scratch, split)
    samples, first, n = samples_of(donation.store, root), presorted.waiting[0], root["n_rows"]
    load(binned, plan, samples, presorted, own)
    first["position"], first["inexact"] = root["position"], n_inexact(binned, samples)
    first["depth"], first["seed"] = root["depth"], root["seed"]
    first["base"] = first["start"] = first["shared_start"] = first["shared_stop"] = 0
    first["length"], first["stop"], first["free"] = n, n, n * n_lists
    n_waiting, n_donated = 1, donation.most_rows if n > 2 * donation.most_rows else 0
    while n_waiting:
        n_waiting -= 1
        task = presorted.waiting[n_waiting]
        n = task["stop"] - task["start"] + task["shared_stop"] - task["shared_start"]
        if is_interrupted(own.team, n * n_columns):
            break
        if n_donated // _DONATED_RANGE < n <= n_donated:
            _donate(root, task, presorted, donation, own.team)
            continue
        has_room = task["free"] + n * (n_lists + 1) <= len(presorted.arena)
        if has_room and n_waiting + n <= len(presorted.waiting):
            span = _take_rows(binned, task, n_lists, grown.stats, presorted)
            position, inexact = task["position"], n if task["inexact"] else 0
            context = node_context(params, grown.stats[position], inexact, False)
            if _choose(search, context, task["seed"], span, own) == LEAF:
                continue
            if reserve(grown, split.node[0]["n_children"] + 1, split.node[0]["n_routes"]):
                _divide(
                    binned, plan, context.is_regression, split, span, position, presorted, grown
                )
                n_waiting = _queue_children(plan, params, span, n_waiting, presorted, own, grown)
                continue
        grown.nodes[root["position"]]["column"] = LEAF
        return False
    return True


@helper
def _donate(root: Any, task: Any, presorted: PresortedNode, donation: Donation, team: Team) -> None:
    donation.nodes[0] = root
    node, n = donation.nodes[0], task["stop"] - task["start"]
    node["position"], node["depth"], node["seed"] = task["position"], task["depth"], task["seed"]
    node["start"], node["n_rows"] = root["start"] + task["start"], n
    packed_rows = samples_of(donation.store, node).packed_rows
    for i in range(n):
        item = presorted.arena[task["start"] + i]
        packed_rows[i] = np.int64(presorted.items.labels[item]) << 32 | presorted.rows[item]
    atomic_add(donation.queue.rows_done, 0, -n)
    put_nodes(donation.queue, team, donation.nodes, 0)


@inline
def _take_rows(
    binned: BinnedData, task: Any, n_lists: int, stats: Stats, presorted: PresortedNode
) -> Span:
    """Returns a waiting node's span. Rows that it shares with its siblings are copied only now."""
    private = Span(task["base"], task["length"], task["start"], task["stop"])
    if task["shared_start"] == task["shared_stop"]:
        return private
    shared = Span(task["base"], task["length"], task["shared_start"], task["shared_stop"])
    share = weight_of(stats[task["position"]]) / weight_of(stats[task["parent"]])
    shared_items = presorted.arena[list_at(shared, 0)]
    for i in range(len(shared_items)):
        set_fraction(binned, presorted, shared_items[i], presorted.saved[task["saved"] + i] * share)
    span = merge(private, shared, n_lists, task["free"], presorted.arena)
    task["free"] += span.length * n_lists
    return span


@inline
def _choose(
    search: _Search, context: NodeContext, seed: int, span: Span, own: SearchBuffers
) -> int:
    """Writes the best split to `search.split`, and returns its column or LEAF."""
    binned, plan, params, presorted, scratch, split = search
    node_items, gains = presorted.arena[list_at(span, 0)], scratch.gains
    if context.is_regression:
        for item in node_items:
            presorted.items.deviations[item] = presorted.targets[item] - context.mean
    recount(node_items, context, presorted)
    if len(plan.listed) and sweeps_deviations(params, context):
        prepare_deviations(node_items, presorted.items, context, scratch)
    by_gain, column, written = params.selection == BY_GAIN, LEAF, LEAF
    breaks_ties, n_cells = len(params.scales) > 0, cells_to_share(len(node_items), plan)
    is_shared = len(own.team.members) > 1 and n_cells >= 2 * own.team.piece_cells
    for draw in range(draw_columns(seed, params.max_features, scratch.draws)):
        best = NO_GAIN
        if is_shared:
            share_out(
                own.team, len(gains), n_cells, _score_piece, (search, context, span, draw), own
            )
        for j in range(0 if is_shared else len(gains)):
            gains[j] = NO_GAIN
            is_pure = best >= context.whole_gain - tolerance(context, best) / 2
            if scratch.draws[j] != draw or (is_pure and not breaks_ties):
                continue
            if params.multiway and plan.list_of[j] == 0:  # Only the winner's routes are needed.
                histogram = presorted.histogram[plan.bin_offsets[j] : plan.bin_offsets[j + 1]]
                gains[j], scratch.split_costs[j] = score_branches(
                    histogram, len(histogram) - 1, params, context, scratch.sums[0]
                )
                best = max(best, gains[j]) if by_gain else best
                continue
            to_beat = floor_under(context, best) if breaks_ties else best
            gains[j], scratch.split_costs[j] = _score(search, j, context, to_beat, span)
            if gains[j] > to_beat and breaks_ties and is_numeric(binned.layout, j):
                below, above = _values_beside(binned, j, split, presorted)
                scratch.margins[j] = margin_between(below, above, params.scales[j])
            if by_gain and gains[j] > to_beat:
                best, written = max(best, gains[j]), j
        column = select_column(scratch, params, context)
        if column != NO_COLUMN:
            break
    if column >= 0 and column != written:  # Scoring the winner again writes its split.
        _score_fully(search, column, context, span)
    split.node[0]["column"] = column = max(column, LEAF)
    return column


@helper
def _score_piece(job: tuple[_Search, NodeContext, Span, int], own: SearchBuffers, j: int) -> None:
    """Scores one column as C4.5 does, for which no column need beat another."""
    (binned, plan, params, presorted, scores, _), context, span, draw = job
    scores.gains[j] = NO_GAIN
    if scores.draws[j] == draw:
        search = _Search(binned, plan, params, presorted, own.scratch, own.split)
        scores.gains[j], scores.split_costs[j] = _score_fully(search, j, context, span)


@helper
def _score_fully(search: _Search, j: int, context: NodeContext, span: Span) -> tuple[float, float]:
    return _score(search, j, context, NO_GAIN, span)


@inline
def _values_beside(
    binned: BinnedData, j: int, split: SplitInfo, presorted: PresortedNode
) -> tuple[float, float]:
    """Returns column j's values on either side of the split's threshold."""
    column = column_at(binned.layout, j)
    below, above = presorted.rows[split.cut[0] & LOW], presorted.rows[split.cut[1] & LOW]
    return read_cell(column, below), read_cell(column, above)


@inline
def _score(
    search: _Search, j: int, context: NodeContext, to_beat: float, span: Span
) -> tuple[float, float]:
    """Returns column j's gain and split cost. Writes its split if the gain exceeds `to_beat`."""
    binned, plan, params, presorted, scratch, split = search
    number, items = plan.list_of[j], presorted.items
    entries = presorted.arena[list_at(span, number)]
    if is_numeric(binned.layout, j):
        return score_thresholds(entries, items, params, context, to_beat, scratch, split)
    if number:
        n_groups = group_entries(entries, items, context.is_regression, scratch)
    else:
        histogram = presorted.histogram[plan.bin_offsets[j] : plan.bin_offsets[j + 1]]
        n_groups = group_histogram(histogram, scratch)
    return score_groups(n_groups, params, context, to_beat, scratch, split)


@helper
def _divide(
    binned: BinnedData,
    plan: ColumnPlan,
    is_regression: bool,
    split: SplitInfo,
    span: Span,
    position: int,
    presorted: PresortedNode,
    grown: NodeBuffer,
) -> None:
    """Stores the chosen split and its children's stats. Writes `presorted.groups` and `starts`.

    There is a group for each branch, and then one for the items that all branches share.
    """
    chosen, items, starts = split.node[0], presorted.items, presorted.starts
    j, n_branches = chosen["column"], int(chosen["n_children"])
    first_child = grown.used[N_NODES]
    stats = grown.stats[first_child : first_child + n_branches + 1]
    for group in range(n_branches + 1):
        clear(stats[group])
    clear(starts[: n_branches + 2])

    number, counted = plan.list_of[j], 0
    while number == 0 and plan.counted[counted] != j:
        counted += 1
    missing_group = chosen["missing_branch"] if chosen["missing_branch"] >= 0 else n_branches
    numeric = is_numeric(binned.layout, j)
    if numeric:
        chosen["threshold"], chosen["above"] = _values_beside(binned, j, split, presorted)
    if number == 0:
        _route_counters(plan, split, missing_group, presorted)
    group, previous = 0, -1
    for entry in presorted.arena[list_at(span, number)]:
        item, rank = entry & LOW, entry >> 32
        if number == 0:
            group = int(presorted.group_of_counter[presorted.counter_of[item, counted]])
        elif rank == MISSING_RANK:
            group = missing_group
        elif numeric:
            group = 1 if rank > split.cut[0] >> 32 else 0
        elif rank != previous:
            group, previous = branch_of(chosen, split.routes, float(rank)), rank
        presorted.groups[item] = group
        starts[group + 1] += 1
        if is_regression:
            add_target(stats[group], presorted.targets[item], items.weights[item], False)
        else:
            stats[group, items.labels[item]] += items.weights[item]
        stats[group, stats.shape[1] - 1] += items.sizes[item]
    for group in range(n_branches + 1):
        starts[group + 1] += starts[group]
    if starts[n_branches + 1] > starts[n_branches]:
        share_missing_rows(stats, presorted.shares)
    if is_regression:
        for group in range(n_branches):
            settle_mean(stats[group])
        for item in presorted.arena[list_at(span, 0)]:
            child_stats = stats[presorted.groups[item]]
            add_target(child_stats, presorted.targets[item], items.weights[item], True)
    store_split(split, position, grown)


@inline
def _route_counters(
    plan: ColumnPlan, split: SplitInfo, missing_group: int, presorted: PresortedNode
) -> None:
    """Writes the group of each counter of the chosen column. With no routes, levels go left."""
    j, width = split.node[0]["column"], presorted.histogram.shape[1]
    first, stop = plan.bin_offsets[j] * width, plan.bin_offsets[j + 1] * width
    groups = presorted.group_of_counter[first:stop]
    by_missing = split.node[0]["n_routes"] == 0
    for counter in range(len(groups)):
        groups[counter] = 0 if by_missing and counter < len(groups) - width else missing_group
    for route in split.routes[: split.node[0]["n_routes"]]:
        for k in range(width):
            groups[route["level"] * width + k] = route["branch"]


@helper
def _queue_children(
    plan: ColumnPlan,
    params: SplitParams,
    span: Span,
    n_waiting: int,
    presorted: PresortedNode,
    own: SearchBuffers,
    grown: NodeBuffer,
) -> int:
    """Replaces waiting[n_waiting], the node just divided, by those children that may be split.

    It also orders the lists to match, and returns the new number of waiting nodes.
    """
    done, starts, before = presorted.waiting[n_waiting], presorted.starts, n_waiting
    parent, depth = done["position"], done["depth"] + 1
    inexact, free = done["inexact"], done["free"]
    n_branches, seed = int(grown.nodes[parent]["n_children"]), done["seed"]
    n_shared = starts[n_branches + 1] - starts[n_branches]
    kept = 0
    for branch in range(n_branches):
        child = grown.nodes[parent]["first_child"] + branch
        if may_split(params, grown.stats[child], depth):
            task = presorted.waiting[n_waiting]
            task["position"], task["parent"], task["depth"] = child, parent, depth
            task["inexact"], task["saved"], task["free"] = inexact + n_shared, free, free + n_shared
            task["seed"] = child_seed(seed, branch)
            task["base"], task["length"] = span.base, span.length
            task["start"] = span.start + starts[branch]
            task["stop"] = span.start + starts[branch + 1]
            task["shared_start"], task["shared_stop"] = span.stop - n_shared, span.stop
            n_waiting, kept = n_waiting + 1, branch
    if n_waiting == before:
        return n_waiting
    if n_waiting == before + 1 and n_shared == 0:  # The one child has taken over `done`.
        done["start"], done["stop"] = span.start, span.start + starts[kept + 1] - starts[kept]
    else:
        kept = _ALL
    n_lists, n_cells = len(plan.listed) + 1, cells_to_share(span.stop - span.start, plan) // 2
    job = span, n_branches + 1, kept, presorted
    if n_cells >= 2 * own.team.piece_cells:
        share_out(own.team, n_lists, n_cells, _reorder_piece, job, own)
    else:
        _reorder(job, own, (0, n_lists))
    shared_items = presorted.arena[list_at(span, 0)][starts[n_branches] :]
    for i in range(n_shared):
        presorted.saved[free + i] = presorted.items.sizes[shared_items[i]]
    return n_waiting


@helper
def _reorder_piece(
    job: tuple[Span, int, int, PresortedNode], own: SearchBuffers, number: int
) -> None:
    _reorder(job, own, (number, number + 1))


@inline
def _reorder(
    job: tuple[Span, int, int, PresortedNode], own: SearchBuffers, lists: tuple[int, int]
) -> None:
    span, n_groups, kept, presorted = job
    if kept == _ALL:
        regroup(span, lists, n_groups, presorted, own.scratch.keys)
    else:
        keep_group(span, lists, kept, presorted)
