"""C4.5's pruning by a pessimistic estimate of each leaf's errors, with subtree raising.

Raising replaces a node by its largest child, which takes over its siblings' rows, so rows are sent
down the tree again. When no row is shared among branches, a trial of raising sends only the new
rows. They can only add errors, so the trial ends as soon as it has lost.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from fasttree.arrays import Floats, Int32s, Ints, Ints2D, Layout, Records, Stats, Stats2D
from fasttree.kernels.core.cells import column_at, read_cell
from fasttree.kernels.core.limits import C45_EPSILON
from fasttree.kernels.core.records import LEAF, LOW, SHARED, Nodes, NodeSamples, Routes
from fasttree.kernels.core.sorting import KEYS, ORDER, sort_keys
from fasttree.kernels.core.stats import TINY, errors_in, weight_of
from fasttree.kernels.core.team import Team, is_interrupted
from fasttree.kernels.grow.rows import summarise
from fasttree.kernels.histogram.nodes import prefetch_cell
from fasttree.kernels.runtime.arrays import add, clear
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.runtime.threading import atomic_add
from fasttree.kernels.tree.routing import NO_BRANCH, branch_of

_SLACK = 0.1 + C45_EPSILON  # A smaller tree may make this many more errors.

# A stack of tasks stands in for recursion. PRUNE counts a node's rows and pushes its children.
# SUM_CHILDREN then adds up their errors, TRY_RAISING sends the rows down the largest child, and
# DECIDE picks among a leaf, the raised child and the subtree as it is.
PRUNE, TRY_RAISING, SUM_CHILDREN, DECIDE = range(4)
# A task's rows are packed_rows[start:stop], and a share of packed_rows[shared_start:shared_stop].
# It may overwrite packed_rows[free:].
_INTEGER_FIELDS = "kind", "node", "start", "stop", "shared_start", "shared_stop", "free"
TASK = np.dtype([*((name, np.int64) for name in _INTEGER_FIELDS), ("share", np.float64)])
_NEW_LEAF = -1  # As a task's node, this is a branch that the raised subtree does not have yet.


class PruningParams(NamedTuple):
    confidence: float
    z: float  # the normal quantile at 1 - confidence
    raising: bool


class MutableTree(NamedTuple):
    """A tree that is being pruned. Its arrays have spare capacity, since raising adds branches."""

    nodes: Nodes
    stats: Stats2D
    routes: Routes
    errors: Floats  # per node: the estimate for its subtree
    first_row: Ints  # per node: where its rows start in PruningBuffers.packed_rows
    n_used: Ints  # the numbers of nodes and of routes in use


class PruningBuffers(NamedTuple):
    """The training rows, the stack of tasks, and buffers for partitioning one node's rows."""

    layout: Layout
    weights: Floats  # per row; empty when all are 1
    packed_rows: Ints
    fractions: Floats  # empty when no row can be shared
    tasks: Annotated[Records, TASK]
    keys: Ints2D  # the rows that sorting.py names
    spare_fractions: Floats
    groups: Int32s  # per row of a node
    starts: Ints  # per group
    known_weights: Floats  # per group
    new_group: Ints  # per level; zeros between uses
    stats: Stats  # of one leaf


@helper
def estimated_errors(stats: Stats, params: PruningParams) -> float:
    """Returns an upper confidence limit on the errors of a leaf with these stats."""
    weight, errors = weight_of(stats), errors_in(stats)
    if weight < C45_EPSILON:
        return 0.0
    whole, z = max(errors, 1.0), params.z
    extra = max(weight - whole, 0.0)
    if whole + 0.5 < weight:
        rate = (whole + 0.5) / weight
        spread = z * math.sqrt((rate - rate * rate + z * z / (4 * weight)) / weight)
        extra = weight * (rate + z * z / (2 * weight) + spread) / (1 + z * z / weight) - whole
    if errors < 1.0:  # Interpolate between the exact limit for no error and the limit for one.
        flawless = weight * (1.0 - params.confidence ** (1.0 / weight))
        extra = flawless + errors * (extra - flawless)
    return errors + extra


@kernel()
def prune_pessimistically(
    tree: MutableTree,
    buffers: PruningBuffers,
    n_tasks: int,
    params: PruningParams,
    pause_above: int,
    team: Team,
) -> int:
    """Runs the first `n_tasks` tasks on the stack, which prunes the tree from the leaves up.

    Returns the number of tasks left once it is 0 or above `pause_above`, or -1 if a buffer is full.
    """
    nodes, only_new = tree.nodes, len(buffers.fractions) == 0
    as_raised, hopeless = 0.0, math.inf  # A trial's errors so far, and those at which it has lost.
    while 0 < n_tasks <= pause_above:
        n_tasks -= 1
        task = buffers.tasks[n_tasks]
        kind, node_id = task["kind"], task["node"]
        start, stop, free = task["start"], task["stop"], task["free"]
        n = stop - start + task["shared_stop"] - task["shared_start"]
        if is_interrupted(team, 4 * n):
            return 0
        if kind == TRY_RAISING and (n == 0 or as_raised >= hopeless):
            continue
        if kind == SUM_CHILDREN:
            largest, tree.errors[node_id] = _largest_child(tree, node_id), 0.0
            for branch in range(nodes[node_id]["n_children"]):
                tree.errors[node_id] += tree.errors[nodes[node_id]["first_child"] + branch]
            n_tasks = _push(buffers, n_tasks, DECIDE, node_id, start, stop, free)
            as_raised, hopeless = math.inf, tree.errors[node_id] + 2 * _SLACK
            if params.raising and nodes[largest]["column"] != LEAF:
                as_raised = tree.errors[largest] if only_new else 0.0
                stop = _others_first(tree, buffers.packed_rows, largest, stop) if only_new else stop
                n_tasks = _push(buffers, n_tasks, TRY_RAISING, largest, start, stop, free)
        elif kind == DECIDE:
            as_tree, as_leaf = tree.errors[node_id], estimated_errors(tree.stats[node_id], params)
            if as_leaf < min(as_tree, as_raised) + _SLACK:
                nodes[node_id]["column"], tree.errors[node_id] = LEAF, as_leaf
            elif as_raised < as_tree + _SLACK:
                nodes[node_id] = nodes[_largest_child(tree, node_id)]
                n_tasks = _push(buffers, n_tasks, PRUNE, node_id, start, stop, free)
        else:
            is_leaf = node_id == _NEW_LEAF or nodes[node_id]["column"] == LEAF
            if kind == PRUNE:
                _count_rows(buffers, task, tree.stats[node_id])
                tree.errors[node_id] = estimated_errors(tree.stats[node_id], params)
                tree.first_row[node_id] = start
            elif is_leaf:
                _count_rows(buffers, task, buffers.stats)
                if only_new and node_id != _NEW_LEAF:
                    add(buffers.stats, tree.stats[node_id])
                    as_raised -= tree.errors[node_id]
                as_raised += estimated_errors(buffers.stats, params)
            if is_leaf:
                continue
            if n > stop - start:
                if free + n > len(buffers.packed_rows):
                    return -1
                _copy_shared(buffers, task)
                start, stop, free = free, free + n, free + n
            n_tasks = _push_children(tree, buffers, kind, node_id, start, stop, free, n_tasks)
    return n_tasks


@inline
def _push(
    buffers: PruningBuffers, n_tasks: int, kind: int, node_id: int, start: int, stop: int, free: int
) -> int:
    task = buffers.tasks[n_tasks]
    task["kind"], task["node"], task["free"] = kind, node_id, free
    task["start"], task["stop"], task["shared_start"], task["shared_stop"] = start, stop, 0, 0
    return n_tasks + 1


@inline
def _others_first(tree: MutableTree, packed_rows: Ints, child: int, stop: int) -> int:
    """Moves a child's rows to the end of its parent's, and returns where they then start."""
    first, n = tree.first_row[child], int(tree.stats[child, tree.stats.shape[1] - 1])
    for i in range(min(n, stop - first - n)):
        low, high = first + i, stop - 1 - i
        packed_rows[low], packed_rows[high] = packed_rows[high], packed_rows[low]
    return stop - n


@inline
def _largest_child(tree: MutableTree, node_id: int) -> int:
    """Returns the child of the greatest weight. A tie goes to the last."""
    largest, held = 0, 0.0
    first = int(tree.nodes[node_id]["first_child"])
    for child in range(first, first + tree.nodes[node_id]["n_children"]):
        if weight_of(tree.stats[child]) > held - C45_EPSILON:
            largest, held = child, weight_of(tree.stats[child])
    return largest


@inline
def _fraction_and_weight(buffers: PruningBuffers, i: int, share: float) -> tuple[float, float]:
    fraction = max(buffers.fractions[at(i)] * share, TINY) if len(buffers.fractions) else 1.0
    if len(buffers.weights):
        return fraction, max(fraction * buffers.weights[buffers.packed_rows[at(i)] & LOW], TINY)
    return fraction, fraction


@inline
def _row_ranges(task: Any) -> tuple[tuple[int, int, float], ...]:
    shared = task["shared_start"], task["shared_stop"], task["share"]
    return (task["start"], task["stop"], np.float64(1.0)), shared


@helper
def _count_rows(buffers: PruningBuffers, task: Any, stats: Stats) -> None:
    """Writes the stats of a task's rows. Two classes without weights take a faster path."""
    clear(stats)
    if len(stats) == 3 and len(buffers.weights) == 0 and len(buffers.fractions) == 0:
        samples = NodeSamples(buffers.packed_rows[task["start"] : task["stop"]], buffers.fractions)
        summarise(samples, buffers.weights, buffers.weights, stats)
        return
    n_rows = 0.0
    for start, stop, share in _row_ranges(task):
        for i in range(start, stop):
            fraction, weight = _fraction_and_weight(buffers, i, share)
            stats[at(buffers.packed_rows[at(i)] >> 32)] += weight
            n_rows += fraction
    stats[len(stats) - 1] = n_rows


@inline
def _copy_shared(buffers: PruningBuffers, task: Any) -> None:
    """Copies a task's rows, with its share of the shared ones, to the free part of the buffer."""
    target = task["free"]
    for start, stop, share in _row_ranges(task):
        for i in range(start, stop):
            buffers.packed_rows[target] = buffers.packed_rows[i]
            buffers.fractions[target] = _fraction_and_weight(buffers, i, share)[0]
            target += 1


@helper
def _push_children(
    tree: MutableTree,
    buffers: PruningBuffers,
    kind: int,
    node_id: int,
    start: int,
    stop: int,
    free: int,
    n_tasks: int,
) -> int:
    """Pushes a task for each branch. Returns the number of tasks, or -1 if a buffer is full."""
    node = tree.nodes[node_id]
    n_old = int(node["n_children"])
    n_groups = _group_rows(tree, buffers, node_id, start, stop)
    if n_tasks + n_groups + 2 > len(buffers.tasks):
        return -1
    if kind == PRUNE:
        n_tasks = _push(buffers, n_tasks, SUM_CHILDREN, node_id, start, stop, free)
        if n_groups > n_old and not _add_branches(tree, buffers, node_id, n_groups):
            return -1
    known = 0.0
    for group in range(n_groups):
        known += buffers.known_weights[group + 1]
    for branch in range(n_groups):
        group, child = branch, node["first_child"] + branch
        if n_groups > n_old and kind == PRUNE:
            group = buffers.keys[ORDER, branch]
        elif branch >= n_old:
            child = _NEW_LEAF
        first, last = start + buffers.starts[group], start + buffers.starts[group + 1]
        _push(buffers, n_tasks, kind, child, first, last, free)
        task = buffers.tasks[n_tasks]
        task["shared_start"], task["shared_stop"] = start, start + buffers.starts[0]
        task["share"] = buffers.known_weights[group + 1] / max(known, TINY)
        n_tasks += 1
    return n_tasks


@inline
def _group_rows(
    tree: MutableTree, buffers: PruningBuffers, node_id: int, start: int, stop: int
) -> int:
    """Orders the rows by branch, shared ones first, and returns the number of branches.

    A level without a route gets a new branch b, and is noted in buffers.keys[KEYS, b]. Branch b's
    rows end at buffers.starts[b + 1], and weigh buffers.known_weights[b + 1].
    """
    node, packed_rows, starts = tree.nodes[node_id], buffers.packed_rows[start:stop], buffers.starts
    column, n_old = column_at(buffers.layout, node["column"]), int(node["n_children"])
    n_groups, spare = n_old, buffers.keys[ORDER]
    # Usually a branch's number is its level, and there is nothing to look up.
    is_multiway = node["missing_branch"] == SHARED and node["n_routes"] > 0
    is_dense = is_multiway and tree.routes[node["first_route"] + n_old - 1]["level"] == n_old - 1
    clear(starts[: n_old + 1])
    clear(buffers.known_weights[: n_old + 1])
    for i in range(len(packed_rows)):
        prefetch_cell(column, packed_rows, i)
        value = read_cell(column, packed_rows[i] & LOW)
        branch = int(value) if is_dense and value < n_old else branch_of(node, tree.routes, value)
        if branch == NO_BRANCH:
            if buffers.new_group[int(value)] == 0:
                buffers.new_group[int(value)], buffers.keys[KEYS, n_groups] = n_groups, int(value)
                n_groups += 1
                starts[n_groups], buffers.known_weights[n_groups] = 0, 0.0
            branch = buffers.new_group[int(value)]
        group = branch - SHARED
        buffers.groups[i], spare[i] = group, packed_rows[i]
        starts[at(group)] += 1
        if len(buffers.fractions):
            buffers.spare_fractions[i], weight = _fraction_and_weight(buffers, start + i, 1.0)
            buffers.known_weights[at(group)] += weight
    for branch in range(n_old, n_groups):
        buffers.new_group[buffers.keys[KEYS, branch]] = 0
    passed = 0
    for group in range(n_groups + 1):
        starts[group], passed = passed, passed + starts[group]
    for i in range(len(packed_rows)):
        target = starts[at(buffers.groups[i])]
        starts[at(buffers.groups[i])] = target + 1
        packed_rows[at(target)] = spare[i]
        if len(buffers.fractions):
            buffers.fractions[at(start + target)] = buffers.spare_fractions[i]
    return n_groups


@inline
def _add_branches(tree: MutableTree, buffers: PruningBuffers, node_id: int, n_groups: int) -> bool:
    """Moves a node's children to a longer block, in the level order left in keys[ORDER]."""
    node = tree.nodes[node_id]
    first_child = atomic_add(tree.n_used, 0, n_groups)
    first_route = atomic_add(tree.n_used, 1, n_groups)
    if first_child + n_groups > len(tree.nodes) or first_route + n_groups > len(tree.routes):
        return False
    levels, order = buffers.keys[KEYS], buffers.keys[ORDER]
    for group in range(n_groups):
        order[group] = group
        if group < node["n_children"]:
            levels[group] = tree.routes[node["first_route"] + group]["level"]
    sort_keys(buffers.keys, n_groups)
    for branch in range(n_groups):
        route = tree.routes[first_route + branch]
        route["level"], route["branch"] = levels[branch], branch
        tree.nodes[first_child + branch]["column"] = LEAF
        if order[branch] < node["n_children"]:
            tree.nodes[first_child + branch] = tree.nodes[node["first_child"] + order[branch]]
    node["first_child"], node["first_route"] = first_child, first_route
    node["n_children"] = node["n_routes"] = n_groups
    return True
