"""Grows the whole subtree of a small node, in cache and without returning to Python.

It uses no bounds, but tries every threshold of columns that were sorted once. presorted.py keeps
them in order, and explains items, entries, lists and blocks.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import Stats
from fasttree.kernels.core.cells import is_numeric
from fasttree.kernels.core.criteria import node_context
from fasttree.kernels.core.limits import may_split
from fasttree.kernels.core.records import (
    LEAF,
    LOW,
    MISSING_RANK,
    BinnedData,
    PendingNodes,
    RowStore,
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
    regroup,
    set_fraction,
)
from fasttree.kernels.grow.presorted_search import PresortedSearch, choose_presorted, values_beside
from fasttree.kernels.grow.queue import NodeQueue, put_nodes
from fasttree.kernels.histogram.nodes import n_inexact, samples_of
from fasttree.kernels.runtime.arrays import clear
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.threading import atomic_add
from fasttree.kernels.split.best_split import SearchBuffers
from fasttree.kernels.split.columns import (
    child_seed,
)
from fasttree.kernels.tree.routing import branch_of

_ALL = -1  # It stands in for the one group that is kept.
_DONATED_RANGE = 64  # A node so many times smaller than the limit is quicker grown than donated.


class Donation(NamedTuple):
    """What it takes to hand a waiting node over to another thread, which sorts it anew."""

    most_rows: int  # It is 0 unless no rows can be shared, and no buffer can fill up.
    store: RowStore
    queue: NodeQueue
    nodes: PendingNodes  # It has room for one.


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
    search = PresortedSearch(binned, plan, params, presorted, own.scratch, split)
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
        if is_interrupted(own.team, (n + grown.stats.shape[1]) * n_columns):
            break
        if n_donated // _DONATED_RANGE < n <= n_donated:
            _donate(root, task, presorted, donation, own.team)
            continue
        has_room = task["free"] + n * (n_lists + 1) <= len(presorted.arena)
        if has_room and n_waiting + n <= len(presorted.waiting):
            span = _take_rows(binned, task, n_lists, grown.stats, presorted)
            position, inexact = task["position"], n if task["inexact"] else 0
            context = node_context(params, grown.stats[position], inexact, False)
            if choose_presorted(search, context, task["seed"], span, own) == LEAF:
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
        chosen["threshold"], chosen["above"] = values_beside(binned, j, split, presorted)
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
