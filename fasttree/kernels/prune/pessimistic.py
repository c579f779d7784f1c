"""C4.5's pruning by a pessimistic estimate of each leaf's errors, with subtree raising.

Rows are sent down the tree again, since a raised subtree takes over rows that it never had.
When no row is shared, a trial sends only those new rows. They can only add errors, so it ends
as soon as it has lost.
"""

import math
from typing import NamedTuple

from fasttree.arrays import Array
from fasttree.kernels.core.cells import column_at, read_cell
from fasttree.kernels.core.limits import C45_EPSILON
from fasttree.kernels.core.records import LEAF, LOW, SHARED, NodeSamples
from fasttree.kernels.core.sorting import KEYS, ORDER, sort_keys
from fasttree.kernels.core.stats import TINY, errors_in, weight_of
from fasttree.kernels.grow.partition import summarise
from fasttree.kernels.histogram.nodes import prefetch_cell
from fasttree.kernels.runtime.arrays import add, clear
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.runtime.jit import helper, inline, kernel
from fasttree.kernels.tree.routing import NO_BRANCH, branch_of

_SLACK = 0.1 + C45_EPSILON  # a smaller tree may make this many more errors

# A task is one of these, at a node. Its rows are START:STOP of the arena, and a share of
# SHARED_START:SHARED_STOP. The arena is free from FREE on.
PRUNE, TRY, WEIGH, DECIDE = range(4)
KIND, NODE, START, STOP, SHARED_START, SHARED_STOP, FREE = range(7)
TASK_FIELDS = 7
_NEW_LEAF = -1  # as the node of a trial: a branch that the subtree does not have yet


class Estimate(NamedTuple):
    confidence: float
    z: float  # the normal quantile at 1 - confidence
    raising: bool


class Draft(NamedTuple):
    """A tree that may change, with room to grow."""

    nodes: Array
    stats: Array
    routes: Array
    errors: Array  # per node: the estimate for its subtree
    first_row: Array  # per node: where its rows are in the arena
    used: Array  # nodes and routes


class Sieve(NamedTuple):
    """The table, the arena of rows, and room to divide one node's rows."""

    layout: Array
    weights: Array  # per row; empty when all are 1
    packed_rows: Array
    fractions: Array  # empty when no row can be shared
    tasks: Array
    shares: Array  # per task
    keys: Array  # the rows that sorting.py names
    spare_fractions: Array
    groups: Array  # per row of a node
    starts: Array  # per group
    known: Array  # per group: its weight
    new_group: Array  # per level; zeros between uses
    stats: Array


@helper
def estimated_errors(stats: Array, estimate: Estimate) -> float:
    """An upper confidence limit on the errors of a leaf."""
    weight, errors = weight_of(stats), errors_in(stats)
    if weight < C45_EPSILON:
        return 0.0
    whole, z = max(errors, 1.0), estimate.z
    extra = max(weight - whole, 0.0)
    if whole + 0.5 < weight:
        rate = (whole + 0.5) / weight
        spread = z * math.sqrt((rate - rate * rate + z * z / (4 * weight)) / weight)
        extra = weight * (rate + z * z / (2 * weight) + spread) / (1 + z * z / weight) - whole
    if errors < 1.0:  # between the exact limit for no error and the limit for one
        flawless = weight * (1.0 - estimate.confidence ** (1.0 / weight))
        extra = flawless + errors * (extra - flawless)
    return errors + extra


@kernel(lambda call: len(call.sieve.packed_rows) * len(call.sieve.stats))
def prune_pessimistically(
    draft: Draft, sieve: Sieve, n_tasks: int, estimate: Estimate, pause_above: int
) -> int:
    """Does the tasks, which prunes from the leaves up. The arena starts with the rows.

    Returns the number of tasks left once it is 0 or above `pause_above`; -1 if room ran out.
    """
    tasks, nodes, trial, lost = sieve.tasks, draft.nodes, 0.0, math.inf
    only_new = len(sieve.fractions) == 0
    while 0 < n_tasks <= pause_above:
        n_tasks -= 1
        task = tasks[n_tasks]
        kind, place, start, stop, free = task[KIND], task[NODE], task[START], task[STOP], task[FREE]
        n = stop - start + task[SHARED_STOP] - task[SHARED_START]
        if kind == TRY and (n == 0 or trial >= lost):
            continue
        if kind == WEIGH:
            largest, trial, draft.errors[place] = _largest_child(draft, place), math.inf, 0.0
            for branch in range(nodes[place]["n_children"]):
                draft.errors[place] += draft.errors[nodes[place]["first_child"] + branch]
            n_tasks, lost = (
                _push(sieve, n_tasks, DECIDE, place, start, stop, free),
                draft.errors[place] + 2 * _SLACK,
            )
            if estimate.raising and nodes[largest]["column"] != LEAF:
                trial = draft.errors[largest] if only_new else 0.0
                stop = _others_first(draft, sieve.packed_rows, largest, stop) if only_new else stop
                n_tasks = _push(sieve, n_tasks, TRY, largest, start, stop, free)
        elif kind == DECIDE:
            as_tree, as_leaf = draft.errors[place], estimated_errors(draft.stats[place], estimate)
            if as_leaf < min(as_tree, trial) + _SLACK:
                nodes[place]["column"], draft.errors[place] = LEAF, as_leaf
            elif trial < as_tree + _SLACK:
                nodes[place] = nodes[_largest_child(draft, place)]
                n_tasks = _push(sieve, n_tasks, PRUNE, place, start, stop, free)
        else:
            is_leaf = place == _NEW_LEAF or nodes[place]["column"] == LEAF
            if kind == PRUNE:
                _count(sieve, n_tasks, draft.stats[place])
                draft.errors[place] = estimated_errors(draft.stats[place], estimate)
                draft.first_row[place] = start
            elif is_leaf:
                _count(sieve, n_tasks, sieve.stats)
                if only_new and place != _NEW_LEAF:
                    add(sieve.stats, draft.stats[place])
                    trial -= draft.errors[place]
                trial += estimated_errors(sieve.stats, estimate)
            if is_leaf:
                continue
            if n > stop - start:
                if free + n > len(sieve.packed_rows):
                    return -1
                _copy_shared(sieve, n_tasks)
                start, stop, free = free, free + n, free + n
            n_tasks = _descend(draft, sieve, kind, place, start, stop, free, n_tasks)
    return n_tasks


@inline
def _push(
    sieve: Sieve, n_tasks: int, kind: int, place: int, start: int, stop: int, free: int
) -> int:
    task = sieve.tasks[n_tasks]
    task[KIND], task[NODE], task[START], task[STOP], task[FREE] = kind, place, start, stop, free
    task[SHARED_START] = task[SHARED_STOP] = 0
    return n_tasks + 1


@inline
def _others_first(draft: Draft, packed_rows: Array, child: int, stop: int) -> int:
    """Moves a child's rows to the end of its parent's, and returns where they then start."""
    first, n = draft.first_row[child], int(draft.stats[child, draft.stats.shape[1] - 1])
    for i in range(min(n, stop - first - n)):
        packed_rows[first + i], packed_rows[stop - 1 - i] = (
            packed_rows[stop - 1 - i],
            packed_rows[first + i],
        )
    return stop - n


@inline
def _largest_child(draft: Draft, place: int) -> int:
    """A tie goes to the last."""
    largest, held = 0, 0.0
    first = int(draft.nodes[place]["first_child"])
    for child in range(first, first + draft.nodes[place]["n_children"]):
        if weight_of(draft.stats[child]) > held - C45_EPSILON:
            largest, held = child, weight_of(draft.stats[child])
    return largest


@inline
def _fraction_and_weight(sieve: Sieve, i: int, share: float) -> tuple[float, float]:
    fraction = max(sieve.fractions[at(i)] * share, TINY) if len(sieve.fractions) else 1.0
    if len(sieve.weights):
        return fraction, max(fraction * sieve.weights[sieve.packed_rows[at(i)] & LOW], TINY)
    return fraction, fraction


@helper
def _count(sieve: Sieve, number: int, stats: Array) -> None:
    task, n_rows = sieve.tasks[number], 0.0
    clear(stats)
    if len(stats) == 3 and len(sieve.weights) == 0 and len(sieve.fractions) == 0:
        summarise(
            NodeSamples(sieve.packed_rows[task[START] : task[STOP]], sieve.fractions),
            sieve.weights,
            sieve.weights,
            stats,
        )
        return
    for shared in range(2):
        share = sieve.shares[number] if shared else 1.0
        for i in range(
            task[SHARED_START if shared else START], task[SHARED_STOP if shared else STOP]
        ):
            fraction, weight = _fraction_and_weight(sieve, i, share)
            stats[at(sieve.packed_rows[at(i)] >> 32)] += weight
            n_rows += fraction
    stats[len(stats) - 1] = n_rows


@inline
def _copy_shared(sieve: Sieve, number: int) -> None:
    """Copies a task's own rows and its share of the others to the free part of the arena."""
    task = sieve.tasks[number]
    place = task[FREE]
    for shared in range(2):
        share = sieve.shares[number] if shared else 1.0
        for i in range(
            task[SHARED_START if shared else START], task[SHARED_STOP if shared else STOP]
        ):
            sieve.packed_rows[place] = sieve.packed_rows[i]
            sieve.fractions[place] = _fraction_and_weight(sieve, i, share)[0]
            place += 1


@helper
def _descend(
    draft: Draft,
    sieve: Sieve,
    kind: int,
    place: int,
    start: int,
    stop: int,
    free: int,
    n_tasks: int,
) -> int:
    """Queues a task for each branch. Returns the number of tasks, or -1 if room ran out."""
    node = draft.nodes[place]
    n_old = int(node["n_children"])
    n_groups = _group_rows(draft, sieve, place, start, stop)
    if n_tasks + n_groups + 2 > len(sieve.tasks):
        return -1
    if kind == PRUNE:
        n_tasks = _push(sieve, n_tasks, WEIGH, place, start, stop, free)
        if n_groups > n_old and not _add_branches(draft, sieve, place, n_groups):
            return -1
    known = 0.0
    for group in range(n_groups):
        known += sieve.known[group + 1]
    for branch in range(n_groups):
        group, child = branch, node["first_child"] + branch
        if n_groups > n_old and kind == PRUNE:
            group = sieve.keys[ORDER, branch]
        elif branch >= n_old:
            child = _NEW_LEAF
        first, last = start + sieve.starts[group], start + sieve.starts[group + 1]
        _push(sieve, n_tasks, kind, child, first, last, free)
        task = sieve.tasks[n_tasks]
        task[SHARED_START], task[SHARED_STOP] = start, start + sieve.starts[0]
        sieve.shares[n_tasks] = sieve.known[group + 1] / max(known, TINY)
        n_tasks += 1
    return n_tasks


@inline
def _group_rows(draft: Draft, sieve: Sieve, place: int, start: int, stop: int) -> int:
    """Orders the rows by branch, shared ones first, and returns the number of branches.

    A level without a route gets a new branch, and is listed in sieve.keys[KEYS] at that place.
    Branch b's rows end at sieve.starts[b + 1], and weigh sieve.known[b + 1].
    """
    node, packed_rows, starts = draft.nodes[place], sieve.packed_rows[start:stop], sieve.starts
    column, n_old = column_at(sieve.layout, node["column"]), int(node["n_children"])
    n_groups, spare = n_old, sieve.keys[ORDER]
    # Usually a branch's number is its level, and there is nothing to look up.
    every_level = node["missing_branch"] == SHARED and node["n_routes"] > 0
    every_level = (
        every_level and draft.routes[node["first_route"] + n_old - 1]["level"] == n_old - 1
    )
    clear(starts[: n_old + 1])
    clear(sieve.known[: n_old + 1])
    for i in range(len(packed_rows)):
        prefetch_cell(column, packed_rows, i)
        value = read_cell(column, packed_rows[i] & LOW)
        branch = (
            int(value) if every_level and value < n_old else branch_of(node, draft.routes, value)
        )
        if branch == NO_BRANCH:
            if sieve.new_group[int(value)] == 0:
                sieve.new_group[int(value)], sieve.keys[KEYS, n_groups] = n_groups, int(value)
                n_groups += 1
                starts[n_groups], sieve.known[n_groups] = 0, 0.0
            branch = sieve.new_group[int(value)]
        group = branch - SHARED
        sieve.groups[i], spare[i] = group, packed_rows[i]
        starts[at(group)] += 1
        if len(sieve.fractions):
            sieve.spare_fractions[i], weight = _fraction_and_weight(sieve, start + i, 1.0)
            sieve.known[at(group)] += weight
    for branch in range(n_old, n_groups):
        sieve.new_group[sieve.keys[KEYS, branch]] = 0
    passed = 0
    for group in range(n_groups + 1):
        starts[group], passed = passed, passed + starts[group]
    for i in range(len(packed_rows)):
        target = starts[at(sieve.groups[i])]
        starts[at(sieve.groups[i])] = target + 1
        packed_rows[at(target)] = spare[i]
        if len(sieve.fractions):
            sieve.fractions[at(start + target)] = sieve.spare_fractions[i]
    return n_groups


@inline
def _add_branches(draft: Draft, sieve: Sieve, place: int, n_groups: int) -> bool:
    """Moves a node's children to a longer block, in level order. Leaves that in keys[ORDER]."""
    node, first_child, first_route = draft.nodes[place], draft.used[0], draft.used[1]
    if first_child + n_groups > len(draft.nodes) or first_route + n_groups > len(draft.routes):
        return False
    levels, order = sieve.keys[KEYS], sieve.keys[ORDER]
    for group in range(n_groups):
        order[group] = group
        if group < node["n_children"]:
            levels[group] = draft.routes[node["first_route"] + group]["level"]
    sort_keys(sieve.keys, n_groups)
    for branch in range(n_groups):
        route = draft.routes[first_route + branch]
        route["level"], route["branch"] = levels[branch], branch
        draft.nodes[first_child + branch]["column"] = LEAF
        if order[branch] < node["n_children"]:
            draft.nodes[first_child + branch] = draft.nodes[node["first_child"] + order[branch]]
    node["first_child"], node["first_route"] = first_child, first_route
    node["n_children"] = node["n_routes"] = n_groups
    draft.used[0], draft.used[1] = first_child + n_groups, first_route + n_groups
    return True
