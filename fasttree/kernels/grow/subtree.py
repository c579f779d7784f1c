"""Grows the whole subtree of a small node, in cache and without returning to Python.

It uses no bounds, but tries every threshold of columns that were sorted once. presorted.py keeps
them in order, and explains items, entries, lists and blocks.
"""

from typing import Any, NamedTuple

from fasttree.arrays import Stats
from fasttree.kernels.core.cells import column_at, is_numeric, read_cell
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext, node_context, tolerance
from fasttree.kernels.core.limits import may_split
from fasttree.kernels.core.records import (
    BY_GAIN,
    COARSE_BINS,
    LEAF,
    LOW,
    MISSING_RANK,
    BinnedData,
    NodeBatch,
    Scratch,
    SplitInfo,
    SplitParams,
)
from fasttree.kernels.core.sorting import SPARE_KEYS
from fasttree.kernels.core.stats import add_target, settle_mean, share_missing_rows, weight_of
from fasttree.kernels.grow.node_buffer import (
    N_NODES,
    N_ROUTES,
    NodeBuffer,
    start_fragment,
    store_split,
)
from fasttree.kernels.grow.presorted import (
    ColumnPlan,
    PresortedNode,
    Span,
    keep_group,
    list_at,
    load,
    merge,
    recount,
    regroup,
    set_fraction,
)
from fasttree.kernels.histogram.nodes import n_inexact, samples_of
from fasttree.kernels.runtime.arrays import clear
from fasttree.kernels.runtime.decorators import helper, inline, kernel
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


class _Search(NamedTuple):
    """The arguments of `grow_subtrees` that are needed to choose a split."""

    binned: BinnedData
    plan: ColumnPlan
    params: SplitParams
    presorted: PresortedNode
    scratch: Scratch
    split: SplitInfo


@kernel(binned=[COARSE_BINS])
def grow_subtrees(
    binned: BinnedData,
    plan: ColumnPlan,
    params: SplitParams,
    batch: NodeBatch,
    presorted: PresortedNode,
    scratch: Scratch,
    split: SplitInfo,
    grown: NodeBuffer,
) -> bool:
    """Grows the subtree of each node of the batch. Returns False if a buffer was too small."""
    n_lists = len(plan.listed) + 1
    search = _Search(binned, plan, params, presorted, scratch, split)
    start_fragment(batch.stats, grown)
    for root in range(len(batch.nodes)):
        samples, first = samples_of(batch, root), presorted.waiting[0]
        n = len(samples.packed_rows)
        load(binned, plan, samples, presorted, scratch.keys)
        first["position"], first["inexact"] = root, n_inexact(binned, samples)
        first["depth"], first["seed"] = batch.nodes[root]["depth"], batch.nodes[root]["seed"]
        first["base"] = first["start"] = first["shared_start"] = first["shared_stop"] = 0
        first["length"], first["stop"], first["free"] = n, n, n * n_lists
        n_waiting = 1
        while n_waiting:
            n_waiting -= 1
            task = presorted.waiting[n_waiting]
            n = task["stop"] - task["start"] + task["shared_stop"] - task["shared_start"]
            full = grown.used[N_NODES] + n + 2 > len(grown.nodes)
            full = full or grown.used[N_ROUTES] + n > len(grown.routes)
            full = full or n_waiting + n > len(presorted.waiting)
            if full or task["free"] + n * (n_lists + 1) > len(presorted.arena):
                return False
            span = _take_rows(binned, task, n_lists, grown.stats, presorted)
            position, inexact = task["position"], n if task["inexact"] else 0
            context = node_context(params, grown.stats[position], inexact, False)
            if _choose(search, context, task["seed"], span) == LEAF:
                continue
            _divide(binned, plan, context.is_regression, split, span, position, presorted, grown)
            n_waiting = _queue_children(params, span, n_lists, n_waiting, presorted, scratch, grown)
    return True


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
def _choose(search: _Search, context: NodeContext, seed: int, span: Span) -> int:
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
    breaks_ties = len(params.scales) > 0
    for draw in range(draw_columns(seed, params.max_features, scratch.draws)):
        best = NO_GAIN
        for j in range(len(gains)):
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
        _score(search, column, context, NO_GAIN, span)
    split.node[0]["column"] = column = max(column, LEAF)
    return column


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
    chosen, items, starts = split.node[0], presorted.items, presorted.starts[0]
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
    for entry in presorted.arena[list_at(span, number)]:
        item, rank = entry & LOW, entry >> 32
        if number == 0:
            group = int(presorted.group_of_counter[presorted.counter_of[item, counted]])
        elif rank == MISSING_RANK:
            group = missing_group
        elif numeric:
            group = 1 if rank > split.cut[0] >> 32 else 0
        else:
            group = branch_of(chosen, split.routes, float(rank))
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
    params: SplitParams,
    span: Span,
    n_lists: int,
    n_waiting: int,
    presorted: PresortedNode,
    scratch: Scratch,
    grown: NodeBuffer,
) -> int:
    """Replaces waiting[n_waiting], the node just divided, by those children that may be split.

    It also orders the lists to match, and returns the new number of waiting nodes.
    """
    done, starts, before = presorted.waiting[n_waiting], presorted.starts[0], n_waiting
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
    if n_waiting == before + 1 and n_shared == 0:  # The one child has taken over `done`.
        keep_group(span, n_lists, kept, presorted)
        done["start"], done["stop"] = span.start, span.start + starts[kept + 1] - starts[kept]
    elif n_waiting > before:
        regroup(span, n_lists, n_branches + 1, presorted, scratch.keys[SPARE_KEYS])
        shared_items = presorted.arena[list_at(span, 0)][starts[n_branches] :]
        for i in range(n_shared):
            presorted.saved[free + i] = presorted.items.sizes[shared_items[i]]
    return n_waiting
